//go:build cluster

package cluster

import (
	"errors"
	"strings"
	"testing"
	"time"

	"vipboot.kubevip/tests/lab"
)

const roleTask = "gather_facts: false\n  roles: [vipboot.kubevip.kube_vip]\n"

func TestRolloutWhenRunsOverlap(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{Nodes: 3})
	l.Up(t)
	inTurn(t, l,
		scenario{"two_runs", twoRunsLeaveOneValue},
		scenario{"free", turnsDoNotOverlapUnderFree},
		scenario{"now", aValueIsEvaluatedOnce},
		scenario{"lost_connection", aLostConnectionCostsNothing},
		scenario{"command_line", theCommandLineOutlivesItsTerminal},
	)
}

func TestRolloutWhenKilled(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{Nodes: 3})
	l.Up(t)
	inTurn(t, l,
		scenario{"follower", repeated(func(t *testing.T, l *lab.Lab) { killAndRerun(t, l, inFlight, false) })},
		scenario{"holder", repeated(func(t *testing.T, l *lab.Lab) { killAndRerun(t, l, bridging, false) })},
		scenario{"with_the_module", func(t *testing.T, l *lab.Lab) { killAndRerun(t, l, inFlight, true) }},
	)
}

func wantMark(t *testing.T, l *lab.Lab, mark string) {
	t.Helper()
	for name, text := range manifests(t, l) {
		if !strings.Contains(text, `"`+mark+`"`) {
			t.Errorf("%s lacks the value %s", name, mark)
		}
	}
	l.WaitHealthy(t)
	wantAtRest(t, l)
}

// What a node shows in a follower's turn, and in the holder's.
const (
	inFlight = "test -e " + journal
	bridging = "ip -o address show dev lo dynamic | grep -q ."
)

func firstToShow(t *testing.T, l *lab.Lab, sign string) (found *lab.Node) {
	t.Helper()
	lab.Eventually(t, func() error {
		for _, found = range l.Nodes {
			if _, err := found.Try("sh", "-c", sign); err == nil {
				return nil
			}
		}
		return errors.New("no node has passed: " + sign)
	})
	return found
}

// The module's process id is in the lock that it holds.
const moduleID = `$(awk -v i=":$(stat -c %i /etc/kubernetes/manifests)$" '$6 ~ i {print $5}' /proc/locks)`

func killAndRerun(t *testing.T, l *lab.Lab, sign string, withTheModule bool) {
	mark := nextSettings(l)
	measure(t, l, smooth, func() {
		run := l.StartAnsible(t, lab.Play{})
		n := firstToShow(t, l, sign)
		run.Kill(t)
		if withTheModule {
			n.Run(t, "sh", "-c", "kill -9 "+moduleID)
		}
		l.Ansible(t, lab.Play{}).MustSucceed(t)
	})
	wantMark(t, l, mark)
}

// Each backup stands for one write.
func forgetBackups(t *testing.T, l *lab.Lab) (wantAtMost func(writes int)) {
	const backups = "/var/lib/vipboot.kubevip/backups"
	for _, n := range l.Nodes {
		n.Run(t, "rm", "-rf", backups)
	}
	return func(writes int) {
		t.Helper()
		for _, n := range l.Nodes {
			if made := strings.Fields(n.Run(t, "ls", backups)); len(made) > writes {
				t.Errorf("%s was written %d times", n, len(made))
			}
		}
	}
}

func twoRunsLeaveOneValue(t *testing.T, l *lab.Lab) {
	wantAtMost := forgetBackups(t, l)
	var mark string
	measure(t, l, smooth, func() {
		nextSettings(l)
		first := l.StartAnsible(t, lab.Play{})
		time.Sleep(10 * time.Second)
		mark = nextSettings(l)
		l.Ansible(t, lab.Play{Args: []string{"-v"}}).MustSucceed(t).MustSay(t,
			"another run holds the lock: a play that began on")
		first.Wait(t).MustSucceed(t)
	})
	wantMark(t, l, mark)
	wantAtMost(2)
}

func turnsDoNotOverlapUnderFree(t *testing.T, l *lab.Lab) {
	mark := nextSettings(l)
	measured(t, l, smooth, lab.Play{Playbook: "- hosts: all\n  strategy: free\n  " + roleTask}).MustSucceed(t)
	wantOneAtATime(t, l, nil)
	wantMark(t, l, mark)
}

// Each node gets a value of its own, and so its own handover.
func aValueIsEvaluatedOnce(t *testing.T, l *lab.Lab) {
	wantAtMost := forgetBackups(t, l)
	changing := lab.Vars{"kube_vip_extra_env": lab.Vars{"vip_arpRate": "{{ 3000 + now().microsecond // 10000 }}"}}
	measured(t, l, smooth, lab.Play{Vars: changing}).MustSucceed(t)
	wantOneAtATime(t, l, nil)
	wantAtRest(t, l)
	wantAtMost(1)
}

func aLostConnectionCostsNothing(t *testing.T, l *lab.Lab) {
	before := manifests(t, l)
	measure(t, l, smooth, func() {
		run := l.StartAnsible(t,
			lab.Play{Vars: absentImage, Playbook: "- hosts: all\n  any_errors_fatal: true\n  " + roleTask})
		n := firstToShow(t, l, inFlight)
		// Each session of sshd is a child of the listener, and no new one gets in.
		n.Run(t, "sh", "-ec", `mv /etc/ssh/lab_authorized_keys /root/; pkill -9 -P "$(cat /run/sshd.pid)"`)
		run.Wait(t).MustFail(t).MustSay(t, n.Name+" could not be reached in its turn", "Run again")
		lab.Eventually(t, func() error {
			if n.Exists(journal) {
				return errors.New("the node has not yet restored itself")
			}
			return nil
		})
		n.Run(t, "mv", "/root/lab_authorized_keys", "/etc/ssh/")
	})
	wantManifests(t, l, before)
	mark := nextSettings(l)
	l.Ansible(t, lab.Play{}).MustSucceed(t)
	wantMark(t, l, mark)
}
