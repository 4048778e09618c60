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

// Wire runs the wire playbook on a checkout.
func (l *Lab) Wire(t testing.TB, checkout string, args ...string) Result {
	t.Helper()
	return l.Ansible(t, Play{Playbook: "vipboot.kubevip.wire", Args: append(args, "--extra-vars=kubespray_dir="+checkout)})
}

// KubesprayEnv is what kubespray's own ansible.cfg sets for finding its roles and modules.
func KubesprayEnv(checkout string) []string {
	return []string{"ANSIBLE_ROLES_PATH=" + checkout + "/roles", "ANSIBLE_LIBRARY=" + checkout + "/library", "ANSIBLE_GATHERING=smart"}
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
