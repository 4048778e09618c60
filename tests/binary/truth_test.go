package binary

import (
	"encoding/json"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/cert"
)

func (h host) says(r result, words ...string) {
	h.Helper()
	for _, word := range words {
		if !strings.Contains(r.text, word) {
			h.Errorf("want %q in %s", word, r.text)
		}
	}
}

func (h host) isRed(words ...string) {
	h.Helper()
	r := h.run(options{"step": "status"})
	h.says(r, words...)
	if r.Status.Works == nil || *r.Status.Works {
		h.Errorf("want that the VIP does not work: %s", r.text)
	}
}

func TestLiveACertificateThatLacksTheVIPIsRed(t *testing.T) {
	h := newHost(t)
	h.certified = nil
	newClusterOn(h).isRed("a client accepts the VIP's certificate: the API server's certificate does not name "+
		"127.0.0.100", "certSANs")
}

func TestARunNamesACertificateThatLacksTheVIP(t *testing.T) {
	for name, test := range map[string]struct {
		address, endpoint, certified string
		lacks                        string
	}{
		"neither":                               {"127.0.0.100", "127.0.0.100", "kubernetes", "127.0.0.100"},
		"the address":                           {"127.0.0.100", "127.0.0.100", "127.0.0.100", ""},
		"the endpoint's name":                   {"127.0.0.1", "localhost", "localhost", ""},
		"the address, where clients use a name": {"127.0.0.1", "localhost", "127.0.0.1", "localhost"},
		"a name that leads elsewhere":           {"127.0.0.100", "localhost", "localhost", "127.0.0.100"},
	} {
		h := newHost(t)
		serve(h, http.NotFound)
		h.write(adminConf, strings.Replace(h.read(adminConf), `"cluster": {`,
			`"cluster": {"server": "https://`+test.endpoint+`:6443", `, 1))
		chain, _, err := cert.GenerateSelfSignedCertKey(test.certified, nil, nil)
		h.check(err)
		h.write("etc/kubernetes/pki/apiserver.crt", string(chain))
		r := h.mounts(options{"address": test.address, "force": true}, superAdmin, true)
		if _, said, _ := strings.Cut(r.text, "certificate does not name "); strings.Split(said, " ")[0] != test.lacks {
			t.Errorf("%s: %s", name, r.text)
		}
	}
}

func TestLiveReadinessIsAskedWithCredentials(t *testing.T) {
	c := newCluster(t)
	withoutAnonymous := func(code int) {
		c.interceptWith(func(w http.ResponseWriter, r *http.Request) bool {
			if r.Header.Get("Authorization") == "" {
				w.WriteHeader(http.StatusUnauthorized)
			} else if r.URL.Path == "/readyz" {
				w.WriteHeader(code)
			}
			return r.Header.Get("Authorization") == "" || r.URL.Path == "/readyz"
		})
	}
	c.holder = "cp1"
	withoutAnonymous(http.StatusOK)
	c.says(c.run(options{"step": "handover", "_ansible_check_mode": true}), "would hand the VIP 127.0.0.100 to cp2")
	withoutAnonymous(http.StatusInternalServerError)
	c.refuses(c.run(options{"step": "handover", "_ansible_check_mode": true}), "on cp2 its API server is not ready")
	c.isRed("500")
}

func TestLiveAFailedHandoverIsReadOffTheNode(t *testing.T) {
	c := newCluster(t)
	c.interceptWith(func(w http.ResponseWriter, r *http.Request) bool {
		marked := node("cp1")
		marked.Annotations = map[string]string{
			"vipboot.kubevip/handover-failure": `{"cause": "a wall", "remedy": "Open it."}`,
		}
		return r.URL.Path == "/api/v1/nodes" &&
			json.NewEncoder(w).Encode(corev1.NodeList{Items: []corev1.Node{marked, node("cp2")}}) == nil
	})
	c.isRed("no standby, as the last handover to it failed: a wall", "Open it.")
}

func TestLiveAHolderWithoutItsAddressIsLookedAt(t *testing.T) {
	h := newHost(t)
	for option, value := range (options{
		"arp_enabled": false, "bgp_enabled": true, "leader_election_enabled": true, "bgp_peeraddress": "127.0.0.2",
		"node_ip": "127.0.0.1",
	}) {
		h.options[option] = value
	}
	c := newClusterOn(h)
	if r := c.run(asStep("_prepare", nil, nil)); r.Next != "" {
		t.Errorf("a follower has something to do: %s", r.text)
	}
	c.holder = "cp1"
	if r := c.run(asStep("_prepare", nil, nil)); r.Next != "rollout" {
		t.Errorf("the holder has nothing to do: %s", r.text)
	}
}

func TestLiveAForcedChangeWarnsAndNeedsTheVIP(t *testing.T) {
	c := newCluster(t)
	c.says(c.mounts(options{"force": true, "leasename": "plndr-cp-lock", "leaseduration": 9}, adminConf, true),
		"With force the safeguards are off")
	c.check(c.vip.Close())
	// The second run has nothing to write.
	for range 2 {
		r := c.run(options{"force": true, "leaseduration": 8, "rollout_timeout": 2})
		if !r.Failed || !strings.Contains(r.Msg, "does not answer") {
			t.Error(r.text)
		}
	}
}

func TestLiveOneForcedNodeDoesNotWaitForAnother(t *testing.T) {
	c := newCluster(t)
	c.lock = &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{
			ResourceVersion: "theirs", Annotations: map[string]string{"vipboot.kubevip/owner": "cp2"},
		},
	}
	if r := c.mounts(options{"force": true, "leaseduration": 9}, adminConf, true); r.Next != "" {
		t.Error(r.text)
	}
}

func TestSettleSeesARenewalWhileTheAPIServerRestarts(t *testing.T) {
	h := newHost(t, kubeadmRan, adminConf)
	closed, err := net.Listen("tcp", "127.0.0.1:0")
	h.check(err)
	h.check(closed.Close())
	h.options["address"], h.options["apiserver_port"] = "127.0.0.101", closed.Addr().(*net.TCPAddr).Port
	h.mounts(nil, adminConf, true)
	kubeVIP := exec.Command("sh", "-c", "read line", "manager")
	kubeVIP.Env = []string{"address=127.0.0.101"}
	stdin, err := kubeVIP.StdinPipe()
	h.check(err)
	h.check(kubeVIP.Start())
	defer func() { _ = stdin.Close(); _ = kubeVIP.Wait() }()

	settle := options{"reuse_settings": true}
	h.mounts(settle, adminConf, false)
	later := time.Now().Add(time.Minute)
	h.check(os.Chtimes(h.path(adminConf), later, later))
	h.mounts(settle, adminConf, true)
	if !strings.Contains(h.read(manifestPath), "kubeconfig-digest") {
		t.Error("kube-vip is not restarted")
	}
}
