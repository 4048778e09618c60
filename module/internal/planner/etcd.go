package planner

import (
	"slices"

	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/report"
	"vipboot.kubevip/module/internal/run"
)

// When the leader of etcd stops abruptly, no Lease can be renewed until the election is over. That takes longer than
// kube-vip's renew deadline, and so costs the VIP even where the node that stops does not hold it.

// moveEtcdLeader goes to each node that is to leave. Whatever fails there is only a warning.
func (p *Planner) moveEtcdLeader() run.Decision {
	for _, name := range p.Maintenance.From {
		if node := p.named(name); node != nil && node.Reachable() && !node.EtcdSeenTo {
			node.EtcdAsked = true
			if decision := p.on(node, p.moveOwnEtcdLeader); !decision.Proceeds() {
				return decision
			}
		}
	}
	return proceed
}

func (p *Planner) moveOwnEtcdLeader() run.Decision {
	self, followers := p.self, p.view.EtcdFollowers
	self.EtcdSeenTo = true
	next, found := p.nextEtcdLeader(followers.Value())
	switch {
	case followers.IsAbsent():
	case followers.IsUnknown():
		self.Warn(report.EtcdUnknown.With(self.Host, followers.Why()))
	case !found:
		self.Warn(report.EtcdStays.With(self.Host, report.NoEtcdFollower))
	case p.Policy.Check:
		p.Maintenance.MovedEtcd = true
		p.tell(report.WouldMoveEtcd.With(self.Host, next.Name))
	default:
		p.Maintenance.MovedEtcd = true
		p.tell(report.MovedEtcd.With(self.Host, next.Name))
		return run.Do(run.Action{Verb: run.MoveEtcdLeader, Member: next})
	}
	return proceed
}

// nextEtcdLeader is never on a node that is to leave, and by preference not beside an API server that is down.
func (p *Planner) nextEtcdLeader(followers []fact.EtcdMember) (next fact.EtcdMember, found bool) {
	for _, member := range followers {
		isOn := func(c fact.ControlPlane) bool { return c.Address == member.Host || c.Name == member.Host }
		at := slices.IndexFunc(p.view.Others(), isOn)
		switch {
		case at >= 0 && !slices.ContainsFunc(p.candidates(), isOn):
		case at < 0 || !p.view.Others()[at].API.IsAbsent():
			return member, true
		default:
			next, found = member, true
		}
	}
	return next, found
}
