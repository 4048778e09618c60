package steps

import (
	"fmt"
	"time"

	"vipboot.kubevip/module/internal/agent"
	"vipboot.kubevip/module/internal/credentials"
	"vipboot.kubevip/module/internal/manifest"
	"vipboot.kubevip/module/internal/network"
	"vipboot.kubevip/module/internal/node"
	"vipboot.kubevip/module/internal/settings"
)

// remove needs no sound settings: it goes by the manifest on the node.
func (c *call) remove() error {
	c.Warnings = nil
	found, force := c.Dest.Found, c.Settings.Force
	if found.Pod != nil && !found.IsKubeVIP() {
		return settings.Refusal{fmt.Sprintf("%q is the manifest of another pod. Correct dest.", c.Dest.Path)}
	}
	if !force {
		if objections := c.endpointObjection("Removing kube-vip would take the API away"); objections != nil {
			return settings.Refusal(objections)
		}
	}
	if c.Dest.File.Kind == node.Regular {
		c.diff(found, manifest.Manifest{})
		if err := c.Changes.Do("Removed "+c.Dest.Path+".", c.stopPod); err != nil {
			return err
		}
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
	if c.Node.KindOf(node.RecordFile) != node.Missing {
		return c.Changes.Do("Removed "+node.StateDirectory+".", c.Node.RemoveState)
	}
	if c.Changes.Check {
		return nil
	}
	// The binary that was put there for this very call is no change.
	return c.Node.RemoveState()
}

// stopPod gives kube-vip a moment to drop the VIP and release its lease while it still has the right to.
func (c *call) stopPod() error {
	claim := c.Dest.Found.Claim()
	if err := c.Dest.Write(agent.Manifest{}); err != nil {
		return err
	}
	if network.Bridged(claim) {
		if err := c.network.Unbridge(c.network.Addresses(claim.Addresses, claim, false), false); err != nil {
			return err
		}
	}
	for deadline := time.Now().Add(10 * time.Second); network.Carries(claim.Addresses) && time.Now().Before(deadline); {
		time.Sleep(250 * time.Millisecond)
	}
	return nil
}
