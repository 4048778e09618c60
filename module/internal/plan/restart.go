package plan

import (
	"slices"
	"time"

	"vipboot.kubevip/module/internal/fact"
)

// Return is the wait for this node's kube-vip to stand for the leases again, after a handover.
type Return struct {
	On bool
	// Before is the pod that has handed over. If it was Replaced, the kubelet puts the next one off unless it is nudged.
	Before   fact.Pod
	Replaced bool
	Nudged   time.Duration
}

// The kubelet restarts a container at once, unless another has ended within this time.
const backOffMemory = 10 * time.Minute

// staysOut reports whether this node's kube-vip would outlive the handover, and never stand for the leases again.
// v1.0.3 does that for a Service that it has lost. A journal is tied to its manifest, which a restart changes.
func (t *turn) staysOut(move Move) bool {
	claim := t.view.Claim()
	exits := !claim.Hangs && slices.ContainsFunc(move.Offers, func(offer Offering) bool { return claim.EndsWith(offer.Lease) })
	return !exits && t.view.Journal == nil && !move.Stranded
}

// needsRestart reports whether the handover would leave this node without a candidate, for good or for a back-off.
func (t *turn) needsRestart(move Move) bool {
	backsOff := move.Pod.HasEnded() && t.view.Me().Uptime() < backOffMemory && t.view.Journal == nil && !move.Stranded
	// A pod that the rollout has yet to replace can wait for that.
	return (t.staysOut(move) && t.me.State != Pending) || (backsOff && t.Goal.Kind != "")
}

// mayRestart lets a route stand for as long as the old kube-vip keeps it. On a link the bridge serves.
func (t *turn) mayRestart() bool {
	switch move := t.Task.Move; {
	case !move.Restart || move.Offered == 0 || !t.hasSeenTheOffer():
		return false
	case move.Phase == settling:
		return t.hasLetGo()
	default:
		return move.Phase == alone || (move.Phase == pointed && t.view.Claim().OnLink)
	}
}

func (t *turn) restart() Decision {
	t.Task.Move.Restart, t.Task.Return.Replaced, t.Task.Return.Nudged = false, true, t.view.Now
	return Decision{Kind: Act, Reason: "restarting the pod", Actions: []Action{{Verb: Restart}}}
}

func (t *turn) nudged(decision Decision) Decision {
	if back := &t.Task.Return; back.Replaced && t.view.Now-back.Nudged >= nudgeEvery {
		back.Nudged, decision.Actions = t.view.Now, append(decision.Actions, Action{Verb: Nudge})
	}
	return decision
}

// awaitReturn keeps the next handover from trusting the report on a kube-vip that has ended.
func (t *turn) awaitReturn() Decision {
	before, pod := t.Task.Return.Before, t.view.Me().Pod.Value()
	missing := ""
	switch {
	case !pod.Runs() || (pod.UID == before.UID && pod.Started.Equal(before.Started)):
		missing = "its kube-vip does not yet run again"
	case t.view.Claim().BGP && !t.view.Paths.IsPresent():
		missing = t.view.Paths.Why()
	}
	if missing != "" && !t.overdue() {
		return t.nudged(wait("%s", missing))
	} else if missing != "" {
		t.me.Warnings = add(t.me.Warnings, t.me.Host+" could not take the VIP back yet: "+missing+". Check it with status.")
	}
	if t.Task.Return.Replaced && t.me.Stamp != "" {
		t.me.Stamp = t.view.Stamp()
	}
	t.Task.Return = Return{}
	return t.act("the old holder is a follower")
}
