package plan

import (
	"slices"
	"strings"
	"time"

	"vipboot.kubevip/module/internal/fact"
)

// Whether a router takes the successor's route shows only once the old holder's is gone. That node then needs
// some 3 s to restart and to bring its session up, where a third node has one and needs only its next look at the lease.

// routePatience is how long the successor's route may take where there is no third node. It ends before the old holder could be back.
const routePatience = 1500 * time.Millisecond

// A kubelet gives a sign of life every 10 s.
const fallbackPatience = 11 * time.Second

const routeRemedy = "Check that the router accepts its route, and that its firewall lets the API's port through."

// fallbacks are the nodes that could take a routed VIP in the successor's place.
func (t *turn) fallbacks(move Move) []fact.ControlPlane {
	lease := t.view.Claim().Lease
	if !move.Routed || !slices.ContainsFunc(move.Offers, func(offer Offering) bool { return offer.Lease == lease }) {
		return nil
	}
	return slices.DeleteFunc(t.candidates(), func(other fact.ControlPlane) bool {
		// A drill goes on from whoever has the VIP, and so must be able to call that node.
		outside := t.Goal.Kind == Drill && t.memberOn(other.Name) == nil
		return outside || other.Name == move.To || other.Failure.Cause != "" || !t.view.StandsFor(other, lease)
	})
}

// noRoute says how a connection by way of the router has failed, or gives "".
func (t *turn) noRoute() string {
	for _, address := range t.moving() {
		if accepts := address.Accepts[fact.Router]; accepts.IsAbsent() && t.mustReachFromOutside(address) {
			return accepts.Why()
		}
	}
	return ""
}

// timeOutage allows for a router that sends no packet back to where it came from. There a failure counts only once this node's route is gone.
func (t *turn) timeOutage() {
	move := &t.Task.Move
	if !move.Routed {
		return
	}
	fails, comingBack := t.noRoute() != "", move.Down && move.Phase == settling && !t.view.Holder.IsPresent()
	if move.Down = comingBack || (fails && (move.Down || move.WasUp || t.hasLetGo())); move.Down {
		move.Trial.Gap += t.view.Now - move.Looked
	}
	move.Looked, move.WasUp = t.view.Now, move.WasUp || (!fails && move.Phase == pointed)
}

func (t *turn) routeFault() string {
	return "it took the lease, but " + t.noRoute() + " by way of the router, which may filter its route"
}

func (t *turn) reroute() Decision {
	move := &t.Task.Move
	switch {
	case move.Fallback.Name != "":
		move.Passed = Trial{Node: move.To, Cause: t.routeFault(), Remedy: routeRemedy, Unreachable: true}
		offer := Action{Verb: Offer, Lease: t.view.Claim().Lease, Target: move.Fallback.Identity()}
		return t.enter(rerouted, "passing the lease on to "+move.Fallback.Name, offer)
	case move.Trial.Gap < routePatience:
		return wait("%s", t.noRoute())
	}
	move.Trial.Unreachable = true
	return t.handBack(t.routeFault(), routeRemedy)
}

func (t *turn) awaitFallback() Decision {
	move, lease := &t.Task.Move, t.view.Claim().Lease
	election, fallback, passed := t.view.Election(lease), move.Fallback, move.Passed
	named := strings.EqualFold(election.Lease.Value().Holder, fallback.Identity())
	accepted := !slices.ContainsFunc(t.moving(), func(a fact.Address) bool { return a.Service == "" && !a.Accepts[fact.Router].IsPresent() })
	switch {
	case named && election.Holder.IsPresent():
		move.Passed.Gap, move.Trial, move.Fallback, move.Marked = move.Trial.Gap, Trial{Node: fallback.Name}, fact.ControlPlane{}, false
		move.To, move.Claim, move.Offers = fallback.Name, fallback.Pod.Value().Claim, []Offering{{lease, fallback.Identity()}}
		return t.enter(alone, fallback.Name+" has taken the lease")
	// The route was only slow, and the successor keeps it until its renew deadline.
	case named && accepted:
		move.Passed, move.Fallback = Trial{}, fact.ControlPlane{}
		return t.enter(alone, "giving the lease back to "+move.To, Action{Verb: Offer, Lease: lease, Target: move.Offers[len(move.Offers)-1].Identity})
	case (named || election.Lease.IsUnknown()) && t.waited() <= t.view.Claim().Retry*5/2:
		return wait("%s has not taken the lease", fallback.Name)
	}
	move.Passed, move.Trial.Unreachable = Trial{}, true
	return t.handBack(passed.Cause, passed.Remedy)
}
