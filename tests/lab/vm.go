package lab

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"vipboot.kubevip/tests/lab/programs"
)

// VMInterface is the virtual machine's link: a VLAN over a bond of slave0 and slave1.
const VMInterface = "bond0.100"

// AddVM starts a virtual machine under qemu, and makes it a control plane of a cluster that is up.
// An API server would be too slow there, so its port leads to the first node's.
func (l *Lab) AddVM(t testing.TB) *Node {
	t.Helper()
	if runtime.GOARCH != "amd64" {
		t.Skip("the virtual machine is for x86_64")
	}
	check(t, programs.Debian(map[string]string{
		"/usr/bin/qemu-system-x86_64": "qemu-system-x86", "/sbin/mke2fs": "e2fsprogs",
	}))
	root, err := programs.VirtualMachineRoot()
	check(t, err)
	n := l.newNode("guest", len(l.Nodes)+len(l.Hosts), true)
	n.sshAddress = n.Address
	check(t, os.Mkdir(l.logs(n.Name), 0o755))
	build := exec.Command("bash", l.state("scripts", "vm-disk.sh"))
	build.Env = []string{
		systemPath, "LAB=" + l.dir, "DEBIAN=" + root, "KUBE_BIN=" + l.kubeBin,
		"ADDRESS=" + n.Address, "MAC=" + n.MAC, "API_SERVER=" + l.Nodes[0].Address + ":" + apiPort,
	}
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("make the disk: %v\n%s", err, out)
	}
	l.Hub.Run(t, "sh", "-ec", "ip tuntap add vm mode tap; ip link set vm master br0 up")
	l.Nodes = append(l.Nodes, n)
	n.PowerOn(t)
	t.Cleanup(func() { n.saveJournal() })

	check(t, n.JoinAsWorker())
	n.WriteFile(t, AdminConf, l.Nodes[0].ReadFile(t, AdminConf))
	Eventually(t, func() error {
		_, err := l.Nodes[0].Kubectl(AdminConf, "label", "node", n.Name, "node-role.kubernetes.io/control-plane=")
		return err
	})
	return n
}

func (n *Node) bootVM() error {
	log, err := appendTo(n.lab.logs("vm-console.log"))
	if err != nil {
		return err
	}
	// With less than most of a core, the machine's calls to the API run out of time.
	n.init = n.lab.Hub.Command("nice", "-n", "-5",
		"qemu-system-x86_64", "-accel", "tcg", "-cpu", "Nehalem", "-m", "2048", "-no-reboot",
		"-nodefaults", "-display", "none", "-serial", "stdio", "-device", "virtio-rng",
		"-drive", "format=raw,if=virtio,cache=unsafe,file="+n.lab.state("vm", "disk"),
		"-nic", "tap,model=virtio,ifname=vm,script=no,downscript=no",
		"-kernel", n.lab.state("vm", "vmlinuz"), "-initrd", n.lab.state("vm", "initrd.img"), "-append",
		"root=/dev/vda rw console=ttyS0 quiet net.ifnames=0 mitigations=off security=selinux enforcing=0 "+
			"kubevip_lab_guest")
	n.init.Stdout, n.init.Stderr = log, log
	if err := errors.Join(n.init.Start(), log.Close()); err != nil {
		return err
	}
	return poll(func() error {
		_, err := n.Try("systemctl", "is-active", "containerd")
		return err
	})
}

// PowerOffVM runs systemctl poweroff, and waits until qemu has ended.
func (n *Node) PowerOffVM(t testing.TB) {
	t.Helper()
	_, _ = n.Try("systemctl", "poweroff") // The connection may end first.
	check(t, n.init.Wait())
	n.init = nil
}

// saveJournal is for the logs of a failed test, as the disk goes with the lab.
func (n *Node) saveJournal() {
	journal, err := n.Try("sh", "-c", "journalctl --no-pager; tail -n 300 /var/log/kubelet.log /var/log/pods/*/*/*")
	if log, openErr := appendTo(n.lab.logs("vm-journal.log")); openErr == nil {
		_, _ = fmt.Fprintln(log, journal, err)
		_ = log.Close()
	}
}

// overSSH is Command for the virtual machine.
func (m *Machine) overSSH(args []string) *exec.Cmd {
	quoted := make([]string, len(args))
	for index, argument := range args {
		quoted[index] = "'" + strings.ReplaceAll(argument, "'", `'\''`) + "'"
	}
	return m.lab.Hub.Command("ssh", "-F", m.lab.state("scripts", "ssh_config"), "-i", m.lab.state("user_key"),
		m.sshAddress, strings.Join(quoted, " "))
}
