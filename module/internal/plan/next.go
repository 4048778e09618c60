// Package plan decides, from evidence alone, what a run does next. It does no I/O and reads no clock.
package plan

import (
	"fmt"
	"slices"
	"time"

	"vipboot.kubevip/module/internal/fact"
)

// turnsForEach bounds a run. A member needs five at most.
const turnsForEach = 12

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
	t.me.Bridged = view.Bridged()
	t.notePaths()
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
	case t.Task.Return.On:
		return t.awaitReturn()
	case t.mayEndBridge():
		return t.endBridge()
	case t.mayClear():
		return t.clear()
	case t.mayReassign():
		return t.reassign()
	}
	if t.Failure == "" && t.Turns-t.Busy.Pauses > turnsForEach*len(t.Members) {
		t.fail("The nodes disagree about whose turn it is, as they do while the VIP keeps moving. Run again when it rests.")
	}
	if t.Failure != "" {
		return t.undo()
	} else if t.Goal.Kind != "" {
		return t.maintain()
	}
	if decision, settled := t.lock(); !settled {
		return decision
	}
	switch t.takeUp(); {
	case t.Failure != "":
		return t.undo()
	case t.Approach == Guarded:
		return t.roll()
	case t.Approach == Repair:
		return t.repair()
	}
	return t.survey()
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
	case Reassign:
		t.Task.Reassigned = true
	case Bridge, Offer, Release, Unbridge:
		t.Task.Move, t.Task.Cleared, t.me.BridgeStays = Move{}, true, true
		if t.me.State == Undo {
			t.me.State = Restored
		}
	}
	return true
}

func (t *turn) fail(format string, values ...any) { t.Stop(fmt.Sprintf(format, values...)) }

// stop is fail for a decision that has nothing else to do.
func (t *turn) stop(format string, values ...any) Decision {
	t.fail(format, values...)
	return t.act("stopping")
}

// block is stop for a cause that lies in the cluster's state.
func (t *turn) block(format string, values ...any) Decision {
	first := t.Failure == ""
	decision := t.stop(format, values...)
	t.Blocked = first
	return decision
}

// await waits for evidence, and stops the run if it does not come.
func (t *turn) await(missing string) Decision {
	if t.overdue() {
		return t.block("On %s, %s. Nothing is changed without that evidence. Correct it, and run again.", t.me.Host, missing)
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

// sighted is a member that can read the lock, as far as is known.
func (t *turn) sighted() *Member {
	return t.find(func(m *Member) bool { return m.Blind == "" && m.Lost == "" })
}

func (t *turn) end() Decision {
	if bridged := t.find(func(m *Member) bool { return m.Bridged && !m.BridgeStays && m.Lost == "" }); bridged != nil && !t.policy.Check {
		return t.at(bridged, t.awaitRelief)
	}
	if t.view.Lock.IsUnknown() && !t.policy.Check {
		t.me.Blind = t.view.Lock.Why()
		if sighted := t.sighted(); sighted != nil {
			return t.at(sighted, nil)
		}
	}
	if t.Ended = true; t.Blocked && t.Goal.BestEffort {
		t.me.Warnings, t.Failure = add(t.me.Warnings, "The work goes on without a handover, and may take the API down. "+t.Failure), ""
	}
	decision := Decision{Kind: End, Reason: t.Failure}
	// A host that was lost may still be at work, and keeps the lock alive until it is done.
	if t.holdsLock() && (t.Failure == "" || t.find(func(m *Member) bool { return m.Lost != "" }) == nil) {
		decision.Actions = []Action{{Verb: Unlock}}
	}
	return decision
}
