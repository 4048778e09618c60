package sim

import (
	"slices"
	"time"

	"vipboot.kubevip/module/internal/fact"
)

func (w *world) start(n *node) {
	w.require(8, n.granted[n.value.name], "%s starts %s without its rights", n.name, n.value.name)
	// It removes a leftover VIP only if that has its own mask and interface.
	if old := n.carried; old != nil && old.mask == n.value.mask && (old.flaw == wrongLink) == (n.value.flaw == wrongLink) {
		n.carried = nil
	}
	for _, p := range w.posts() {
		s := p.seatOf(n)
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
		w.lease = lease{"", w.version()}
	}
	for _, p := range w.posts() {
		// Its last round of announcing may put the address back. Without an election it never takes it off.
		if s := p.seatOf(n); s.leading && w.mode != unelected && !w.chance(10) {
			s.carried = nil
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
		if n.leading = true; !n.lost {
			n.carried = &n.value
		}
	default:
		if w.runElection(&w.post, n); n.running && w.services != noServices {
			w.runElection(&w.service, n)
		}
	}
}

func (w *world) runElection(p *post, n *node) {
	s := p.seatOf(n)
	switch failed := s.leading && s.failingSince != 0 && w.now >= s.failingSince+3*second; {
	case failed && p == &w.service && w.services == ownLease:
		s.leading, s.retired, s.carried = false, true, nil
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
func (w *world) campaign(p *post, n *node) {
	s, won := p.seatOf(n), false
	if n.apiUp && !n.denied && n.value.flaw != neverLeads {
		if p.lease != s.observed {
			s.observed, s.observedAt = p.lease, w.now
		}
		if won = p.lease.holder == n.name || p.lease.holder == "" || w.now > s.observedAt+5*second; won {
			p.lease = lease{n.name, w.version()}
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
	if s.pollAt = w.now + second; !s.leading {
		s.pollAt = w.now + w.between(second, 2200*time.Millisecond)
	}
}

// misplaces reports whether a value puts the post's address where no neighbour finds it.
func (p *post) misplaces(v value) bool {
	return v.flaw == wrongLink || (v.flaw == wrongServiceLink && p.ip == serviceIP)
}

func (w *world) carry(p *post, n *node) {
	s := p.seatOf(n)
	// A leftover on the other link is not in its way.
	if s.lost || (s.carried != nil && p.misplaces(*s.carried) == p.misplaces(n.value)) {
		return
	}
	carried := n.value
	if s.carried, s.usableAt = &carried, w.now; w.mode == arp6 && p == &w.post {
		s.usableAt += w.between(second, 3*second)
	}
}

// raise is one round of announcing. A bridge that names another machine answers it at once.
func (w *world) raise(p *post, n *node) {
	if w.carry(p, n); w.mode > arp6 || p.misplaces(*p.seatOf(n).carried) {
		return
	}
	p.cached, p.confirmed = n, w.now
	for _, other := range w.nodes {
		if s := p.seatOf(other); s.bridger != nil {
			if s.announcer = n; s.pointed != nil {
				p.cached = s.pointed
			}
		}
	}
}

// peered reports whether the router would get the node's route.
func (w *world) peered(n *node) bool { return w.hasSession(n) && n.value.flaw != failsCheck }

func (w *world) hasSession(n *node) bool {
	return n.running && !n.unpeered && n.value.flaw != noSession && w.now >= n.startedAt+2*second
}

func (w *world) bridged(s *seat) bool { return s.bridger != nil || w.now < s.bridgeUntil }

func (w *world) carries(s *seat) bool { return s.carried != nil && w.now >= s.usableAt }

// answers reports whether the node's kernel answers for the address on the link.
func (w *world) answers(p *post, n *node) bool {
	s := p.seatOf(n)
	return w.carries(s) && !p.misplaces(*s.carried)
}

func (w *world) accepts(p *post, n *node) bool {
	if n == nil {
		return false
	}
	s := p.seatOf(n)
	if p == &w.service {
		return w.bridged(s) || w.carries(s)
	}
	return n.apiUp && !n.filtered && (w.bridged(s) || (w.carries(s) && s.carried.flaw != blackHole))
}

func (w *world) isServed() bool { return w.accepts(&w.post, w.cached) }

// resolve is where a client with no neighbour entry ends up, or where the router sends it.
func (w *world) resolve(p *post) (found *node) {
	for _, n := range w.nodes {
		switch s := p.seatOf(n); {
		case w.mode > arp6:
			if s.leading && w.peered(n) && w.accepts(p, n) {
				found = n
			}
		case s.bridger != nil && s.pointed != nil:
			return s.pointed
		case w.answers(p, n), s.bridger != nil && found == nil:
			found = n
		}
	}
	return found
}

func (w *world) runClient(p *post) {
	if n := p.cached; n != nil && w.mode <= arp6 && (w.answers(p, n) || p.seatOf(n).bridger != nil) {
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
		if slices.ContainsFunc(w.nodes, func(n *node) bool { return n.works() && n.value.flaw == sound && !n.unpeered }) {
			p.avoidableOutage += tick
		}
	} else if n := p.cached; p == &w.post && n.leading && w.answers(p, n) {
		if w.served[n.value.name] = true; w.servedAlone != nil && len(w.carriers(p)) == 1 {
			w.servedAlone[n] = true
		}
	}
}

func (w *world) carriers(p *post) (nodes []*node) {
	for _, n := range w.nodes {
		if s := p.seatOf(n); s.carried != nil || w.bridged(s) {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

func (w *world) leader(p *post) *node {
	for _, n := range w.nodes {
		if p.seatOf(n).leading && (w.mode == unelected || p.lease.holder == n.name) {
			return n
		}
	}
	return nil
}

// works reports whether the node's kube-vip stands for the lease, as far as anything but leading can tell.
func (n *node) works() bool { return n.running && n.apiUp && !n.denied && n.value.flaw != exits }
