package plan

import (
	"slices"
	"strings"
	"testing"

	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/manifest"
)

// holder is the view of cp1, which has the VIP, the lock and a change to make. cp2 is an able follower outside the run.
func holder() (*fact.View, Ledger) {
	claim := manifest.Claim{Addresses: []string{"192.0.2.100"}, Lease: "lock", OnLink: true}
	running := manifest.Summary{Claim: claim, Workload: "old"}
	var nodes []fact.ControlPlane
	for _, name := range []string{"cp1", "cp2"} {
		pod := fact.Present(fact.Pod{Summary: running, State: fact.Running})
		nodes = append(nodes, fact.ControlPlane{Name: name, Pod: pod, Kubelet: fact.Yes(), API: fact.Yes()})
	}
	return &fact.View{
		Host: "cp1", Files: fact.Files{Manifest: running}, Wanted: manifest.Summary{Claim: claim, Workload: "new"}, Differs: true,
		Cluster: fact.Cluster{Node: fact.Present("cp1"), API: fact.Yes(), ControlPlanes: fact.Present(nodes)},
		Holder:  fact.Present("cp1"), Lock: fact.Present(fact.Lock{Run: "ours"}),
		Addresses: []fact.Address{{Name: "192.0.2.100", IP: "192.0.2.100", Carrier: "eth0", Answers: fact.Absent[[]string](""), Dial: fact.Yes()}},
	}, NewLedger("ours", "", []string{"cp1"}, []Ticket{{Host: "cp1", Stage: "stage"}})
}

// These are the refusals that the simulator's schedules do not reach.
func TestRefusals(t *testing.T) {
	for want, change := range map[string]func(*fact.View, *Ledger){
		"The run was refused on cp2": func(_ *fact.View, ledger *Ledger) {
			*ledger = NewLedger("ours", "", []string{"cp1"}, []Ticket{{Host: "cp1", Stage: "stage"}, {Host: "cp2", Refused: true}})
		},
		"the lease would change": func(view *fact.View, _ *Ledger) { view.Objections = []string{"the lease would change"} },
		"Another run holds the lock: theirs": func(view *fact.View, ledger *Ledger) {
			view.Lock, ledger.Busy.Pauses = fact.Present(fact.Lock{Run: "other", Owner: "theirs", Version: "1"}), mostPauses
		},
		"under one name": func(view *fact.View, _ *Ledger) {
			other := &view.ControlPlanes.Value()[1]
			pod := other.Pod.Value()
			pod.Claim.Identity = "cp1"
			other.Pod = fact.Present(pod)
		},
		"whose turn it is": func(_ *fact.View, ledger *Ledger) { ledger.Turns = turnsForEach + 1 },
		"was withdrawn": func(view *fact.View, ledger *Ledger) {
			view.Wanted, view.Differs, ledger.Members[0].Shape = manifest.Summary{}, false, "new"
		},
	} {
		view, ledger := holder()
		change(view, &ledger)
		for range 10 {
			var decision Decision
			decision, ledger = Next(view, Fault{}, ledger, Policy{})
			if slices.ContainsFunc(decision.Actions, func(a Action) bool { return a.Verb != Renew && a.Verb != Unlock }) {
				t.Errorf("%s: it does %v", want, decision.Actions)
			}
		}
		if !ledger.Ended || !strings.Contains(ledger.Failure, want) {
			t.Errorf("want a run that ends with %q, have %+v", want, ledger)
		}
	}
}

func TestTheHolderBridgesBeforeAllElse(t *testing.T) {
	view, ledger := holder()
	var verbs []Verb
	for ledger.Task.Move.Phase == "" && ledger.Failure == "" {
		var decision Decision
		decision, ledger = Next(view, Fault{}, ledger, Policy{})
		for _, action := range decision.Actions {
			verbs = append(verbs, action.Verb)
		}
	}
	if want := []Verb{Renew, Lock, Bridge, Point}; !slices.Equal(verbs, want) {
		t.Errorf("it does %v, want %v", verbs, want)
	}
}
