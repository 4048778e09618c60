//go:build cluster

package cluster

import (
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"syscall"
	"testing"
	"time"

	"vipboot.kubevip/tests/lab"
)

// This is why a kubeconfig that was renewed calls for a restart of kube-vip:
// nothing shows that a follower is useless until it is needed.
func TestFollowerWithExpiredCertificateCannotTakeOver(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{Nodes: 2})
	l.Up(t)
	holder := l.Holder(t)
	follower := l.Others(holder)[0]

	start := follower.StopPod(t, lab.KubeVIP)
	renewed := follower.ReadFile(t, lab.AdminConf)
	expiry := time.Now().Add(20 * time.Second)
	expireAdminConf(t, follower, expiry)
	start()
	l.WaitHealthy(t)
	follower.WaitForLog(t, lab.KubeVIP, leaderSeen)
	// In place, as kubeadm certs renew does it.
	follower.WriteFile(t, lab.AdminConf, renewed)
	before, err := follower.Container(lab.KubeVIP)
	must(t, err)

	time.Sleep(time.Until(expiry))
	follower.WaitForLog(t, lab.KubeVIP, "Unauthorized")
	stop := l.Probe(t)
	holder.PowerOff(t)
	// Twice as long as the slowest failover.
	time.Sleep(20 * time.Second)
	if holders := l.Holders(t); len(holders) > 0 {
		t.Fatalf("%v took the VIP", holders)
	}
	if after, err := follower.Container(lab.KubeVIP); err != nil || after != before {
		t.Fatalf("kube-vip was %+v and is %+v (%v), want it still running", before, after, err)
	}
	log, err := follower.Logs(lab.KubeVIP)
	must(t, err)
	t.Logf("kube-vip on %s says:\n...%s", follower, log[max(0, len(log)-400):])

	follower.Signal(t, lab.KubeVIP, syscall.SIGTERM)
	if now := l.Holder(t); now != follower {
		t.Errorf("%s has the VIP, want %s", now, follower)
	}
	t.Logf("until the restart took effect, the API was %s", stop())
}

// expireAdminConf signs the node's admin certificate anew, with an earlier end.
func expireAdminConf(t *testing.T, n *lab.Node, expiry time.Time) {
	t.Helper()
	ca, err := tls.X509KeyPair(
		[]byte(n.ReadFile(t, "/etc/kubernetes/pki/ca.crt")), []byte(n.ReadFile(t, "/etc/kubernetes/pki/ca.key")))
	must(t, err)
	config := []string{"kubectl", "--kubeconfig", lab.AdminConf, "config"}
	current, _ := pem.Decode([]byte(n.Run(t, append(config, "view", "--raw", "--output",
		`go-template={{ index (index .users 0).user "client-certificate-data" | base64decode }}`)...)))
	if current == nil {
		t.Fatal("admin.conf has no certificate")
	}
	cert, err := x509.ParseCertificate(current.Bytes)
	must(t, err)

	cert.NotAfter = expiry
	der, err := x509.CreateCertificate(rand.Reader, cert, ca.Leaf, cert.PublicKey, ca.PrivateKey)
	must(t, err)
	short := base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
	n.Run(t, append(config, "set", "users.kubernetes-admin.client-certificate-data", short)...)
}
