package lab

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"vipboot.kubevip/tests/lab/programs"
)

// filter gives the machine one nftables chain, until remove is called or the test ends.
func (m *Machine) filter(t testing.TB, family, hook, rules string) (remove func()) {
	t.Helper()
	check(t, programs.Debian(map[string]string{"/usr/sbin/nft": "nftables"}))
	nft := func(script string) {
		cmd := exec.Command("nsenter", "--target", m.pid(), "--net", "/usr/sbin/nft", "-f", "-")
		cmd.Stdin = strings.NewReader(script)
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("nft: %v: %s", err, out)
		}
	}
	table := "table " + family + " lab"
	nft(fmt.Sprintf("%s {\nchain only {\ntype filter hook %s priority 0\n%s\n}\n}\n", table, hook, rules))
	remove = func() { nft("add " + table + "\ndelete " + table + "\n") }
	t.Cleanup(remove)
	return remove
}

// DropAPI makes the node's firewall drop what is sent to the API's port on the VIP.
func (n *Node) DropAPI(t testing.TB) (open func()) {
	t.Helper()
	family := "ip"
	if strings.Contains(n.lab.VIP, ":") {
		family = "ip6"
	}
	return n.filter(t, "inet", "input",
		fmt.Sprintf("iifname eth0 %s daddr %s tcp dport %s drop", family, n.lab.VIP, apiPort))
}

// SecurePorts lets each node send ARP only from its own MAC, and from its own address or the VIP, as OpenStack does.
func (l *Lab) SecurePorts(t testing.TB) (lift func()) {
	t.Helper()
	var rules []string
	for _, n := range l.Nodes {
		rules = append(rules,
			fmt.Sprintf("iifname %s arp saddr ip != { %s, %s } drop", n.Name, n.Address, l.VIP),
			fmt.Sprintf("iifname %s arp saddr ether != %s drop", n.Name, n.MAC))
	}
	return l.Hub.filter(t, "bridge", "prerouting", strings.Join(rules, "\n"))
}
