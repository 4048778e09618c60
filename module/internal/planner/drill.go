package planner

import (
	"cmp"
	"slices"
	"strings"

	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/report"
	"vipboot.kubevip/module/internal/run"
)

func (p *Planner) requireHolderInRun() run.Decision {
	holder := p.view.Holder
	switch {
	case holder.IsUnknown():
		return p.await(holder.Why())
	case holder.IsAbsent():
		return p.fail(run.Aborted, report.DrillNeedsHolder.With(holder.Why()))
	case !p.Any(p.leads):
		return p.fail(run.Aborted, report.HolderOutsideDrill.With(holder.Value()))
	}
	p.Maintenance.FirstHolder = cmp.Or(p.Maintenance.FirstHolder, p.Find(p.leads).Host)
	return proceed
}

// untried lists the nodes that have yet to be given the VIP.
func (p *Planner) untried() (nodes []*run.Node) {
	for index := range p.Nodes {
		node := &p.Nodes[index]
		if node.Host != p.Maintenance.FirstHolder && !p.leads(node) && p.LastAttempt(node.Name()) == nil {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

// tryEachNode gives the VIP to each node in turn, and last to the one that had it.
func (p *Planner) tryEachNode() run.Decision {
	queue, first := p.untried(), p.Node(p.Maintenance.FirstHolder)
	if attempt := p.LastAttempt(first.Name()); !p.leads(first) && (attempt == nil || !attempt.Failed()) {
		queue = append(queue, first)
	}
	if queue == nil {
		return proceed
	}
	holder := p.Find(p.leads)
	if decision := p.requireAbleToHandOver(holder); !decision.Proceeds() {
		return decision
	}
	return p.on(holder, func() run.Decision { return p.try(queue[0]) })
}

func (p *Planner) try(node *run.Node) run.Decision {
	if decision := p.requireLock(); !decision.Proceeds() {
		return decision
	}
	successor := p.view.ControlPlane(node.NodeName)
	able := p.canLead(successor)
	if able.IsPresent() {
		return p.startHandover(successor, "")
	} else if p.mayBecomeAble([]fact.ControlPlane{successor}) {
		return run.WaitFor(report.CannotBeGivenVIP.With(node.Host, able.Why()))
	}
	p.recordAttempts(run.Attempt{Node: node.Name(), Cause: able.Why(), Remedy: report.RunStatus})
	return run.Do()
}

func (p *Planner) describeDrill() run.Decision {
	order, first := hostsOf(p.untried()), p.Maintenance.FirstHolder
	if order == nil {
		return proceed
	}
	p.Maintenance.Handovers++
	return p.skipToEnd(report.WouldDrill.With(first, strings.Join(order, ", then "), first))
}

func (p *Planner) concludeDrill() run.Decision {
	// The first holder was not tried if no other node could serve. What the survey saw stands for an attempt.
	if first := p.Node(p.Maintenance.FirstHolder); p.LastAttempt(first.Name()) == nil {
		attempt := run.Attempt{Node: first.Name()}
		if p.view.Claim().Lease != "" && len(p.ServedVIPs) == 0 && (len(p.Nodes) > 1 || first.DialedVIPs == nil) {
			attempt.Cause, attempt.Remedy = report.HolderNotSeenToServe, report.RunStatus
		}
		p.recordAttempts(attempt)
	}
	if p.view.IsOnlyControlPlane() {
		p.tell(report.NoFailover)
	}
	for _, other := range p.view.Others() {
		if p.nodeOf(other) == nil && p.LastAttempt(other.Name) == nil {
			p.tell(report.NotInDrill.With(other.Name))
		}
	}
	p.tell(report.HoldsVIP.With(p.Find(p.leads).Host))
	if failed := p.failedDrill(); failed != nil {
		return p.fail(run.Aborted, report.DrillFailed.With(strings.Join(failed, " and ")))
	}
	return proceed
}

// failedDrill lists the hosts that have not served, and those that could not be surveyed.
func (p *Planner) failedDrill() (hosts []string) {
	for _, node := range p.Nodes {
		if attempt := p.LastAttempt(node.Name()); attempt == nil || attempt.Failed() {
			hosts = append(hosts, node.Host)
		}
	}
	for _, attempt := range p.Maintenance.Attempts {
		if attempt.Failed() && !slices.ContainsFunc(p.Nodes, func(n run.Node) bool {
			return n.Name() == attempt.Node
		}) {
			hosts = append(hosts, attempt.Node)
		}
	}
	return hosts
}
