//go:build cluster

package cluster

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"vipboot.kubevip/tests/lab"
)

func TestHandover(t *testing.T) {
	t.Parallel()
	for family, vip := range map[string]string{"IPv4": lab.DefaultVIP, "IPv6": lab.IPv6VIP} {
		t.Run(family, func(t *testing.T) {
			t.Parallel()
			l := lab.New(t, lab.Options{Nodes: 3, VIP: vip})
			l.Up(t)
			inTurn(t, l,
				scenario{
					"playbook", repeated(func(t *testing.T, l *lab.Lab) { maintenanceCostsNothing(t, l, byPlaybook) }),
				},
				scenario{
					"command", repeated(func(t *testing.T, l *lab.Lab) { maintenanceCostsNothing(t, l, byCommand) }),
				},
			)
		})
	}
}

// A way hands over what a node holds, and reports whether there was anything.
type way func(*testing.T, *lab.Lab, *lab.Node) (moved bool)

func byPlaybook(t *testing.T, l *lab.Lab, from *lab.Node) (moved bool) {
	result := l.Ansible(t, lab.Play{Playbook: handover, Vars: lab.Vars{"kube_vip_handover_from": from.Name}}).
		MustSucceed(t)
	for _, changed := range result.Changed {
		moved = moved || changed > 0
	}
	result.MustSay(t, from.Name+map[bool]string{true: " has handed", false: " holds nothing"}[moved])
	return moved
}

func byCommand(t *testing.T, _ *lab.Lab, from *lab.Node) (moved bool) {
	return strings.Contains(from.Run(t, command, "handover"), from.Name+" has handed")
}

func maintenanceCostsNothing(t *testing.T, l *lab.Lab, handOver way) {
	old := l.Holder(t)
	measure(t, l, smooth, func() {
		started := time.Now()
		if !handOver(t, l, old) || slices.Contains(l.Holders(t), old) {
			t.Fatalf("%s still has the VIP", old)
		}
		t.Logf("the handover took %.1f s", time.Since(started).Seconds())
		if handOver(t, l, old) {
			t.Error("a second run has moved something")
		}
		old.Signal(t, lab.APIServer, syscall.SIGKILL)
	})
	l.WaitHealthy(t)
	// For half a minute it would not report on its pods, which the next handover waits for.
	old.RestartKubelet(t)
	wantAtRest(t, l)
}

func TestHandoverInEveryState(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{Nodes: 3})
	l.Up(t)
	inTurn(t, l,
		scenario{"refusals", aRefusalLeavesTheVIPAlone},
		scenario{"ten", repeated(tenHandoversAllSucceed)},
		scenario{"stray", aStrayVIPIsNamedAndCleared},
		scenario{"dead_kubelet", aHolderWithNoKubeletCanBeVacated},
		scenario{"remove", removeTakesOffWhatKubeVIPLeaves},
	)
}

func aRefusalLeavesTheVIPAlone(t *testing.T, l *lab.Lab) {
	holder, sound := l.Holder(t), manifests(t, l)
	follower := l.Others(holder)[0]
	before := containers(t, l)[holder.Name]
	l.Ansible(t, lab.Play{
		Playbook: handover, Args: []string{"--check"}, Vars: lab.Vars{"kube_vip_handover_to": follower.Name},
	}).MustSucceed(t).
		MustSay(t, holder.Name+" would hand the VIP "+l.VIP+" to "+follower.Name)
	l.Ansible(t, lab.Play{Playbook: handover, Vars: lab.Vars{"kube_vip_handover_to": "nobody"}}).MustFail(t).MustSay(t,
		"No control plane is named")
	l.Ansible(t, lab.Play{Playbook: handover, Args: []string{"--limit", follower.Name}}).MustFail(t).MustSay(t,
		"only that node can hand it over")

	stopped := l.Others(holder)[1]
	crashLoop(t, follower)
	start := stopped.StopPod(t, lab.APIServer)
	follower.WaitForLog(t, lab.KubeVIP, "unknown flag")
	_, err := holder.Try(command, "handover")
	for _, lack := range []string{
		"Nothing was changed", "on " + follower.Name + " its kube-vip",
		"on " + stopped.Name + " its API server is not ready",
	} {
		if !strings.Contains(fmt.Sprint(err), lack) {
			t.Errorf("want a refusal with %q, have %v", lack, err)
		}
	}
	if containers(t, l)[holder.Name] != before || l.Holder(t) != holder {
		t.Error("the holder was disturbed")
	}
	start()
	follower.WriteFile(t, lab.Manifest, sound[follower.Name])
	l.WaitHealthy(t)
	wantAtRest(t, l)
}

func tenHandoversAllSucceed(t *testing.T, l *lab.Lab) {
	one := l.Holder(t)
	other := l.Others(one)[0]
	// The probe's limit is for each of them.
	measure(t, l, 10*smooth, func() {
		for range 10 {
			one.Run(t, command, "handover", "--to", other.Name)
			if l.Holder(t) != other {
				t.Fatalf("the VIP is not on %s", other)
			}
			one, other = other, one
		}
	})
	wantAtRest(t, l)
	l.Ansible(t, lab.Play{}).MustChangeNothing(t)
}

func aStrayVIPIsNamedAndCleared(t *testing.T, l *lab.Lab) {
	holder := l.Holder(t)
	follower := l.Others(holder)[0]
	before := containers(t, l)
	follower.Run(t, "ip", "address", "add", l.VIP+"/32", "dev", "eth0")
	l.Ansible(t, lab.Play{Playbook: status}).MustFail(t).MustSay(t,
		follower.Name+": This node has "+l.VIP+" on eth0, although "+holder.Name+" holds it")
	result := l.Ansible(t, lab.Play{}).MustSucceed(t)
	if result.Changed[follower.Name] == 0 || fmt.Sprint(before) != fmt.Sprint(containers(t, l)) {
		t.Errorf("want a change that restarts nothing:\n%s", result.Output)
	}
	wantAtRest(t, l)
}

func aHolderWithNoKubeletCanBeVacated(t *testing.T, l *lab.Lab) {
	old := l.Holder(t)
	old.Run(t, "systemctl", "stop", "kubelet")
	measure(t, l, smooth, func() { byCommand(t, l, old) })
	if l.Holder(t) == old {
		t.Errorf("%s still has the VIP", old)
	}
	old.Run(t, "systemctl", "start", "kubelet")
	l.WaitHealthy(t)
}

func removeTakesOffWhatKubeVIPLeaves(t *testing.T, l *lab.Lab) {
	writeAllAtOnce(t, l, lab.Vars{"kube_vip_extra_env": lab.Vars{"vip_preserve_on_leadership_loss": true}})
	waitForNewPods(t, l)
	dead := l.Others(l.Holder(t))[0]
	dead.Run(t, "systemctl", "stop", "kubelet")
	dead.Signal(t, lab.KubeVIP, syscall.SIGKILL)
	dead.Run(t, "ip", "address", "replace", l.VIP+"/32", "dev", "eth0")
	wantRemoval(t, l)
}

func wantRemoval(t *testing.T, l *lab.Lab) {
	t.Helper()
	l.Ansible(t, lab.Play{Playbook: "vipboot.kubevip.remove", Args: []string{"--extra-vars=kube_vip_force=true"}}).
		MustSucceed(t)
	if holders := l.Holders(t); len(holders) > 0 {
		t.Errorf("the VIP is still on %v", holders)
	}
}

func TestHandoverWhenKilled(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{Nodes: 3})
	l.Up(t)
	var scenarios []scenario
	// The command tells each step as it begins.
	for _, step := range [][2]string{
		{"copying", "Now keeping a temporary copy"}, {"offering", "Now offering"},
		{"offered", "has not taken the lease\\|has not let go"},
		{"announced", "has not let go"}, {"alone", "announces the VIP"}, {"releasing", "Now resetting"},
	} {
		scenarios = append(scenarios,
			scenario{step[0], repeated(func(t *testing.T, l *lab.Lab) { killTheCommand(t, l, step[1]) })})
	}
	inTurn(t, l, scenarios...)
}

func killTheCommand(t *testing.T, l *lab.Lab, step string) {
	holder, stop := l.Holder(t), l.Probe(t)
	holder.Run(t, "sh", "-ec",
		`rm -f /tmp/told; mkfifo /tmp/told; "$0" handover 2>/tmp/told & grep -q "$1" /tmp/told; kill -9 $!`,
		command, step)
	// Nothing is left to happen once the temporary VIP has ended and the old kube-vip has had the time to let go.
	killed := time.Now()
	time.Sleep(10 * time.Second)
	for len(l.Holders(t)) != 1 || holder.Run(t, "ip", "-o", "address", "show", "dynamic") != "" {
		if time.Since(killed) > time.Minute {
			t.Fatalf("after a minute the VIP is on %v", l.Holders(t))
		}
		time.Sleep(time.Second)
	}
	settled := time.Since(killed)
	time.Sleep(3 * time.Second)
	outage := stop()
	t.Logf("%s; one node had the VIP after %.0f s", outage, settled.Seconds())
	if outage.Total > time.Second {
		t.Errorf("the first failure was: %v", outage.First)
	}
	// The next run would wait 20 s for this.
	kubectl(t, holder, "--namespace=kube-system", "delete", "lease", "vipboot-kubevip-run", "--ignore-not-found")
	l.WaitHealthy(t)
}

func TestDrill(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{Nodes: 3})
	l.AddSecondNetwork(t)
	l.Up(t)
	inTurn(t, l,
		scenario{"healthy", repeated(func(t *testing.T, l *lab.Lab) { everyNodeServes(t, l, 300*time.Millisecond) })},
		scenario{"wrong_interface", aDrillFindsTheWrongInterface},
	)
}

func everyNodeServes(t *testing.T, l *lab.Lab, limit time.Duration) {
	first, alone := l.Holder(t), map[*lab.Node]bool{}
	measure(t, l, limit, func() {
		run := l.StartAnsible(t, lab.Play{Playbook: drill})
		for !strings.Contains(run.Output(t), "PLAY RECAP") {
			if holders := l.Holders(t); len(holders) == 1 {
				alone[holders[0]] = true
			}
			time.Sleep(200 * time.Millisecond)
		}
		output := run.Wait(t).MustSucceed(t).MustSay(t, "cp1 yes", "cp2 yes", "cp3 yes").Output
		t.Log(regexp.MustCompile(`(?s)NODE.*VIP\.`).FindString(output))
	})
	if len(alone) != len(l.Nodes) || l.Holder(t) != first {
		t.Errorf("%v held the VIP alone, and it went from %s to %s", alone, first, l.Holder(t))
	}
	wantAtRest(t, l)
}

func aDrillFindsTheWrongInterface(t *testing.T, l *lab.Lab) {
	first := l.Holder(t)
	wrong := l.Others(first)[0]
	l.Ansible(t, lab.Play{Vars: lab.Vars{"kube_vip_interface": "eth1"}, Args: []string{"--limit", wrong.Name}}).
		MustSucceed(t)
	for range *runs {
		// A failed successor exits, and only the kubelet's back-off brings it back.
		lab.Eventually(t, func() error {
			if container, err := wrong.Container(lab.KubeVIP); err != nil || !container.Running {
				return errors.Join(err, errors.New("its kube-vip does not run"))
			}
			return nil
		})
		result := measured(t, l, time.Second, lab.Play{Playbook: drill}).MustFail(t).
			MustSay(t, wrong.Name+" no", "the interface eth1", "Correct its interface", wrong.Name+" could not serve",
				l.Others(first)[1].Name+" yes")
		t.Log(regexp.MustCompile(`(?s)NODE.*?holds the VIP\.`).FindString(result.Output))
		if l.Holder(t) != first {
			t.Errorf("the VIP is not back on %s", first)
		}
		wantAtRest(t, l)
	}
}
