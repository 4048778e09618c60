//go:build cluster

package cluster

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"vipboot.kubevip/tests/lab"
)

const (
	handoverPod = "/etc/kubernetes/manifests/kubevip-handover.yml"
	textfile    = `/var/lib/node "exporter"/%h $HOME`
	// A shutdown has 25 s for its handover, and then 20 s of the kubelet's for the API server.
	longestShutdown = 50 * time.Second
)

func systemdCluster(t *testing.T, nodes int) *lab.Lab {
	t.Parallel()
	l := lab.New(t, lab.Options{Nodes: nodes, Systemd: true})
	l.Up(t)
	return l
}

func TestShutdown(t *testing.T) { systemdCluster(t, 3).MeasureShutdowns(t, *runs) }

func TestUnits(t *testing.T) {
	inTurn(t, systemdCluster(t, 3),
		scenario{"unchanged", theUnitsCostAnUnchangedRunNothing},
		scenario{"no_shutdown", onlyAShutdownHandsOver},
		scenario{"metrics", theTimerWritesMetrics},
		scenario{"renew", renewCostsNothing},
		scenario{"timer", aRenewalByTimerCostsNothing},
		scenario{"renew_together", renewalsTakeTurns},
		scenario{"together", aClusterThatShutsDownComesBack},
		scenario{"crio", criOsContainersWaitForTheHandover},
		scenario{"off", theUnitsCanBeTurnedOff},
	)
}

func theUnitsCostAnUnchangedRunNothing(t *testing.T, l *lab.Lab) {
	n := l.Nodes[1]
	before := n.SSHCommands(t)
	l.Ansible(t, lab.Play{}).MustChangeNothing(t)
	if commands := n.SSHCommands(t) - before; commands != 1 {
		t.Errorf("an unchanged host costs %d commands", commands)
	}
	l.Ansible(t, lab.Play{Playbook: status}).MustSucceed(t).MustSay(t, "UNITS", "shutdown")
}

func onlyAShutdownHandsOver(t *testing.T, l *lab.Lab) {
	holder := l.Holder(t)
	kubectl(t, holder, "drain", holder.Name, "--ignore-daemonsets")
	kubectl(t, holder, "uncordon", holder.Name)
	holder.RestartKubelet(t)
	holder.Run(t, "systemctl", "restart", "kubevip-handover.service")
	holder.Run(t, "rm", handoverPod)
	lab.Eventually(t, func() error {
		if log := holder.Journal(t, "kubevip-handover*"); strings.Count(log, "is not shutting down") < 2 {
			return errors.New("the unit or the pod has not asked: " + log)
		}
		return nil
	})
	if l.Holder(t) != holder {
		t.Error("the VIP has moved")
	}
	l.Ansible(t, lab.Play{Playbook: status}).MustFail(t).MustSay(t, "kubevip-handover.yml is missing")
	l.Ansible(t, lab.Play{}).MustSucceed(t)
	l.WaitGreen(t)
}

func theTimerWritesMetrics(t *testing.T, l *lab.Lab) {
	n, play := l.Nodes[0], lab.Play{Vars: lab.Vars{"kube_vip_textfile_dir": textfile}, Args: []string{"--check"}}
	l.Ansible(t, play).MustSucceed(t)
	if n.Exists(textfile) || n.Exists("/etc/systemd/system/kubevip-metrics.timer") {
		t.Fatal("check mode has installed something")
	}
	play.Args = nil
	l.Ansible(t, play).MustSucceed(t)
	lab.Eventually(t, func() error {
		_, err := n.Try("setpriv", "--reuid=65534", "grep", "^kubevip_problems.* 0$", textfile+"/kubevip.prom")
		return err
	})
	l.Ansible(t, play).MustChangeNothing(t)
	l.Ansible(t, lab.Play{}).MustSucceed(t)
	if left := n.Run(t, "sh", "-c", `ls "$0"; systemctl list-timers --all | grep kubevip; :`, textfile); left != "" {
		t.Errorf("turned off, it leaves %s", left)
	}
}

func wantRenewed(t *testing.T, l *lab.Lab, renew func()) {
	t.Helper()
	l.WaitGreen(t)
	before := map[*lab.Node]lab.Container{}
	for _, n := range l.Nodes {
		before[n], _ = n.Container(lab.APIServer)
	}
	measure(t, l, 3*smooth, renew)
	for _, n := range l.Nodes {
		if now, _ := n.Container(lab.APIServer); now.ID == before[n].ID {
			t.Errorf("the API server of %s was not restarted", n)
		}
	}
	// It is red for a kube-vip that is older than its kubeconfig.
	l.Ansible(t, lab.Play{Playbook: status}).MustSucceed(t)
	wantAtRest(t, l)
}

func renewCostsNothing(t *testing.T, l *lab.Lab) {
	wantRenewed(t, l, func() {
		for _, n := range l.Nodes {
			t.Log(n.Run(t, "kubevip_manifest", "renew"))
		}
	})
}

// The unit has the name of kubespray's, and like that gives the pods no time to end.
func aRenewalByTimerCostsNothing(t *testing.T, l *lab.Lab) {
	const unit = "/etc/systemd/system/k8s-certs-renew"
	for _, n := range l.Nodes {
		n.WriteFile(t, unit+".timer", "[Timer]\nOnCalendar=yearly\n")
		n.WriteFile(t, unit+".service", "[Service]\nType=oneshot\nExecStart=kubeadm certs renew all\n"+
			"ExecStart=pkill -KILL ^(etcd|kube-apiserver|kube-controller|kube-scheduler)\n")
	}
	l.Ansible(t, lab.Play{}).MustSucceed(t)
	wantRenewed(t, l, func() {
		for _, n := range l.Nodes {
			l.MakeEtcdLeader(t, n)
			n.Run(t, "systemctl", "start", "k8s-certs-renew")
		}
	})
}

func renewalsTakeTurns(t *testing.T, l *lab.Lab) {
	l.Vars["kube_vip_credentials"], l.Vars["kube_vip_certificate_days"] = "scoped", 90
	l.Ansible(t, lab.Play{}).MustSucceed(t)
	before := l.Nodes[0].ReadFile(t, scopedConf)
	wantRenewed(t, l, func() {
		var group sync.WaitGroup
		for _, n := range l.Nodes {
			group.Go(func() {
				if _, err := n.Try("kubevip_manifest", "renew"); err != nil {
					t.Error(err)
				}
			})
		}
		group.Wait()
	})
	if l.Nodes[0].ReadFile(t, scopedConf) == before {
		t.Error("the scoped certificate was not renewed")
	}
}

func aClusterThatShutsDownComesBack(t *testing.T, l *lab.Lab) {
	for _, graceful := range []bool{false, true} {
		for _, n := range l.Nodes {
			n.SetGracefulShutdown(t, graceful)
		}
		l.WaitGreen(t)
		took := l.ShutDownTogether(t, "poweroff")
		t.Logf("with graceful shutdown %t, the last node was down after %.1f s", graceful, took.Seconds())
		if took > longestShutdown {
			t.Errorf("want at most %s", longestShutdown)
		}
		for _, n := range l.Nodes {
			n.PowerOn(t)
		}
		l.WaitGreen(t)
	}
}

// The lab has no CRI-O, so a scope of that name stands for one of its containers.
func criOsContainersWaitForTheHandover(t *testing.T, l *lab.Lab) {
	n := l.Nodes[0]
	n.Run(t, "mkdir", "/etc/crio")
	l.Ansible(t, lab.Play{}).MustSucceed(t)
	before := n.Run(t, "systemd-run", "--scope", "--unit=crio-0123abcd", "systemctl", "show", "--property=Before",
		"crio-0123abcd.scope")
	if !strings.Contains(before, "kubevip-handover.service") {
		t.Errorf("the scope has %s", before)
	}
}

func theUnitsCanBeTurnedOff(t *testing.T, l *lab.Lab) {
	holder := l.Holder(t)
	off := lab.Vars{"kube_vip_shutdown_handover": false, "kube_vip_renewal_handover": false}
	l.Ansible(t, lab.Play{Vars: off}).MustSucceed(t)
	for _, n := range l.Nodes {
		lab.Eventually(t, func() error {
			left := n.Run(t, "sh", "-c", `find /etc/systemd /etc/kubernetes -name 'kubevip*' -o -name 'crio-*'
				systemctl list-units --all --no-legend 'kubevip*'; pgrep --list-full --full '[d]elay-shutdown'; :`)
			if left != "" {
				return fmt.Errorf("%s still has %s", n, left)
			}
			return nil
		})
	}
	if l.Holder(t) != holder {
		t.Error("the VIP has moved")
	}
}

func TestShutdownOfTheOnlyControlPlane(t *testing.T) {
	l := systemdCluster(t, 1)
	if l.Nodes[0].Exists("/etc/systemd/system/kubevip-handover.service") {
		t.Error("it has a handover by default")
	}
	l.Ansible(t, lab.Play{Vars: lab.Vars{"kube_vip_shutdown_handover": true}}).MustSucceed(t)
	aClusterThatShutsDownComesBack(t, l)
}

// BenchmarkWaysToShutDown gives the outage when the holder is powered off under the kubelet's graceful shutdown,
// with the units as the role installs them, and with each simpler way.
func BenchmarkWaysToShutDown(b *testing.B) {
	l := lab.New(b, lab.Options{Nodes: 3, Systemd: true})
	l.Up(b)
	for _, n := range l.Nodes {
		n.SetGracefulShutdown(b, true)
	}
	for _, way := range []struct {
		name                string
		unit, pod, priority bool
	}{
		{name: "nothing"}, {name: "priority", priority: true}, {name: "unit", unit: true},
		{name: "unit_priority", unit: true, priority: true}, {name: "unit_pod", unit: true, pod: true},
		{name: "unit_pod_priority", unit: true, pod: true, priority: true},
	} {
		b.Run(way.name, func(b *testing.B) {
			var seconds []float64
			for b.Loop() {
				l.Ansible(b, lab.Play{Vars: lab.Vars{"kube_vip_shutdown_handover": way.unit}}).MustSucceed(b)
				if !way.priority {
					dropPriority(b, l)
				}
				seconds = append(seconds, outageOfAPowerOff(b, l, way.pod).Seconds())
			}
			reportSeconds(b, seconds)
		})
	}
}

func dropPriority(b *testing.B, l *lab.Lab) {
	for _, n := range l.Nodes {
		pod := n.Pod(b)
		pod.Spec.Priority, pod.Spec.PriorityClassName = nil, ""
		n.WritePod(b, pod)
	}
	waitForNewPods(b, l)
}

// The holder does not lead etcd, whose election would cost each way the same.
func outageOfAPowerOff(b *testing.B, l *lab.Lab, withPod bool) time.Duration {
	holder := l.Holder(b)
	holder.WaitForGracefulShutdown(b, true)
	l.MakeEtcdLeader(b, l.Others(holder)[0])
	if !withPod {
		holder.Run(b, "rm", "-f", handoverPod)
		lab.Eventually(b, func() error {
			if _, err := holder.Try("pgrep", "--full", "delay-shutdown"); err == nil {
				return errors.New("the pod still runs")
			}
			return nil
		})
	}
	stop := l.Probe(b)
	holder.ShutDown(b, "poweroff")
	time.Sleep(8 * time.Second)
	lab.Eventually(b, l.Ready)
	outage := stop()
	holder.PowerOn(b)
	l.WaitHealthy(b)
	return outage.Total
}
