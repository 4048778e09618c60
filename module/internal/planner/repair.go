package planner

import (
	"cmp"

	"vipboot.kubevip/module/internal/english"
	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/health"
	"vipboot.kubevip/module/internal/report"
	"vipboot.kubevip/module/internal/run"
)

// selfOrFirst is a node with that status, by preference this one.
func (p *Planner) selfOrFirst(status run.Status) *run.Node {
	if p.self.Status == status {
		return p.self
	}
	return p.First(status)
}

// writeAllNodes has the lock where an API server could give it, and does not wait for one that is down.
func (p *Planner) writeAllNodes() run.Decision {
	return p.on(p.selfOrFirst(run.Pending), func() run.Decision {
		actions := []run.Action{{Verb: run.GrantRights}, p.write(fact.Journal{})}
		if p.holdsLock() {
			return fenced(actions...)
		}
		return run.Do(actions...)
	})
}

func (p *Planner) describeAllNodes() run.Decision {
	var hosts []string
	for _, node := range p.Nodes {
		if node.Status != run.Unchanged {
			hosts = append(hosts, node.Host)
		}
	}
	p.tell(report.WouldWriteAtOnce.With(english.And(hosts)))
	return proceed
}

func (p *Planner) waitForAllPods() run.Decision {
	return p.on(p.selfOrFirst(run.Written), p.startPodWait)
}

// requireAdvertisement fails if a repaired node advertises nothing, and no other node makes up for that.
func (p *Planner) requireAdvertisement() run.Decision {
	claim, anyAdvertises := p.view.Claim(), p.Any(func(n *run.Node) bool { return n.Advertises })
	silent := p.Find(func(n *run.Node) bool {
		needed := !anyAdvertises || (claim.Lease != "" && p.leads(n))
		return n.Touched && n.Status != run.Unobserved && n.NotAdvertising != "" && needed
	})
	if silent == nil {
		return proceed
	}
	return p.fail(run.Aborted,
		report.VIPStillDown.With(silent.Host, silent.NotAdvertising, health.AdvertisementRemedy(claim)))
}

// waitForForcedVIP has one node see the VIP answer, by preference one that does not hold it.
// There is no such node where no API server ran or the new Pod has no VIP, as then none can answer.
func (p *Planner) waitForForcedVIP() run.Decision {
	if !p.isForced() || p.VIPIsBack || (p.self.Force && len(p.view.Claim().Addresses) == 0) {
		return proceed
	}
	fits := func(n *run.Node) bool { return n.Force && n.APIServerReady && n.Reachable() }
	witness := cmp.Or(p.Node(p.Witness), p.Find(func(n *run.Node) bool { return fits(n) && !p.leads(n) }), p.Find(fits))
	if witness != nil {
		p.Witness = witness.Host
	}
	return p.on(witness, p.waitForVIP)
}

func (p *Planner) waitForVIP() run.Decision {
	for _, address := range fact.Where(p.view.Addresses, p.view.Manages) {
		serves := address.Serves()
		switch {
		case serves.IsPresent(), serves.IsUnknown() && address.Dial.IsPresent():
		case p.waited() <= p.Policy.Timeout:
			return run.WaitFor(report.APIDoesNotAnswer.With(address.IP, serves.Why()))
		default:
			return p.fail(run.VIPLost,
				report.ForcedVIPStaysDown.With(p.Policy.Timeout, p.self.Host, address.IP, serves.Why()))
		}
	}
	p.VIPIsBack = true
	return run.Do()
}
