package operation

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"vipboot.kubevip/module/internal/clock"
	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/manifest"
	"vipboot.kubevip/module/internal/network"
	"vipboot.kubevip/module/internal/settings"
)

// checkAddressesAreFree refuses a VIP that is new to the node, and that anything but the cluster's kube-vip has.
func (c *call) checkAddressesAreFree(ctx context.Context) error {
	s, claim := c.Settings, c.spec.Pod.Claim()
	claim.Addresses = slices.DeleteFunc(claim.Addresses, c.Dest.Found.Claim().Has)
	claim.Addresses = slices.DeleteFunc(claim.Addresses, manifest.Claim{Addresses: c.adopted}.Has)
	if len(claim.Addresses) == 0 {
		return nil
	}
	var faults settings.Refusal
	// A trial under a root sends nothing to the link.
	for _, address := range c.network.InUse(ctx, claim, s.NodeRoot == "") {
		inUse := fmt.Sprintf("%s (%s) is in use: ", s.Name("address"), address.IP)
		// kube-vip may leave the address behind when its manifest is deleted.
		// The settings' own check knows a node's address.
		if address.AssignedByKubeVIP() && !c.hasStored(address.IP) && !s.IsANodes(address.IP) && !network.Runs(claim) {
			faults = append(faults, inUse+"this node has it on "+address.AssignedInterface+
				", and runs no kube-vip for it. "+
				"Choose a free address, or stop the program that has put it there and take it off. "+
				"If that is keepalived, vipboot.kubevip.migrate takes over from it.")
		}
		if !address.Responders.IsPresent() {
			continue
		}
		machine := fmt.Sprintf("the machine %s answers for it on %s",
			strings.Join(address.Responders.Value(), " and "), address.Link)
		ours := c.clusterClaims(ctx, address, claim)
		switch {
		case ours.IsPresent():
		case ours.IsAbsent():
			faults = append(faults, inUse+machine+", and "+ours.Why()+
				". Choose a free address, or take this one off that machine.")
		case c.IsFresh():
			// To a node that joins, an answer is what is expected.
		case c.Name == prepareStep && c.Relay.Claims == nil && len(s.OtherControlPlanes()) > 0:
			c.out.Relay.Next = NextClaims
			return nil
		default:
			faults = append(faults, inUse+machine+", and whether that is kube-vip is unknown, as "+ours.Why()+
				". Correct that, or choose a free address.")
		}
	}
	if s.Force {
		c.out.Warnings = append(c.out.Warnings, faults...)
	} else if faults != nil {
		return faults
	}
	return nil
}

// clusterClaims is whether a kube-vip on another control plane may have the address.
func (c *call) clusterClaims(ctx context.Context, address fact.Address, claim manifest.Claim) fact.Flag {
	peers := slices.Collect(maps.Values(c.Relay.Claims))
	switch {
	case slices.ContainsFunc(peers, func(peer Peer) bool { return !peer.Fresh && peer.Has(address.Name) }):
		return fact.Yes()
	case c.WillRunKubeadmInit():
		return fact.No("there is no cluster yet")
	case len(peers) > 0 && len(peers) == len(c.Settings.OtherControlPlanes()):
		return fact.No("no control plane runs kube-vip for it")
	case c.IsFresh():
		return fact.Maybe("this node has not joined")
	}
	listed := c.API.Cluster(ctx, manifest.Summary{}).ControlPlanes
	switch {
	case !listed.IsPresent():
		return fact.Maybe("no API server can be asked: " + listed.Why())
	case slices.ContainsFunc(listed.Value(), func(node fact.ControlPlane) bool {
		return node.Pod.Value().Claim.Has(address.IP)
	}):
		return fact.Yes()
	// A kube-vip that has just started takes its lease before the kubelet reports it.
	case !c.Dest.Found.IsKubeVIP() && claim.Lease != "" && c.isRenewed(ctx, claim):
		return fact.Yes()
	}
	return fact.No("no control plane runs kube-vip for it")
}

func (c *call) isRenewed(ctx context.Context, claim manifest.Claim) bool {
	before := c.API.Leases(ctx, []string{claim.Lease})[0].Value()
	if before.Holder == "" {
		return false
	}
	_ = clock.Sleep(ctx, 2*claim.Retry) // After a signal the next read fails.
	after, read := c.API.Leases(ctx, []string{claim.Lease})[0].Get()
	return read && after.Version != before.Version
}
