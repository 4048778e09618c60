package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/health"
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
	switch {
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
	next := t.choose()
	if next.Blind != "" && next != t.me {
		return t.stop("%s cannot be changed safely, as no API server answers it: %s. "+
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

func (t *turn) rank(member *Member) int {
	switch {
	case member.Blind != "":
		return rankBlind
	case member.Idle:
		return rankIdle
	case t.leads(member):
		return rankHolder
	case member.Unfinished:
		return rankUnfinished
	case member.Broken:
		return rankBroken
	}
	return rankFollower
}

// choose prefers this node among equals, which saves a call.
func (t *turn) choose() (next *Member) {
	for index := range t.Members {
		member := &t.Members[index]
		if member.State == Pending && (next == nil || t.rank(member) < t.rank(next) || (t.rank(member) == t.rank(next) && member == t.me)) {
			next = member
		}
	}
	return next
}

// change is this node's turn to be written.
func (t *turn) change() Decision {
	view := t.view
	holds := view.Holder.IsPresent() && view.IsMe(view.Holder.Value())
	switch {
	case view.Alone():
	// Without an election each working node serves, and the last one is as good as a holder.
	case holds, !t.elects() && !t.me.Broken && !t.me.Idle:
		successor, lacks := t.successor()
		if lacks != "" && t.overdue() {
			return t.stop("%s serves the VIP, and no other node could take over: %s. Repair one of them first.", t.me.Host, lacks)
		} else if lacks != "" {
			return wait("no successor is able: %s", lacks)
		} else if holds && view.Claim().Movable() {
			return t.handOver(successor, false)
		}
	}
	if !t.Task.Granted {
		t.Task.Granted = true
		return t.fenced("granting the new pod its rights", Action{Verb: Grant})
	}
	t.me.State, t.me.Touched = Written, true
	write := Action{Verb: Write, Guarded: true}
	if bridge := t.bridgeOwnRestart(); bridge != nil {
		t.me.Notes = add(t.me.Notes, "No other node could take the VIP, so it was kept in place meanwhile.")
		return t.fenced("writing the manifest", append(bridge, write)...)
	}
	if view.Alone() && len(view.Claim().Addresses) > 0 && !view.Claim().Movable() {
		t.me.Warnings = add(t.me.Warnings, "This is the only control plane, so the VIP is down while its kube-vip restarts.")
	}
	return t.fenced("writing the manifest", write)
}

// kubelet saves the wait for a sign of life where the Node's lease has changed since the survey.
func (t *turn) kubelet(node fact.ControlPlane) fact.Flag {
	heartbeat, read := node.Heartbeat.Get()
	surveyed := t.find(func(m *Member) bool {
		return m.Node == node.Name && m.Heartbeat != "" && m.Heartbeat != heartbeat.Version
	})
	if read && surveyed != nil && node.Kubelet.IsUnknown() {
		return fact.Yes()
	}
	return node.Kubelet
}

// able adds to the API's evidence what the node itself has told this run.
func (t *turn) able(node fact.ControlPlane) fact.Flag {
	if member := t.find(func(m *Member) bool { return m.Node == node.Name }); member != nil {
		watched := member.Touched && !member.Unverified && (member.State == Running || member.State == Done)
		switch {
		case member.Denied != "" && !watched:
			return fact.No(member.Denied)
		case watched && node.Kubelet.IsUnknown():
			node.Kubelet = fact.Yes()
		}
		// A firewall may stand between two control planes.
		if member.Ready {
			node.API = fact.Yes()
		}
	}
	if cause := t.Task.Tried[node.Name]; cause != "" {
		return fact.No(cause)
	}
	node.Kubelet = t.kubelet(node)
	return health.Able(node, t.view.Claim())
}

// successor prefers a node that this run has changed. If none is able, it says what each lacks.
func (t *turn) successor() (best fact.ControlPlane, lacks string) {
	var faults []string
	for _, node := range t.view.Others() {
		able := t.able(node)
		if !able.IsPresent() {
			faults = append(faults, fmt.Sprintf("on %s %s", node.Name, able.Why()))
		} else if best.Name == "" || t.find(func(m *Member) bool { return m.Node == node.Name && m.State == Done }) != nil {
			best = node
		}
	}
	if best.Name != "" {
		return best, ""
	}
	return best, cmp.Or(strings.Join(faults, "; "), "the control planes are not known: "+t.view.ControlPlanes.Why())
}

func (t *turn) accept() Decision {
	t.me.State = Done
	return t.act("the change of "+t.me.Host+" is done", Action{Verb: Accept})
}
