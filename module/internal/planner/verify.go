package planner

import (
	"slices"
	"strings"

	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/handover"
	"vipboot.kubevip/module/internal/report"
	"vipboot.kubevip/module/internal/run"
)

// verification is how a new pod shows that it can serve.
// A pod that runs may still be unable to, and only leading tells.
type verification int

const (
	byHandover verification = iota
	// byOutsideCheck is for a pod that leads already.
	byOutsideCheck
	// bySamePod needs nothing more, since the holder runs the same Pod and serves.
	bySamePod
	impossible
)

// chooseVerification is for a changed node, while the identity named leads. holder is its node in this run, or nil.
func (p *Planner) chooseVerification(changed, holder *run.Node, identity string) (way verification, obstacle string) {
	runsSamePod := slices.ContainsFunc(p.view.ControlPlanes.Value(), func(node fact.ControlPlane) bool {
		return strings.EqualFold(node.Identity(), identity) &&
			node.Pod.Value().PodTemplateHash == changed.PodTemplateHash
	})
	switch {
	case holder != nil && holder.Host == changed.Host:
		return byOutsideCheck, ""
	case runsSamePod && len(p.ServedVIPs) > 0 &&
		(holder == nil || holder.Status == run.Unchanged || holder.HasNewManifest()):
		return bySamePod, ""
	case holder == nil || !holder.HasAPIAccess():
		return impossible, report.HolderOutsideRun.With(identity)
	case changed.APIServerDown:
		return impossible, report.APIServerIsDown
	case changed.NotAdvertising != "":
		return impossible, changed.NotAdvertising
	case !holder.CanHandOver:
		return impossible, report.HolderCannotHandOver
	}
	return byHandover, ""
}

// verifyByHandover gives the VIP to the first node with each new Pod.
func (p *Planner) verifyByHandover() run.Decision {
	changed := p.First(run.Running)
	if changed == nil {
		return proceed
	}
	if decision := p.requireClusterAccess(); !decision.Proceeds() {
		return decision
	}
	if !changed.CanHandOver || slices.Contains(p.VerifiedHashes, changed.PodTemplateHash) {
		changed.Status = run.Verified
		return run.Do()
	}
	if decision := p.follow(beforeRisk); !decision.Proceeds() {
		return decision
	}
	if p.view.Holder.IsAbsent() {
		return p.fail(run.VIPLost, report.RunsWithoutHolder.With(changed.Host, p.view.Holder.Why()))
	} else if changed.HandoversPassed > 0 {
		return p.verifyServices(changed)
	}
	holder := p.Find(func(n *run.Node) bool { return p.leads(n) && n.Reachable() })
	way, obstacle := p.chooseVerification(changed, holder, p.view.Holder.Value())
	switch way {
	case byHandover:
		return p.handOverToVerify(holder, changed)
	case byOutsideCheck:
		return p.checkFromOutside(changed)
	case bySamePod:
		return p.verified(changed)
	default:
		return unverified(changed, obstacle)
	}
}

func (p *Planner) describeVerification() run.Decision {
	order, identity := p.plannedOrder(), p.Summary.Holder
	if order == nil {
		return proceed
	}
	first := order[0]
	holder := p.Find(func(n *run.Node) bool { return n.HoldsVIP || strings.EqualFold(n.Identity, identity) })
	way, obstacle := p.chooseVerification(first, holder, identity)
	switch {
	case !first.CanHandOver || identity == "":
		p.tell(report.WouldNotHandOver)
	case p.view.IsOnlyControlPlane():
		p.tell(report.WouldStayOnOnlyNode.With(first.Host))
	// The holder hands over before its own write.
	case way == byOutsideCheck:
		p.tell(report.WouldMoveAndReturn)
	case way == bySamePod:
		p.tell(report.WouldStayProven.With(identity))
	case way == impossible:
		p.tell(report.WouldStayUnproven.With(identity, obstacle))
	default:
		p.tell(report.WouldMove.With(holder.Host, first.Host))
	}
	return proceed
}

func (p *Planner) handOverToVerify(holder, changed *run.Node) run.Decision {
	return p.on(holder, func() run.Decision {
		successor := p.view.ControlPlane(changed.NodeName)
		if able := p.canLead(successor); !able.IsPresent() {
			return p.await(report.CannotBeGivenVIP.With(changed.Host, able.Why()))
		}
		return p.startHandover(successor, changed.Host)
	})
}

// verifyServices follows the first handover with a second, where the Services are on another node than the VIP was.
func (p *Planner) verifyServices(changed *run.Node) run.Decision {
	view, successor := p.view, p.view.ControlPlane(changed.NodeName)
	isForServices := func(lease string) bool {
		return lease != view.Claim().Lease && view.IsCandidate(successor, lease)
	}
	hasServices := slices.ContainsFunc(view.LeasesOf(changed.Identity).Value(), isForServices)
	if changed.HandoversPassed > 1 || !view.Claim().ElectsServices() || hasServices {
		return p.verified(changed)
	} else if !successor.Pod.IsPresent() {
		return p.await(successor.Pod.Why())
	}
	for index := range p.Nodes {
		node := &p.Nodes[index]
		if held := view.LeasesOf(node.Identity); held.IsUnknown() {
			return p.await(held.Why())
		} else if node.HasAPIAccess() && slices.ContainsFunc(held.Value(), isForServices) {
			return p.handOverToVerify(node, changed)
		}
	}
	return p.verified(changed)
}

// checkFromOutside dials the VIP from another node than the one that has it.
func (p *Planner) checkFromOutside(changed *run.Node) run.Decision {
	if changed != p.self {
		claim := p.view.Claim()
		// This node may still have a VIP that the new Pod drops.
		if pod, reported := p.view.ControlPlane(changed.NodeName).Pod.Get(); reported {
			claim = pod.Claim
		}
		cause := handover.Unserved(p.observation(), claim, p.view.Addresses)
		switch {
		case cause == "":
			return p.verified(changed)
		case p.waited() <= p.view.Claim().Failover():
			return run.WaitFor(cause)
		default:
			return p.fail(run.Aborted, report.LeadsWithoutServing.With(changed.Host, cause))
		}
	}
	other := p.Find(func(n *run.Node) bool {
		return n != changed && n.CanHandOver && n.HasAPIAccess()
	})
	if other != nil {
		return passTo(other)
	} else if p.view.IsOnlyControlPlane() {
		return p.verified(changed)
	}
	return unverified(changed, report.NoOtherNodeInRun)
}

func (p *Planner) verified(changed *run.Node) run.Decision {
	changed.Status, p.VerifiedHashes = run.Verified, run.Add(p.VerifiedHashes, changed.PodTemplateHash)
	return run.Do()
}

func unverified(changed *run.Node, obstacle string) run.Decision {
	changed.Status = run.Unverified
	changed.Warn(report.NotSeenToServe.With(changed.Host, obstacle))
	return run.Do()
}
