package steps

import (
	"cmp"
	"slices"
	"strings"

	"vipboot.kubevip/module/internal/agent"
	"vipboot.kubevip/module/internal/credentials"
	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/manifest"
	"vipboot.kubevip/module/internal/network"
	"vipboot.kubevip/module/internal/node"
	"vipboot.kubevip/module/internal/settings"
	"vipboot.kubevip/module/internal/spec"
)

// converge is the steps plan, apply and change. It refuses before its first write.
func (c *call) converge() error {
	wanted, err := c.spec()
	if err != nil {
		return err
	} else if c.RenderOnly {
		return c.checkWorld(wanted)
	}
	s := c.Settings
	if c.out.Next = c.questionForPeers(wanted); c.out.Next != "" {
		c.out.Decision.Kubeconfig = ""
		return nil
	}
	if err := c.checkWorld(wanted); err != nil {
		return err
	}
	if err := c.checkAddressesAreFree(wanted); err != nil || c.out.Next != "" {
		return err
	}
	if err := c.checkOthers(wanted); err != nil {
		return err
	}
	c.warnOfNoSafeguards(wanted)
	stages := c.Node.Stages()
	unfinished := agent.JournalOf(c.Dest) != nil || len(stages) > 0 || network.Bridged(c.Dest.Found.Claim())
	switch {
	case !wanted.Differs && (c.Changes.Check || (!unfinished && !c.mayHaveAStray() && !c.mayHaveLostTheVIP() && !c.forcedInVain())):
	case c.Fresh():
		err = c.writeAtOnce(wanted)
	case s.RolloutTimeout == 0, s.Force && c.Changes.Check:
		// Without a conflict there is nothing that a survey could refuse.
		if len(c.objections(wanted)) > 0 {
			_, err = c.survey(wanted)
		}
		if err == nil {
			err = c.writeAtOnce(wanted)
		}
	case c.Changes.Check:
		err = c.rehearse(wanted)
	case s.Step == "plan":
		return c.planRollout(wanted, false)
	default:
		if err = c.rollOutAlone(wanted); err != nil || c.pause > 0 {
			return err
		}
		c.Node.RemoveStages(stages...)
		return c.tidy(wanted)
	}
	if err != nil {
		return err
	}
	if !c.Changes.Check {
		c.Node.RemoveStages(stages...)
	}
	c.out.Verified = true
	return c.tidy(wanted)
}

func (c *call) warnOfNoSafeguards(wanted spec.Spec) {
	switch s := c.Settings; {
	case !wanted.Differs || c.Fresh():
	case s.RolloutTimeout == 0:
		c.warn("With %s=0 the safeguards are off: every changed kube-vip restarts at once, the VIP may go down, and nothing is verified.", s.Name("rollout_timeout"))
	case s.Force:
		c.warn("With %s the safeguards are off: every changed kube-vip restarts at once, the VIP goes down, and nothing is rolled back.", s.Name("force"))
	}
}

// forcedInVain keeps the repeat of a forced run that failed from ending well.
func (c *call) forcedInVain() bool {
	claim := c.Dest.Found.Claim()
	return c.Settings.Force && !c.Fresh() && c.API.Local().Observer != nil &&
		slices.ContainsFunc(c.network.Addresses(claim.Addresses, claim, fact.Probe{Dial: true}), func(a fact.Address) bool { return !a.Dial.IsPresent() })
}

// mayHaveLostTheVIP costs one read under BGP, and none in other modes.
func (c *call) mayHaveLostTheVIP() bool {
	claim := c.Dest.Found.Claim()
	lacks := func(vip string) bool { return !network.Carries([]string{vip}) }
	switch {
	case !claim.BGP || !c.KubeadmRan || !slices.ContainsFunc(claim.Addresses, lacks):
		return false
	case claim.Everywhere():
		return network.Runs(claim)
	}
	local := c.API.Local()
	return local.Observer != nil && strings.EqualFold(c.API.Leases([]string{claim.Lease})[0].Value().Holder, cmp.Or(claim.Identity, local.Node))
}

// mayHaveAStray costs the holder one read, and a follower none. Services cost their list.
func (c *call) mayHaveAStray() bool {
	claim := c.Dest.Found.Claim()
	hasVIP := claim.Lease != "" && network.Carries(claim.Addresses)
	if (!hasVIP && !claim.ElectsServices()) || claim.Dynamic || !c.KubeadmRan || c.API.Local().Observer == nil {
		return false
	}
	var leases []string
	if hasVIP {
		leases = []string{claim.Lease}
	}
	if claim.ElectsServices() {
		for _, address := range fact.Where(c.network.Carried(c.API.Services(claim).Value(), claim, false), fact.Address.Raised) {
			leases = unique(leases, []string{address.Lease})
		}
	}
	if leases == nil {
		return false
	}
	for index, lease := range c.API.Leases(leases) {
		if holder := lease.Value().Holder; holder != "" && !strings.EqualFold(holder, cmp.Or(claim.Identity, c.API.Local().Node)) &&
			(leases[index] != claim.Lease || slices.ContainsFunc(c.network.Addresses(claim.Addresses, claim, fact.Probe{}), fact.Address.Raised)) {
			return true
		}
	}
	return false
}

func (c *call) spec() (spec.Spec, error) {
	wanted, err := c.Spec()
	c.out.First, c.out.Decision, c.out.Manifest = wanted.Settings.First, wanted.Decision, wanted.Pod.Text
	c.out.Warnings = append(c.out.Warnings, wanted.Warnings...)
	return wanted, err
}

// questionForPeers names what the node must have the role find out. A fresh one has no kubeconfig to ask with.
func (c *call) questionForPeers(wanted spec.Spec) string {
	s, claim := c.Settings, wanted.Pod.Claim()
	isNew := func(vip string) bool { return !c.Dest.Found.Claim().Has(vip) }
	switch {
	// Reading every host's variables takes seconds in a large inventory.
	case s.Step == "plan" && c.relay.Others > 0 && c.relay.Inventory == nil && slices.ContainsFunc(claim.Addresses, isNew):
		return NextInventory
	case s.Step != "plan" || !c.Fresh() || len(s.OtherControlPlanes()) == 0:
		return ""
	case c.Founds() && len(wanted.Faults) > 0 && !s.Force:
		return ""
	case c.Founds() && s.Peers == nil:
		return NextPeers
	case c.Founds() || !wanted.Differs || s.Force || c.relay.Claims != nil:
		return ""
	}
	// Only a VIP that is in use has a cluster behind it. On its link that shows at once, where a dial would time out.
	addresses := c.network.Addresses(claim.Addresses, claim, fact.Probe{Dial: !claim.OnLink})
	if slices.ContainsFunc(addresses, func(a fact.Address) bool { return a.Answers.IsPresent() || a.Dial.IsPresent() }) {
		return NextJoin
	}
	return ""
}

// writeAtOnce is for a fresh node, and for an operator who wants no wait.
func (c *call) writeAtOnce(wanted spec.Spec) error {
	if !wanted.Differs {
		return nil
	}
	if err := wanted.Identity.Grant(true); err != nil {
		return err
	}
	c.diff(c.Dest.Found, wanted.Pod)
	c.Intend(wanted)
	return c.Changes.Do("Wrote "+c.Dest.Path+".", func() error {
		if c.Dest.File.Kind == node.Regular {
			if _, err := c.Dest.BackUp(); err != nil {
				c.warn("The previous manifest was not kept: %v.", err)
			}
		}
		if err := c.Dest.Write(node.Sum(wanted.Pod)); err != nil {
			return err
		}
		return c.Dest.SetJournal(nil)
	})
}

func (c *call) diff(before, after manifest.Manifest) {
	if c.Diff {
		c.out.Before, c.out.After = manifest.Diff(before, after, c.Dest.Secrets)
	}
}

// restore brings a backup back as it would any other Pod.
func (c *call) restore() error {
	if refusal := c.CheckDest(); refusal != nil {
		return refusal
	}
	backup, err := c.Dest.Backup(c.Settings.Backup)
	if err != nil {
		return settings.Refusal{err.Error() + ". Give the backup that the change step returned."}
	}
	wanted := spec.Spec{Settings: c.Settings, Identity: c.Identity(), Pod: manifest.Found(backup.Text)}
	wanted.Identity.Rights = credentials.Rights(wanted.Pod.ConfigFor(c.Settings.Release), c.Settings.Node)
	if wanted.Differs = !c.Dest.Found.Equal(wanted.Pod); wanted.Pod.Pod == nil {
		return settings.Refusal{c.Settings.Backup + " is not a Pod. Give another backup."}
	}
	if c.Settings.RolloutTimeout == 0 || c.Settings.Force || c.Changes.Check || c.Fresh() {
		return c.writeAtOnce(wanted)
	}
	// A manifest that an earlier call put back without waiting still has a pod to be seen.
	if !wanted.Differs && agent.JournalOf(c.Dest) == nil {
		if err := c.Dest.SetJournal(&fact.Journal{Format: agent.JournalFormat, Digest: c.Dest.Manifest().Digest}); err != nil {
			return err
		}
	}
	return c.rollOutAlone(wanted)
}
