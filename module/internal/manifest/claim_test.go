package manifest

import "testing"

func TestConflict(t *testing.T) {
	old := Claim{Addresses: []string{"2001:db8::1"}, Lease: "a", OnLink: true, Services: true}
	for want, next := range map[string]Claim{
		"":                         {Addresses: []string{"192.0.2.1", "2001:DB8:0::1"}, Lease: "a", ServicesLease: "new"},
		"address":                  {Addresses: []string{"2001:db8::2"}, Lease: "a"},
		"arp_enabled":              {Addresses: old.Addresses},
		"enable_services_election": {Addresses: old.Addresses, Lease: "a", OnLink: true, Services: true, ServicesLease: "s"},
		"leasename":                {Addresses: old.Addresses, Lease: "b"},
	} {
		if option, _ := old.Conflict(next); option != want {
			t.Errorf("%+v conflicts in %q, want %q", next, option, want)
		}
	}
}

func TestSummary(t *testing.T) {
	sum := func(image, node, password string) Summary {
		return Found([]byte("apiVersion: v1\nkind: Pod\nspec: {containers: [{name: kube-vip, image: " + image +
			", env: [{name: vip_nodename, value: " + node + "}, {name: bgp_peerpass, value: " + password + "}]}]}")).Summary()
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
		if (test.other.Shape == base.Shape) != test.sameShape || test.other.Workload == base.Workload {
			t.Errorf("%s gives %+v beside %+v", name, test.other, base)
		}
	}
}
