package operation

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"vipboot.kubevip/module/internal/credentials"
	"vipboot.kubevip/module/internal/manifest"
	"vipboot.kubevip/module/internal/settings"
)

// blockers lists why the change must not be made while kube-vip serves. They do not stand in the way of a repair.
func (c *call) blockers(ctx context.Context) []string {
	if c.Settings.Force {
		return nil
	}
	s, old, next := c.Settings, c.Dest.Found.Claim(), c.spec.Pod.Claim()
	var all []string
	option, change := old.Conflict(next)
	switch {
	case option == "address":
		all = append(all,
			fmt.Sprintf("%s would change %s on a live cluster, whose certificates and kubeconfigs name the old one. "+
				"Run vipboot.kubevip.migrate, which moves the cluster there with the API up.", s.Name(option), change))
	case option != "":
		all = append(all,
			fmt.Sprintf("%s would change %s on a live cluster, and during a rollout old and new pods would hold side "+
				"by side. "+
				"Keep the old setting, or run once on all control planes together with %s=true, "+
				"which takes the API down while they restart.",
				s.Name(option), change, s.Name("force")))
	case len(next.Addresses) == 0:
		all = append(all, c.endpointBlocker(ctx, "With "+s.Name("controlplane_enabled")+" off the VIP would go")...)
	}
	if s.RolloutTimeout == 0 {
		return all
	}
	if kubeconfig := c.spec.Pod.Kubeconfig(); !c.spec.Identity.Planned {
		if proof, denial := c.API.Prove(ctx, kubeconfig, c.spec.Identity.Rights); proof == credentials.Denied {
			all = append(all, fmt.Sprintf("kube-vip could not work with %s, as %v. Grant it that right first.",
				kubeconfig, denial))
		}
	}
	local := c.API.Local(ctx)
	switch {
	case local.Client == nil, local.Registered && local.Node == s.Node:
	case !local.Registered && c.Dest.Found.IsKubeVIP():
		all = append(all,
			fmt.Sprintf("No Node is named %s, so the change could not be verified. Set %s to the Node's name. "+
				"If the node has not finished joining, run on it alone with %s=0.",
				s.Node, s.Name("node_name"), s.Name("rollout_timeout")))
	case local.Registered && s.Given("node_name") && !strings.EqualFold(old.Identity, next.Identity):
		all = append(all, fmt.Sprintf("No Node is named %s; this one is %s. Set %s to that.",
			s.Node, local.Node, s.Name("node_name")))
	}
	return all
}

// checkOtherControlPlanes keeps a node that has no running Pod to go by from holding beside the others.
func (c *call) checkOtherControlPlanes(ctx context.Context) error {
	if !c.spec.Differs || c.Settings.Force || (c.KubeadmRan && c.Dest.Found.IsKubeVIP()) {
		return nil
	}
	if c.IsFresh() && c.Relay.Claims != nil && len(c.otherClaims(ctx)) == 0 {
		c.warn("The VIP is in use, and no other control plane could be asked for its settings. " +
			"Make sure that this node has the same.")
	}
	if conflict := c.conflictWith(c.otherClaims(ctx), c.spec.Pod.Claim()); conflict != "" {
		return settings.Refusal{conflict}
	}
	return nil
}

// conflictWith is empty unless a Pod with the own claim would hold beside one of the others.
func (c *call) conflictWith(claims map[string]manifest.Claim, own manifest.Claim) string {
	for _, name := range slices.Sorted(maps.Keys(claims)) {
		if option, change := claims[name].Conflict(own); option != "" {
			return fmt.Sprintf("%s differs from what kube-vip on %s runs: it would change %s, "+
				"and the two would hold side by side. Give this node the cluster's setting, "+
				"or run on all control planes together with %s=true.",
				c.Settings.Name(option), name, change, c.Settings.Name("force"))
		}
	}
	return ""
}

// otherClaims has what the other control planes run, as far as they have told the role or the API.
func (c *call) otherClaims(ctx context.Context) map[string]manifest.Claim {
	if c.claims != nil {
		return c.claims
	}
	c.claims = map[string]manifest.Claim{}
	for name, peer := range c.Relay.Claims {
		c.claims[name] = peer.Claim
	}
	api := c.API
	if c.isJoining() {
		api = c.sessionBeforeJoin()
	}
	if api == nil || (c.IsFresh() && !c.isJoining()) {
		return c.claims
	}
	cluster := api.Cluster(ctx, manifest.Summary{})
	if !cluster.ControlPlanes.IsPresent() {
		c.claimsFault = errors.New(cluster.ControlPlanes.Why())
	}
	for _, other := range cluster.ControlPlanes.Value() {
		if pod := other.Pod.Value(); pod.Runs() && other.Name != cluster.Node.Value() {
			c.claims[other.Name] = pod.Claim
		}
	}
	return c.claims
}
