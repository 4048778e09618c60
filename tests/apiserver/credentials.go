package apiserver

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
)

// nodeAddress stands in for loopback, which kubeadm refuses as a node's address.
const nodeAddress = "192.0.2.11"

// makeCredentials has kubeadm write its certificates and kubeconfigs to Dir.
func (s *Server) makeCredentials(t testing.TB) {
	t.Helper()
	common := []string{
		"--cert-dir=" + filepath.Join(s.Dir, "pki"),
		"--kubernetes-version=" + s.version,
		"--apiserver-advertise-address=" + nodeAddress,
		"--control-plane-endpoint=127.0.0.1:" + strconv.Itoa(s.Port),
	}
	s.kubeadmPhase(t, append([]string{"certs", "all"}, common...))
	s.kubeadmPhase(t, append([]string{"kubeconfig", "all",
		"--kubeconfig-dir=" + s.Dir, "--apiserver-bind-port=" + strconv.Itoa(s.Port)}, common...))

	// The control plane's own kubeconfigs name the node, not the endpoint.
	paths, err := filepath.Glob(filepath.Join(s.Dir, "*.conf"))
	check(t, err)
	for _, path := range paths {
		text, err := os.ReadFile(path)
		check(t, err)
		check(t, os.WriteFile(path, bytes.ReplaceAll(text, []byte(nodeAddress), []byte("127.0.0.1")), 0o600))
	}
}

// kubeadmPhase keeps kubeadm from the host's network, and from its /run, where
// it would look for a container runtime.
func (s *Server) kubeadmPhase(t testing.TB, args []string) {
	t.Helper()
	cmd := exec.Command("unshare", append([]string{"--user", "--map-root-user", "--mount", "--net",
		"sh", "-ec", `mount -t tmpfs tmpfs /run; exec "$0" init phase "$@"`,
		filepath.Join(s.bin, "kubeadm")}, args...)...)
	if out, err := cmd.CombinedOutput(); err != nil {
		check(t, fmt.Errorf("kubeadm init phase %s, in a user namespace: %w\n%s", args[0], err, out))
	}
}

// superuser is the kubeconfig in system:masters: admin.conf before Kubernetes 1.29.
func (s *Server) superuser() string {
	if _, err := os.Stat(filepath.Join(s.Dir, SuperAdminConf)); err != nil {
		return AdminConf
	}
	return SuperAdminConf
}
