package plan

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/words"
)

// Story is what a run remembers for its summary. No decision reads it.
type Story struct {
	// Leader is the host that began the run, and tells of its failure.
	Leader string `json:"leader,omitempty"`
	// Written lists the hosts in the order of their changes.
	Written []string      `json:"written,omitempty"`
	Took    time.Duration `json:"took,omitempty"`
	// Holder is whom the lease last named, and Shape that node's Pod.
	Holder string `json:"holder,omitempty"`
	Shape  string `json:"shape,omitempty"`
	Alone  bool   `json:"alone,omitempty"`
}

// Teller puts one turn into words.
type Teller struct {
	events  []string
	awaited string
	// since is when that wait began.
	since time.Duration
	view  *fact.View
	wrote bool
}

// See takes each decision, with the view and the ledger that it was made from.
func (t *Teller) See(view *fact.View, ledger Ledger, decision Decision) {
	t.view = view
	awaited := ""
	switch task := ledger.Task; {
	case task.Watch.On:
		awaited = "for its pod"
	case task.Move.Phase != "":
		awaited = "for the VIP to move"
	case task.Return.On:
		awaited = "for its kube-vip to return"
	case decision.Kind == Wait:
		awaited = "while " + decision.Reason
	}
	if awaited != t.awaited {
		if took := view.Now - t.since; t.awaited != "" && took >= 2*time.Second {
			t.tell("waited %.0f s %.200s", took.Seconds(), t.awaited)
		}
		t.awaited, t.since = awaited, view.Now
	}
	if decision.Pause > 0 {
		t.tell("%s", decision.Reason)
	} else if strings.HasPrefix(decision.Reason, "surveyed ") {
		t.tell("looked at the VIP")
	}
	for _, action := range decision.Actions {
		switch action.Verb {
		case Write:
			t.wrote = true
			t.tell("wrote the manifest")
		case Restore:
			t.tell("restored the previous manifest")
		case Offer:
			t.tell("gave the lease to %s", action.Target)
		case Accept:
			t.tell("accepted the change")
		}
	}
}

func (t *Teller) tell(format string, values ...any) {
	t.events = add(t.events, fmt.Sprintf(format, values...))
}

// End gives the turn as one line, and adds it to the ledger's story.
func (t *Teller) End(ledger *Ledger, decision Decision) string {
	view, story := t.view, &ledger.Story
	if story.Took += view.Now + decision.Pause; t.wrote {
		story.Written = add(story.Written, view.Host)
	}
	if lease, read := view.Lease.Get(); read {
		story.Holder, story.Alone = lease.Holder, view.Alone()
		for _, node := range view.ControlPlanes.Value() {
			if strings.EqualFold(node.Identity(), lease.Holder) {
				story.Shape = node.Pod.Value().Shape
			}
		}
	}
	if t.events == nil {
		return view.Host + " had nothing to do"
	}
	return view.Host + " " + strings.Join(t.events, ", ")
}

// Speaker is the host that tells of the run's failure, so that it is told once.
func (l *Ledger) Speaker() string {
	if leader := l.Member(l.Story.Leader); leader != nil && leader.Lost == "" {
		return leader.Host
	} else if other := l.find(func(m *Member) bool { return m.Stage != "" && m.Lost == "" }); other != nil && leader != nil {
		return other.Host
	}
	return ""
}

// Summary tells of a rollout that has ended well. changes are the names of what differs in the Pod.
func (l *Ledger) Summary(changes []string) string {
	story := l.Story
	if story.Written == nil {
		return "No manifest was changed."
	}
	const mostChanges = 5
	what := "the Pod"
	if len(changes) > 0 {
		what = words.AtMost(mostChanges, changes)
	}
	sentences := []string{fmt.Sprintf("Changed %s on %s in %.0f s.", what, words.And(story.Written), story.Took.Seconds())}
	if story.Holder != "" {
		sentences = append(sentences, story.Holder+" holds the VIP.")
	}
	var served []string
	for _, member := range l.Members {
		if member.Proofs > 0 {
			served = append(served, member.Host)
		}
	}
	switch unseen := slices.ContainsFunc(l.Members, func(m Member) bool { return m.Unverified }); {
	case served != nil:
		sentences = append(sentences, "The new Pod has served it on "+words.And(served)+", as checked from another node.")
	case l.Witnessed:
		sentences = append(sentences, "The change was forced, and the API answers on the VIP again.")
	case len(l.Proven) > 0:
		sentences = append(sentences, "The new Pod has served it.")
	case unseen:
		sentences = append(sentences, "Not every new pod could be watched, and none was handed the VIP.")
	default:
		sentences = append(sentences, "Each new pod runs, and none was handed the VIP.")
	}
	return strings.Join(sentences, " ")
}
