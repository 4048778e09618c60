package plan

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/manifest"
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
	for want, change := range map[string]func(*fact.View, *Goal){
		"would hand the VIP 192.0.2.100 and its Services to cp2": func(view *fact.View, _ *Goal) { localService(view, "cp2") },
		"The lease ns/web stays on cp1":                          func(view *fact.View, _ *Goal) { localService(view, "cp1") },
		"Name the node to move them away from": func(view *fact.View, _ *Goal) {
			localService(view)
			withClaim(view, func(claim *manifest.Claim) { claim.Addresses, claim.Lease = nil, "" })
		},
		"DHCP gives each holder": func(view *fact.View, _ *Goal) { withClaim(view, func(claim *manifest.Claim) { claim.Dynamic = true }) },
		"on cp2 no BGP session is up": func(view *fact.View, _ *Goal) {
			withClaim(view, func(claim *manifest.Claim) { claim.BGP = true })
			view.Paths, view.ControlPlanes.Value()[1].Paths = fact.Present([]string{"peer"}), fact.Absent[[]string]("no BGP session is up")
		},
		"both as the node to leave and as the successor": func(_ *fact.View, goal *Goal) { goal.From, goal.To = []string{"cp1"}, "CP1" },
		"there is no other control plane":                func(_ *fact.View, goal *Goal) { goal.From = []string{"cp1", "cp2"} },
	} {
		view, _ := holder()
		ledger := NewLedger("ours", "", []string{"cp1"}, nil)
		ledger.Goal.Kind = Handover
		change(view, &ledger.Goal)
		for range 10 {
			_, ledger = Next(view, Fault{}, ledger, Policy{Check: true})
		}
		if said := fmt.Sprint(ledger.Failure, ledger.Goal.Story, ledger.Members[0].Warnings); !ledger.Ended || !strings.Contains(said, want) {
			t.Errorf("want a run that ends with %q, have %s", want, said)
		}
	}
}

func TestAServiceThatTheSuccessorWillNotRaiseIsNotAwaited(t *testing.T) {
	for name, test := range map[string]struct {
		service fact.Service
		bridged int
	}{
		"no endpoints":  {fact.Service{}, 1},
		"pods here":     {fact.Service{Local: true, Nodes: []string{"cp1"}}, 1},
		"pods there":    {fact.Service{Local: true, Nodes: []string{"cp2"}}, 2},
		"pods anywhere": {fact.Service{Nodes: []string{"worker"}}, 2},
	} {
		view, ledger := holder()
		withClaim(view, func(claim *manifest.Claim) { claim.ServicesLease, claim.NeedsEndpoints = "services", true })
		test.service.Name, view.Addresses[0].Lease = "ns/web", "lock"
		view.Services, view.Elections = fact.Present([]fact.Service{test.service}), []fact.Election{{Name: "services", Holder: fact.Present("cp1")}}
		view.ServiceAddresses = []fact.Address{{Service: "ns/web", Lease: "services", Carrier: "eth0", Answers: fact.Absent[[]string]("")}}
		for ledger.Task.Move.Phase == "" && ledger.Failure == "" {
			_, ledger = Next(view, Fault{}, ledger, Policy{})
		}
		if cargo, warnings := ledger.Task.Move.Cargo, ledger.Members[0].Warnings; len(cargo) != test.bridged || len(warnings) != 2-test.bridged {
			t.Errorf("%s: it bridges %v, and warns of %v", name, cargo, warnings)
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
		"the holder":           {func(*fact.View) {}, false, false, "would hand the VIP 192.0.2.100 to cp2"},
		"a follower":           {func(view *fact.View) { view.Holder = fact.Present("cp2") }, false, false, "cp1 holds nothing"},
		"no manifest":          {func(view *fact.View) { view.Manifest = manifest.Summary{} }, false, false, "has no kube-vip manifest"},
		"the only node":        {alone, true, false, "goes on without a handover, and may take the API down. cp1 keeps the VIP"},
		"no able successor":    {unable, true, false, "on cp2 its API server is not ready"},
		"the same, for remove": {unable, false, true, "on cp2 its API server is not ready"},
	} {
		view, _ := holder()
		test.change(view)
		survey := NewLedger("", "", []string{"cp1"}, nil)
		survey.Goal = Goal{From: []string{"cp2"}, To: "cp1", BestEffort: test.bestEffort}
		ledger := Join("ours", "", Vacate, []Ledger{survey}, nil)
		for count := 0; count < 10 && !ledger.Ended; count++ {
			_, ledger = Next(view, Fault{}, ledger, Policy{Check: true})
		}
		said := fmt.Sprint(ledger.Failure, ledger.Goal.Story, ledger.Members[0].Warnings)
		if !ledger.Ended || (ledger.Failure != "") != test.fails || !strings.Contains(said, test.want) {
			t.Errorf("%s: the failure is %q, and it says %s", name, ledger.Failure, said)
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
		"other may hold the VIP":          {"other", "cp2", func(*fact.View) {}, true},
		"cp2 may hold the VIP":            {"cp2", "cp2", func(view *fact.View) { view.Manifest = manifest.Summary{} }, true},
		"cp2 holds nothing":               {"cp2", "cp3", func(*fact.View) {}, false},
		"there is no other control plane": {"cp2", "cp1", func(*fact.View) {}, true},
	} {
		view, _ := holder()
		view.Holder = fact.Present(test.holder)
		test.change(view)
		ledger := Join("ours", "", Vacate, []Ledger{NewLedger("", "", []string{"cp1"}, nil)}, map[string]string{test.host: "no ssh"})
		for count := 0; count < 10 && !ledger.Ended; count++ {
			_, ledger = Next(view, Fault{}, ledger, Policy{Check: true})
		}
		if said := fmt.Sprint(ledger.Failure, ledger.Goal.Story); !strings.Contains(said, want) || (ledger.Failure != "") != test.fails {
			t.Errorf("want %q, have %s", want, said)
		}
	}
}

func TestASuccessorsCertificateMustBeNoWorse(t *testing.T) {
	for own, want := range map[fact.Flag]string{fact.Yes(): "on cp2 no name", fact.No("no name"): "would hand the VIP"} {
		view, _ := holder()
		view.ControlPlanes.Value()[0].Certificate, view.ControlPlanes.Value()[1].Certificate = own, fact.No("no name")
		ledger := NewLedger("ours", "", []string{"cp1"}, nil)
		for ledger.Goal.Kind = Handover; !ledger.Ended; {
			_, ledger = Next(view, Fault{}, ledger, Policy{Check: true})
		}
		if said := fmt.Sprint(ledger.Failure, ledger.Goal.Story); !strings.Contains(said, want) {
			t.Errorf("want %q, have %s", want, said)
		}
	}
}

func TestOneHostCannotForceTheOthers(t *testing.T) {
	for _, others := range []Ticket{{Host: "cp2", Stage: "stage"}, {Host: "cp2", Stage: "stage", Force: true}, {Host: "cp2"}} {
		ledger := NewLedger("", "", []string{"cp1", "cp2"}, []Ticket{{Host: "cp1", Stage: "stage", Force: true}, others})
		if ledger.forced() != (others.Force || others.Stage == "") {
			t.Errorf("beside %+v it is forced: %t", others, ledger.forced())
		}
	}
}

func TestJoin(t *testing.T) {
	surveys := []Ledger{{Goal: Goal{To: "cp1"}}, {Goal: Goal{To: "cp2"}}}
	if failure := Join("", "", Handover, surveys, nil).Failure; !strings.Contains(failure, "Name one") {
		t.Errorf("two successors give %q", failure)
	}
	drill := Join("", "", Drill, surveys, map[string]string{"cp3": "no route"})
	if table := drill.DrillTable(); drill.Failure != "" || len(table) != 2 || table[1][1] != "no" {
		t.Errorf("a host that was not reached gives %v", table)
	}
}

func TestPathsToKeep(t *testing.T) {
	bgp := func(peers ...string) manifest.Claim { return manifest.Claim{BGP: true, Peers: peers} }
	one := []string{fact.AnyPath}
	for name, test := range map[string]struct {
		old, next manifest.Claim
		had, want []string
	}{
		"a peer that was down":  {bgp("a", "b"), bgp("a", "b"), []string{"a"}, []string{"a"}},
		"all were down":         {bgp("a"), bgp("a"), nil, nil},
		"a peer is dropped":     {bgp("a", "b"), bgp("b"), []string{"a", "b"}, []string{"b"}},
		"a mistyped address":    {bgp("a"), bgp("aa"), []string{"a"}, one},
		"a peer with no name":   {bgp(), bgp(), []string{"fe80::1"}, []string{"fe80::1"}},
		"to ARP":                {bgp("a"), manifest.Claim{OnLink: true}, []string{"a"}, nil},
		"from ARP":              {manifest.Claim{OnLink: true}, bgp("a"), nil, one},
		"another routing table": {manifest.Claim{Table: 1, Addresses: one}, manifest.Claim{Table: 2, Addresses: one}, []string{"table 1"}, one},
	} {
		view, _ := holder()
		if view.Manifest.Claim, view.Wanted.Claim = test.old, test.next; test.old.NeedsPath() && test.had == nil {
			view.Paths = fact.Absent[[]string]("")
		}
		if got := (&turn{view: view, me: &Member{Had: test.had}}).pathsToKeep(); !slices.Equal(got, test.want) {
			t.Errorf("%s: it keeps %v", name, got)
		}
	}
}
