package planner

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/kubevip"
	"vipboot.kubevip/module/internal/manifest"
	"vipboot.kubevip/module/internal/report"
	"vipboot.kubevip/module/internal/run"
)

// holder is cp1, which has the VIP, the lock and a change to make. cp2 is an able follower outside the run.
func holder() (*fact.View, Planner) {
	claim := manifest.Claim{Addresses: []string{"192.0.2.100"}, Lease: "lock", Mode: kubevip.ARP}
	running := manifest.Summary{Claim: claim, PodHash: "old"}
	var nodes []fact.ControlPlane
	for _, name := range []string{"cp1", "cp2"} {
		pod := fact.Present(fact.Pod{Summary: running, State: fact.Running})
		nodes = append(nodes, fact.ControlPlane{Name: name, Pod: pod, Kubelet: fact.Yes(), API: fact.Yes()})
	}
	state := Part(run.Rollout, run.Request{Host: "cp1", Stage: "stage"})
	state.ID = "ours"
	return &fact.View{
		Host: "cp1", Files: fact.Files{Manifest: running}, Desired: manifest.Summary{Claim: claim, PodHash: "new"},
		Differs: true,
		Cluster: fact.Cluster{Node: fact.Present("cp1"), API: fact.Yes(), ControlPlanes: fact.Present(nodes)},
		Holder:  fact.Present("cp1"), Lock: fact.Present(fact.Lock{Run: "ours"}),
		Addresses: []fact.Address{
			{
				Name: "192.0.2.100", IP: "192.0.2.100", Lease: "lock", AssignedInterface: "eth0",
				Responders: fact.Absent[[]string](""), Dial: fact.Yes(),
			},
		},
	}, Planner{State: state}
}

func follower() (*fact.View, Planner) {
	view, p := holder()
	view.Holder, view.Addresses[0].AssignedInterface = fact.Present("cp2"), ""
	return view, p
}

// decideUntil shows the planner one view until the condition holds or the turn ends.
// It gives all the decisions' actions.
func decideUntil(view *fact.View, p *Planner, done func() bool) (decisions [][]run.Verb) {
	for count := 0; count < 20 && !p.Ended && !done(); count++ {
		var event run.Event
		event, *p = p.Next(view, nil)
		var verbs []run.Verb
		for _, action := range event.Decision.Actions {
			verbs = append(verbs, action.Verb)
		}
		decisions = append(decisions, verbs)
		if event.Decision.Kind == run.Pass {
			break
		}
	}
	return decisions
}

func decideAll(view *fact.View, p *Planner) []run.Verb {
	return slices.Concat(decideUntil(view, p, func() bool { return false })...)
}

func said(p Planner) string {
	return fmt.Sprint(report.Failures(p.State), p.Summary.Lines, p.Nodes[0].Warnings)
}

// These are the refusals that the simulator's schedules do not reach.
func TestRefusals(t *testing.T) {
	for want, change := range map[string]func(*fact.View, *Planner){
		"The run was refused on cp2": func(_ *fact.View, p *Planner) {
			p.State = Begin(Opening{
				Workflow: run.Rollout, Hosts: []string{"cp1"}, Batch: []string{"cp1"}, Parts: []run.State{p.State},
				Failed: []string{"cp2"},
			})
		},
		"the lease would change": func(view *fact.View, _ *Planner) {
			view.Blockers = []string{"the lease would change"}
		},
		"Another run holds the lock: theirs": func(view *fact.View, p *Planner) {
			view.Lock = fact.Present(fact.Lock{Run: "other", Owner: "theirs", Version: "1"})
			p.LockWait.Pauses = int(run.LockTimeout / run.LockPause)
		},
		"under one name": func(view *fact.View, _ *Planner) {
			other := &view.ControlPlanes.Value()[1]
			pod := other.Pod.Value()
			pod.Claim.Identity = "cp1"
			other.Pod = fact.Present(pod)
		},
		"whose turn it is": func(_ *fact.View, p *Planner) { p.Turns = turnsPerNode + 1 },
		"was withdrawn": func(view *fact.View, p *Planner) {
			view.Desired, view.Differs, p.Nodes[0].PodTemplateHash = manifest.Summary{}, false, "new"
		},
	} {
		view, p := holder()
		change(view, &p)
		verbs := slices.DeleteFunc(decideAll(view, &p), func(v run.Verb) bool {
			return v == run.RenewLock || v == run.ReleaseLock
		})
		if len(verbs) > 0 || !p.Ended || !strings.Contains(report.Failures(p.State), want) {
			t.Errorf("want a run that ends with %q, have %v and %s", want, verbs, said(p))
		}
	}
}

func TestTheHolderAddsTheTemporaryVIPBeforeAllElse(t *testing.T) {
	view, p := holder()
	verbs := slices.Concat(decideUntil(view, &p, func() bool { return p.handover != nil })...)
	if want := []run.Verb{run.RenewLock, run.TakeLock, run.AddTemporaryVIP, run.Announce}; !slices.Equal(verbs, want) {
		t.Errorf("it does %v, want %v", verbs, want)
	}
}

func TestTheLockFencesTheWrite(t *testing.T) {
	for _, force := range []bool{false, true} {
		view, p := follower()
		p.Nodes[0].Force = force
		decisions := decideUntil(view, &p, func() bool { return p.Nodes[0].Status == run.Written })
		if last := decisions[len(decisions)-1]; !slices.Contains(last, run.WriteManifest) || last[0] != run.TakeLock {
			t.Errorf("with force %t it writes by %v", force, last)
		}
	}
}

func TestNoRollbackOverAnotherRunsManifest(t *testing.T) {
	for name, test := range map[string]struct {
		since func(*fact.View)
		want  run.Status
	}{
		"untouched":               {func(*fact.View) {}, run.RolledBack},
		"written by another run":  {func(view *fact.View) { view.ModTime = time.Unix(1, 0) }, run.Superseded},
		"accepted by another run": {func(view *fact.View) { view.Journal = nil }, run.Superseded},
	} {
		view, p := follower()
		view.Journal = &fact.Journal{Format: 1, CanRollBack: true}
		p.Nodes[0].Status, p.Nodes[0].Change, p.Nodes[0].Revision = run.Running, *view.Journal, view.Revision()
		p.Fail(run.Aborted, "it has failed")
		test.since(view)
		restores := slices.Contains(decideAll(view, &p), run.RestoreManifest)
		if status := p.Nodes[0].Status; status != test.want || restores != (status == run.RolledBack) {
			t.Errorf("%s: it is %s, and restores: %t", name, status, restores)
		}
	}
}

func TestOneNodeThatIsCutOffForetellsNoOutage(t *testing.T) {
	for status, want := range map[run.VIPStatus]string{
		run.VIPUnreachable: "kube-vip would restart on cp1.",
		run.VIPDown:        "The VIP is down, so cp1 would be written at once.",
	} {
		view, p := follower()
		p.Policy.Check, p.Nodes[0].VIP, view.Lock = true, status, fact.Absent[fact.Lock]("")
		p.Nodes = append(p.Nodes,
			run.Node{Request: run.Request{Host: "cp2"}, Status: run.Unchanged, Unreachable: "no ssh"})
		if verbs := decideAll(view, &p); len(verbs) > 0 || p.Summary.Lines[0] != want {
			t.Errorf("%s: it does %v, and says %s", status, verbs, said(p))
		}
	}
}

func TestOneHostCannotForceTheOthers(t *testing.T) {
	for _, other := range []run.Request{{Stage: "stage"}, {Stage: "stage", Force: true}, {}} {
		p := Planner{
			State: run.State{Nodes: []run.Node{{Request: run.Request{Stage: "stage", Force: true}}, {Request: other}}},
		}
		if p.isForced() != (other.Force || other.Stage == "") {
			t.Errorf("beside %+v it is forced: %t", other, p.isForced())
		}
	}
}

func TestAdvertisementsToKeep(t *testing.T) {
	bgp := func(peers ...string) manifest.Claim { return manifest.Claim{Mode: kubevip.BGP, Peers: peers} }
	one := []string{fact.AnyAdvertisement}
	for name, test := range map[string]struct {
		old, next manifest.Claim
		had, want []string
	}{
		"a peer that was down": {bgp("a", "b"), bgp("a", "b"), []string{"a"}, []string{"a"}},
		"all were down":        {bgp("a"), bgp("a"), nil, nil},
		"a peer is dropped":    {bgp("a", "b"), bgp("b"), []string{"a", "b"}, []string{"b"}},
		"a mistyped address":   {bgp("a"), bgp("aa"), []string{"a"}, one},
		"a peer with no name":  {bgp(), bgp(), []string{"fe80::1"}, []string{"fe80::1"}},
		"to ARP":               {bgp("a"), manifest.Claim{Mode: kubevip.ARP}, []string{"a"}, nil},
		"from ARP":             {manifest.Claim{Mode: kubevip.ARP}, bgp("a"), nil, one},
		"another routing table": {
			manifest.Claim{Mode: kubevip.Table, Table: 1, Addresses: one},
			manifest.Claim{Mode: kubevip.Table, Table: 2, Addresses: one}, []string{"table 1"}, one,
		},
	} {
		view, _ := holder()
		view.Manifest.Claim, view.Desired.Claim = test.old, test.next
		if test.old.Advertises() && test.had == nil {
			view.Advertisements = fact.Absent[[]string]("")
		}
		if got := advertisementsToKeep(view, test.had); !slices.Equal(got, test.want) {
			t.Errorf("%s: it keeps %v", name, got)
		}
	}
}

func TestAnUnknownWorkflowFails(t *testing.T) {
	view, p := holder()
	p.Workflow = "restart"
	decideUntil(view, &p, func() bool { return false })
	if !p.Ended || !p.HasFailed() || p.MayHaveWritten() {
		t.Errorf("the run ends as %+v", p.State)
	}
}

func TestEachStrayAddressIsRemovedOnceInATurn(t *testing.T) {
	view, p := follower()
	p.view, p.self = view, &p.Nodes[0]
	stray := view.Addresses[0]
	stray.AssignedInterface, stray.Responders = "eth0", fact.Present([]string{"cp2"})
	view.Addresses = nil
	for _, ip := range []string{"192.0.2.100", "192.0.2.101"} {
		stray.IP = ip
		view.Addresses = append(view.Addresses, stray)
		actions := p.removeStrayVIP().Actions
		if len(actions) != 1 || len(actions[0].Addresses) != 1 || actions[0].Addresses[0].IP != ip {
			t.Errorf("once %s shows, it does %v", ip, actions)
		}
		if actions := p.removeStrayVIP().Actions; actions != nil {
			t.Errorf("while %s stays, it does %v again", ip, actions)
		}
	}
}
