package lab

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"testing"

	"vipboot.kubevip/tests/lab/programs"
)

func requireHost(t testing.TB) {
	t.Helper()
	if os.Geteuid() != 0 {
		t.Skip("the lab needs root, to make namespaces")
	}
	if out, err := exec.Command("unshare", "--net", "--mount", "--pid", "--fork", "true").CombinedOutput(); err != nil {
		t.Skipf("the lab cannot make namespaces here: %v: %s", err, out)
	}
	check(t, programs.Debian(map[string]string{
		"/usr/sbin/sshd":   "openssh-server",
		"/usr/bin/ssh":     "openssh-client",
		"/bin/ip":          "iproute2",
		"/usr/bin/python3": "python3",
	}))
}

func requireKubeVIP(t testing.TB) (path, version string) {
	t.Helper()
	path, err := exec.LookPath("kube-vip")
	if err != nil {
		t.Skip("the lab needs the real kube-vip on PATH")
	}
	out, err := exec.Command(path, "version").CombinedOutput()
	found := regexp.MustCompile(`Version:\s+v?(\d+\.\d+\.\d+\S*)`).FindSubmatch(out)
	if found == nil {
		t.Fatalf("%s does not say which release it is (%v):\n%s", path, err, out)
	}
	return path, "v" + string(found[1])
}

func requireKubernetes(t testing.TB, version string) (bin string) {
	t.Helper()
	check(t, programs.Debian(map[string]string{
		"/usr/bin/containerd": "containerd",
		"/usr/sbin/runc":      "runc",
	}))
	bin, err := programs.Kubernetes(version)
	check(t, err)
	return bin
}

func (l *Lab) requireKubespraysNeeds(t testing.TB) {
	t.Helper()
	l.requireDebian(t, false)
	if _, err := exec.LookPath("micromamba"); err != nil {
		t.Skip("the lab needs micromamba, for Kubernetes and for kubespray's Ansible")
	}
	var err error
	l.ansibleBin, l.collections, err = programs.KubesprayAnsible()
	check(t, err)
}

func requireStackedEtcd(t testing.TB) (bin string) {
	t.Helper()
	bin, err := programs.StackedEtcd()
	check(t, err)
	return bin
}

func (l *Lab) requireDebian(t testing.TB, withCloudInit bool) {
	t.Helper()
	if !slices.ContainsFunc(l.cgroups, func(group cgroup) bool { return group.controllers == systemdHierarchy }) {
		t.Skip("systemd needs the cgroup hierarchy " + systemdHierarchy)
	}
	root := programs.DebianRoot
	if withCloudInit {
		root = programs.CloudInitRoot
	}
	var err error
	l.debian, err = root()
	check(t, err)
}
