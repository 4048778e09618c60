package sim

import (
	"slices"
	"time"

	"vipboot.kubevip/module/internal/fact"
)

func (w *world) start(n *node) {
	w.require(8, n.granted[n.value.name], "%s starts %s without its rights", n.name, n.value.name)
	// It removes a leftover VIP only if that has its own mask and interface.
	old := n.assigned
	if old != nil && old.mask == n.value.mask && (old.flaw == wrongLink) == (n.value.flaw == wrongLink) {
		n.assigned = nil
	}
	for _, p := range w.elections() {
		s := p.candidateOf(n)
		s.pollAt, s.observed, s.retired, s.lost = w.now, lease{}, false, false
	}
	n.running, n.startedAt = true, w.now
	w.tell("kube-vip on %s starts with the %s Pod", n.name, n.value.name)
	n.state.State, n.state.Started = fact.Running, w.wall(n)
}

// stop ends the container. On a clean stop kube-vip mostly releases the VIP's lease, if it believes it has it.
func (w *world) stop(n *node, clean bool) {
	if !n.running {
		return
	}
	if n.leading && clean && n.apiUp && n.observed.holder == n.name && w.random.IntN(4) > 0 {
		w.lease = lease{version: w.version()}
	}
	for _, p := range w.elections() {
		// Its last round of announcing may put the address back. Without an election it never takes it off.
		if s := p.candidateOf(n); s.leading && w.mode != unelected && !w.chance(10) {
			s.assigned = nil
		}
	}
	n.running, n.leading, n.service.leading = false, false, false
	n.state.State, n.state.Ended, n.state.Ran = fact.BackedOff, w.wall(n), w.now-n.startedAt
	n.state.Restarts++
	n.startAt, n.backOff = w.now+second+n.backOff, min(max(2*n.backOff, 10*second), 300*second)
}

func (w *world) runKubeVIP(n *node) {
	switch {
	case n.value.flaw == exits:
		if w.now >= n.startedAt+second {
			w.stop(n, false)
		}
	case w.mode == unelected:
		n.leading = true
		if !n.lost {
			n.assigned = &n.value
		}
	default:
		w.runElection(&w.election, n)
		if n.running && w.services != noServices {
			w.runElection(&w.service, n)
		}
	}
}

func (w *world) runElection(p *election, n *node) {
	s := p.candidateOf(n)
	failed := s.leading && s.failingSince != 0 && w.now >= s.failingSince+3*second
	switch {
	case failed && p == &w.service && w.services == ownLease:
		s.leading, s.retired, s.assigned = false, true, nil
	case failed:
		w.tell("kube-vip on %s has lost the lease of %s, and exits", n.name, p)
		w.stop(n, false)
	case w.now >= s.pollAt && !s.retired:
		w.campaign(p, n)
	}
	if s.leading && w.now >= s.roundAt {
		s.roundAt = w.now + 3*second
		w.raise(p, n)
	}
}

// campaign is client-go's leader election.
func (w *world) campaign(p *election, n *node) {
	s, won := p.candidateOf(n), false
	if n.apiUp && !n.denied && n.value.flaw != neverLeads {
		if p.lease != s.observed {
			if s.observed.holder == n.name {
				s.conflict = w.wall(n)
			}
			s.observed, s.observedAt = p.lease, w.now
		}
		won = p.lease.holder == n.name || p.lease.holder == "" || w.now > s.observedAt+5*second
		if won {
			if p.lease.holder != n.name {
				p.lease.acquired = w.wall(n)
			}
			p.lease = lease{n.name, w.version(), p.lease.acquired, w.wall(n)}
			s.observed, s.observedAt = p.lease, w.now
		}
	}
	switch {
	case won && !s.leading:
		w.tell("kube-vip on %s leads for %s", n.name, p)
		s.leading, s.roundAt = true, w.now+w.between(0, 3*second)
		w.carry(p, n)
	case !won && s.leading && s.failingSince == 0:
		s.failingSince = w.now
	}
	if won {
		s.failingSince = 0
	}
	s.pollAt = w.now + second
	if !s.leading {
		s.pollAt = w.now + w.between(second, 2200*time.Millisecond)
	}
}

// misplaces reports whether a value puts the election's address where no neighbour finds it.
func (p *election) misplaces(v value) bool {
	return v.flaw == wrongLink || (v.flaw == wrongServiceLink && p.ip == serviceIP)
}

func (w *world) carry(p *election, n *node) {
	s := p.candidateOf(n)
	// A leftover on the other link is not in its way.
	if s.lost || (s.assigned != nil && p.misplaces(*s.assigned) == p.misplaces(n.value)) {
		return
	}
	assigned := n.value
	s.assigned, s.usableAt = &assigned, w.now
	if w.mode == arp6 && p == &w.election {
		s.usableAt += w.between(second, 3*second)
	}
}

// raise is one round of announcing. A temporary VIP that names another machine answers it at once.
func (w *world) raise(p *election, n *node) {
	w.carry(p, n)
	if w.mode > arp6 || p.misplaces(*p.candidateOf(n).assigned) {
		return
	}
	p.cached, p.confirmed = n, w.now
	for _, other := range w.nodes {
		if s := p.candidateOf(other); s.keeper != nil {
			s.announcer = n
			if s.announced != nil {
				p.cached = s.announced
			}
		}
	}
}

// peered reports whether the router would get the node's route.
func (w *world) peered(n *node) bool { return w.hasSession(n) && n.value.flaw != failsCheck }

func (w *world) hasSession(n *node) bool {
	return n.running && !n.unpeered && n.value.flaw != noSession && w.now >= n.startedAt+2*second
}

func (w *world) hasTemporary(s *candidate) bool { return s.keeper != nil || w.now < s.temporaryUntil }

func (w *world) isAssigned(s *candidate) bool { return s.assigned != nil && w.now >= s.usableAt }

// answers reports whether the node's kernel answers for the address on the link.
func (w *world) answers(p *election, n *node) bool {
	s := p.candidateOf(n)
	return w.isAssigned(s) && !p.misplaces(*s.assigned)
}

func (w *world) accepts(p *election, n *node) bool {
	if n == nil {
		return false
	}
	s := p.candidateOf(n)
	if p == &w.service {
		return w.hasTemporary(s) || w.isAssigned(s)
	}
	return n.apiUp && !n.filtered && (w.hasTemporary(s) || (w.isAssigned(s) && s.assigned.flaw != blackHole))
}

func (w *world) isServed() bool { return w.accepts(&w.election, w.cached) }

// resolve is where a client with no neighbour entry ends up, or where the router sends it.
func (w *world) resolve(p *election) (found *node) {
	for _, n := range w.nodes {
		s := p.candidateOf(n)
		switch {
		case w.mode > arp6:
			if s.leading && w.peered(n) && w.accepts(p, n) {
				found = n
			}
		case s.keeper != nil && s.announced != nil:
			return s.announced
		case w.answers(p, n), s.keeper != nil && found == nil:
			found = n
		}
	}
	return found
}

func (w *world) runClient(p *election) {
	if n := p.cached; n != nil && w.mode <= arp6 && (w.answers(p, n) || p.candidateOf(n).keeper != nil) {
		p.confirmed = w.now
	} else if w.mode > arp6 || n == nil || w.now > p.confirmed+8*second {
		p.cached, p.confirmed = w.resolve(p), w.now
	}
	if down := !w.accepts(p, p.cached); down != p.down {
		p.down = down
		w.tell("clients find %s %s", p, map[bool]string{true: "DOWN", false: "up again"}[down])
	}
	if p.down {
		p.outage += tick
		if slices.ContainsFunc(w.nodes, func(n *node) bool {
			return n.works() && n.value.flaw == sound && !n.unpeered
		}) {
			p.avoidableOutage += tick
		}
	} else if n := p.cached; p == &w.election && n.leading && w.answers(p, n) {
		w.served[n.value.name] = true
		if w.servedAlone != nil && len(w.assignees(p)) == 1 {
			w.servedAlone[n] = true
		}
	}
}

func (w *world) assignees(p *election) (nodes []*node) {
	for _, n := range w.nodes {
		if s := p.candidateOf(n); s.assigned != nil || w.hasTemporary(s) {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

func (w *world) leader(p *election) *node {
	for _, n := range w.nodes {
		if p.candidateOf(n).leading && (w.mode == unelected || p.lease.holder == n.name) {
			return n
		}
	}
	return nil
}

// works reports whether the node's kube-vip stands for the lease, as far as anything but leading can tell.
func (n *node) works() bool { return n.running && n.apiUp && !n.denied && n.value.flaw != exits }
