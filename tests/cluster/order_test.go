//go:build cluster

package cluster

import (
	"errors"
	"slices"
	"strings"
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
		scenario{"killed", theNextRunFinishesAKilledOne},
		scenario{"vip_lost", allAreRestoredWhenTheVIPIsLost},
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
	result, outage := probed(t, l, lab.Play{Workers: l.Hosts, ControlPlanes: holderFirst, Args: []string{"--forks=1"}})
	t.Log(outage)
	result.MustSucceed(t).MustSay(t, "wait for the new pod, its rights and the VIP, on "+holder.Name)
	wantOneAtATime(t, l, holder)
	if commands := l.Hosts[0].SSHCommands(t); commands > 0 {
		t.Errorf("the worker ran %d commands", commands)
	}
}

func rolloutCompletesUnderSerial(t *testing.T, l *lab.Lab) {
	nextSettings(l)
	result, outage := probed(t, l, lab.Play{Serial: 1})
	t.Log(outage)
	result.MustSucceed(t)
	wantOneAtATime(t, l, l.Nodes[2])
	l.Ansible(t, lab.Play{}).MustChangeNothing(t)
}

func onlyTheLimitIsChanged(t *testing.T, l *lab.Lab) {
	nextSettings(l)
	before, holder := manifests(t, l), l.Holder(t)
	spared, follower := l.Others(holder)[0], l.Others(holder)[1]
	result, outage := probed(t, l, lab.Play{
		ControlPlanes: []*lab.Node{spared, holder, follower}, Args: []string{"--limit", holder.Name + "," + follower.Name},
	})
	t.Log(outage)
	result.MustSucceed(t)
	wantOneAtATime(t, l, holder)
	for name, text := range manifests(t, l) {
		if unchanged := text == before[name]; unchanged != (name == spared.Name) {
			t.Errorf("%s unchanged: %t; only %s is outside the limit", name, unchanged, spared)
		}
	}
}

func theNextRunFinishesAKilledOne(t *testing.T, l *lab.Lab) {
	mark := nextSettings(l)
	first := l.Others(l.Holder(t))[0]
	const journal = "/var/lib/vipboot.kubevip/change.json"
	run := l.StartAnsible(t, lab.Play{})
	lab.Eventually(t, func() error {
		if !strings.Contains(first.ReadFile(t, lab.Manifest), mark) {
			return errors.New("the first node is not written yet")
		}
		return nil
	})
	run.Kill(t)
	// The module would otherwise finish its own step. Its id is in the lock that it holds.
	first.Run(t, "sh", "-c", `kill -9 "$(awk -v i=":$(stat -c %i /etc/kubernetes/manifests)$" '$6 ~ i {print $5}' /proc/locks)"`)
	if !first.Exists(journal) {
		t.Fatal("the run was not killed half-way")
	}
	l.Ansible(t, lab.Play{}).MustSucceed(t)
	for name, text := range manifests(t, l) {
		if !strings.Contains(text, mark) || first.Exists(journal) {
			t.Errorf("the change of %s was not finished", name)
		}
	}
}

func allAreRestoredWhenTheVIPIsLost(t *testing.T, l *lab.Lab) {
	before := manifests(t, l)
	result, outage := probed(t, l, lab.Play{Vars: neverLeads})
	t.Log(outage)
	if result.MustSay(t, "the VIP has not come back"); result.OK || l.Ready() != nil {
		t.Errorf("want a failed play that ends with the VIP back:\n%s", result.Output)
	}
	wantManifests(t, l, before)
}

func aSecondHolderIsRefused(t *testing.T, l *lab.Lab) {
	before := manifests(t, l)
	for name, value := range map[string]any{"kube_vip_address": "192.0.2.101", "kube_vip_leasename": "other-lock"} {
		result := l.Ansible(t, lab.Play{Vars: lab.Vars{name: value}})
		if result.MustSay(t, name+" would change", "kube_vip_force"); result.OK {
			t.Errorf("%s was changed", name)
		}
	}
	wantManifests(t, l, before)
}

func aForcedChangeEndsWithOneHolder(t *testing.T, l *lab.Lab) {
	const lease = "forced-lock"
	l.Vars["kube_vip_leasename"] = lease
	stop := l.Probe(t)
	l.Ansible(t, lab.Play{Args: []string{"--extra-vars=kube_vip_force=true"}}).MustSucceed(t)
	waitForNewPods(t, l)
	t.Log(stop())
	holder := l.Holder(t)
	if leader := kubectl(t, holder, "--namespace=kube-system", "get", "lease", lease, "--output=jsonpath={.spec.holderIdentity}"); leader != holder.Name {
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
