package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// Goal is a run that moves the VIP for its own sake, and changes no setting.
type Goal struct {
	Kind GoalKind `json:"kind"`
	// From and To are as the operator spelt them. With no From, a handover takes the present holder.
	From []string `json:"from,omitempty"`
	To   string   `json:"to,omitempty"`
	// Vacating means that From are the hosts of the play, which are about to be worked on.
	Vacating bool `json:"vacating,omitempty"`
	// Unsurveyed says, for those of them that gave no survey, why not.
	Unsurveyed map[string]string `json:"unsurveyed,omitempty"`
	// BestEffort turns the failure of a run that is blocked into a warning.
	BestEffort bool `json:"best_effort,omitempty"`
	// First is the host that held the VIP when a drill began.
	First string `json:"first,omitempty"`
	// Trials has an entry for each time that a node was to be given the VIP.
	Trials []Trial `json:"trials,omitempty"`
	// Moves counts the offers that were made, or that check mode would make.
	Moves int      `json:"moves,omitempty"`
	Story []string `json:"story,omitempty"`
}

// GoalKind is what the operator has asked for.
type GoalKind string

// The kinds.
const (
	Handover GoalKind = "handover"
	Drill    GoalKind = "drill"
	// Vacate is a handover from every host that was surveyed.
	Vacate GoalKind = "vacate"
)

// Trial is how one node did as a successor. It served if there is no Cause.
type Trial struct {
	Node string `json:"node"`
	// Gap is for how long the node that handed over saw no answer on the VIP.
	Gap    time.Duration `json:"gap,omitempty"`
	Cause  string        `json:"cause,omitempty"`
	Remedy string        `json:"remedy,omitempty"`
	// Unreachable means that its kube-vip did its part, and that connections failed all the same.
	Unreachable bool `json:"unreachable,omitempty"`
}

// Describe gives the cause, the cost and the remedy of a failure.
func (t Trial) Describe() string {
	return fmt.Sprintf("%s. The API was down for %.1f s. %s", t.Cause, t.Gap.Seconds(), t.Remedy)
}

// Join makes one run of the surveys that hosts have made side by side. unreached says, by host, why there is none.
func Join(run, owner string, kind GoalKind, surveys []Ledger, unreached map[string]string) Ledger {
	ledger := Ledger{Run: run, Owner: owner, Goal: Goal{Kind: kind}}
	if kind == Vacate {
		ledger.Goal = Goal{Kind: Handover, Vacating: true, Unsurveyed: unreached}
	}
	for _, survey := range surveys {
		ledger.Members = append(ledger.Members, survey.Members...)
		for _, ip := range survey.Answered {
			ledger.Answered = add(ledger.Answered, ip)
		}
		if kind == Drill {
			continue
		}
		if ledger.Goal.BestEffort = ledger.Goal.BestEffort || survey.Goal.BestEffort; kind == Vacate {
			ledger.Goal.From = add(ledger.Goal.From, survey.Members[0].Host)
			continue
		}
		for _, name := range survey.Goal.From {
			ledger.Goal.From = add(ledger.Goal.From, name)
		}
		if to := survey.Goal.To; ledger.Goal.To == "" {
			ledger.Goal.To = to
		} else if to != "" && to != ledger.Goal.To {
			ledger.Failure = fmt.Sprintf("The hosts name both %.100q and %.100q as the successor. Name one.", ledger.Goal.To, to)
		}
	}
	for _, host := range slices.Sorted(maps.Keys(unreached)) {
		switch kind {
		case Vacate:
			ledger.Goal.From = add(ledger.Goal.From, host)
		case Drill:
			ledger.Goal.Trials = append(ledger.Goal.Trials,
				Trial{Node: host, Cause: "it could not be examined: " + unreached[host], Remedy: "Correct that, or leave it out with --limit."})
		}
	}
	return ledger
}

func (t *turn) tell(format string, values ...any) {
	t.Goal.Story = add(t.Goal.Story, fmt.Sprintf(format, values...))
}

// maintain is what a handover and a drill have in common.
func (t *turn) maintain() Decision {
	// What another run is in the middle of is no ground for a decision.
	if t.view.Lock.IsPresent() {
		if decision, settled := t.lock(); !settled {
			return decision
		}
	}
	if next := t.unsurveyed(); next != nil {
		return t.at(next, t.surveyHere)
	}
	sees := func(m *Member) bool { return !m.Bare && m.Blind == "" && m.Lost == "" }
	switch guide, claim := t.find(sees), t.view.Claim(); {
	case guide != nil && !sees(t.me):
		return t.at(guide, nil)
	case !t.view.HasManifest() && len(t.Goal.Unsurveyed) > 0:
		return t.blockOnUnsurveyed(slices.Min(slices.Collect(maps.Keys(t.Goal.Unsurveyed))), "may hold the VIP")
	case !t.view.HasManifest() && t.Goal.Vacating:
		t.tell("%s has no kube-vip manifest, so there is nothing to hand over.", t.me.Host)
		return t.end()
	case !t.view.HasManifest():
		return t.block("%s has no kube-vip manifest, so what it holds is unknown. Run the role first, or correct dest.", t.me.Host)
	case claim.Unseen != "":
		return t.block("What kube-vip on %s holds cannot be seen, as %s. Stop it to make the VIP move.", t.me.Host, claim.Unseen)
	case claim.Dynamic:
		return t.block("DHCP gives each holder an address of its own, so the VIP cannot be handed over. Stop kube-vip to make it move.")
	case !claim.Elects(), t.Goal.Kind == Drill && claim.MainLease() == "":
		t.tell("There is nothing to hand over: kube-vip elects no holder for the VIP, and each node that works announces it.")
		return t.end()
	case claim.Everywhere():
		t.tell("The control plane's VIP has no elected holder, so only the Services can move.")
	}
	if t.Goal.Kind == Drill {
		return t.drill()
	}
	return t.vacate()
}

// locked decides with the lock in hand, which check mode does without.
func (t *turn) locked(decide func() Decision) Decision {
	if decision, settled := t.lock(); !settled {
		return decision
	} else if !t.holdsLock() && !t.policy.Check {
		return t.await("the lock cannot be read: " + t.view.Lock.Why())
	}
	return decide()
}

// named finds a member by its name in the inventory, in the cluster or in a lease.
func (t *turn) named(name string) *Member {
	if member := t.Member(name); member != nil {
		return member
	}
	return t.find(func(m *Member) bool { return strings.EqualFold(m.Node, name) || strings.EqualFold(m.Identity, name) })
}

// nodeName is "" if no control plane goes by that name.
func (t *turn) nodeName(name string) string {
	if member := t.named(name); member != nil && member.Node != "" {
		return member.Node
	}
	for _, node := range t.view.ControlPlanes.Value() {
		if strings.EqualFold(node.Name, name) || strings.EqualFold(node.Identity(), name) {
			return node.Name
		}
	}
	return ""
}

// record notes the end of a move that has made its offers.
func (t *turn) record(move Move) {
	t.Goal.Moves++
	if move.Passed.Cause != "" {
		t.Goal.Trials = append(slices.Clip(t.Goal.Trials), move.Passed)
	}
	if move.Trial.Cause != "" || move.Phase == checked {
		t.Goal.Trials = append(slices.Clip(t.Goal.Trials), move.Trial)
	}
	if move.Phase != checked {
		return
	}
	t.Task.Return.On, t.Task.Return.Before = !move.Stranded && move.Pod.UID != "", move.Pod
	if t.Goal.Kind == Handover {
		t.me.Vacated = true
		t.tell("%s has handed %s.", t.me.Host, t.describe(move.Offers))
	}
}

// describe words what goes to whom.
func (t *turn) describe(offers []Offering) string {
	var identities, parts []string
	for _, offer := range slices.Backward(offers) {
		identities = add(identities, offer.Identity)
	}
	for _, identity := range identities {
		var things []string
		for _, offer := range slices.Backward(offers) {
			if offer.Identity == identity {
				things = add(things, t.subject(offer.Lease))
			}
		}
		parts = append(parts, strings.Join(things, " and ")+" to "+identity)
	}
	return strings.Join(parts, ", and ")
}

func (t *turn) subject(lease string) string {
	switch claim := t.view.Claim(); lease {
	case claim.Lease:
		return "the VIP " + strings.Join(claim.Addresses, ",")
	case claim.ServicesLease:
		return "the Services"
	}
	return "its Services"
}
