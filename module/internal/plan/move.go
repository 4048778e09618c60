package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/health"
	"vipboot.kubevip/module/internal/manifest"
)

// Move is a handover, or the end of any other bridge, as the node that bridges sees it.
type Move struct {
	Phase Phase
	// To is the successor's Node, Machine its hardware address if that is known, and Claim what it should hold.
	To, Machine string
	Claim       manifest.Claim
	Offers      []Offering
	// Cargo is all that the bridge carries, as it was at the start.
	Cargo []fact.Address
	// Machines has, by IP, the hardware address that was pointed at.
	Machines map[string]string
	// Routed means that clients follow a route, which ends with this node's kube-vip.
	Routed bool
	// Fallback is a third node that gets a routed VIP if the successor does not serve. It is zero if there is none.
	Fallback fact.ControlPlane
	// Marked means that the last handover to the successor has failed.
	Marked bool
	// Proof means that the first successor is the changed node, and that its failure is the run's.
	Proof bool
	// Stranded means that no kubelet would bring this node's kube-vip back. Restart means that it would, but only after a back-off.
	Stranded, Restart bool
	// Pod is this node's at the start, and Version that of the last lease among the offers.
	Pod     fact.Pod
	Version string
	// Trial tells how the successor has done. Its Cause is "" unless it has failed.
	Trial Trial
	// Passed is the first successor's trial, if the VIP has gone on to the fallback.
	Passed Trial
	// Looked is when a connection from outside was last tried. Down means that it failed, and WasUp that an earlier one did not.
	Looked      time.Duration
	Down, WasUp bool
	// Offered, Pointed and Reserved are when the leases were offered, the clients sent over, and the leases last written back.
	Offered, Pointed, Reserved time.Duration
	Hushed                     bool
}

// Phase is one step of a move.
type Phase string

// The phases, in their order.
const (
	bridged Phase = "bridged"
	offered Phase = "offered"
	leading Phase = "leading"
	pointed Phase = "pointed"
	alone   Phase = "alone"
	checked Phase = "checked"
	// rerouted waits for the fallback to take the lease.
	rerouted Phase = "rerouted"
	// settling waits for any node that leads, this one included.
	settling Phase = "settling"
)

func (t *turn) enter(phase Phase, reason string, actions ...Action) Decision {
	t.Task.Move.Phase = phase
	return t.act(reason, actions...)
}

// handOver starts on the holder. The copy of the VIP goes first, so that no later step can take the API down.
func (t *turn) handOver(successor fact.ControlPlane, proof bool) Decision {
	view, own, held := t.view, health.Presumed(t.view.Me()).Kubelet, t.view.Holds(t.view.Identity())
	move := Move{
		Phase: bridged, To: successor.Name, Machine: successor.Machine, Claim: successor.Pod.Value().Claim, Offers: t.offers(successor), Proof: proof,
		Stranded: own.IsAbsent(), Pod: view.Me().Pod.Value(), Trial: Trial{Node: successor.Name},
		Routed: !view.Claim().OnLink, Marked: successor.Failure.Cause != "",
		Cargo: fact.Where(view.AllAddresses(), func(a fact.Address) bool { return view.Claims(a) && slices.Contains(held.Value(), a.Lease) }),
	}
	switch {
	case view.IsMe(successor.Identity()):
		return t.stop("%s and %s hold the lease under one name, %s. Give each its Node's name.", t.me.Host, move.To, successor.Identity())
	// This node's kube-vip ends with the lease, and only the kubelet can bring it back. A node that is to be vacated can do without.
	case own.IsUnknown(), own.IsAbsent() && t.Goal.Kind != Handover:
		return t.await("the VIP could not be taken back after a handover, as " + own.Why())
	case held.IsUnknown():
		return t.await(held.Why())
	case view.Claim().ElectsServices() && !view.Services.IsPresent():
		return t.await(view.Services.Why())
	case move.Offers == nil:
		return t.await(move.To + " stands for none of this node's leases")
	}
	move.Cargo = slices.DeleteFunc(move.Cargo, func(a fact.Address) bool { return t.letsFall(move, a) })
	for _, address := range move.Cargo {
		if address.Answers.IsUnknown() && !address.Routed {
			return t.await(fmt.Sprintf("the link cannot be asked who has %s: %s", address.Name, address.Answers.Why()))
		}
	}
	move.Restart, move.Version = t.needsRestart(move), t.lastOffered(move).Version
	fallbacks := t.fallbacks(move)
	if move.Fallback, _ = t.successor(fallbacks); move.Fallback.Name == "" && t.waited() < fallbackPatience && t.mayBecomeAble(fallbacks) {
		return wait("no third node is known to be able, in case the route of %s is filtered", move.To)
	}
	t.Task.Move = move
	return t.fenced("bridging the VIP for a handover to "+move.To, Action{Verb: Bridge, Addresses: move.Cargo}, Action{Verb: Point})
}

// letsFall warns of a Service whose lease goes to a node that will not raise it. No bridge could be relieved of that.
func (t *turn) letsFall(move Move, address fact.Address) bool {
	falls := slices.Contains(move.Offers, Offering{address.Lease, t.view.ControlPlane(move.To).Identity()}) && t.view.Drops(move.To, move.Claim, address)
	if told := t.told(move); falls {
		told.Warnings = add(told.Warnings, fmt.Sprintf("The Service %s has no endpoints that %s can use, so its address is down while that node leads. "+
			"With the traffic policy Local, turn kube_vip_enableServicesElection on.", address.Service, move.To))
	}
	return falls
}

// told is the member that gets a move's warnings. Only a host with a change reports, and the successor of a proof is one.
func (t *turn) told(move Move) *Member {
	if move.Proof {
		return t.memberOn(move.To)
	}
	return t.me
}

func (t *turn) lastOffered(move Move) fact.Lease {
	return t.view.Election(move.Offers[len(move.Offers)-1].Lease).Lease.Value()
}

// moving lists the addresses that go with the offered leases.
func (t *turn) moving() []fact.Address {
	return fact.Where(t.view.AllAddresses(), func(a fact.Address) bool {
		return slices.ContainsFunc(t.Task.Move.Offers, func(offer Offering) bool { return offer.Lease == a.Lease })
	})
}

func (t *turn) hasLetGo() bool {
	return !slices.ContainsFunc(t.moving(), func(a fact.Address) bool { return a.Carrier != "" })
}

// hasSeenTheOffer is whether this node's kube-vip can be stopped. Before that it would release the lease over the successor.
func (t *turn) hasSeenTheOffer() bool {
	return t.view.Now-t.Task.Move.Offered > t.view.Claim().Retry*3/2
}

// mustNotLetGo is for a node that a bridge cannot keep in service: its route, or its only kube-vip, would go with the lease.
func (t *turn) mustNotLetGo() bool { return t.Task.Move.Stranded || !t.view.Claim().OnLink }

// offerPatience allows for a candidate, which polls at least every 2.2 retry periods.
// An offer that closely follows a renewal can be taken back until the holder's last attempt.
func (t *turn) offerPatience() time.Duration {
	claim := t.view.Claim()
	if t.mustNotLetGo() {
		return min(claim.Retry*9/2, max(claim.Retry*23/10, claim.Renew-claim.Retry*6/10))
	}
	return claim.Retry * 9 / 2
}

func (t *turn) move() Decision {
	t.timeOutage()
	move, claim := t.Task.Move, t.view.Claim()
	lost, taken := false, true
	for _, offer := range move.Offers {
		election := t.view.Election(offer.Lease)
		lost = lost || (election.Lease.IsPresent() && !strings.EqualFold(election.Lease.Value().Holder, offer.Identity))
		taken = taken && election.Holder.IsPresent()
	}
	switch {
	case t.mayRestart():
		return t.restart()
	case move.Phase == settling:
		return t.settle()
	case move.Phase == bridged:
		return t.offer()
	case move.Phase == checked:
		return t.check()
	case move.Phase == rerouted:
		return t.awaitFallback()
	case lost:
		return t.handBack("it lost the lease again", readItsLog)
	case move.Phase == offered && taken:
		return t.enter(leading, move.To+" has taken the lease")
	case move.Phase == offered && t.waited() > t.offerPatience():
		return t.handBack("it did not take the lease that it was offered", readItsLog)
	case move.Phase == offered:
		return wait("%s has not taken the lease", move.To)
	case move.Phase == leading:
		return t.awaitAnswer()
	case move.Down:
		return t.reroute()
	case move.Phase == pointed && (!t.hasSeenTheOffer() || (!t.hasLetGo() && t.waited() < claim.Renew+3*claim.Retry)):
		return t.nudged(wait("the old kube-vip has not let go"))
	case move.Phase == pointed:
		return t.enter(alone, "the old kube-vip has let go")
	}
	return t.release()
}

const readItsLog = "Read its log in /var/log/pods, and check its kubeconfig."

// offer goes on where a write has lost the race against a renewal.
func (t *turn) offer() Decision {
	move, claim := &t.Task.Move, t.view.Claim()
	var actions []Action
	unread, lost := t.view.Lock.IsUnknown(), false
	for _, offer := range move.Offers {
		switch lease, read := t.view.Election(offer.Lease).Lease.Get(); {
		case !read:
			unread = true
		case t.view.IsMe(lease.Holder):
			actions = append(actions, Action{Verb: Offer, Lease: offer.Lease, Target: offer.Identity})
		default:
			lost = lost || !strings.EqualFold(lease.Holder, offer.Identity)
		}
	}
	switch {
	case unread && t.waited() < claim.Renew:
		return wait("the lease or the lock cannot be read")
	case unread, lost, !t.holdsLock():
		return t.enter(settling, "the handover is called off")
	case t.mustNotLetGo() && t.lastOffered(*move).Version == move.Version && t.waited() < 2*claim.Retry:
		return wait("the lease is about to be renewed")
	}
	move.Phase, move.Offered = offered, t.view.Now
	return t.fenced("offering the lease to "+move.To, actions...)
}

func (t *turn) handBack(cause, remedy string, first ...Action) Decision {
	trial := &t.Task.Move.Trial
	if trial.Cause != "" {
		// The node that took over from the failed successor has failed too.
		return t.giveUp(cause)
	}
	trial.Cause, trial.Remedy = cause, remedy
	if move := &t.Task.Move; !t.Task.Return.Replaced && t.staysOut(*move) {
		move.Restart = true
	}
	return t.enter(settling, "taking the VIP back", append(first, Action{Verb: Point})...)
}

func (t *turn) endMove(reason string, actions ...Action) Decision {
	move := t.Task.Move
	if move.Passed.Cause != "" {
		actions = append(actions, t.noteFailure(move.Passed, move.Proof)...)
		move.Proof = false
	}
	changed := t.find(func(m *Member) bool { return m.Node == move.To && m.State == Running })
	switch {
	case move.Trial.Cause != "":
		actions = append(actions, t.noteFailure(move.Trial, move.Proof)...)
	case move.Phase == checked && move.Proof && changed != nil:
		changed.Proofs++
		changed.Notes = add(changed.Notes, "It took the VIP over from "+t.me.Host+", and served it as seen from there.")
	}
	if move.Marked && move.Phase == checked && move.Trial.Cause == "" {
		actions = append(actions, Action{Verb: Mark, Target: move.To})
	}
	if t.Goal.Kind != "" && move.Offered != 0 {
		t.record(move)
	}
	if back := &t.Task.Return; back.Replaced && move.Pod.UID != "" {
		back.On, back.Before = true, move.Pod
	}
	t.Task.Move = Move{}
	return t.act(reason, actions...)
}

// noteFailure gives the action that marks the Node, unless the fault may be that of a new Pod, which is rolled back.
func (t *turn) noteFailure(trial Trial, proof bool) []Action {
	holder := ""
	if name, held := t.view.Holder.Get(); held {
		holder = " " + name + " holds the VIP."
	}
	switch {
	case proof:
		t.fail("kube-vip on %s did not serve the VIP: %s%s", trial.Node, trial.Describe(), holder)
	case t.Goal.To != "" && t.Failure == "":
		t.block("%s could not take the VIP: %s%s", trial.Node, trial.Describe(), holder)
	default:
		t.Task.Tried = maps.Collect(maps.All(t.Task.Tried))
		t.Task.Tried[trial.Node] = fmt.Sprintf("%s, which cost %.1f s of the API", trial.Cause, trial.Gap.Seconds())
	}
	if proof && !trial.Unreachable {
		return nil
	}
	return []Action{{Verb: Mark, Target: trial.Node, Failure: fact.HandoverFailure{Cause: trial.Cause, Remedy: trial.Remedy}}}
}
