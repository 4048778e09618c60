//go:build cluster

package cluster

import (
	"net/netip"
	"slices"
	"strings"
	"testing"

	"vipboot.kubevip/tests/lab"
)

func TestBootstrapIPv6(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{Nodes: 1, VIP: lab.IPv6VIP})
	bootstrap(t, l)

	addresses, err := l.Holder(t).Addresses()
	if want := netip.MustParsePrefix(lab.IPv6VIP + "/128"); !slices.Contains(addresses, want) {
		t.Errorf("the node has %v (%v), want %s among them", addresses, err, want)
	}
}

func TestBootstrapBGP(t *testing.T) {
	t.Parallel()
	// Unless it is escaped, the kubelet halves $$ and expands $(vip_nodename).
	const password = "pa$$word$(vip_nodename)$"
	l := bgpLab(t, 1, password)
	bootstrap(t, l)

	// The hub has no other way to the VIP than a route from the node.
	lab.Eventually(t, l.Ready)
	route := l.Hub.Run(t, "ip", "route", "show", lab.RoutedVIP+"/32", "proto", "bird")
	if !strings.Contains(route, "via "+l.Nodes[0].Address) {
		t.Errorf("the router's way to the VIP is %q, want one via %s", route, l.Nodes[0].Address)
	}
}

// bootstrap stops short of settle, which would restart the only kube-vip.
func bootstrap(t *testing.T, l *lab.Lab) {
	t.Helper()
	l.Ansible(t, lab.Play{}).MustSucceed(t)
	if err := l.Nodes[0].Init(); err != nil {
		t.Fatal(err)
	}
}
