//go:build cluster

package cluster

import (
	"fmt"
	"slices"
	"syscall"
	"testing"
	"time"

	"vipboot.kubevip/tests/lab"
)

func setLeaseTimes(b *testing.B, l *lab.Lab, duration, renew, retry int) {
	l.Vars["kube_vip_leaseduration"], l.Vars["kube_vip_renewdeadline"] = duration, renew
	l.Vars["kube_vip_retryperiod"] = retry
	newPods(b, l)
}

// newPods have no back-off.
func newPods(b *testing.B, l *lab.Lab) {
	nextSettings(l)
	writeAllAtOnce(b, l, nil)
	waitForNewPods(b, l)
}

func timed(b *testing.B, l *lab.Lab, operation func() time.Duration) {
	var seconds []float64
	for b.Loop() {
		l.Measure(b, smooth, lab.LongestPause, func() { seconds = append(seconds, operation().Seconds()) })
	}
	reportSeconds(b, seconds)
}

func reportSeconds(b *testing.B, seconds []float64) {
	slices.Sort(seconds)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(seconds[0], "s-least")
	b.ReportMetric(seconds[len(seconds)/2], "s-median")
	b.ReportMetric(seconds[len(seconds)-1], "s-most")
}

func BenchmarkSpeed(b *testing.B) {
	l := lab.New(b, lab.Options{Nodes: 3})
	l.Up(b)
	beyondUnchanged := func(change func(), play lab.Play) func(*testing.B) {
		return func(b *testing.B) {
			timed(b, l, func() time.Duration {
				unchanged := l.Ansible(b, lab.Play{}).MustSucceed(b).Took
				change()
				return l.Ansible(b, play).MustSucceed(b).Took - unchanged
			})
		}
	}
	handOver := func(b *testing.B) {
		timed(b, l, func() time.Duration {
			holder, started := l.Holder(b), time.Now()
			holder.Run(b, command, "handover")
			return time.Since(started)
		})
	}
	b.Run("status", beyondUnchanged(func() {}, lab.Play{Playbook: status}))
	b.Run("change", beyondUnchanged(func() { nextSettings(l) }, lab.Play{}))
	b.Run("handover", handOver)
	for _, retry := range []int{1, 2} {
		b.Run(fmt.Sprint("handover_15_10_", retry), func(b *testing.B) {
			setLeaseTimes(b, l, 15, 10, retry)
			handOver(b)
		})
	}
}

// BenchmarkLeaseTimes gives the outage that each fault costs, with kubespray's timeouts in etcd.
func BenchmarkLeaseTimes(b *testing.B) {
	l := lab.New(b, lab.Options{Nodes: 3, Systemd: true})
	l.Up(b)
	type fault struct {
		name  string
		cause func(*testing.B)
	}
	var faults []fault
	for _, length := range []time.Duration{2 * time.Second, 4 * time.Second, 8 * time.Second, 12 * time.Second} {
		faults = append(faults, fault{fmt.Sprint("stall_", length), func(b *testing.B) { l.PauseEtcd(b, length) }})
	}
	faults = append(faults, fault{"etcd_leader", func(b *testing.B) {
		n := l.Others(l.Holder(b))[0]
		l.MakeEtcdLeader(b, n)
		n.Signal(b, "etcd", syscall.SIGKILL)
		time.Sleep(10 * time.Second)
	}}, fault{"lost_holder", func(b *testing.B) {
		holder := l.Holder(b)
		l.MakeEtcdLeader(b, l.Others(holder)[0])
		defer holder.CutLink(b)()
		time.Sleep(2 * time.Second)
		lab.Eventually(b, l.Ready)
	}})
	for _, times := range [][3]int{{5, 3, 1}, {10, 8, 1}, {15, 10, 2}} {
		for _, next := range faults {
			b.Run(fmt.Sprintf("%d_%d_%d/%s", times[0], times[1], times[2], next.name), func(b *testing.B) {
				measureFault(b, l, times, next.cause)
			})
		}
	}
}

func measureFault(b *testing.B, l *lab.Lab, times [3]int, cause func(*testing.B)) {
	var down time.Duration
	restarts, sound := 0, l.Vars["kube_vip_leaseduration"] == times[0]
	for b.Loop() {
		if !sound {
			setLeaseTimes(b, l, times[0], times[1], times[2])
		}
		holder := l.Holder(b)
		before, _ := holder.Container(lab.KubeVIP)
		stop := l.Probe(b)
		cause(b)
		time.Sleep(8 * time.Second)
		lab.Eventually(b, l.Ready)
		down += stop().Total
		now, _ := holder.Container(lab.KubeVIP)
		sound = now == before
		if !sound {
			restarts++
			l.Vars["kube_vip_leaseduration"] = nil
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(down.Seconds()/float64(b.N), "s-down")
	b.ReportMetric(float64(restarts)/float64(b.N), "restarts")
}
