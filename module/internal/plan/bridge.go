package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/health"
)

// A kube-vip that has lost the lease restarts, after the kubelet's back-off.
const restartPatience = 90 * time.Second

func isBridged(address fact.Address) bool { return address.Bridged }

func (t *turn) bridged() []fact.Address { return fact.Where(t.view.AllAddresses(), isBridged) }

// bridgeOwnRestart keeps the addresses on a node that serves them on a link and is about to lose its pod.
func (t *turn) bridgeOwnRestart() []Action {
	view := t.view
	serves := view.Claim().HeldOnLink() && view.Carries() && (!view.Holder.IsPresent() || view.IsMe(view.Holder.Value()))
	kept := fact.Where(view.AllAddresses(), func(a fact.Address) bool {
		if a.Service == "" {
			return serves && view.Claims(a)
		}
		holder := view.Election(a.Lease).Holder
		return !a.Routed && holder.IsPresent() && view.IsMe(holder.Value()) && !view.Drops(view.Node.Value(), view.Wanted.Claim, a)
	})
	if kept == nil {
		return nil
	}
	return []Action{{Verb: Bridge, Addresses: kept, Lasting: view.Alone()}, {Verb: Point}}
}

// relief sorts the bridged addresses by who has made the bridge needless: this node's own kube-vip, another node, or nobody yet.
func (t *turn) relief() (own, others, open []fact.Address) {
	view := t.view
	for _, address := range t.bridged() {
		switch holder, held := view.Election(address.Lease).Holder.Get(); {
		case address.Lease == "" || !view.Claims(address):
			own = append(own, address)
		case held && view.IsMe(holder) && (address.Routed || (address.Carrier != "" && !address.Hidden)):
			own = append(own, address)
		case held && !view.IsMe(holder) && (address.Routed || address.Answers.IsPresent()):
			others = append(others, address)
		default:
			open = append(open, address)
		}
	}
	return own, others, open
}

// mayEndBridge is for a bridge that has outlived a restart, or the run that made it. It stays while this node's pod may be away.
func (t *turn) mayEndBridge() bool {
	state := t.me.State
	if !t.view.Bridged() || t.me.BridgeStays || t.policy.Check ||
		state == Written || state == Undo || state == Undone || (state == Pending && t.view.Journal != nil) {
		return false
	}
	_, _, open := t.relief()
	return !slices.ContainsFunc(open, func(a fact.Address) bool {
		return !a.Answers.IsUnknown() || !t.view.Election(a.Lease).Holder.IsPresent()
	})
}

func (t *turn) endBridge() Decision {
	t.Task.Move = Move{}
	return t.enter(settling, "ending the bridge", Action{Verb: Bridge, Addresses: t.bridged()})
}

// awaitRelief is for a bridge that still stands when all else is done.
func (t *turn) awaitRelief() Decision {
	if t.overdue() {
		return t.giveUp("no kube-vip serves the VIP")
	}
	return wait("no kube-vip serves the VIP yet")
}

// reclaim writes this node's name into the offered leases, often enough that none runs out. back means that its kube-vip renews them all.
func (t *turn) reclaim() (actions []Action, back bool) {
	view, back := t.view, true
	for _, offer := range t.Task.Move.Offers {
		election := view.Election(offer.Lease)
		named, renewed := view.IsMe(election.Lease.Value().Holder), election.Holder.IsPresent()
		back = back && named && renewed
		if election.Lease.IsPresent() && (!named || (!renewed && view.Now-t.Task.Move.Reserved > 2*view.Claim().Retry)) {
			actions = append(actions, Action{Verb: Offer, Lease: offer.Lease, Target: view.Identity()})
		}
	}
	return actions, back
}

// settle holds the bridge until a kube-vip serves.
func (t *turn) settle() Decision {
	view, move, claim := t.view, &t.Task.Move, t.view.Claim()
	own, others, open := t.relief()
	serves := !slices.ContainsFunc(view.Addresses, func(a fact.Address) bool { return a.Bridged && a.Dial.IsAbsent() })
	// After a failed handover only this node's pod is known to work, so the leases are kept for it while it restarts.
	reserves := move.Trial.Cause != "" && serves && t.waited() < restartPatience && (!move.Stranded || !t.hasLetGo())
	// The failed successor has the address until it lets go, and announces it. The bridge answers each time.
	rivalled := t.waited() <= claim.Failover() && slices.ContainsFunc(own, func(a fact.Address) bool { return !a.Routed && !a.Answers.IsAbsent() })
	reclaims, back := t.reclaim()
	// A kube-vip that has restarted leads before its BGP session is up.
	back = back && (t.noRoute() == "" || t.waited() > sessionPatience)
	switch {
	case others == nil && open == nil && (!reserves || (back && !rivalled)):
		return t.endMove("ending the bridge, as this node holds the VIP", Action{Verb: Unbridge, Addresses: own})
	case reserves && reclaims != nil:
		move.Reserved = view.Now
		return Decision{Kind: Act, Reason: "taking the lease back", Actions: reclaims}
	case !reserves && open == nil:
		move.Offers, move.Claim, move.Proof = nil, claim, move.Proof && move.Trial.Cause != ""
		for _, address := range others {
			move.Offers = append(move.Offers, Offering{address.Lease, view.Election(address.Lease).Holder.Value()})
		}
		move.To = cmp.Or(move.To, move.Offers[0].Identity)
		move.Trial.Node = move.To
		machines, _ := t.machines(others)
		return t.point(machines, move.Offers[0].Identity+" has the VIP")
	case t.waited() > restartPatience+2*claim.Failover():
		return t.giveUp("no kube-vip has taken the VIP over")
	}
	return t.nudged(wait("no kube-vip holds the VIP yet"))
}

// giveUp leaves the bridge standing for as long as it can, since nothing else serves.
func (t *turn) giveUp(cause string) Decision {
	kept := t.bridged()
	if kept == nil {
		kept = fact.Where(t.moving(), t.view.Claims)
	}
	t.Task.Move.Phase = settling
	decision := t.endMove("giving up", Action{Verb: Bridge, Addresses: kept, Lasting: true}, Action{Verb: Point})
	t.VIPLost, t.me.BridgeStays = true, true
	t.fail("On %s, %s, so a copy of the VIP stays there for an hour. Repair kube-vip, and run again.", t.me.Host, cause)
	return decision
}

// mayClear needs no lock: while another node leads and answers, no run can want the address here.
func (t *turn) mayClear() bool { return !t.policy.Check && !t.Task.Cleared && t.view.Strays() != nil }

func (t *turn) clear() Decision {
	strays := t.view.Strays()
	t.Task.Cleared, t.me.Cleared = true, true
	for _, stray := range strays {
		t.me.Notes = add(t.me.Notes, fmt.Sprintf("Took %s off %s on %s, as %s holds it.",
			stray.IP, stray.Carrier, t.me.Host, t.view.Election(stray.Lease).Holder.Value()))
	}
	return t.act("taking a stray VIP off", Action{Verb: Release, Addresses: strays})
}

// mayReassign needs no lock either: no run wants a node to announce an address that it does not have.
func (t *turn) mayReassign() bool {
	return !t.policy.Check && !t.Task.Reassigned && t.view.LostAddresses() != nil
}

func (t *turn) reassign() Decision {
	lost := t.view.LostAddresses()
	t.Task.Reassigned, t.me.Cleared = true, true
	for _, address := range lost {
		t.me.Warnings = add(t.me.Warnings, fmt.Sprintf("%s announced %s without having it, so it was put back on %s. %s",
			t.me.Host, address.IP, address.Interface, health.LostAddressAdvice))
	}
	return t.act("putting a lost VIP back", Action{Verb: Reassign, Addresses: lost})
}
