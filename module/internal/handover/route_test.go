package handover

import (
	"testing"

	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/manifest"
	"vipboot.kubevip/module/internal/run"
)

func TestASuccessorNeedsNoRouteToAVIPThatItDrops(t *testing.T) {
	const kept, dropped = "198.51.100.101", "198.51.100.100"
	routed := func(ip string, accepts fact.Flag) fact.Address {
		return fact.Address{Name: ip, IP: ip, Lease: "lock", Accepts: map[string]fact.Flag{fact.Router: accepts}}
	}
	o := run.Observation{
		View:     &fact.View{Addresses: []fact.Address{routed(kept, fact.Yes()), routed(dropped, fact.No("no route"))}},
		Baseline: run.Baseline{DialedVIPs: []string{kept, dropped}},
	}
	for want, vips := range map[string][]string{"": {kept}, "no route": {kept, dropped}} {
		h := Handover{claim: manifest.Claim{Addresses: vips}}
		h.Transfers = []run.Transfer{{Lease: "lock"}}
		if have := h.routeFault(o); have != want {
			t.Errorf("with %v the fault is %q", vips, have)
		}
	}
}
