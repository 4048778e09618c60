package operation

import (
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"time"

	"vipboot.kubevip/module/internal/clock"
	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/kubevip"
	"vipboot.kubevip/module/internal/manifest"
	"vipboot.kubevip/module/internal/migration"
	"vipboot.kubevip/module/internal/network"
	"vipboot.kubevip/module/internal/reconcile"
	"vipboot.kubevip/module/internal/run"
)

// adoptedAddresses looks at keepalived's addresses on this node and on their link.
func (c *call) adoptedAddresses(ctx context.Context, link string, probe fact.Probe) []fact.Address {
	claim := manifest.Claim{Mode: kubevip.ARP, Interface: link, Port: c.API.Port}
	return c.network.Addresses(ctx, c.Relay.Migration.Target.Adopted, claim, probe)
}

func (c *call) findKeepalived(ctx context.Context) migration.Keepalived {
	return c.Node.Keepalived(ctx, path.Dir(c.Dest.Path))
}

func (c *call) surveyKeepalived(ctx context.Context) migration.Keepalived {
	found := c.findKeepalived(ctx)
	addresses := c.adoptedAddresses(ctx, c.Settings.Interface, fact.Probe{Outside: true})
	found.HasAddress = slices.ContainsFunc(addresses, fact.Address.Local)
	found.OtherServes = !slices.ContainsFunc(addresses, func(a fact.Address) bool {
		return !slices.ContainsFunc(slices.Collect(maps.Values(a.Accepts)), fact.Flag.IsPresent)
	})
	return found
}

// stopKeepalived leaves a temporary VIP for the clients that still send here. The rollout that follows removes it.
func (c *call) stopKeepalived(ctx context.Context, step migration.Step) error {
	held := fact.Where(c.adoptedAddresses(ctx, step.Interface, fact.Probe{}), fact.Address.Local)
	if err := c.network.AddTemporaryVIP(held, true); err != nil {
		return err
	}
	if err := c.Node.StopKeepalived(ctx, c.findKeepalived(ctx)); err != nil {
		return err
	}
	if !clock.Poll(ctx, pollInterval, podEndTimeout, func() bool { return !c.Node.RunsKeepalived() }) {
		return errors.New("keepalived still runs")
	} else if step.Alone {
		// Nobody else answers on the link until kube-vip leads.
		return c.network.AssignVIP(held, manifest.Claim{Mask: step.Mask})
	}
	return nil
}

func (c *call) disableKeepalived(ctx context.Context, _ migration.Step) error {
	return c.Node.DisableKeepalived(ctx, c.findKeepalived(ctx))
}

// restoreKeepalived takes kube-vip away, and gives the address up only to a machine that answers for it.
func (c *call) restoreKeepalived(ctx context.Context, step migration.Step) error {
	look := func() []fact.Address { return c.adoptedAddresses(ctx, step.Interface, fact.Probe{}) }
	held, found := fact.Where(look(), fact.Address.Local), c.Dest.Found
	err := errors.Join(c.network.AddTemporaryVIP(held, true), c.removeUnits(ctx))
	if found.IsKubeVIP() {
		err = errors.Join(err, c.Dest.Write(ctx, reconcile.Manifest{}))
		network.Kill(ctx, found.Claim(), found)
	}
	if !c.Node.RunsKeepalived() || found.IsKubeVIP() {
		err = errors.Join(err, c.network.UnassignVIP(held))
	}
	err = errors.Join(err, c.Node.RestoreKeepalived(ctx))
	if held != nil {
		err = errors.Join(err, c.leaveToKeepalived(ctx, look))
	}
	if err != nil {
		return err
	}
	return errors.Join(c.Identity().Drop(ctx), c.Node.RemoveState())
}

func (c *call) leaveToKeepalived(ctx context.Context, look func() []fact.Address) error {
	var addresses []fact.Address
	isHere := func(a fact.Address) bool { return a.AssignedInterface != "" }
	hasMaster := func() bool {
		addresses = look()
		return !slices.ContainsFunc(addresses, func(a fact.Address) bool {
			return !isHere(a) && !a.Responders.IsPresent()
		})
	}
	if !clock.Poll(ctx, pollInterval, time.Minute, hasMaster) {
		return errors.New("no keepalived has taken the address, which stays on lo for an hour; read keepalived's log")
	} else if slices.ContainsFunc(addresses, isHere) {
		return c.network.RemoveTemporaryVIP(addresses)
	}
	macs := map[string]string{}
	for _, address := range addresses {
		macs[address.IP] = address.Responders.Value()[0]
	}
	return errors.Join(c.network.Announce(macs), clock.Sleep(ctx, run.ReleaseDelay), c.network.ReleaseVIP(addresses))
}
