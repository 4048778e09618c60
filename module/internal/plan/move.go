package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/manifest"
)

// Move is a handover, or the end of any other bridge, as the node that bridges sees it.
type Move struct {
	Phase Phase
	// To is the successor's Node, Identity its name in the lease, and Claim what it should hold.
	To, Identity string
	Claim        manifest.Claim
	// Proof means that the successor is the changed node, and that its failure is the run's.
	Proof bool
	// Before lists the machines that answered for the VIP beside this one.
	Before []string
	// Failed is the successor that did not serve, if any, and Cause says how.
	Failed, Cause string
	Quiet         bool
	// Over means that this call has given up on a bridge, and leaves it to its lifetime.
	Over bool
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
	// settling waits for any node that leads, this one included.
	settling Phase = "settling"
)

const (
	// kube-vip announces this often. The bridge outlasts one round, for switches that drop an announcement made for another.
	announcementRound = 3200 * time.Millisecond
	// An IPv6 address fails duplicate detection while the old holder has it, and is added anew a round or two later.
	answerPatience4, answerPatience6 = time.Second, 4 * announcementRound
	checkPatience                    = 1500 * time.Millisecond
	// A kube-vip that has lost the lease restarts, after the kubelet's back-off.
	settlePatience = 90 * time.Second
)

func (t *turn) enter(phase Phase, reason string, actions ...Action) Decision {
	t.Task.Move.Phase = phase
	return t.act(reason, actions...)
}

// handOver starts on the holder. The copy of the VIP goes first, so that no later step can take the API down.
func (t *turn) handOver(successor fact.ControlPlane, proof bool) Decision {
	move := Move{Phase: bridged, To: successor.Name, Identity: successor.Identity(), Claim: successor.Pod.Value().Claim, Proof: proof}
	if t.view.IsMe(move.Identity) {
		return t.stop("%s and %s hold the lease under one name, %s. Give each its Node's name.", t.me.Host, move.To, move.Identity)
	}
	for _, address := range t.view.Addresses {
		if address.Answers.IsUnknown() && t.view.Claim().Has(address.Name) {
			return t.await(fmt.Sprintf("the link cannot be asked who has %s: %s", address.Name, address.Answers.Why()))
		}
		move.Before = append(move.Before, address.Answers.Value()...)
	}
	t.Task.Move = move
	return t.fenced("bridging the VIP for a handover to "+move.To, Action{Verb: Bridge}, Action{Verb: Point, Target: Self})
}

// endBridge is for a bridge that outlived a restart, or the run that made it.
func (t *turn) endBridge() Decision {
	t.Task.Move = Move{}
	return t.enter(settling, "ending the bridge", Action{Verb: Bridge, Lasting: t.view.Alone()})
}

func (t *turn) move() Decision {
	move, claim := t.Task.Move, t.view.Claim()
	lease, read := t.view.Lease.Get()
	switch {
	case move.Phase == settling:
		return t.settle()
	case move.Phase == bridged:
		return t.offer()
	case move.Phase == checked:
		return t.check()
	case read && !strings.EqualFold(lease.Holder, move.Identity):
		return t.handBack("it lost the lease again")
	case move.Phase == offered && t.view.Holder.IsPresent():
		return t.enter(leading, move.To+" has taken the lease")
	// A candidate polls at least every 2.2 retry periods.
	case move.Phase == offered && t.waited() > claim.Retry*9/2:
		return t.handBack("it did not take the lease that it was offered")
	case move.Phase == offered:
		return wait("%s has not taken the lease", move.To)
	case move.Phase == leading:
		return t.awaitAnswer()
	case move.Phase == pointed && t.view.Carries() && t.waited() < claim.Renew+3*claim.Retry:
		return wait("the old kube-vip has not let go")
	case move.Phase == pointed:
		return t.enter(alone, "the old kube-vip has let go")
	case t.waited() < announcementRound:
		return wait("%s announces the VIP", move.To)
	}
	return t.enter(checked, "resetting the connections and releasing the VIP", Action{Verb: Release})
}

func (t *turn) offer() Decision {
	lease, read := t.view.Lease.Get()
	switch {
	case read && t.view.IsMe(lease.Holder) && t.holdsLock():
		t.Task.Move.Phase = offered
		return t.fenced("offering the lease to "+t.Task.Move.To, Action{Verb: Offer, Target: t.Task.Move.Identity})
	case t.waited() < t.view.Claim().Renew && (!read || t.view.Lock.IsUnknown()):
		return wait("the lease or the lock cannot be read")
	}
	return t.enter(settling, "the handover is called off")
}

// answerer is the machine that has every address of the claim, or else missing is the first that none has.
func (t *turn) answerer(claim manifest.Claim) (hardware string, missing *fact.Address) {
	for index, address := range t.view.Addresses {
		answers, answered := address.Answers.Get()
		switch {
		case !claim.Has(address.Name), !address.Bridged && address.Answers.IsUnknown():
		case !answered:
			return "", &t.view.Addresses[index]
		default:
			fresh := slices.IndexFunc(answers, func(answer string) bool { return !slices.Contains(t.Task.Move.Before, answer) })
			hardware = answers[max(fresh, 0)]
		}
	}
	return hardware, nil
}

func (t *turn) awaitAnswer() Decision {
	move := t.Task.Move
	hardware, missing := t.answerer(move.Claim)
	if missing == nil {
		return t.enter(pointed, move.To+" has the VIP", Action{Verb: Point, Target: hardware})
	}
	patience := answerPatience4
	if strings.Contains(missing.IP, ":") {
		patience = answerPatience6
	}
	if t.waited() > patience {
		return t.handBack(fmt.Sprintf("it took the lease, but does not answer for %s on the link of %s; its kube-vip uses %s",
			missing.IP, missing.Link, cmp.Or(prefixed("the interface ", move.Claim.Interface), "the default route's interface")))
	}
	decision := wait("%s does not yet answer for %s", move.To, missing.IP)
	// From here on an announcement of this node would fail the successor's duplicate detection.
	if !t.view.Carries() && !move.Quiet {
		t.Task.Move.Quiet, decision.Actions = true, []Action{{Verb: Point}}
	}
	return decision
}

func prefixed(prefix, text string) string {
	if text == "" {
		return ""
	}
	return prefix + text
}

// check runs on a node that no longer has the VIP, and so sees what any client sees.
func (t *turn) check() Decision {
	cause := t.unserved(t.Task.Move.Claim)
	switch {
	case cause == "":
		for _, address := range t.view.Addresses {
			if address.Serves().IsPresent() {
				t.Answered = add(t.Answered, address.IP)
			}
		}
		return t.endMove("the VIP is served by " + t.Task.Move.To)
	case t.waited() < checkPatience:
		return wait("%s", cause)
	}
	return t.handBack("it took the VIP, but "+cause, Action{Verb: Bridge})
}

func (t *turn) handBack(cause string, first ...Action) Decision {
	move := &t.Task.Move
	if move.Failed != "" {
		// The node that took over from the failed successor has failed too.
		return t.giveUp(cause, first...)
	}
	move.Failed, move.Cause = move.Identity, cause
	return t.enter(settling, "taking the VIP back", append(first, Action{Verb: Point, Target: Self})...)
}

// settle holds the bridge until a kube-vip serves: this node's, or any other's but the one that failed.
func (t *turn) settle() Decision {
	view, move := t.view, &t.Task.Move
	lease, read := view.Lease.Get()
	holder, held := view.Holder.Get()
	hardware, missing := t.answerer(view.Claim())
	raised := !slices.ContainsFunc(view.Addresses, func(a fact.Address) bool { return a.Bridged && view.Claim().Has(a.Name) && a.Carrier == "" })
	// An empty holder would let any node win, the failed one too.
	reclaim := read && move.Failed != "" && (lease.Holder == "" || strings.EqualFold(lease.Holder, move.Failed))
	switch {
	case t.waited() > settlePatience:
		return t.giveUp("no kube-vip has taken the VIP over")
	case view.Holder.IsAbsent() && move.To == "":
		return t.endMove("no kube-vip leads, so the bridge stays", Action{Verb: Bridge, Lasting: true})
	case reclaim:
		return Decision{Kind: Act, Reason: "taking the lease back", Actions: []Action{{Verb: Offer, Target: view.Identity()}}}
	case !view.Claim().Movable() && t.waited() > view.Claim().Failover():
		return t.endMove("kube-vip no longer holds the VIP on a link", Action{Verb: Release})
	// The failed successor announces until it has let go, and the bridge answers each time.
	case held && view.IsMe(holder) && raised && (missing != nil || t.waited() > view.Claim().Failover()):
		return t.endMove("this node holds the VIP", Action{Verb: Unbridge})
	case held && !view.IsMe(holder) && missing == nil && hardware != "" && (move.Failed == "" || t.waited() > view.Claim().Failover()):
		move.Identity, move.Claim = holder, view.Claim()
		move.To = cmp.Or(move.To, holder)
		move.Proof = move.Proof && move.Failed != ""
		return t.enter(pointed, holder+" has the VIP", Action{Verb: Point, Target: hardware})
	}
	return wait("no kube-vip holds the VIP yet")
}

// giveUp leaves the bridge standing for as long as it can, since nothing else serves.
func (t *turn) giveUp(cause string, first ...Action) Decision {
	t.VIPLost = true
	decision := t.endMove("giving up", append(first, Action{Verb: Bridge, Lasting: true})...)
	t.fail("On %s, %s, so a copy of the VIP stays there for now. Repair kube-vip, and run again.", t.me.Host, cause)
	t.Task.Move.Over = true
	return decision
}

func (t *turn) endMove(reason string, actions ...Action) Decision {
	move := t.Task.Move
	changed := t.find(func(m *Member) bool { return m.Node == move.To && m.State == Running })
	switch {
	case move.Failed != "" && move.Proof:
		t.fail("kube-vip on %s did not serve the VIP: %s. The VIP was taken back.", move.To, move.Cause)
	case move.Failed != "":
		t.Tried = maps.Collect(maps.All(t.Tried))
		t.Tried[move.To] = move.Cause
	case move.Phase == checked && move.Proof && changed != nil:
		t.proven(changed)
		changed.Notes = add(changed.Notes, "It took the VIP over from "+t.me.Host+", and served it as seen from there.")
	}
	t.Task.Move = Move{}
	return t.act(reason, actions...)
}
