package lab

import (
	"encoding/json"
	"fmt"
	"net"
	"net/netip"
	"testing"
)

// Files of a node.
const (
	AdminConf      = "/etc/kubernetes/admin.conf"
	SuperAdminConf = "/etc/kubernetes/super-admin.conf"
	SchedulerConf  = "/etc/kubernetes/scheduler.conf"
	Manifest       = "/etc/kubernetes/manifests/kube-vip.yml"
)

// Kubectl asks the node's own API server, never the VIP, with one of the
// node's kubeconfigs.
func (n *Node) Kubectl(kubeconfig string, args ...string) (string, error) {
	kubectl := []string{"kubectl", "--kubeconfig", kubeconfig, "--request-timeout=10s",
		"--server", "https://" + net.JoinHostPort(n.Address, apiPort)}
	return n.Try(append(kubectl, args...)...)
}

// Addresses returns those of all the node's interfaces; none while it is off.
func (n *Node) Addresses() ([]netip.Prefix, error) {
	if n.init == nil {
		return nil, nil
	}
	out, err := n.Try("ip", "-json", "address")
	if err != nil {
		return nil, err
	}
	var links []struct {
		Addresses []struct {
			Local     netip.Addr
			Prefixlen int
		} `json:"addr_info"`
	}
	err = json.Unmarshal([]byte(out), &links)
	var all []netip.Prefix
	for _, link := range links {
		for _, a := range link.Addresses {
			all = append(all, netip.PrefixFrom(a.Local, a.Prefixlen))
		}
	}
	return all, err
}

// Holders returns the nodes that have the VIP on an interface now.
func (l *Lab) Holders(t testing.TB) []*Node {
	t.Helper()
	return l.HoldersOf(t, l.VIP)
}

// HoldersOf is Holders for any address.
func (l *Lab) HoldersOf(t testing.TB, address string) []*Node {
	t.Helper()
	var holders []*Node
	for _, n := range l.Nodes {
		addresses, err := n.Addresses()
		check(t, err)
		for _, a := range addresses {
			if a.Addr().String() == address {
				holders = append(holders, n)
				break
			}
		}
	}
	return holders
}

// Holder waits until exactly one node has the VIP and the API answers on it.
func (l *Lab) Holder(t testing.TB) *Node {
	t.Helper()
	var holders []*Node
	Eventually(t, func() error {
		holders = l.Holders(t)
		if len(holders) != 1 {
			return fmt.Errorf("the VIP is on %v, want it on one node", holders)
		}
		return l.Ready()
	})
	return holders[0]
}

// WaitHealthy waits until every node that is on has a ready API server and
// runs the kube-vip of its manifest's kubeconfig, and the VIP answers.
func (l *Lab) WaitHealthy(t testing.TB) {
	t.Helper()
	for _, n := range l.Nodes {
		if n.init == nil {
			continue
		}
		want := n.MountedKubeconfig(t)
		Eventually(t, func() error { return l.readyz(net.JoinHostPort(n.Address, apiPort)) })
		Eventually(t, func() error {
			c, err := n.Container(KubeVIP)
			if err == nil && (!c.Running || c.Kubeconfig != want) {
				err = fmt.Errorf("%s: want kube-vip running with %s, have %+v", n, want, c)
			}
			return err
		})
	}
	Eventually(t, l.Ready)
}
