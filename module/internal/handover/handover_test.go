package handover

import (
	"slices"
	"testing"
	"time"

	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/kubevip"
	"vipboot.kubevip/module/internal/manifest"
	"vipboot.kubevip/module/internal/run"
)

// A kube-vip that is stopped while it believes that it leads releases the lease, and so takes it from the successor.
func TestTheOldKubeVIPSeesTheTransferBeforeItIsStopped(t *testing.T) {
	claim := manifest.Claim{
		Addresses: []string{"192.0.2.100"}, Lease: "lock", Mode: kubevip.ARP, Retry: time.Second,
		HangsAfterLostLease: true,
	}
	running := manifest.Summary{Claim: claim, PodHash: "old"}
	self := fact.ControlPlane{
		Name: "cp1", Pod: fact.Present(fact.Pod{Summary: running, UID: "one"}), Kubelet: fact.Yes(),
	}
	successor := fact.ControlPlane{Name: "cp2", Pod: self.Pod}
	view := &fact.View{
		Files:   fact.Files{Manifest: running},
		Cluster: fact.Cluster{Node: fact.Present("cp1"), ControlPlanes: fact.Present([]fact.ControlPlane{self})},
		Lease:   fact.Present(fact.Lease{Holder: "cp1"}), Holder: fact.Present("cp1"), Lock: fact.Present(fact.Lock{}),
		Addresses: []fact.Address{{
			Name: "192.0.2.100", IP: "192.0.2.100", Lease: "lock", AssignedInterface: "eth0",
			Responders: fact.Absent[[]string](""),
		}},
	}
	h, missing := Prepare(view,
		Request{Successor: successor, Transfers: []run.Transfer{{Lease: "lock", Identity: "cp2"}}})
	if missing != "" {
		t.Fatal(missing)
	}
	const transferredAt = time.Second
	view.Now = transferredAt
	h.Next(run.Observation{View: view, HoldsLock: true})
	// The successor is as quick as can be.
	view.Lease, view.Holder = fact.Present(fact.Lease{Holder: "cp2"}), fact.Present("cp2")
	view.Addresses[0].Responders = fact.Present([]string{"its MAC"})
	for ; view.Now < 10*time.Second; view.Now += 100 * time.Millisecond {
		decision, _ := h.Next(run.Observation{View: view, HoldsLock: true})
		if slices.ContainsFunc(decision.Actions, func(a run.Action) bool { return a.Verb == run.RecreatePod }) {
			break
		}
	}
	if waited := view.Now - transferredAt; waited <= claim.Retry || waited > 2*claim.Retry {
		t.Errorf("its pod is replaced %s after the transfer, and it reads the lease every %s", waited, claim.Retry)
	}
}

func TestTheOldKubeVIPIsStoppedEarlyOnlyOnTheEvidenceOfItsLog(t *testing.T) {
	view := &fact.View{
		Now: time.Minute, Time: time.Now(), Addresses: []fact.Address{{Lease: "lock", AssignedInterface: "eth0"}},
		Desired: manifest.Summary{Claim: manifest.Claim{Lease: "lock", Retry: time.Second}},
	}
	h := Handover{Request: Request{Transfers: []run.Transfer{{Lease: "lock", Identity: "cp2"}}}}
	h.transferredAt = view.Now - 2*time.Second
	for name, conflict := range map[string]time.Time{
		"none":                {},
		"before the transfer": view.Time.Add(-3 * time.Second),
		"not yet read":        view.Time.Add(-10 * time.Millisecond),
		"read":                view.Time.Add(-time.Second),
	} {
		view.LeaseConflict = conflict
		if h.mayStopOldHolder(run.Observation{View: view}) != (name == "read") {
			t.Error(name)
		}
	}
}

func TestAKubeVIPThatHasDroppedAServiceGetsANewPod(t *testing.T) {
	view := &fact.View{
		Host: "cp1", Holder: fact.Present("cp1"), Desired: manifest.Summary{Claim: manifest.Claim{Lease: "lock"}},
	}
	h := Handover{Request: Request{Transfers: []run.Transfer{{Lease: "web"}, {Lease: "lock"}}}}
	read := fact.Present(fact.Lease{Holder: "cp1"})
	for name, election := range map[string]fact.Election{
		"dropped": {Name: "web", Lease: read}, "renewed": {Name: "web", Lease: read, Holder: view.Holder}, "unread": {},
	} {
		view.Elections = []fact.Election{election}
		if h.hasDroppedAService(run.Observation{View: view, Waited: time.Minute}) != (name == "dropped") {
			t.Error(name)
		}
	}
}
