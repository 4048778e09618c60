// Package apiserver runs a real kube-apiserver and etcd on loopback, with the
// certificates and kubeconfigs that kubeadm makes. It needs no root.
//
// The cluster is as kubeadm init leaves it just before it binds
// kubeadm:cluster-admins: RBAC is on, and admin.conf may do nothing yet.
package apiserver

import (
	"bytes"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"vipboot.kubevip/tests/lab/programs"
)

// The kubeconfigs in Server.Dir. Each names the server on loopback.
const (
	AdminConf      = "admin.conf"
	SuperAdminConf = "super-admin.conf"
	SchedulerConf  = "scheduler.conf"
)

// Server is an API server that lasts as long as its test.
type Server struct {
	// Port is where it listens on 127.0.0.1. Its certificate also names "kubernetes".
	Port int
	// Dir is laid out like /etc/kubernetes: the kubeconfigs, and pki/.
	Dir string

	version string
	bin     string
}

// Start starts the release that programs.KubeVersion names, and waits until
// it is ready.
func Start(t testing.TB) *Server {
	t.Helper()
	s := &Server{Dir: t.TempDir(), version: programs.KubeVersion()}
	var err error
	s.bin, err = programs.Kubernetes(s.version)
	check(t, err)
	etcd, err := programs.Etcd()
	check(t, err)

	// The ports stay taken until their servers start, so that no one else gets them.
	api, clients, peers := reservePort(t), reservePort(t), reservePort(t)
	s.Port = api.number
	s.makeCredentials(t)

	clientURL, peerURL := "http://"+clients.release(t), "http://"+peers.release(t)
	store := startDaemon(t, etcd, "--data-dir="+filepath.Join(t.TempDir(), "etcd"),
		"--listen-client-urls="+clientURL, "--advertise-client-urls="+clientURL,
		"--listen-peer-urls="+peerURL, "--initial-advertise-peer-urls="+peerURL,
		"--initial-cluster=default="+peerURL)
	api.release(t)
	server := startDaemon(t, filepath.Join(s.bin, "kube-apiserver"), s.flags(clientURL)...)
	waitUntil(t, s.ready, store, server)
	return s
}

func (s *Server) flags(etcdURL string) []string {
	pki := func(name string) string { return filepath.Join(s.Dir, "pki", name) }
	return []string{
		"--etcd-servers=" + etcdURL,
		"--bind-address=127.0.0.1",
		fmt.Sprint("--secure-port=", s.Port),
		// The kubernetes Service may not point at loopback, so it gets no endpoints.
		"--advertise-address=127.0.0.1",
		"--endpoint-reconciler-type=none",
		"--service-cluster-ip-range=10.96.0.0/12",
		"--authorization-mode=Node,RBAC",
		"--allow-privileged",
		// No controller makes service accounts here, and a static pod has none.
		"--disable-admission-plugins=ServiceAccount",
		"--client-ca-file=" + pki("ca.crt"),
		"--tls-cert-file=" + pki("apiserver.crt"),
		"--tls-private-key-file=" + pki("apiserver.key"),
		"--service-account-issuer=https://kubernetes.default.svc.cluster.local",
		"--service-account-key-file=" + pki("sa.pub"),
		"--service-account-signing-key-file=" + pki("sa.key"),
	}
}

func (s *Server) ready() error {
	// The namespace is made in the background, and /readyz does not wait for it.
	for _, path := range []string{"/readyz", "/api/v1/namespaces/kube-system"} {
		if _, err := s.Kubectl(s.superuser(), "get", "--raw", path); err != nil {
			return err
		}
	}
	return nil
}

// BindAdmins gives admin.conf its rights, as kubeadm init does next, and
// returns once they hold.
func (s *Server) BindAdmins(t testing.TB) {
	t.Helper()
	_, err := s.Kubectl(s.superuser(), "create", "clusterrolebinding", "kubeadm:cluster-admins",
		"--clusterrole=cluster-admin", "--group=kubeadm:cluster-admins")
	check(t, err)
	waitUntil(t, func() error {
		_, err := s.Kubectl(AdminConf, "auth", "can-i", "*", "*")
		return err
	})
}

// Kubectl runs kubectl with a kubeconfig, given as a name in Dir or as an
// absolute path. It returns standard output, and standard error in the error.
func (s *Server) Kubectl(kubeconfig string, args ...string) (string, error) {
	if !filepath.IsAbs(kubeconfig) {
		kubeconfig = filepath.Join(s.Dir, kubeconfig)
	}
	cmd := exec.Command(filepath.Join(s.bin, "kubectl"), append([]string{"--request-timeout=20s"}, args...)...)
	// Nothing else, so that neither a proxy nor the user's own cluster comes into play.
	cmd.Env = []string{"KUBECONFIG=" + kubeconfig, "HOME=" + s.Dir}
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("kubectl %s: %w: %s", strings.Join(args, " "), err, bytes.TrimSpace(stderr.Bytes()))
	}
	return string(out), err
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
