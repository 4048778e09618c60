package steps

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/node"
	"vipboot.kubevip/module/internal/settings"
	"vipboot.kubevip/module/internal/spec"
)

// checkWorld refuses what cannot work, unless the cluster that this node joins runs with it.
func (c *call) checkWorld(wanted spec.Spec) error {
	faults := slices.Concat(wanted.Faults, c.claimedElsewhere(wanted))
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
	var record settings.Record
	if stored, _ := c.Node.Load(node.RecordFile, &record); stored {
		return slices.ContainsFunc(settings.Parse(settings.Input{Values: record.Options}).Addresses(), claim.Has)
	}
	answers := func(address fact.Address) bool { return address.Dial.IsPresent() }
	return c.Settings.NodeRoot == "" && slices.ContainsFunc(c.network.Addresses(claim.Addresses, claim, true), answers)
}

// claimedElsewhere asks the link about the VIPs while no cluster exists. Under a root, this machine's link proves nothing.
func (c *call) claimedElsewhere(wanted spec.Spec) (faults settings.Refusal) {
	s, peers := c.Settings, slices.Collect(maps.Values(c.relay.Claims))
	allFresh := len(peers) > 0 && len(peers) == len(s.OtherControlPlanes()) && !slices.ContainsFunc(peers, func(peer Peer) bool { return !peer.Fresh })
	if c.RenderOnly || s.NodeRoot != "" || c.KubeadmRan || (!c.Founds() && !allFresh) {
		return nil
	}
	claim := wanted.Pod.Claim()
	claim.Addresses = slices.DeleteFunc(claim.Addresses, c.Dest.Found.Claim().Has)
	for _, address := range c.network.Claimants(claim) {
		faults = append(faults, fmt.Sprintf("%s (%s) is in use: the machine %s answers for it on %s, and there is no cluster yet. "+
			"Choose a free address, or take this one off that machine.", s.Name("address"), address.IP, strings.Join(address.Answers.Value(), " and "), address.Link))
	}
	return faults
}
