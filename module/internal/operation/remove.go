package operation

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"vipboot.kubevip/module/internal/clock"
	"vipboot.kubevip/module/internal/credentials"
	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/manifest"
	"vipboot.kubevip/module/internal/network"
	"vipboot.kubevip/module/internal/node"
	"vipboot.kubevip/module/internal/reconcile"
	"vipboot.kubevip/module/internal/settings"
)

// remove needs no sound settings: it goes by the manifest on the node.
func (c *call) remove(ctx context.Context) error {
	found, force := c.Dest.Found, c.Settings.Force
	if refusal := c.CheckDest(); refusal != nil {
		return refusal
	}
	if why := found.Claim().Opaque; why != "" && !force && c.KubeadmRan && c.IsForeign() {
		return settings.Refusal{fmt.Sprintf(
			"What the kube-vip in %q holds cannot be seen, as %s. If the API does not depend on it, set %s=true.",
			c.Dest.Path, why, c.Settings.Name("force"))}
	} else if !force {
		if blockers := c.endpointBlocker(ctx, "Removing kube-vip would take the API away"); blockers != nil {
			return settings.Refusal(blockers)
		}
	}
	if err := interrupted(ctx); err != nil {
		return err
	}
	if err := c.removeUnits(ctx); err != nil && !force {
		return err
	} else if err != nil {
		c.warn("Some of the systemd units remain: %v.", err)
	}
	claim, pod := found.Claim(), found
	if c.Dest.File.Kind == node.Regular {
		c.diff(found, manifest.Manifest{})
		err := c.Changes.Do("Removed "+c.Dest.Path+".", func() error {
			return c.Dest.Write(ctx, reconcile.Manifest{})
		})
		if err != nil {
			return err
		}
	} else if c.Node.KindOf(node.RecordFile) != node.Missing {
		// The record goes last, so an earlier removal was cut off, or something else has deleted the manifest.
		claim, pod = c.storedClaim(ctx)
	}
	// A kubelet that is down would not end it, and it could still win the lease.
	if force && !c.Changes.Check && c.Node.Root == "" {
		network.Kill(ctx, claim, pod)
	}
	if err := c.dropAddresses(ctx, claim); err != nil {
		return err
	}
	identity := c.Identity()
	if err := identity.Drop(ctx); err != nil && !force {
		return err
	} else if err != nil {
		c.warn("RBAC remains: %v. Or delete the roles and bindings labelled %s.", err, credentials.Selector)
		if err := identity.RemoveFile(); err != nil {
			return err
		}
	}
	if c.KubeadmRan && !c.Changes.Check && c.API.Local(ctx).Registered {
		// The annotation means nothing without kube-vip. Removing it may fail, as the VIP may be gone by now.
		_ = c.API.SetFailure(ctx, c.API.Local(ctx).Node, fact.HandoverFailure{})
	}
	if c.Node.KindOf(node.RecordFile) != node.Missing {
		return c.Changes.Do("Removed "+node.StateDirectory+".", c.Node.RemoveState)
	}
	if c.Changes.Check {
		return nil
	}
	// The binary that was put there for this very call is no change.
	return c.Node.RemoveState()
}

// forget runs on a node that stays, since one that leaves may be dead.
func (c *call) forget(ctx context.Context) error {
	if err := c.Identity().Forget(ctx, c.Relay.Leaving); err != nil && c.KubeadmRan {
		c.warn("Any RBAC of %s remains, since %v. The next run of the role deletes it.",
			strings.Join(c.Relay.Leaving, " and "), err)
	}
	return nil
}

// storedClaim is what the settings held. If they no longer make a Pod, that is at least their VIPs.
func (c *call) storedClaim(ctx context.Context) (manifest.Claim, manifest.Manifest) {
	spec, _ := c.Build(ctx)
	claim := spec.Pod.Claim()
	if c.Settings.ControlplaneEnabled {
		claim.Addresses = c.Settings.Addresses()
	}
	return claim, spec.Pod
}

// The kubelet may take 20 s to miss a manifest, and kills a kube-vip that does not end within 30 s more.
const podEndTimeout = time.Minute

// dropAddresses waits for kube-vip to end, while it still has the right to release its leases,
// and takes off what it has left.
func (c *call) dropAddresses(ctx context.Context, claim manifest.Claim) error {
	var services []fact.Service
	if claim.Services && c.KubeadmRan {
		listed := c.API.Services(ctx, claim)
		services = listed.Value()
		if listed.IsUnknown() {
			c.warn("Addresses of Services may remain on the node, as %s.", listed.Why())
		}
	}
	ips := slices.Clone(claim.Addresses)
	for _, service := range services {
		ips = append(ips, service.IPs...)
	}
	held := func() []fact.Address {
		all := slices.Concat(c.network.Addresses(ctx, claim.Addresses, claim, fact.Probe{}),
			c.network.ServiceAddresses(ctx, services, claim, false))
		all = slices.Concat(fact.Where(all, fact.Address.Local), network.Routed(ips, claim.Table))
		return fact.Where(all, func(a fact.Address) bool { return !c.Settings.IsANodes(a.IP) })
	}
	if !c.network.HasAddress(ctx, ips...) && network.Routed(ips, claim.Table) == nil {
		return nil
	}
	hasLetGo := func() bool { return c.Changes.Check || !network.Runs(claim) || held() == nil }
	if !clock.Poll(ctx, 250*time.Millisecond, podEndTimeout, hasLetGo) {
		return errors.New("the manifest is gone, but kube-vip still runs and has the VIP; " +
			"start the kubelet or end kube-vip, and run again")
	}
	if left := held(); left != nil {
		return c.Changes.Do("Took the VIP off the node.", func() error { return c.network.ReleaseVIP(left) })
	}
	return nil
}
