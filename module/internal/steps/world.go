package steps

import (
	"maps"
	"slices"

	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/manifest"
	"vipboot.kubevip/module/internal/settings"
	"vipboot.kubevip/module/internal/spec"
)

// checkWorld refuses what cannot work, unless the cluster that this node joins runs with it.
func (c *call) checkWorld(wanted spec.Spec) error {
	faults := wanted.Faults
	joins := slices.ContainsFunc(slices.Collect(maps.Values(c.relay.Claims)), func(peer Peer) bool {
		return !peer.Fresh && peer.SharesAddress(wanted.Pod.Claim())
	})
	if joins || c.Settings.Force || (len(faults) > 0 && c.ranWith(wanted)) {
		c.out.Warnings = append(c.out.Warnings, faults...)
	} else if len(faults) > 0 {
		return faults
	}
	return nil
}

// ranWith is for a node with no manifest to tell. It has stored that VIP before, or an API server answers there.
func (c *call) ranWith(wanted spec.Spec) bool {
	claim := wanted.Pod.Claim()
	if c.RenderOnly || c.Founds() || c.Dest.Found.Pod != nil {
		return false
	}
	if c.hasStored(claim.Addresses...) {
		return true
	} else if record, _ := c.Record(); record != nil {
		return false
	}
	answers := func(address fact.Address) bool { return address.Dial.IsPresent() }
	return c.Settings.NodeRoot == "" && slices.ContainsFunc(c.network.Addresses(claim.Addresses, claim, fact.Probe{Dial: true}), answers)
}

// hasStored reports whether one of the VIPs is among the settings last applied.
func (c *call) hasStored(vips ...string) bool {
	record, _ := c.Record()
	return record != nil && slices.ContainsFunc(settings.Parse(settings.Input{Values: record.Options}).Addresses(), manifest.Claim{Addresses: vips}.Has)
}
