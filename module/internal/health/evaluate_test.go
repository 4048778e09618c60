package health

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/kubevip"
	"vipboot.kubevip/module/internal/manifest"
)

// healthy is the view of cp1, a follower of cp2.
func healthy() Evidence {
	summary := manifest.Summary{
		PodHash: "w", Claim: manifest.Claim{Addresses: []string{"192.0.2.100"}, Lease: "lock", Mode: kubevip.ARP},
	}
	var nodes []fact.ControlPlane
	for _, name := range []string{"cp1", "cp2"} {
		nodes = append(nodes, fact.ControlPlane{
			Name: name, Pod: fact.Present(fact.Pod{Summary: summary, State: fact.Running}), Kubelet: fact.Yes(),
			API: fact.Yes(),
		})
	}
	return Evidence{View: &fact.View{
		Files: fact.Files{Manifest: summary},
		Cluster: fact.Cluster{
			Node: fact.Present("cp1"), API: fact.Yes(), Rights: fact.Yes(), ControlPlanes: fact.Present(nodes),
		},
		Holder: fact.Present("cp2"),
		Addresses: []fact.Address{
			{
				IP: "192.0.2.100", Link: "eth0", InSubnet: true, Responders: fact.Present([]string{"cp2's"}),
				Dial: fact.Yes(), Certificate: fact.Yes(),
			},
		},
	}}
}

func hold(e *Evidence) {
	e.Holder = fact.Present("cp1")
	e.Addresses[0].AssignedInterface = "eth0"
	e.Addresses[0].Responders = fact.Absent[[]string]("")
}

func TestJudge(t *testing.T) {
	ownPod := func(e *Evidence, pod fact.Pod) { e.ControlPlanes.Value()[0].Pod = fact.Present(pod) }
	for name, test := range map[string]struct {
		change        func(*Evidence)
		problem, note string
	}{
		"a follower":              {change: func(*Evidence) {}},
		"the holder":              {change: func(e *Evidence) { hold(e); e.Neighbour = fact.Yes() }},
		"the holder's word alone": {change: hold, problem: "Whether the VIP answers is unknown"},
		"the holder, with a witness": {note: "another node has confirmed", change: func(e *Evidence) {
			hold(e)
			e.PeerReports = []Report{{}, {Works: new(true)}}
		}},
		"the only node": {note: "no failover", change: func(e *Evidence) {
			hold(e)
			e.ControlPlanes = fact.Present(e.ControlPlanes.Value()[:1])
		}},
		"two machines": {problem: "other's answers for 192.0.2.100 too", change: func(e *Evidence) {
			hold(e)
			e.Addresses[0].Responders = fact.Present([]string{"other's"})
		}},
		"a dial that follows an old neighbour entry": {
			problem: "nobody answers", change: func(e *Evidence) {
				e.Addresses[0].Responders = fact.Absent[[]string]("")
			},
		},
		"an unreadable lease": {
			problem: "is unknown: 429", change: func(e *Evidence) { e.Holder = fact.Unknown[string]("429") },
		},
		"a stopped kubelet": {
			problem: "Start the kubelet", change: func(e *Evidence) {
				e.ControlPlanes.Value()[0].Kubelet = fact.No("")
			},
		},
		"no successor": {
			problem: "not true that another node could take over", change: func(e *Evidence) { e.Rights = fact.No("") },
		},
		"an unknown that leaves nothing open": {note: "Whether kube-vip runs is unknown", change: func(e *Evidence) {
			hold(e)
			e.Neighbour, e.ControlPlanes.Value()[0].Pod = fact.Yes(), fact.Unknown[fact.Pod]("no mirror pod")
		}},
		"a stray VIP": {problem: "This node has 192.0.2.100 on eth0, although cp2 holds it", change: func(e *Evidence) {
			e.Addresses[0].Name, e.Addresses[0].Lease, e.Addresses[0].AssignedInterface = "192.0.2.100", "lock", "eth0"
		}},
		"a Service on the VIP": {problem: "A Service shares 192.0.2.100", change: func(e *Evidence) {
			e.BoundByKubeProxy = []string{"192.0.2.100"}
		}},
		"a peer that is down": {note: "BGP sessions: a is up, b is down.", change: func(e *Evidence) {
			e.Manifest.Claim.Mode = kubevip.BGP
			e.Manifest.Claim.Peers = []string{"a", "b"}
			e.Advertisements = fact.Present([]string{"a"})
		}},
		"a routed VIP that a follower " +
			"cannot reach": {problem: "cannot be reached on 192.0.2.100 (timeout)", change: func(e *Evidence) {
			e.Manifest.Claim.Mode, e.Addresses[0].Dial = kubevip.BGP, fact.No("timeout")
		}},
		"a certificate that lacks the VIP": {
			problem: "a client accepts the VIP's certificate: no name", change: func(e *Evidence) {
				e.Addresses[0].Certificate = fact.No("no name")
			},
		},
		"a certificate that cannot be judged": {
			problem: "certificate is unknown", change: func(e *Evidence) {
				e.Addresses[0].Certificate = fact.Maybe("")
			},
		},
		"a follower whose certificate " +
			"lacks the VIP": {problem: "could take over: on cp1 no name", change: func(e *Evidence) {
			e.ControlPlanes.Value()[0].Certificate = fact.No("no name")
		}},
		"a holder with no session": {problem: "this node holds the lease, but no session", change: func(e *Evidence) {
			hold(e)
			e.Manifest.Claim.Mode, e.Advertisements = kubevip.BGP, fact.Absent[[]string]("no session")
		}},
		"a crash": {
			problem: "crash loop", change: func(e *Evidence) {
				ownPod(e, fact.Pod{State: fact.Exited, Ran: time.Second})
			},
		},
		"the restart after a handover": {note: "gives up the lease", change: func(e *Evidence) {
			spare := e.ControlPlanes.Value()[1]
			spare.Name = "cp3"
			e.ControlPlanes = fact.Present(append(e.ControlPlanes.Value(), spare))
			ownPod(e, fact.Pod{State: fact.BackedOff, Ran: time.Minute})
		}},
	} {
		evidence := healthy()
		test.change(&evidence)
		report := Evaluate(evidence)
		if (test.problem == "") != (len(report.Problems) == 0) ||
			!strings.Contains(fmt.Sprint(report.Problems), test.problem) ||
			!strings.Contains(fmt.Sprint(report.Notes), test.note) {
			t.Errorf("%s: the problems are %v, and the notes %v", name, report.Problems, report.Notes)
		}
	}
}
