package planner

import (
	"cmp"
	"strings"
	"testing"

	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/kubevip"
	"vipboot.kubevip/module/internal/manifest"
	"vipboot.kubevip/module/internal/report"
	"vipboot.kubevip/module/internal/run"
)

func withClaim(view *fact.View, change func(*manifest.Claim)) {
	change(&view.Manifest.Claim)
	for index, node := range view.ControlPlanes.Value() {
		pod := node.Pod.Value()
		pod.Claim = view.Manifest.Claim
		view.ControlPlanes.Value()[index].Pod = fact.Present(pod)
	}
}

// localService is held by cp1, and has its endpoints on those nodes.
func localService(view *fact.View, nodes ...string) {
	withClaim(view, func(claim *manifest.Claim) { claim.LeasePerService = true })
	view.Services = fact.Present([]fact.Service{{Lease: "ns/web", Local: true, Nodes: nodes}})
	view.Elections = []fact.Election{{Name: "ns/web", Holder: fact.Present("cp1")}}
}

// These are the ends of a handover that the simulator's schedules do not reach, as check mode tells them.
func TestWhatAHandoverSays(t *testing.T) {
	for want, change := range map[string]func(*fact.View, *run.Maintenance){
		"would hand the VIP 192.0.2.100 and its Services to cp2": func(view *fact.View, _ *run.Maintenance) {
			localService(view, "cp2")
		},
		"The lease ns/web stays on cp1": func(view *fact.View, _ *run.Maintenance) {
			localService(view, "cp1")
		},
		"Name the node to move them away from": func(view *fact.View, _ *run.Maintenance) {
			localService(view)
			withClaim(view, func(claim *manifest.Claim) { claim.Addresses, claim.Lease = nil, "" })
		},
		"DHCP gives each holder": func(view *fact.View, _ *run.Maintenance) {
			withClaim(view, func(claim *manifest.Claim) { claim.DHCP = true })
		},
		"on cp2 no BGP session is up": func(view *fact.View, _ *run.Maintenance) {
			withClaim(view, func(claim *manifest.Claim) { claim.Mode = kubevip.BGP })
			view.Advertisements = fact.Present([]string{"peer"})
			view.ControlPlanes.Value()[1].Advertisements = fact.Absent[[]string]("no BGP session is up")
		},
		"both as the node to leave and as the successor": func(_ *fact.View, request *run.Maintenance) {
			request.From, request.To = []string{"cp1"}, "CP1"
		},
		"there is no other control plane": func(_ *fact.View, request *run.Maintenance) {
			request.From = []string{"cp1", "cp2"}
		},
	} {
		view, _ := holder()
		var request run.Maintenance
		change(view, &request)
		if p := inCheckMode(view, run.Handover, request, nil); !p.Ended || !strings.Contains(said(p), want) {
			t.Errorf("want a run that ends with %q, have %s", want, said(p))
		}
	}
}

func TestAServiceThatTheSuccessorWillNotRaiseIsNotAwaited(t *testing.T) {
	for name, test := range map[string]struct {
		service fact.Service
		kept    int
	}{
		"no endpoints":  {fact.Service{}, 1},
		"pods here":     {fact.Service{Local: true, Nodes: []string{"cp1"}}, 1},
		"pods there":    {fact.Service{Local: true, Nodes: []string{"cp2"}}, 2},
		"pods anywhere": {fact.Service{Nodes: []string{"worker"}}, 2},
	} {
		view, p := holder()
		withClaim(view, func(claim *manifest.Claim) { claim.ServicesLease, claim.NeedsEndpoints = "services", true })
		test.service.Name, view.Addresses[0].Lease = "ns/web", "lock"
		view.Services = fact.Present([]fact.Service{test.service})
		view.Elections = []fact.Election{
			{Name: "services", Holder: fact.Present("cp1")},
		}
		view.ServiceAddresses = []fact.Address{
			{Service: "ns/web", Lease: "services", AssignedInterface: "eth0", Responders: fact.Absent[[]string]("")},
		}
		decideUntil(view, &p, func() bool { return p.handover != nil })
		kept := p.handover.FirstActions()[0].Addresses
		// The lease cannot be read, which calls the handover off.
		decideUntil(view, &p, func() bool { return p.handover == nil })
		if warnings := p.Nodes[0].Warnings; len(kept) != test.kept || len(warnings) != 2-test.kept {
			t.Errorf("%s: it keeps %v, and warns of %v", name, kept, warnings)
		}
	}
}

func TestVacating(t *testing.T) {
	alone := func(view *fact.View) { view.ControlPlanes = fact.Present(view.ControlPlanes.Value()[:1]) }
	unable := func(view *fact.View) { view.ControlPlanes.Value()[1].API = fact.No("refused") }
	for name, test := range map[string]struct {
		change            func(*fact.View)
		bestEffort, fails bool
		want              string
	}{
		"the holder": {func(*fact.View) {}, false, false, "would hand the VIP 192.0.2.100 to cp2"},
		"a follower": {
			func(view *fact.View) { view.Holder = fact.Present("cp2") }, false, false, "cp1 holds nothing",
		},
		"no manifest": {
			func(view *fact.View) { view.Manifest = manifest.Summary{} }, false, false, "has no kube-vip manifest",
		},
		"the only node": {
			alone, true, false, "goes on without a handover, and may take the API down. cp1 keeps the VIP",
		},
		"no able successor":    {unable, true, false, "on cp2 its API server is not ready"},
		"the same, for remove": {unable, false, true, "on cp2 its API server is not ready"},
	} {
		view, _ := holder()
		test.change(view)
		p := inCheckMode(view, run.Vacate,
			run.Maintenance{From: []string{"cp2"}, To: "cp1", BestEffort: test.bestEffort}, nil)
		if !p.Ended || p.HasFailed() != test.fails || !strings.Contains(said(p), test.want) {
			t.Errorf("%s: it says %s", name, said(p))
		}
	}
}

func TestVacatingAHostThatGaveNoSurvey(t *testing.T) {
	for want, test := range map[string]struct {
		host, holder string
		change       func(*fact.View)
		fails        bool
	}{
		"cp2 holds the VIP 192.0.2.100, and could not be examined: no ssh": {"cp2", "cp2", func(*fact.View) {}, true},
		"other may hold the VIP": {"other", "cp2", func(*fact.View) {}, true},
		"cp2 may hold the VIP": {
			"cp2", "cp2", func(view *fact.View) { view.Manifest = manifest.Summary{} }, true,
		},
		"cp2 holds nothing":               {"cp2", "cp3", func(*fact.View) {}, false},
		"there is no other control plane": {"cp2", "cp1", func(*fact.View) {}, true},
	} {
		view, _ := holder()
		view.Holder = fact.Present(test.holder)
		test.change(view)
		p := inCheckMode(view, run.Vacate, run.Maintenance{}, map[string]string{test.host: "no ssh"})
		if !strings.Contains(said(p), want) || p.HasFailed() != test.fails {
			t.Errorf("want %q, have %s", want, said(p))
		}
	}
}

// cp1 has to leave, and at its survey it could not tell what there is to move. cp2 could.
func TestANodeThatCannotTellWhatItHolds(t *testing.T) {
	noAPI := func(view *fact.View) { view.Lock = fact.Unknown[fact.Lock]("timeout") }
	noManifest := func(view *fact.View) { view.Manifest.PodHash = "" }
	for name, test := range map[string]struct {
		workflow run.Workflow
		holder   string
		fault    func(*fact.View)
		recovers bool
		want     string
	}{
		"a follower without the API":    {run.Handover, "cp2", noAPI, false, "leadership of etcd to etcd-cp2"},
		"a follower without a manifest": {run.Vacate, "cp2", noManifest, false, "leadership of etcd to etcd-cp2"},
		"a holder without the API":      {run.Handover, "cp1", noAPI, false, "cp1 cannot hand over, as no API"},
		"a holder without a manifest":   {run.Handover, "cp1", noManifest, false, "cp1 has no kube-vip manifest"},
		"a drill":                       {run.Drill, "cp1", noAPI, false, "cp1 cannot hand over, as no API"},
		"one slow answer":               {run.Handover, "cp1", noAPI, true, ""},
	} {
		views, state := map[string]*fact.View{}, run.State{Workflow: test.workflow, ID: "ours"}
		for _, host := range []string{"cp2", "cp1"} {
			view, _ := holder()
			view.Host, view.Node, view.Holder = host, fact.Present(host), fact.Present(test.holder)
			view.EtcdFollowers = fact.Present([]fact.EtcdMember{{Name: "etcd-cp2", Host: "cp2"}})
			surveyed := *view
			if host == "cp1" {
				test.fault(&surveyed)
			}
			views[host] = &surveyed
			if test.recovers {
				views[host] = view
			}
			state.Nodes = append(state.Nodes,
				run.Node{Request: run.Request{Host: host}, Findings: findings(&surveyed, run.VIPUp)})
		}
		state.Maintenance.From = []string{"cp1"}
		p, host := Planner{State: state}, "cp1"
		for count := 0; count < 20 && !p.Ended && p.handover == nil; count++ {
			var event run.Event
			event, p = p.Next(views[host], nil)
			host = cmp.Or(event.Decision.Host, host)
		}
		began := p.handover != nil
		if began != test.recovers || p.Ended == began || !strings.Contains(said(p), test.want) {
			t.Errorf("%s: ended %t, handing over %t: %s", name, p.Ended, began, said(p))
		}
	}
}

func TestASuccessorsCertificateMustBeNoWorse(t *testing.T) {
	for own, want := range map[fact.Flag]string{
		fact.Yes(): "on cp2 no name", fact.No("no name"): "would hand the VIP",
	} {
		view, _ := holder()
		view.ControlPlanes.Value()[0].Certificate, view.ControlPlanes.Value()[1].Certificate = own, fact.No("no name")
		if p := inCheckMode(view, run.Handover, run.Maintenance{}, nil); !strings.Contains(said(p), want) {
			t.Errorf("want %q, have %s", want, said(p))
		}
	}
}

func TestBeginMaintenance(t *testing.T) {
	opening := Opening{
		Workflow: run.Handover,
		Parts:    []run.State{{Maintenance: run.Maintenance{To: "cp1"}}, {Maintenance: run.Maintenance{To: "cp2"}}},
	}
	if failure := report.Failures(Begin(opening)); !strings.Contains(failure, "Name one") {
		t.Errorf("two successors give %q", failure)
	}
	opening.Workflow, opening.Unreached = run.Drill, map[string]string{"cp3": "no route"}
	if drill := Begin(opening); drill.HasFailed() || !drill.LastAttempt("cp3").Failed() {
		t.Errorf("a host that was not reached gives %+v", drill)
	}
}

// inCheckMode plays a workflow for which only cp1 has given a survey.
func inCheckMode(
	view *fact.View, workflow run.Workflow, request run.Maintenance, unreached map[string]string,
) Planner {
	part := Part(run.Survey, run.Request{Host: "cp1"})
	part.Maintenance = request
	p := Planner{
		State:  Begin(Opening{Workflow: workflow, Parts: []run.State{part}, Unreached: unreached}),
		Policy: run.Policy{Check: true},
	}
	decideAll(view, &p)
	return p
}
