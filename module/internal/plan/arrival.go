package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"vipboot.kubevip/module/internal/fact"
)

const (
	// kube-vip announces this often. The bridge waits for that, for switches that drop an announcement made for another.
	announcementRound = 3200 * time.Millisecond
	// An ending kube-vip may announce once more, and a router needs a moment to drop its route.
	lastWords = 700 * time.Millisecond
	// An IPv6 address fails duplicate detection while the old holder has it, and is added anew a round or two later.
	answerPatience4, answerPatience6 = time.Second, 4 * announcementRound
	// A new holder first lists the Services, and then raises one after another.
	servicesPatience, patienceForEach = 5 * time.Second, 500 * time.Millisecond
	checkPatience, routedPatience     = 1500 * time.Millisecond, 3 * time.Second
	// IPVS adds its service a moment after the address.
	acceptPatience = time.Second

	firewallRemedy = "Open that port in its firewall, and check that its API server listens on all addresses."
)

// isRival reports whether a machine other than the successor answered for the address before the handover.
func (t *turn) isRival(address fact.Address, machine string) bool {
	return machine != t.Task.Move.Machine && slices.ContainsFunc(t.Task.Move.Cargo, func(a fact.Address) bool { return a.IP == address.IP && slices.Contains(a.Answers.Value(), machine) })
}

// machines says which other machine answers for each address. missing is one for which none does, or only a rival.
func (t *turn) machines(addresses []fact.Address) (machines map[string]string, missing *fact.Address) {
	machines = map[string]string{}
	for index, address := range slices.Backward(addresses) {
		if address.Routed || (!address.Bridged && address.Answers.IsUnknown()) {
			continue
		}
		answers := address.Answers.Value()
		at := slices.IndexFunc(answers, func(answer string) bool { return !t.isRival(address, answer) })
		if at < 0 {
			missing = &addresses[index]
		}
		if len(answers) > 0 {
			machines[address.IP] = answers[max(0, at)]
		}
	}
	return machines, missing
}

func (t *turn) point(machines map[string]string, reason string) Decision {
	t.Task.Move.Machines, t.Task.Move.Pointed = machines, t.view.Now
	return t.enter(pointed, reason, Action{Verb: Point, Machines: machines})
}

func (t *turn) awaitAnswer() Decision {
	move := t.Task.Move
	machines, missing := t.machines(fact.Where(t.moving(), func(a fact.Address) bool {
		return (a.Service != "" && a.Bridged) || move.Claim.Has(a.Name)
	}))
	if missing == nil {
		return t.awaitAccept(machines)
	}
	t.Task.Move.Looked = t.view.Now
	patience, link := answerPatience4, move.Claim.Interface
	if strings.Contains(missing.IP, ":") {
		patience = answerPatience6
	}
	if missing.Service != "" {
		patience, link = patience+servicesPatience+time.Duration(len(move.Cargo))*patienceForEach, move.Claim.ServicesInterface
	}
	if t.waited() > patience {
		return t.handBack(fmt.Sprintf("it took the lease, but does not answer for %s on the link of %s; its kube-vip uses %s",
			missing.IP+prefixed(" of the Service ", missing.Service), missing.Link,
			cmp.Or(prefixed("the interface ", link), "the default route's interface")), "Correct its interface, and run the role.")
	}
	decision := wait("%s does not yet answer for %s", move.To, missing.IP)
	// Before v1.0.2 kube-vip never skips duplicate detection, which each announcement of this node makes fail.
	if t.waited() > 2*announcementRound && !move.Hushed && strings.Contains(missing.IP, ":") {
		t.Task.Move.Hushed, decision.Actions = true, []Action{{Verb: Hush}}
	}
	return decision
}

// awaitAccept sends no client to a successor that would drop it.
func (t *turn) awaitAccept(machines map[string]string) Decision {
	move := &t.Task.Move
	for _, address := range t.moving() {
		switch accepts := address.Accepts[machines[address.IP]]; {
		case address.Routed || !accepts.IsAbsent() || !t.mustReachFromOutside(address):
		case t.view.Now-max(move.Looked, t.Task.Since) < acceptPatience:
			return wait("on %s, %s", move.To, accepts.Why())
		default:
			move.Trial.Unreachable = true
			return t.handBack("it took the VIP, but "+accepts.Why()+" there, as behind a firewall", firewallRemedy)
		}
	}
	return t.point(machines, move.To+" has the VIP")
}

func prefixed(prefix, text string) string {
	if text == "" {
		return ""
	}
	return prefix + text
}

// release keeps the bridge for what was not handed over.
func (t *turn) release() Decision {
	move, moving := t.Task.Move, t.moving()
	unheard := slices.ContainsFunc(moving, func(a fact.Address) bool { return a.Bridged && !a.Routed && a.Announcer != move.Machines[a.IP] })
	if t.waited() < lastWords || (unheard && t.waited() < announcementRound) {
		return t.nudged(wait("%s announces the VIP", move.To))
	}
	actions := []Action{{Verb: Release, Addresses: moving}}
	// The check must reach the successor, and no rival.
	if shared := fact.Where(moving, func(a fact.Address) bool { return len(a.Answers.Value()) > 1 }); shared != nil {
		actions = append(actions, Action{Verb: Aim, Addresses: shared, Machines: move.Machines})
	}
	staying := fact.Where(t.bridged(), func(a fact.Address) bool {
		return !slices.ContainsFunc(moving, func(moved fact.Address) bool { return moved.IP == a.IP })
	})
	if staying != nil {
		actions = append(actions, Action{Verb: Bridge, Addresses: staying})
	}
	return t.enter(checked, "resetting the connections and releasing the VIP", actions...)
}

// check runs on a node that no longer has the VIP, and so sees what any client sees.
func (t *turn) check() Decision {
	move := &t.Task.Move
	cause := t.unserved(move.Claim, t.moving())
	patience, remedy := checkPatience, firewallRemedy
	if !t.view.Claim().OnLink {
		patience, remedy = routedPatience, routeRemedy
	}
	switch {
	case cause == "":
		for _, address := range t.view.Addresses {
			if address.Serves().IsPresent() {
				t.Answered = add(t.Answered, address.IP)
			}
			t.warnOfRivals(address)
		}
		return t.endMove("the VIP is served by " + move.To)
	case t.waited() < patience:
		move.Trial.Gap = max(move.Trial.Gap, t.waited())
		return wait("%s", cause)
	}
	// On a link, clients were sent to the successor well before this check. A route leads there only since the release.
	if move.Trial.Unreachable, move.Down = true, move.Routed; !move.Routed {
		move.Trial.Gap = t.view.Now - move.Pointed
	}
	cargo := move.Cargo
	if cargo == nil {
		cargo = fact.Where(t.moving(), t.view.Claims)
	}
	return t.handBack("it took the VIP, but "+cause, remedy, Action{Verb: Bridge, Addresses: cargo})
}

func (t *turn) warnOfRivals(address fact.Address) {
	told := t.told(t.Task.Move)
	for _, machine := range address.Answers.Value() {
		if t.isRival(address, machine) {
			told.Warnings = add(told.Warnings, fmt.Sprintf("The machine %s answers for %s too, and takes some clients. "+
				"Run the role on all control planes, which takes a stray VIP off.", machine, address.IP))
		}
	}
}
