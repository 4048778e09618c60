package planner

import (
	"maps"
	"slices"
	"strings"

	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/report"
	"vipboot.kubevip/module/internal/run"
)

// requireElection finds out, on a node that has a manifest and the API, whether there is anything that can be moved.
func (p *Planner) requireElection() run.Decision {
	canTell := func(n *run.Node) bool { return !n.NoManifest && n.HasAPIAccess() }
	host, claim, unsurveyed := p.self.Host, p.view.Claim(), p.Maintenance.Unsurveyed
	noManifest := !p.view.HasManifest()
	switch {
	case !canTell(p.self) && p.Any(canTell):
		// It may have the turn in order to move etcd's leader, which needs no manifest and no API.
		if p.self.EtcdAsked && !p.self.EtcdSeenTo {
			if decision := p.moveOwnEtcdLeader(); !decision.Proceeds() {
				return decision
			}
		}
		return passTo(p.Find(canTell))
	case noManifest && len(unsurveyed) > 0:
		return p.blockOnUnsurveyed(slices.Min(slices.Collect(maps.Keys(unsurveyed))))
	case noManifest && p.Workflow == run.Vacate:
		return p.skipToEnd(report.NoManifestToVacate.With(host))
	case noManifest:
		return p.fail(run.Blocked, report.NoManifest.With(host))
	case claim.Opaque != "":
		return p.fail(run.Blocked, report.OpaqueManifest.With(host, claim.Opaque))
	case claim.DHCP:
		return p.fail(run.Blocked, report.DHCPCannotMove)
	case !claim.Elects(), p.Workflow == run.Drill && claim.MainLease() == "":
		if decision := p.moveEtcdLeader(); !decision.Proceeds() {
			return decision
		}
		return p.skipToEnd(report.NoElection)
	case claim.Anycast():
		p.tell(report.OnlyServicesMove)
	}
	return proceed
}

func (p *Planner) blockOnUnsurveyed(host string) run.Decision {
	return p.fail(run.Blocked, report.UnsurveyedMayHold.With(host, p.Maintenance.Unsurveyed[host]))
}

// resolveNames checks the nodes that the operator has named. If none is named to leave, that is the holder.
func (p *Planner) resolveNames() run.Decision {
	request, listed := p.Maintenance, p.view.ControlPlanes
	for _, name := range append(slices.Clip(request.From), request.To) {
		switch {
		case name == "" || p.nodeName(name) != "" || (name != request.To && p.named(name) != nil):
		case !listed.IsPresent():
			return p.await(report.ControlPlanesUnknown.With(listed.Why()))
		case p.Workflow != run.Vacate:
			return p.fail(run.Aborted, report.NoSuchNode.With(name, strings.Join(namesOf(listed.Value()), ", ")))
		}
	}
	if request.From == nil {
		return p.chooseHolderAsSource()
	}
	return proceed
}

func (p *Planner) chooseHolderAsSource() run.Decision {
	holder, to := p.view.Holder, p.nodeName(p.Maintenance.To)
	switch {
	case p.view.Claim().MainLease() == "":
		return p.fail(run.Aborted, report.NameTheSource)
	case holder.IsUnknown():
		return p.await(holder.Why())
	case holder.IsAbsent():
		return p.fail(run.Blocked, report.NoHolder.With(holder.Why()))
	case to != "" && to == p.nodeName(holder.Value()):
		return p.skipToEnd(report.HoldsAlready.With(p.Maintenance.To))
	}
	p.Maintenance.From = []string{p.view.Holder.Value()}
	return proceed
}

func (p *Planner) vacateSources() run.Decision {
	return p.onNextSource(func() run.Decision {
		if decision := p.requireLock(); !decision.Proceeds() {
			return decision
		}
		return p.withSuccessor(func(successor fact.ControlPlane) run.Decision { return p.startHandover(successor, "") })
	})
}

func (p *Planner) describeSources() run.Decision {
	return p.onNextSource(func() run.Decision {
		return p.withSuccessor(func(successor fact.ControlPlane) run.Decision {
			p.Maintenance.Handovers++
			p.self.Vacated = true
			p.tell(report.WouldHandOver.With(p.self.Host, report.Transfers(p.view.Claim(), p.transfersTo(successor))))
			return run.Do()
		})
	})
}

// onNextSource lets the first node that is to leave, and still holds something, decide.
func (p *Planner) onNextSource(decide func() run.Decision) run.Decision {
	for _, name := range p.Maintenance.From {
		node := p.named(name)
		held := p.leasesOf(name)
		switch {
		case node != nil && node.Vacated:
		// No Node has its name, so the leases cannot show that it holds nothing.
		case node == nil && p.Workflow == run.Vacate && p.nodeName(name) == "":
			return p.blockOnUnsurveyed(name)
		case held.IsUnknown():
			return p.await(held.Why())
		case held.IsAbsent():
			p.tell(report.HoldsNothing.With(name))
		default:
			if decision := p.requireSourceInRun(name, held.Value()[len(held.Value())-1]); !decision.Proceeds() {
				return decision
			}
			return p.on(node, decide)
		}
	}
	return proceed
}

// requireSourceInRun stops the run unless the holder of a lease can be asked to hand over, which no other node can do.
func (p *Planner) requireSourceInRun(name, lease string) run.Decision {
	node, to, holds := p.named(name), p.nodeName(p.Maintenance.To), report.Guarded(p.view.Claim(), lease)
	switch {
	case node == nil && p.Workflow == run.Vacate:
		return p.fail(run.Blocked, report.UnsurveyedHolds.With(name, holds, p.Maintenance.Unsurveyed[name]))
	case to != "" && to == p.nodeName(name):
		return p.fail(run.Aborted, report.SourceIsSuccessor.With(name))
	case node == nil || !node.Reachable():
		return p.fail(run.Aborted, report.SourceOutsideRun.With(name, holds))
	}
	return p.requireAbleToHandOver(node)
}

// requireAbleToHandOver stops the run where requireElection would only pass the turn back.
func (p *Planner) requireAbleToHandOver(node *run.Node) run.Decision {
	switch {
	case node == p.self:
	case node.NoManifest:
		return p.fail(run.Blocked, report.NoManifest.With(node.Host))
	case node.APIUnreachable != "":
		return p.fail(run.Blocked, report.SourceWithoutAPI.With(node.Host, node.APIUnreachable))
	}
	return proceed
}

func (p *Planner) leasesOf(name string) fact.Fact[[]string] {
	view, node := p.view, p.named(name)
	switch {
	case node == nil:
		return view.LeasesOf(view.ControlPlane(p.nodeName(name)).Identity())
	// With no API server to ask, a node can still see that it does not have the VIP.
	case node == p.self && view.Lease.IsUnknown() && view.API.IsAbsent() && !view.Claim().ElectsServices() &&
		!view.HasVIP():
		return fact.Absent[[]string]("")
	default:
		return view.LeasesOf(node.Identity)
	}
}

// withSuccessor chooses who gets this node's leases. After one successor has failed, that is the next.
func (p *Planner) withSuccessor(decide func(fact.ControlPlane) run.Decision) run.Decision {
	host, to, candidates := p.self.Host, p.Maintenance.To, p.candidates()
	if to != "" {
		candidates = slices.DeleteFunc(candidates, func(c fact.ControlPlane) bool { return c.Name != p.nodeName(to) })
	}
	successor, lacks := p.bestSuccessor(candidates)
	switch {
	case lacks == "":
	case p.mayBecomeAble(candidates):
		return run.WaitFor(report.NoSuccessorYet.With(lacks))
	case to != "":
		return p.fail(run.Blocked, report.NamedSuccessorUnable.With(host, to, lacks))
	case p.view.IsOnlyControlPlane():
		return p.fail(run.Blocked, report.OnlyNodeKeepsVIP.With(host, lacks))
	case p.Maintenance.Renewal:
		return p.fail(run.Degraded, report.NoSuccessor.With(host, lacks))
	default:
		return p.fail(run.Blocked, report.NoSuccessor.With(host, lacks))
	}
	transfers := p.transfersTo(successor)
	for _, lease := range p.view.LeasesOf(p.view.Identity()).Value() {
		if !slices.ContainsFunc(transfers, func(transfer run.Transfer) bool { return transfer.Lease == lease }) {
			p.self.Warn(report.LeaseStays.With(lease, host))
		}
	}
	if transfers == nil {
		p.self.Vacated = true
		return run.Do()
	}
	return decide(successor)
}

// named finds a node of the run by its name in the inventory, in the cluster or in a lease.
func (p *Planner) named(name string) *run.Node {
	if node := p.Node(name); node != nil {
		return node
	}
	return p.Find(func(n *run.Node) bool {
		return strings.EqualFold(n.NodeName, name) || strings.EqualFold(n.Identity, name)
	})
}

// nodeName is empty if no control plane goes by that name.
func (p *Planner) nodeName(name string) string {
	if node := p.named(name); node != nil && node.NodeName != "" {
		return node.NodeName
	}
	for _, other := range p.view.ControlPlanes.Value() {
		if strings.EqualFold(other.Name, name) || strings.EqualFold(other.Identity(), name) {
			return other.Name
		}
	}
	return ""
}

func namesOf(nodes []fact.ControlPlane) (names []string) {
	for _, node := range nodes {
		names = append(names, node.Name)
	}
	return names
}
