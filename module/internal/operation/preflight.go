package operation

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/manifest"
	"vipboot.kubevip/module/internal/reconcile"
	"vipboot.kubevip/module/internal/settings"
)

// preflight works out the change, and refuses before any write. It stops early if the role must find something out.
func (c *call) preflight(ctx context.Context) (reconcile.Change, error) {
	if err := cmp.Or(c.requireLookBeforeJoin(ctx), c.checkAfterJoin(ctx)); err != nil {
		return reconcile.Change{}, err
	}
	c.followUnfinishedMove(ctx)
	change, err := c.Desired(ctx)
	if err != nil {
		return change, err
	}
	for _, check := range []func(context.Context) error{
		c.askTheRole, c.checkEnvironment, c.checkAddressesAreFree, c.checkOtherControlPlanes, interrupted,
	} {
		if err := check(ctx); err != nil {
			return change, err
		} else if c.out.Relay.Next != "" {
			c.out.Pod = PodResult{}
			return change, nil
		}
	}
	s := c.Settings
	switch {
	case !change.Differs || change.AtOnce:
	case s.RolloutTimeout == 0:
		c.warn("With %s=0 the safeguards are off: every changed kube-vip restarts at once, the VIP may go down, "+
			"and nothing is verified.", s.Name("rollout_timeout"))
	case s.Force:
		c.warn("With %s the safeguards are off: every changed kube-vip restarts at once, the VIP goes down, "+
			"and nothing is rolled back.", s.Name("force"))
	}
	return change, nil
}

// followUnfinishedMove has a node that gets its first kube-vip serve the old VIP too, while the others do.
func (c *call) followUnfinishedMove(ctx context.Context) {
	if c.Previous != nil || c.Dest.Found.IsKubeVIP() {
		return
	}
	for _, claim := range c.otherClaims(ctx) {
		if claim.Previous != nil && slices.ContainsFunc(c.Settings.Addresses(), claim.Has) {
			c.Previous = &claim.Previous
		}
	}
}

// askTheRole is for what the node cannot find out itself. A fresh one has no kubeconfig to ask with.
func (c *call) askTheRole(ctx context.Context) error {
	s, claim, next := c.Settings, c.spec.Pod.Claim(), &c.out.Relay.Next
	isNew := func(vip string) bool { return !c.Dest.Found.Claim().Has(vip) }
	switch {
	case c.Name != prepareStep:
	// Reading every host's variables takes seconds in a large inventory.
	case c.Relay.OtherHosts > 0 && c.Relay.Inventory == nil && slices.ContainsFunc(claim.Addresses, isNew):
		*next = NextInventory
	case !c.IsFresh() || len(s.OtherControlPlanes()) == 0:
	case c.WillRunKubeadmInit():
		if len(c.spec.Faults) == 0 || s.Force {
			*next = NextMembership
		}
	case c.spec.Differs && !s.Force && c.isInUse(ctx, claim):
		*next = NextClaims
	}
	return nil
}

// isInUse tells a VIP that has a cluster behind it. On its link that shows at once, where a dial would time out.
func (c *call) isInUse(ctx context.Context, claim manifest.Claim) bool {
	addresses := c.network.Addresses(ctx, claim.Addresses, claim, fact.Probe{Dial: !claim.Mode.OnLink()})
	return slices.ContainsFunc(addresses, func(a fact.Address) bool {
		return a.Responders.IsPresent() || a.Dial.IsPresent()
	})
}

// checkEnvironment refuses what cannot work, unless the cluster that this node joins runs with it.
func (c *call) checkEnvironment(ctx context.Context) error {
	faults := c.spec.Faults
	if len(faults) == 0 {
		return nil
	}
	joins := slices.ContainsFunc(slices.Collect(maps.Values(c.Relay.Claims)), func(peer Peer) bool {
		return !peer.Fresh && peer.SharesAddress(c.spec.Pod.Claim())
	})
	if !joins && !c.Settings.Force && !c.hasRunBefore(ctx) {
		return faults
	}
	c.out.Warnings = append(c.out.Warnings, faults...)
	return nil
}

// hasRunBefore is for a node with no manifest to tell. It has stored that VIP before, or an API server answers there.
func (c *call) hasRunBefore(ctx context.Context) bool {
	claim := c.spec.Pod.Claim()
	if c.Name == "render" || c.WillRunKubeadmInit() || c.Dest.Found.Pod != nil {
		return false
	}
	if record, _ := c.Record(); record != nil {
		return c.hasStored(claim.Addresses...)
	}
	answers := func(address fact.Address) bool { return address.Dial.IsPresent() }
	return c.Settings.NodeRoot == "" &&
		slices.ContainsFunc(c.network.Addresses(ctx, claim.Addresses, claim, fact.Probe{Dial: true}), answers)
}

// hasStored reports whether one of the VIPs is among the settings last applied.
func (c *call) hasStored(vips ...string) bool {
	record, _ := c.Record()
	return record != nil && slices.ContainsFunc(settings.Parse(settings.Input{Values: record.Options}).Addresses(),
		manifest.Claim{Addresses: vips}.Has)
}
