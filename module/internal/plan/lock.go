package plan

import (
	"slices"
	"time"
)

const (
	// LockPause lies between two looks at another run's lock. The lock is free once it has not changed for stillPauses.
	LockPause   = 5 * time.Second
	stillPauses = 4
	mostPauses  = 60
	renewEvery  = 3 * time.Second
)

// LockDuration is how long a lock outlives its run.
const LockDuration = stillPauses * LockPause

func (t *turn) holdsLock() bool {
	lock, held := t.view.Lock.Get()
	return held && lock.Run == t.Run
}

// lock is settled if the run has the lock, or if this node cannot tell. No guarded action is taken then.
func (t *turn) lock() (decision Decision, settled bool) {
	lock := t.view.Lock.Value()
	// Runs that force one node each must overlap: the VIP may not come back until all have written.
	if t.policy.Check || t.view.Lock.IsUnknown() || t.holdsLock() || (len(t.Members) == 1 && t.forced()) {
		return decision, true
	}
	// Whatever was seen without the lock may since have been changed by another run.
	// A handover writes no manifest, and looks again only if it has met such a run.
	if t.Goal.Kind == "" || t.view.Lock.IsPresent() {
		for index := range t.Members {
			t.Members[index].Sight = ""
		}
		t.Approach, t.Answered = "", nil
	}
	switch {
	case t.view.Lock.IsAbsent(), lock.Version == t.Busy.Version && t.Busy.Still >= stillPauses:
		return t.act("taking the lock", Action{Verb: Lock}), false
	case t.Busy.Pauses >= mostPauses:
		return t.stop("Another run holds the lock: %s. Run again when it has ended.", lock.Owner), false
	}
	if lock.Version != t.Busy.Version {
		t.Busy.Version, t.Busy.Still = lock.Version, 0
	}
	t.Busy.Still++
	t.Busy.Pauses++
	return Decision{Kind: Pass, Host: t.me.Host, Pause: LockPause, Reason: "another run holds the lock: " + lock.Owner}, false
}

// fenced acts only if the lock is still this run's, which the write to it makes sure of.
func (t *turn) fenced(reason string, actions ...Action) Decision {
	return t.act(reason, slices.Insert(actions, 0, Action{Verb: Lock})...)
}

// keepLock shows a run that waits for the lock that this one is alive.
func (t *turn) keepLock(decision *Decision) {
	switch {
	case len(decision.Actions) > 0 && decision.Actions[0].Verb == Lock:
	case decision.Kind == End, !t.holdsLock(), t.Task.Fenced && t.view.Now-t.Task.Renewed < renewEvery:
		return
	default:
		decision.Actions = append(decision.Actions, Action{Verb: Renew})
	}
	t.Task.Fenced, t.Task.Renewed = true, t.view.Now
}
