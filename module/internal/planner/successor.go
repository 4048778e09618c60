package planner

import (
	"cmp"
	"slices"
	"strings"

	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/health"
	"vipboot.kubevip/module/internal/report"
	"vipboot.kubevip/module/internal/run"
)

// nodeOf is nil for a control plane outside the run.
func (p *Planner) nodeOf(other fact.ControlPlane) *run.Node {
	return p.Find(func(n *run.Node) bool { return n.NodeName == other.Name })
}

// advertisements adds to the evidence of a node's log what the node itself has told this run.
func (p *Planner) advertisements(other fact.ControlPlane) fact.Fact[[]string] {
	node := p.nodeOf(other)
	switch {
	case node == nil || !other.Advertisements.IsUnknown():
	case node.Advertises:
		return fact.Present([]string{fact.AnyAdvertisement})
	case node.NotAdvertising != "":
		return fact.Absent[[]string](node.NotAdvertising)
	}
	return other.Advertisements
}

// canLead adds to the API's evidence what the node itself has told this run.
func (p *Planner) canLead(other fact.ControlPlane) fact.Flag {
	if node := p.nodeOf(other); node != nil {
		podWasSeen := node.Status == run.Running || (node.Finished && node.Status.Is(run.Verified, run.Unverified))
		if node.Denied != "" && !podWasSeen {
			return fact.No(node.Denied)
		} else if podWasSeen && other.Kubelet.IsUnknown() {
			other.Kubelet = fact.Yes()
		}
		// A firewall may stand between two control planes.
		if node.APIServerReady {
			other.API = fact.Yes()
		}
	}
	if cause := p.failedSuccessors[other.Name]; cause != "" {
		return fact.No(cause)
	}
	other = health.PresumeKubeletAlive(other)
	other.Advertisements = p.advertisements(other)
	// No node is a worse place for the VIP than one that advertises nothing, or whose certificate clients reject.
	if p.view.Advertisements.IsAbsent() {
		other.Advertisements = fact.Present([]string{fact.AnyAdvertisement})
	}
	if p.view.Self().Certificate.IsAbsent() {
		other.Certificate = fact.Yes()
	}
	return health.CanLead(other, p.view.Claim())
}

// score orders the nodes that can lead. Each quality outweighs all those after it.
func (p *Planner) score(other fact.ControlPlane) (score int) {
	node := p.nodeOf(other)
	dropsAService := slices.ContainsFunc(p.view.ServiceAddresses, func(a fact.Address) bool {
		return p.view.LacksEndpoints(other.Name, other.Pod.Value().Claim, a)
	})
	for _, quality := range []bool{
		other.Failure.Cause == "",
		p.advertisements(other).IsPresent(),
		!dropsAService,
		node != nil && node.HasNewManifest(),
		// A node that holds nothing loses nothing if the VIP must be taken back.
		p.view.LeasesOf(other.Identity()).IsAbsent(),
	} {
		score *= 2
		if quality {
			score++
		}
	}
	return score
}

// bestSuccessor says what each candidate lacks if none can lead.
func (p *Planner) bestSuccessor(candidates []fact.ControlPlane) (best fact.ControlPlane, lacks string) {
	neverFailed := slices.DeleteFunc(slices.Clone(candidates), func(c fact.ControlPlane) bool {
		return c.Failure.Cause != ""
	})
	// In ARP mode a node that has failed is the last resort. In a routed mode, trying it again would cause an outage.
	mayRetry := p.Maintenance.To != "" || (p.view.Claim().Mode.OnLink() && !p.mayBecomeAble(neverFailed))
	var faults []string
	for _, candidate := range candidates {
		able := p.canLead(candidate)
		if able.IsPresent() && !mayRetry {
			able = health.LastHandoverWorked(candidate)
		}
		if !able.IsPresent() {
			faults = append(faults, report.NodeLacks.With(candidate.Name, able.Why()))
		} else if best.Name == "" || p.score(candidate) > p.score(best) {
			best = candidate
		}
	}
	switch {
	case best.Name != "":
		return best, ""
	case p.view.ControlPlanes.IsPresent():
		return best, cmp.Or(strings.Join(faults, "; "), report.NoOtherControlPlane)
	}
	return best, report.ControlPlanesUnknown.With(p.view.ControlPlanes.Why())
}

// mayBecomeAble reports whether it is worth waiting for one of the candidates.
func (p *Planner) mayBecomeAble(candidates []fact.ControlPlane) bool {
	isOpen := func(c fact.ControlPlane) bool {
		return p.failedSuccessors[c.Name] == "" && (p.canLead(c).IsUnknown() || health.IsStarting(c.Pod.Value()))
	}
	return !p.overdue() && (p.view.ControlPlanes.IsUnknown() || slices.ContainsFunc(candidates, isOpen))
}

// transfersTo gives each lease of this node to the successor, or else to another candidate for it. One with none stays.
func (p *Planner) transfersTo(successor fact.ControlPlane) (transfers []run.Transfer) {
	for _, lease := range p.view.LeasesOf(p.view.Identity()).Value() {
		next := successor
		if !p.view.IsCandidate(next, lease) {
			isNoCandidate := func(c fact.ControlPlane) bool { return !p.view.IsCandidate(c, lease) }
			next, _ = p.bestSuccessor(slices.DeleteFunc(p.candidates(), isNoCandidate))
		}
		if next.Name != "" {
			transfers = append(transfers, run.Transfer{Lease: lease, Identity: next.Identity()})
		}
	}
	return transfers
}

// candidates are the other control planes, less those that the run is to vacate.
func (p *Planner) candidates() []fact.ControlPlane {
	return slices.DeleteFunc(p.view.Others(), func(other fact.ControlPlane) bool {
		return slices.ContainsFunc(p.Maintenance.From, func(name string) bool { return p.nodeName(name) == other.Name })
	})
}
