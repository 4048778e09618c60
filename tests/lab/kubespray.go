package lab

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// CopyKubespray copies the checkout that $KUBESPRAY_DIR names, which is never touched. It returns "" if there is none.
func CopyKubespray(t testing.TB) string {
	t.Helper()
	source := os.Getenv("KUBESPRAY_DIR")
	if source == "" {
		return ""
	}
	target := filepath.Join(t.TempDir(), "kubespray")
	if out, err := exec.Command("cp", "--archive", source+"/.", target).CombinedOutput(); err != nil {
		t.Fatalf("copy KUBESPRAY_DIR: %v\n%s", err, out)
	}
	return target
}

// RequireKubespray is CopyKubespray for a test that is skipped without a checkout.
func RequireKubespray(t testing.TB) string {
	t.Helper()
	checkout := CopyKubespray(t)
	if checkout == "" {
		t.Skip("KUBESPRAY_DIR names no checkout")
	}
	return checkout
}

// ClusterPlay is the checkout's cluster.yml --tags kube-vip.
func ClusterPlay(t testing.TB, checkout string, args ...string) Play {
	t.Helper()
	return KubesprayPlay(t, checkout, "cluster.yml", append(args, "--tags", "kube-vip")...)
}

// KubesprayPlay is one of the checkout's playbooks. The control planes are also etcd's hosts.
func KubesprayPlay(t testing.TB, checkout, playbook string, args ...string) Play {
	t.Helper()
	// kubespray reports a change whenever it has to make k8s_cluster itself.
	const text = "[kube_control_plane]\n[kube_node]\n[etcd:children]\nkube_control_plane\n[k8s_cluster:children]\n" +
		"kube_control_plane\nkube_node\n"
	groups := filepath.Join(t.TempDir(), "groups.ini")
	check(t, os.WriteFile(groups, []byte(text), 0o644))
	return Play{
		Playbook: filepath.Join(checkout, playbook), Env: KubesprayEnv(checkout),
		Args: append(args, "--inventory", groups),
	}
}

// UseAdminConf makes the watch use the node's admin.conf, in a cluster that the lab has not made itself.
func (l *Lab) UseAdminConf(t testing.TB, n *Node) {
	t.Helper()
	l.watcherConfig = n.ReadFile(t, AdminConf)
}

// Wire runs the wire playbook on a checkout.
func (l *Lab) Wire(t testing.TB, checkout string, args ...string) Result {
	t.Helper()
	return l.Ansible(t, Play{
		Playbook: "vipboot.kubevip.wire", Args: append(args, "--extra-vars=kubespray_dir="+checkout),
	})
}

// KubesprayEnv is what kubespray's own ansible.cfg sets for finding its roles and modules.
func KubesprayEnv(checkout string) []string {
	return []string{
		"ANSIBLE_ROLES_PATH=" + checkout + "/roles", "ANSIBLE_LIBRARY=" + checkout + "/library",
		"ANSIBLE_GATHERING=smart", "ANSIBLE_DISPLAY_SKIPPED_HOSTS=no", "ANSIBLE_DEPRECATION_WARNINGS=no",
	}
}

// PretendKubeadmRan leaves the files of a node that has joined, and on the founder super-admin.conf too.
func (n *Node) PretendKubeadmRan(t testing.TB, founder bool) {
	t.Helper()
	n.WriteFile(t, "/var/lib/kubelet/config.yaml", "")
	n.WriteFile(t, AdminConf, "")
	if founder {
		n.WriteFile(t, SuperAdminConf, "")
	}
}
