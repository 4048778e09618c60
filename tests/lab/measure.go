package lab

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

// What a planned operation may cost.
const (
	Smooth       = 200 * time.Millisecond
	LongestPause = 3 * time.Second
)

// Measure runs the probe and the watch beside an operation, and for a moment after it.
// It fails the test past the limit of the outage, or of the watch's pause.
func (l *Lab) Measure(t testing.TB, limit, pauseLimit time.Duration, operation func()) {
	t.Helper()
	stopProbe, stopWatch, started := l.Probe(t), l.Watch(t), time.Now()
	operation()
	took := time.Since(started)
	time.Sleep(LongestPause + time.Second)
	outage, pause := stopProbe(), stopWatch()
	t.Logf("%s; the watch paused for at most %.1f s; it took %.1f s", outage, pause.Seconds(), took.Seconds())
	// Older kubelets stall on the VIP as it moves, so the bounds are for the releases that the docs name.
	if (outage.Total.Round(10*time.Millisecond) > limit || pause > pauseLimit) && l.KubeAtLeast(33) {
		t.Errorf("want at most %s of outage and %s of pause\n%s", limit, pauseLimit, strings.Join(outage.Gaps, "\n"))
	}
}

// WaitGreen asks the nodes themselves for their status, which costs less than a play.
func (l *Lab) WaitGreen(t testing.TB) {
	t.Helper()
	l.WaitHealthy(t)
	Eventually(t, func() error {
		return each(l.Nodes, func(n *Node) error {
			if out, err := n.Try("kubevip_manifest", "status"); err != nil {
				return fmt.Errorf("%w\n%s", err, out)
			}
			return nil
		})
	})
}

// MeasureShutdowns reboots and powers off the holder, and a follower that leads etcd, with the kubelet's graceful
// shutdown off and on. Each is a subtest, which is repeated that many times.
func (l *Lab) MeasureShutdowns(t *testing.T, runs int) {
	for _, graceful := range []bool{false, true} {
		for _, n := range l.Nodes {
			n.SetGracefulShutdown(t, graceful)
		}
		for _, name := range []string{"reboot_holder", "reboot_follower", "poweroff_holder", "poweroff_follower"} {
			verb, role, _ := strings.Cut(name, "_")
			t.Run(fmt.Sprintf("graceful_%t_%s", graceful, name), func(t *testing.T) {
				for range runs {
					l.measureShutdown(t, graceful, verb, role)
				}
			})
		}
	}
}

func (l *Lab) measureShutdown(t *testing.T, graceful bool, verb, role string) {
	l.WaitGreen(t)
	n := l.Holder(t)
	if role != "holder" {
		n = l.Others(n)[0]
	}
	n.WaitForGracefulShutdown(t, graceful)
	l.MakeEtcdLeader(t, n)
	l.Measure(t, Smooth, LongestPause, func() {
		t.Logf("%s was down after %.1f s", n, n.ShutDown(t, verb).Seconds())
		// An election in etcd would be over by then, and so would the lease.
		time.Sleep(8 * time.Second)
	})
	n.PowerOn(t)
	l.WaitGreen(t)
	if l.Holder(t) == n {
		t.Errorf("%s has come back with the VIP", n)
	}
	if t.Failed() {
		t.Log(lastLines(n.Journal(t, "kubevip-handover*"), 30))
	}
}
