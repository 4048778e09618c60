package lab

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// Node is a machine that Ansible reaches by ssh. It has its own /etc, /home,
// /opt, /root, /run, /tmp, /usr and /var, and one interface, eth0.
type Node struct {
	Machine
	Address  string
	Address6 string
	MAC      string

	kubernetes, isWorker bool
}

func (l *Lab) newNode(name string, index int, kubernetes bool) *Node {
	number := 11 + index
	return &Node{
		Machine:    Machine{Name: name, lab: l},
		Address:    fmt.Sprint("192.0.2.", number),
		Address6:   fmt.Sprint("2001:db8::", number),
		MAC:        fmt.Sprintf("02:00:00:00:00:%02d", number),
		kubernetes: kubernetes,
	}
}

func (n *Node) String() string { return n.Name }

// PowerOff stops the node at once, with no goodbye to its peers.
func (n *Node) PowerOff(t testing.TB) {
	t.Helper()
	check(t, n.powerOff())
}

func (n *Node) powerOff() error {
	// The cable goes first. Open sockets keep a network namespace alive after
	// its last process, and it would go on answering for the VIP.
	err := n.lab.ip("link delete " + n.Name)
	if n.lab.debian != "" && n.hasStopped() == nil {
		err = nil // The link may have gone with the node.
	}
	n.halt()
	return err
}

// CutLink pulls the node's cable.
func (n *Node) CutLink(t testing.TB) (mend func()) {
	t.Helper()
	check(t, n.lab.ip("link set dev "+n.Name+" down"))
	return func() { check(t, n.lab.ip("link set dev "+n.Name+" up")) }
}

// PowerOn boots a node again after PowerOff, with its files as they were.
func (n *Node) PowerOn(t testing.TB) {
	t.Helper()
	check(t, n.boot())
}

// Replace puts a machine with an empty disk in the node's place.
func (n *Node) Replace(t testing.TB) {
	t.Helper()
	if n.init != nil {
		n.PowerOff(t)
	}
	check(t, os.RemoveAll(n.lab.state(n.Name)))
	n.PowerOn(t)
}

// AddSecondNetwork gives every control plane an eth1 on a link of its own, and strict ARP as kube-proxy sets it.
func (l *Lab) AddSecondNetwork(t testing.TB) {
	t.Helper()
	check(t, l.ip("link add br1 type bridge", "link set br1 up"))
	for _, n := range l.Nodes {
		check(t, l.ip(fmt.Sprintf("link add name %sb type veth peer name eth1 netns %s", n.Name, n.pid()),
			fmt.Sprintf("link set dev %sb master br1 up", n.Name)))
		n.Run(t, "ip", "link", "set", "eth1", "up")
		// A node's own /proc/sys is read-only.
		const strict = "cd /proc/sys/net/ipv4/conf/all; echo 1 >arp_ignore; echo 2 >arp_announce"
		check(t, exec.Command("nsenter", "--target", n.pid(), "--net", "sh", "-ec", strict).Run())
	}
}

// SSHCommands counts the commands and file transfers that the node's sshd has
// started so far.
func (n *Node) SSHCommands(t testing.TB) int {
	t.Helper()
	log, err := os.ReadFile(n.lab.logs(n.Name, "sshd.log"))
	check(t, err)
	return strings.Count(string(log), "Starting session:")
}

func (n *Node) boot() error {
	if n.sshAddress != "" {
		return n.bootVM()
	}
	l := n.lab
	script, env := "node.sh", []string{"ADDRESS=" + n.Address, "ADDRESS6=" + n.Address6, "KUBE_BIN="}
	if l.debian != "" {
		script, env = "debian.sh", append(env, "DEBIAN="+l.debian, "ETCD_BIN="+l.etcdBin)
	}
	if n.kubernetes || l.debian != "" {
		var hierarchies []string
		for _, group := range l.cgroups {
			if group.controllers != systemdHierarchy {
				hierarchies = append(hierarchies, group.controllers)
			}
		}
		env = append(append(env, thrifty...), "KUBE_BIN="+l.kubeBin, "HIERARCHIES="+strings.Join(hierarchies, " "))
	}
	if err := n.start(script, env...); err != nil {
		return err
	}
	err := l.ip(
		fmt.Sprintf("link add name %s type veth peer name eth0 address %s netns %s", n.Name, n.MAC, n.pid()),
		fmt.Sprintf("link set dev %s master br0 up", n.Name))
	if err != nil {
		return err
	}
	return n.release()
}
