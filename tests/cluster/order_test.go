//go:build cluster

package cluster

import (
	"slices"
	"testing"
	"time"

	"vipboot.kubevip/tests/lab"
)

func TestRolloutOrderAndRepair(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{Nodes: 3, Hosts: 1})
	l.Up(t)
	inTurn(t, l,
		scenario{"worker_first", orderHoldsBehindAWorker},
		scenario{"serial", rolloutCompletesUnderSerial},
		scenario{"limit", onlyTheLimitIsChanged},
		scenario{"never_leads", aPodThatCannotLeadIsRestored},
		scenario{"new_node", aNewNodeNeedsTheClustersLease},
		scenario{"two_holders", aSecondHolderIsRefused},
		scenario{"forced", aForcedChangeEndsWithOneHolder},
		scenario{"broken_everywhere", oneRunRepairsAllNodes},
		scenario{"status", statusNamesEachProblem},
		scenario{"remove", removeWaitsForTheEndpointToMove},
	)
}

func orderHoldsBehindAWorker(t *testing.T, l *lab.Lab) {
	nextSettings(l)
	holder := l.Holder(t)
	holderFirst := slices.Insert(l.Others(holder), 0, holder)
	wantSmoothRollout(t, l, lab.Play{Workers: l.Hosts, ControlPlanes: holderFirst, Args: []string{"--forks=1"}})
	if commands := l.Hosts[0].SSHCommands(t); commands > 0 {
		t.Errorf("the worker ran %d commands", commands)
	}
}

func rolloutCompletesUnderSerial(t *testing.T, l *lab.Lab) {
	mark := nextSettings(l)
	measured(t, l, smooth, lab.Play{Serial: 1}).MustSucceed(t)
	wantMark(t, l, mark)
	l.Ansible(t, lab.Play{}).MustChangeNothing(t)
}

func onlyTheLimitIsChanged(t *testing.T, l *lab.Lab) {
	nextSettings(l)
	before, holder := manifests(t, l), l.Holder(t)
	spared, follower := l.Others(holder)[0], l.Others(holder)[1]
	commands := spared.SSHCommands(t)
	measured(t, l, smooth, lab.Play{
		ControlPlanes: []*lab.Node{spared, holder, follower},
		Args:          []string{"--limit", holder.Name + "," + follower.Name},
	}).MustSucceed(t)
	for name, text := range manifests(t, l) {
		if unchanged := text == before[name]; unchanged != (name == spared.Name) || spared.SSHCommands(t) != commands {
			t.Errorf("%s unchanged: %t; only %s is outside the limit, and must not be called", name, unchanged, spared)
		}
	}
	l.Ansible(t, lab.Play{}).MustSucceed(t)
}

func aPodThatCannotLeadIsRestored(t *testing.T, l *lab.Lab) {
	before := manifests(t, l)
	measured(t, l, smooth, lab.Play{Vars: neverLeads}).MustFail(t).MustSay(t, "did not take the lease")
	wantManifests(t, l, before)
	wantAtRest(t, l)
}

func aNewNodeNeedsTheClustersLease(t *testing.T, l *lab.Lab) {
	fresh := l.Hosts[0]
	join := lab.Play{
		ControlPlanes: append(slices.Clone(l.Nodes), fresh), Args: []string{"--limit", fresh.Name},
		Vars: lab.Vars{"kube_vip_leasename": "other-lock"},
	}
	l.Ansible(t, join).MustFail(t).MustSay(t, "kube_vip_leasename differs")
	if fresh.Exists(lab.Manifest) {
		t.Error("the fresh node was written")
	}
	follower := l.Others(l.Holder(t))[0]
	follower.StopPod(t, lab.KubeVIP)
	join.ControlPlanes, join.Args = nil, []string{"--limit", follower.Name}
	l.Ansible(t, join).MustFail(t).MustSay(t, "kube_vip_leasename differs")
	if follower.Exists(lab.Manifest) {
		t.Error("the joined node was written")
	}
	measured(t, l, smooth, lab.Play{}).MustSucceed(t)
}

func aSecondHolderIsRefused(t *testing.T, l *lab.Lab) {
	before := manifests(t, l)
	for _, change := range []struct{ name, value, remedy string }{
		{"kube_vip_address", "192.0.2.101", "vipboot.kubevip.migrate"},
		{"kube_vip_leasename", "other-lock", "kube_vip_force"},
	} {
		l.Ansible(t, lab.Play{Vars: lab.Vars{change.name: change.value}}).
			MustFail(t).MustSay(t, change.name+" would change", change.remedy)
	}
	wantManifests(t, l, before)
}

func aForcedChangeEndsWithOneHolder(t *testing.T, l *lab.Lab) {
	const lease = "forced-lock"
	l.Vars["kube_vip_leasename"] = lease
	stop := l.Probe(t)
	l.Ansible(t, lab.Play{Args: []string{"--extra-vars=kube_vip_force=true"}}).MustSucceed(t).
		MustSay(t, "the safeguards are off", "the API answers on the VIP again")
	must(t, l.Ready())
	t.Log(stop())
	holder := l.Holder(t)
	leader := kubectl(t, holder, "--namespace=kube-system", "get", "lease", lease,
		"--output=jsonpath={.spec.holderIdentity}")
	if leader != holder.Name {
		t.Errorf("%s has the VIP, and %q the new lease", holder, leader)
	}
	l.Ansible(t, lab.Play{}).MustChangeNothing(t)
}

func oneRunRepairsAllNodes(t *testing.T, l *lab.Lab) {
	before := manifests(t, l)
	writeAllAtOnce(t, l, exitsAtOnce)
	for _, n := range l.Nodes {
		n.WaitForLog(t, lab.KubeVIP, "unknown flag")
	}
	if l.Ready() == nil {
		t.Fatal("the cluster is not broken")
	}
	result := l.Ansible(t, lab.Play{}).MustSucceed(t)
	t.Logf("the repair took %s", result.Took.Round(time.Second))
	must(t, l.Ready())
	wantManifests(t, l, before)
}
