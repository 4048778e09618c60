package steps

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"vipboot.kubevip/module/internal/agent"
	"vipboot.kubevip/module/internal/credentials"
	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/manifest"
	"vipboot.kubevip/module/internal/network"
	"vipboot.kubevip/module/internal/node"
	"vipboot.kubevip/module/internal/settings"
)

// remove needs no sound settings: it goes by the manifest on the node.
func (c *call) remove() error {
	c.Warnings = nil
	found, force := c.Dest.Found, c.Settings.Force
	if refusal := c.CheckDest(); refusal != nil {
		return refusal
	}
	if why := found.Claim().Unseen; why != "" && !force && c.KubeadmRan && c.Foreign() {
		return settings.Refusal{fmt.Sprintf("What the kube-vip in %q holds cannot be seen, as %s. If the API does not depend on it, set %s=true.",
			c.Dest.Path, why, c.Settings.Name("force"))}
	} else if !force {
		if objections := c.endpointObjection("Removing kube-vip would take the API away"); objections != nil {
			return settings.Refusal(objections)
		}
	}
	claim := found.Claim()
	if c.Dest.File.Kind == node.Regular {
		c.diff(found, manifest.Manifest{})
		if err := c.Changes.Do("Removed "+c.Dest.Path+".", func() error { return c.Dest.Write(agent.Manifest{}) }); err != nil {
			return err
		}
	} else if c.Node.KindOf(node.RecordFile) != node.Missing {
		// The record goes last, so an earlier removal was cut off, or something else has deleted the manifest.
		claim = c.storedClaim()
	}
	// A kubelet that is down would not end it, and it could still win the lease.
	if force && !c.Changes.Check && c.Node.Root == "" {
		network.End(claim)
	}
	if err := c.dropAddresses(claim); err != nil {
		return err
	}
	identity := c.Identity()
	if err := identity.Drop(); err != nil && !force {
		return err
	} else if err != nil {
		c.warn("RBAC remains: %v. Or delete the roles and bindings labelled %s.", err, credentials.Selector)
		if err := identity.RemoveFile(); err != nil {
			return err
		}
	}
	if c.KubeadmRan && !c.Changes.Check && c.API.Local().Registered {
		_ = c.API.SetFailure(c.API.Local().Node, fact.HandoverFailure{}) // It means nothing without kube-vip, whose VIP may be gone by now.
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
func (c *call) forget() {
	c.Warnings = nil
	if err := c.Identity().Forget(c.relay.Leaving); err != nil && c.KubeadmRan {
		c.warn("Any RBAC of %s remains, since %v. The next run of the role deletes it.", strings.Join(c.relay.Leaving, " and "), err)
	}
}

// storedClaim is what the settings held. If they no longer make a Pod, that is at least their VIPs.
func (c *call) storedClaim() manifest.Claim {
	wanted, _ := c.Spec()
	claim := wanted.Pod.Claim()
	if c.Warnings = nil; c.Settings.ControlplaneEnabled {
		claim.Addresses = c.Settings.Addresses()
	}
	return claim
}

// The kubelet may take 20 s to miss a manifest, and kills a kube-vip that does not end within 30 s more.
const endPatience = time.Minute

// dropAddresses waits for kube-vip to end, while it still has the right to release its leases, and takes off what it has left.
func (c *call) dropAddresses(claim manifest.Claim) error {
	var services []fact.Service
	if claim.Services && c.KubeadmRan {
		listed := c.API.Services(claim)
		if services = listed.Value(); listed.IsUnknown() {
			c.warn("Addresses of Services may remain on the node, as %s.", listed.Why())
		}
	}
	ips := slices.Clone(claim.Addresses)
	for _, service := range services {
		ips = append(ips, service.IPs...)
	}
	held := func() []fact.Address {
		all := slices.Concat(c.network.Addresses(claim.Addresses, claim, fact.Probe{}), c.network.Carried(services, claim, false))
		all = slices.Concat(fact.Where(all, fact.Address.Local), network.Routed(ips, claim.Table))
		return fact.Where(all, func(a fact.Address) bool { return !c.Settings.IsANodes(a.IP) })
	}
	if !network.Carries(ips) && network.Routed(ips, claim.Table) == nil {
		return nil
	}
	for deadline := time.Now().Add(endPatience); !c.Changes.Check && network.Runs(claim) && held() != nil; time.Sleep(250 * time.Millisecond) {
		if time.Now().After(deadline) {
			return errors.New("the manifest is gone, but kube-vip still runs and has the VIP; start the kubelet or end kube-vip, and run again")
		}
	}
	if left := held(); left != nil {
		return c.Changes.Do("Took the VIP off the node.", func() error { return c.network.Unbridge(left, true) })
	}
	return nil
}
