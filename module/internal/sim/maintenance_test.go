package sim

import (
	"slices"

	"vipboot.kubevip/module/internal/run"
)

// drawMaintenance makes the run a handover or a drill.
func (s *schedule) drawMaintenance() {
	r, holder := s.first, s.leader(&s.election)
	if follower := pick(s.random, s.nodes...); follower != holder && s.healthy && s.mode != unelected && s.chance(40) {
		s.flawed, follower.wasGood = follower, false
		s.put(follower, s.render(value{
			name: "broken", flaw: s.possible(pick(s.random, neverLeads, wrongLink)), mask: "32",
		}, follower.name))
		s.sleep(30 * second)
	}
	s.etcdLeader = r.hosts[0]
	r.value.flaw, r.operation = sound, pick(s.random, run.Handover, run.Handover, run.Vacate, run.Drill)
	switch {
	case r.operation == run.Drill:
		r.strategy = linear
		return
	case r.operation == run.Vacate:
		// kubespray works on one node at a time, and remove-node.yml on several.
		r.strategy, r.hosts = linear, r.hosts[:min(len(r.hosts), pick(s.random, 1, 1, 2))]
		if holder != nil && !slices.Contains(r.hosts, holder) && s.chance(60) {
			r.hosts[0] = holder
		}
		return
	case r.strategy == commandLine:
		r.hosts = r.hosts[:1]
		if holder != nil && s.chance(80) {
			r.hosts[0] = holder
		}
		r.request.From = []string{r.hosts[0].name}
	case s.chance(40):
		r.request.From = []string{pick(s.random, s.nodes...).name}
	}
	if s.chance(30) {
		r.request.To = pick(s.random, "nobody", pick(s.random, s.nodes...).name, pick(s.random, s.nodes...).name)
	}
}

// checkMaintenance judges a handover or a drill that was not killed. holder had the VIP before.
func (s schedule) checkMaintenance(holder *node) {
	r := s.first
	s.catchUp()
	if r.isRollout() || !s.healthy {
		return
	}
	for _, n := range s.nodes {
		s.require(7, !s.hasTemporary(&n.candidate) && !s.hasTemporary(&n.service),
			"a temporary VIP on %s outlives the run", n.name)
	}
	switch {
	case s.mode == unelected:
		s.require(9, r.failure == "" && r.ended.Maintenance.Handovers == 0,
			"with no election the run ends with %q", r.failure)
	case r.operation == run.Drill:
		s.checkDrill(holder)
	case r.operation == run.Vacate:
		s.checkVacate()
	default:
		s.checkHandover(holder)
	}
}

func (s schedule) checkDrill(holder *node) {
	r := s.first
	s.require(6, s.leader(&s.election) == holder, "the drill does not end with %s", holder.name)
	if !slices.Contains(r.hosts, holder) {
		s.require(10, r.failure != "", "a drill without the holder succeeds")
		return
	}
	s.require(10, (r.failure != "") == slices.Contains(r.hosts, s.flawed), "the drill ends with %q", r.failure)
	for _, n := range r.hosts {
		served := !r.ended.LastAttempt(n.name).Failed()
		s.require(10, served == s.servedAlone[n], "the drill says %v", r.said)
		s.require(10, served == (n != s.flawed), "the drill says %v", r.said)
	}
}

func (s schedule) checkVacate() {
	r := s.first
	if r.failure != "" {
		able := slices.ContainsFunc(s.nodes, func(n *node) bool {
			return !slices.Contains(r.hosts, n) && n != s.flawed && (s.mode <= arp6 || s.logs)
		})
		s.require(5, !able, "a vacate that could work fails: %s", r.failure)
		return
	}
	s.require(10, !slices.Contains(r.hosts, s.etcdLeader) || len(r.hosts) == len(s.nodes), "%s still leads etcd",
		s.etcdLeader.name)
	for _, n := range r.hosts {
		for _, election := range s.elections() {
			s.require(10, s.leader(election) != n && election.candidateOf(n).assigned == nil, "%s still has %s",
				n.name, election)
		}
	}
}

func (s schedule) checkHandover(holder *node) {
	r, from := s.first, holder
	if r.request.From != nil {
		from = s.node(r.request.From[0])
	}
	if r.failure != "" {
		able := slices.ContainsFunc(s.nodes, func(n *node) bool {
			seen := s.mode <= arp6 || s.logs || slices.Contains(r.hosts, n)
			return n != from && n != s.flawed && seen && (r.request.To == "" || r.request.To == n.name)
		})
		s.require(5, !able || !slices.Contains(r.hosts, from), "a handover that could work fails: %s", r.failure)
		s.require(6, s.leader(&s.election) == holder, "a failed handover has moved the VIP")
		return
	}
	if r.request.From == nil && r.request.To == holder.name {
		return
	}
	for _, election := range s.elections() {
		s.require(10, s.leader(election) != from && election.candidateOf(from).assigned == nil, "%s still has %s",
			from.name, election.name)
	}
	s.require(10, from != holder || r.request.To == "" || r.request.To == s.lease.holder, "the VIP went to %s",
		s.lease.holder)
	s.require(10, from.running, "%s is left without a kube-vip", from.name)
	again := &play{
		hosts: r.hosts, operation: run.Handover, request: run.Maintenance{From: []string{from.name}},
	}
	writes := s.writes
	s.perform(again)
	s.require(9, again.failure == "" && again.ended.Maintenance.Handovers == 0 && s.writes == writes,
		"a second handover does something: %v", again.ended.Maintenance)
	if from == holder && len(r.hosts) == len(s.nodes) && s.chance(10) {
		s.checkManyHandovers(from, s.leader(&s.election))
	}
}

// checkManyHandovers would meet a back-off of minutes if no pod were ever replaced.
func (s schedule) checkManyHandovers(one, other *node) {
	limit := 25 * second
	if s.mode == elected {
		// It may first wait for a third node's heartbeat.
		limit += 11 * second
	}
	for count := range 8 {
		next, started := &play{hosts: s.nodes, operation: run.Handover, request: run.Maintenance{To: one.name}}, s.now
		s.perform(next)
		s.require(9, next.failure == "" && s.now-started < limit, "handover %d takes %s: %s",
			count, s.now-started, next.failure)
		one, other = other, one
	}
}
