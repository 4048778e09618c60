package migration

import (
	"cmp"
	"slices"

	"vipboot.kubevip/module/internal/endpoint"
	"vipboot.kubevip/module/internal/english"
	"vipboot.kubevip/module/internal/settings"
)

// keepalived and kube-vip each take the address off their node when they stop, and kube-vip also when it starts.
// So kube-vip starts on keepalived's backups, and serves beside its master. Then keepalived stops, on the master last.
// Only then does that node get kube-vip.

func (p *planner) isAdopting() bool { return len(p.target.Adopted) > 0 }

// withKeepalived lists the control planes whose keepalived has one of the VIPs, and fits.
func (p *planner) withKeepalived(fits func(Keepalived) bool) []Node {
	return slices.DeleteFunc(slices.Clone(p.controlPlanes), func(node Node) bool {
		own := node.ControlPlane.Keepalived
		return among(own.Addresses, p.target.Adopted) == nil || !fits(own)
	})
}

func runs(k Keepalived) bool { return k.Runs }

func isMaster(node Node) bool {
	own := node.ControlPlane
	return own.Keepalived.Runs && own.Keepalived.HasAddress && own.Addresses == nil
}

func (p *planner) checkKeepalived() (problems []string) {
	for _, node := range p.controlPlanes {
		// One that has the address, and no kube-vip for it, is refused as any other program would be.
		if own := node.ControlPlane.Keepalived; own.Fault != "" && own.Runs && p.isAdopting() {
			problems = append(problems, keepalivedUnreadable.With(node.Host, own.Fault))
		}
	}
	for _, node := range p.withKeepalived(func(Keepalived) bool { return true }) {
		own := node.ControlPlane.Keepalived
		others := slices.DeleteFunc(slices.Clone(own.Addresses), func(address string) bool {
			balanced := endpoint.Parse(address)
			return settings.IsVIP(address, p.target.Addresses) ||
				(balanced.Port() == p.inventory.APIServerPort && settings.IsVIP(balanced.Host(), p.target.Addresses))
		})
		switch {
		case len(others) > 0:
			problems = append(problems, keepalivedHasMore.With(node.Host, english.And(others)))
		case own.Unmanaged:
			problems = append(problems, keepalivedUnmanaged.With(node.Host))
		case !p.inventory.OnLink:
			problems = append(problems, keepalivedNeedsARP)
		}
	}
	return problems
}

func (p *planner) startBesideKeepalived() *Plan {
	rollout := Rollout{Previous: p.target.Previous, Adopted: p.target.Adopted}
	var hosts []string
	for _, node := range p.controlPlanes {
		if isMaster(node) {
			rollout.Skipped = append(rollout.Skipped, node.Host)
		} else if node.ControlPlane.NeedsRollout {
			hosts = append(hosts, node.Host)
		}
	}
	if hosts == nil || len(p.withKeepalived(runs)) == 0 {
		return nil
	}
	rollout.Text = startBeside.With(english.And(hosts))
	return &Plan{Rollout: &rollout}
}

func (p *planner) stopKeepalived() *Plan {
	nodes, alone := p.withKeepalived(runs), len(p.controlPlanes) == 1
	// A backup would take over from a master that stops before it.
	rank := func(node Node) int {
		if isMaster(node) {
			return 2
		} else if node.ControlPlane.Keepalived.HasAddress {
			return 1
		}
		return 0
	}
	slices.SortStableFunc(nodes, func(a, b Node) int { return cmp.Compare(rank(a), rank(b)) })
	var all []Step
	for _, node := range nodes {
		if isMaster(node) && !node.ControlPlane.Keepalived.OtherServes && !alone && !p.Check {
			return &Plan{Failure: kubeVIPDoesNotServe.With(node.Host, english.And(p.target.Adopted))}
		}
		step := node.step(StopKeepalived, stopKeepalived.With(node.Host))
		step.Alone = alone
		all = append(all, step)
	}
	return steps(all)
}

func (p *planner) disableKeepalived() *Plan {
	var all []Step
	for _, node := range p.withKeepalived(func(k Keepalived) bool { return k.Enabled || k.Stopped || k.Runs }) {
		all = append(all, node.step(DisableKeepalived, disableKeepalived.With(node.Host)))
	}
	return steps(all)
}

// restoreKeepalived takes kube-vip away again. The nodes that have the address go last, so that it moves only once.
func (p *planner) restoreKeepalived(cause string) *Plan {
	var first, last []Step
	for _, node := range p.controlPlanes {
		own, step := node.ControlPlane, node.step(RestoreKeepalived, restoreKeepalived.With(node.Host))
		switch {
		case own.Addresses == nil && !own.Keepalived.Stopped:
		case own.Keepalived.HasAddress:
			last = append(last, step)
		default:
			first = append(first, step)
		}
	}
	return &Plan{Ended: true, Steps: append(first, last...), Failure: sentence(cause) + " " + keepalivedIsBack}
}
