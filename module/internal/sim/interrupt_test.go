package sim

import (
	"testing"
	"time"

	"vipboot.kubevip/module/internal/run"
)

// A signal at any step leaves the cluster as a run that has failed would, and costs no client anything.
func TestAnInterruptedRunEndsInOrder(t *testing.T) {
	for _, operation := range []run.Workflow{"", run.Handover} {
		for _, m := range []mode{arp4, elected} {
			interrupted := 0
			onHealthyClusters(t, m, 3, func(s schedule, holder *node, _ []*node) {
				r := &play{
					operation: operation, value: value{name: "new", mask: "32"}, hosts: []*node{holder},
					strategy: commandLine, interruptAt: 1 + s.random.IntN(150),
				}
				var signalled time.Duration
				s.onTell = func(string) {
					if signalled == 0 && r.steps >= r.interruptAt {
						signalled = s.now
					}
				}
				s.perform(r)
				if signalled == 0 || r.failure == "" {
					return
				}
				interrupted++
				s.require(9, s.now-signalled <= run.GracePeriod, "it ends %s after the signal", s.now-signalled)
				s.require(7, s.lock == nil && holder.journal == nil && !s.hasTemporary(&holder.candidate),
					"a lock, a journal or a temporary VIP remains")
				s.sleep(30 * second)
				s.require(6, s.outage == 0 && holder.running, "the API was down for %s", s.outage)
			})
			if interrupted < 10 {
				t.Errorf("only %d runs were interrupted", interrupted)
			}
		}
	}
}
