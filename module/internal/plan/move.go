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
	// Reserved is when the lease was last written back.
	Reserved time.Duration
	Quiet    bool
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
	// This node's kube-vip ends with the lease, and only the kubelet can bring it back.
	if own := t.kubelet(t.view.Me()); !own.IsPresent() {
		return t.await("the VIP could not be taken back after a handover, as " + own.Why())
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
	// Before v1.0.2 kube-vip never skips duplicate detection, which each announcement of this node makes fail.
	if t.waited() > 2*announcementRound && !move.Quiet {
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
		return t.giveUp(cause)
	}
	move.Failed, move.Cause = move.Identity, cause
	return t.enter(settling, "taking the VIP back", append(first, Action{Verb: Point, Target: Self})...)
}

func (t *turn) endMove(reason string, actions ...Action) Decision {
	move := t.Task.Move
	changed := t.find(func(m *Member) bool { return m.Node == move.To && m.State == Running })
	switch {
	case move.Failed != "" && move.Proof:
		t.fail("kube-vip on %s did not serve the VIP: %s. The VIP was taken back.", move.To, move.Cause)
	case move.Failed != "":
		t.Task.Tried = maps.Collect(maps.All(t.Task.Tried))
		t.Task.Tried[move.To] = move.Cause
	case move.Phase == checked && move.Proof && changed != nil:
		t.proven(changed)
		changed.Notes = add(changed.Notes, "It took the VIP over from "+t.me.Host+", and served it as seen from there.")
	}
	t.Task.Move = Move{}
	return t.act(reason, actions...)
}
