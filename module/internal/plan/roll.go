package plan

import (
	"slices"
	"strings"
)

// roll takes one node through to its end before it touches the next.
func (t *turn) roll() Decision {
	if member := t.first(Proven); member != nil {
		return t.at(member, t.accept)
	}
	if member := t.first(Written); member != nil {
		return t.at(member, t.startWatch)
	}
	if sighted := t.sighted(); sighted != nil && t.me.Blind != "" && t.view.Lock.IsUnknown() {
		return t.at(sighted, nil)
	}
	running := t.first(Running)
	switch held := t.view.Holds(t.view.Identity()); {
	case t.view.Bridged() && held.IsUnknown():
		return t.await(held.Why())
	case running != nil && (!running.Movable || slices.Contains(t.Proven, running.Shape)):
		running.State = Proven
		return t.act("the pod of " + running.Host + " needs no handover")
	case running == nil && t.first(Pending) == nil:
		return t.end()
	case !t.holdsLock():
		return t.await("the lock cannot be read: " + t.view.Lock.Why())
	case t.elects() && t.view.Holder.IsUnknown():
		return t.await(t.view.Holder.Why())
	case running != nil:
		return t.prove(running)
	}
	next := t.choose(t.me, func(m *Member) bool { return !t.view.Holds(m.Identity).IsAbsent() })
	if next.Blind != "" && next != t.me {
		return t.block("%s cannot be changed safely, as no API server answers it: %s. "+
			"Mend that, or write it alone with a rollout timeout of 0.", next.Host, next.Blind)
	}
	return t.at(next, t.change)
}

func (t *turn) elects() bool { return t.view.Claim().MainLease() != "" }

func (t *turn) leads(member *Member) bool {
	return t.view.Holder.IsPresent() && strings.EqualFold(t.view.Holder.Value(), member.Identity)
}

// The order of a rollout: what costs least goes first.
const (
	rankUnfinished = iota
	rankBroken
	rankFollower
	rankHolder
	// A node that cannot lead goes last, so that it gets only what the others have proven.
	rankIdle
	rankBlind
)

func rank(member *Member, mayHold bool) int {
	switch {
	case member.Blind != "":
		return rankBlind
	case member.Idle, member.Stalled:
		return rankIdle
	case mayHold:
		return rankHolder
	case member.Unfinished:
		return rankUnfinished
	case member.Broken:
		return rankBroken
	}
	return rankFollower
}

// choose prefers the node that has the turn among equals, which saves a call.
func (l *Ledger) choose(here *Member, mayHold func(*Member) bool) (next *Member) {
	best := 0
	for index := range l.Members {
		member := &l.Members[index]
		if member.State != Pending {
			continue
		}
		if own := rank(member, mayHold(member)); next == nil || own < best || (own == best && member == here) {
			next, best = member, own
		}
	}
	return next
}

// change is this node's turn to be written.
func (t *turn) change() Decision {
	view, claim := t.view, t.view.Claim()
	held := view.Holds(view.Identity())
	switch {
	case claim.NeedsPath() && view.Paths.IsUnknown():
		return t.await(view.Paths.Why())
	case t.me.Had == nil && t.mayStillConnect() && !t.overdue():
		return wait("%s", view.Paths.Why())
	case held.IsUnknown():
		return t.await(held.Why())
	case view.Alone():
	// Without an election each working node serves, and the last one is as good as a holder.
	case held.IsPresent(), (claim.Everywhere() || !claim.Elects()) && !t.me.Broken && !t.me.Idle:
		successor, lacks := t.successor(view.Others())
		if lacks != "" && t.overdue() {
			return t.block("%s serves the VIP, and no other node could take over: %s. Repair one of them first.", t.me.Host, lacks)
		} else if lacks != "" {
			return wait("no successor is able: %s", lacks)
		} else if offers := t.offers(successor); len(offers) > 0 && !claim.Dynamic {
			return t.handOver(successor, false)
		}
	}
	if !t.Task.Granted {
		t.Task.Granted = true
		return t.fenced("granting the new pod its rights", Action{Verb: Grant})
	}
	t.me.State, t.me.Touched = Written, true
	write := Action{Verb: Write, Guarded: true, Paths: t.pathsToKeep()}
	if bridge := t.bridgeOwnRestart(); bridge != nil {
		t.me.Notes = add(t.me.Notes, "No other node could take the VIP, so it was kept in place meanwhile.")
		return t.fenced("writing the manifest", append(bridge, write)...)
	}
	if view.Alone() && len(claim.Addresses) > 0 && !claim.HeldOnLink() {
		t.me.Warnings = add(t.me.Warnings, "This is the only control plane, so the VIP is down while its kube-vip restarts.")
	}
	return t.fenced("writing the manifest", write)
}

func (t *turn) accept() Decision {
	t.me.State = Done
	return t.act("the change of "+t.me.Host+" is done", Action{Verb: Accept})
}
