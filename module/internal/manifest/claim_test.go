package manifest

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"vipboot.kubevip/module/internal/kubevip"
)

func TestConflict(t *testing.T) {
	old := Claim{Addresses: []string{"2001:db8::1"}, Lease: "a", Mode: kubevip.ARP, Services: true}
	for want, next := range map[string]Claim{
		"": {
			Addresses: []string{"192.0.2.1", "2001:DB8:0::1"}, Lease: "a", ServicesLease: "new",
		},
		"address":     {Addresses: []string{"2001:db8::2"}, Lease: "a"},
		"arp_enabled": {Addresses: old.Addresses},
		"enable_services_election": {
			Addresses: old.Addresses, Lease: "a", Mode: kubevip.ARP, Services: true, ServicesLease: "s",
		},
		"leasename": {Addresses: old.Addresses, Lease: "b"},
	} {
		if option, _ := old.Conflict(next); option != want {
			t.Errorf("%+v conflicts in %q, want %q", next, option, want)
		}
	}
}

func TestSummary(t *testing.T) {
	sum := func(image, node, password string) Summary {
		return Found([]byte("apiVersion: v1\nkind: Pod\nspec: {containers: [{name: kube-vip, image: " + image +
			", env: [{name: vip_nodename, value: " + node + "}, {name: bgp_peerpass, value: " + password +
			"}]}]}")).Summary()
	}
	base := sum("a", "cp1", "one")
	for name, test := range map[string]struct {
		other     Summary
		sameShape bool
	}{
		"another node":     {sum("a", "cp2", "one"), true},
		"another password": {sum("a", "cp1", "two"), true},
		"another image":    {sum("b", "cp1", "one"), false},
	} {
		if (test.other.PodTemplateHash == base.PodTemplateHash) != test.sameShape ||
			test.other.PodHash == base.PodHash {
			t.Errorf("%s gives %+v beside %+v", name, test.other, base)
		}
	}
}

func claimOf(image string, env ...string) Claim {
	var entries []string
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		entries = append(entries, fmt.Sprintf("{name: %s, value: %q}", name, value))
	}
	return Found(fmt.Appendf(nil, "apiVersion: v1\nkind: Pod\nspec: {containers: [{image: %s, env: [%s]}]}",
		image, strings.Join(entries, ","))).Claim()
}

func TestTheServicesLeaseInARoutingTable(t *testing.T) {
	table := func(tag, lease string) Claim {
		return claimOf("kube-vip:"+tag, "vip_routingtable=true", "svc_enable=true", "vip_leaderelection=true",
			"svc_leasename="+lease)
	}
	for name, test := range map[string]struct {
		old, next Claim
		want      string
	}{
		"a new name":                    {table("v1.2.3", "a"), table("v1.2.3", "b"), "svc_leasename"},
		"a name that is not read":       {table("v1.0.3", "a"), table("v1.0.3", "b"), ""},
		"the release that reads a name": {table("v1.0.4", "a"), table("v1.1.0", "a"), "svc_leasename"},
		"an image of no known release":  {table("main", "a"), table("main", "b"), "svc_leasename"},
	} {
		if option, _ := test.old.Conflict(test.next); option != test.want {
			t.Errorf("%s conflicts in %q", name, option)
		}
	}
}

func TestPeersHoldNoPassword(t *testing.T) {
	claim := claimOf("kube-vip", "bgp_enable=true", "bgp_peeraddress=192.0.2.1",
		"bgp_peers=192.0.2.2:1:s3cret:false, [2001:DB8::1]:1,unnumbered:eth0,192.0.2.1:1,[fe80::1%eth0]:1,s3cret")
	if want := []string{"192.0.2.1", "192.0.2.2", "2001:db8::1", "fe80::1"}; !slices.Equal(claim.Peers, want) {
		t.Errorf("the peers are %v", claim.Peers)
	}
}
