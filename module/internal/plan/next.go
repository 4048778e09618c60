// Package plan decides, from evidence alone, what a run does next. It does no I/O and reads no clock.
package plan

import (
	"fmt"
	"slices"
	"time"

	"vipboot.kubevip/module/internal/fact"
)

// turn is one call of Next: its inputs, and the copy of the ledger that it may change.
type turn struct {
	view *fact.View
	Ledger
	policy Policy
	me     *Member
}

// Next decides one step, and gives the ledger as it stands once the decision's actions have worked.
// If one did not, the next call brings the fault and the ledger from before.
func Next(view *fact.View, fault Fault, ledger Ledger, policy Policy) (Decision, Ledger) {
	t := turn{view: view, Ledger: ledger, policy: policy}
	t.Members = slices.Clone(t.Members)
	t.me = t.Member(view.Host)
	if t.me.State == Written && t.me.Change.Format == 0 && view.Journal != nil {
		t.adopt(*view.Journal)
	}
	if t.heed(fault) {
		decision := t.act("an action has failed")
		return decision, t.Ledger
	}
	decision := t.decide()
	t.keepLock(&decision)
	return decision, t.Ledger
}

func (t *turn) decide() Decision {
	// What a node has begun, it ends, whatever has become of the lock or the run.
	switch {
	case t.Task.Watch.On:
		return t.watch()
	case t.Task.Move.Phase != "":
		return t.move()
	case t.view.Bridged() && !t.Task.Move.Over && !t.needsBridge():
		return t.endBridge()
	}
	t.noticeLosses()
	if t.Failure != "" {
		return t.undo()
	}
	if decision, settled := t.lock(); !settled {
		return decision
	}
	switch t.Approach {
	case Guarded:
		return t.roll()
	case Repair:
		return t.repair()
	}
	return t.survey()
}

// needsBridge reports whether a bridge must stay for now: no kube-vip leads, or this node's own may be away.
func (t *turn) needsBridge() bool {
	state := t.me.State
	return t.policy.Check || t.view.Holder.IsAbsent() ||
		state == Written || state == Undo || state == Undone || (state == Pending && t.view.Journal != nil)
}

// heed ends what a failed action was part of. A write to a Lease may just have lost a race, and is decided anew.
func (t *turn) heed(fault Fault) (failed bool) {
	if fault.Verb == "" || ((fault.Verb == Lock || fault.Verb == Offer) && !t.overdue()) {
		return false
	}
	t.fail("On %s the run could not %s: %s.", t.me.Host, fault.Verb, fault.Cause)
	switch fault.Verb {
	case Restore, Accept:
		// The journal stays, for the next run.
		t.me.State = Restored
	case Bridge, Offer, Release, Unbridge:
		t.Task.Move = Move{Over: true}
		if t.me.State == Undo {
			t.me.State = Restored
		}
	}
	return true
}

func (t *turn) noticeLosses() {
	const turnsForEach = 12
	if t.Failure != "" {
		return
	}
	if lost := t.find(func(m *Member) bool { return m.Lost != "" && (m.State == Pending || m.inFlight()) }); lost != nil {
		t.fail("%s could not be reached in its turn (%s). If it had begun, it checks its new pod by itself, "+
			"and restores the previous manifest if the pod fails. Run again to finish.", lost.Host, lost.Lost)
	} else if t.Turns-t.Busy.Pauses > turnsForEach*len(t.Members) {
		t.fail("The nodes disagree about whose turn it is, as they do while the VIP keeps moving. Run again when it rests.")
	}
}

func (t *turn) fail(format string, values ...any) { t.Stop(fmt.Sprintf(format, values...)) }

// stop is fail for a decision that has nothing else to do.
func (t *turn) stop(format string, values ...any) Decision {
	t.fail(format, values...)
	return t.act("stopping")
}

// await waits for evidence, and stops the run if it does not come.
func (t *turn) await(missing string) Decision {
	if t.overdue() {
		return t.stop("On %s, %s. Nothing is changed without that evidence. Correct it, and run again.", t.me.Host, missing)
	}
	return wait("%s", missing)
}

// waited is the time since the run last got further.
func (t *turn) waited() time.Duration { return t.view.Now - t.Task.Since }

// overdue allows for a failover, and for a kubelet's next report.
func (t *turn) overdue() bool {
	return t.waited() > max(30*time.Second, t.view.Claim().Failover()+5*time.Second)
}

func (t *turn) act(reason string, actions ...Action) Decision {
	t.Task.Since = t.view.Now
	return Decision{Kind: Act, Reason: reason, Actions: actions}
}

// at decides on the member's own node, and passes the turn there first.
func (t *turn) at(member *Member, decide func() Decision) Decision {
	if member == t.me {
		return decide()
	}
	return Decision{Kind: Pass, Host: member.Host, Reason: "it is the turn of " + member.Host}
}

func (t *turn) end() Decision {
	t.Ended = true
	decision := Decision{Kind: End, Reason: t.Failure}
	// A host that was lost may still be at work, and keeps the lock alive until it is done.
	if t.holdsLock() && t.find(func(m *Member) bool { return m.Lost != "" }) == nil {
		decision.Actions = []Action{{Verb: Unlock}}
	}
	return decision
}
