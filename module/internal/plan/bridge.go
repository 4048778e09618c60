package plan

import (
	"cmp"
	"slices"
	"time"

	"vipboot.kubevip/module/internal/fact"
)

// A kube-vip that has lost the lease restarts, after the kubelet's back-off.
const restartPatience = 90 * time.Second

// bridgeOwnRestart keeps the VIP on a node that serves it and is about to lose its pod.
func (t *turn) bridgeOwnRestart() []Action {
	view := t.view
	if !view.Claim().Movable() || !view.Carries() || (view.Holder.IsPresent() && !view.IsMe(view.Holder.Value())) {
		return nil
	}
	return []Action{{Verb: Bridge, Lasting: view.Alone()}, {Verb: Point, Target: Self}}
}

// relief says who has made the bridge needless: this node's own kube-vip, or the machine with that hardware address.
func (t *turn) relief() (own bool, hardware string) {
	view, claim := t.view, t.view.Claim()
	holder, held := view.Holder.Get()
	if held && view.IsMe(holder) {
		return !slices.ContainsFunc(view.Addresses, func(a fact.Address) bool { return claim.Has(a.Name) && (a.Carrier == "" || a.Hidden) }), ""
	}
	if hardware, missing := t.answerer(claim); held && missing == nil {
		return false, hardware
	}
	return false, ""
}

// mayEndBridge is for a bridge that has outlived a restart, or the run that made it. It stays while this node's pod may be away.
func (t *turn) mayEndBridge() bool {
	state := t.me.State
	if !t.view.Bridged() || t.me.BridgeStays || t.policy.Check ||
		state == Written || state == Undo || state == Undone || (state == Pending && t.view.Journal != nil) {
		return false
	}
	own, hardware := t.relief()
	unseen := slices.ContainsFunc(t.view.Addresses, func(a fact.Address) bool { return a.Bridged && a.Answers.IsUnknown() })
	return own || hardware != "" || (unseen && t.view.Holder.IsPresent()) || !t.view.Claim().Movable()
}

func (t *turn) endBridge() Decision {
	if !t.view.Claim().Movable() {
		return t.act("kube-vip no longer holds the VIP on a link", Action{Verb: Unbridge})
	}
	t.Task.Move = Move{}
	return t.enter(settling, "ending the bridge", Action{Verb: Bridge})
}

// awaitRelief is for a bridge that still stands when all else is done.
func (t *turn) awaitRelief() Decision {
	if t.overdue() {
		return t.giveUp("no kube-vip serves the VIP")
	}
	return wait("no kube-vip serves the VIP yet")
}

// settle holds the bridge until a kube-vip serves.
func (t *turn) settle() Decision {
	view, move := t.view, &t.Task.Move
	own, hardware := t.relief()
	serves := !slices.ContainsFunc(view.Addresses, func(a fact.Address) bool { return a.Bridged && a.Dial.IsAbsent() })
	// After a failed handover only this node's pod is known to work, so the lease is kept for it while it restarts.
	reserves := move.Failed != "" && serves && t.waited() < restartPatience
	// The failed successor has the address until it lets go, and announces it. The bridge answers each time.
	unrivalled := !slices.ContainsFunc(view.Addresses, func(a fact.Address) bool { return a.Bridged && !a.Answers.IsAbsent() })
	lease, read := view.Lease.Get()
	switch {
	case own && (unrivalled || move.Failed == "" || t.waited() > view.Claim().Failover()):
		return t.endMove("this node holds the VIP", Action{Verb: Unbridge})
	case reserves && read && (!view.IsMe(lease.Holder) || (!view.Holder.IsPresent() && view.Now-move.Reserved > 2*view.Claim().Retry)):
		move.Reserved = view.Now
		return Decision{Kind: Act, Reason: "taking the lease back", Actions: []Action{{Verb: Offer, Target: view.Identity()}}}
	case !reserves && hardware != "":
		move.Identity, move.Claim = view.Holder.Value(), view.Claim()
		move.To, move.Proof = cmp.Or(move.To, move.Identity), move.Proof && move.Failed != ""
		return t.enter(pointed, move.Identity+" has the VIP", Action{Verb: Point, Target: hardware})
	case t.waited() > restartPatience+2*view.Claim().Failover():
		return t.giveUp("no kube-vip has taken the VIP over")
	}
	return wait("no kube-vip holds the VIP yet")
}

// giveUp leaves the bridge standing for as long as it can, since nothing else serves.
func (t *turn) giveUp(cause string) Decision {
	decision := t.endMove("giving up", Action{Verb: Bridge, Lasting: true}, Action{Verb: Point, Target: Self})
	t.VIPLost, t.me.BridgeStays = true, true
	t.fail("On %s, %s, so a copy of the VIP stays there for an hour. Repair kube-vip, and run again.", t.me.Host, cause)
	return decision
}
