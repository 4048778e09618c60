package sim

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"vipboot.kubevip/module/internal/run"
)

// onHealthyClusters runs a scenario on the first seeds that draw a healthy cluster of that mode and size.
func onHealthyClusters(t *testing.T, m mode, size int, scenario func(s schedule, holder *node, others []*node)) {
	const clusters = 40
	for seed, found := 0, 0; found < clusters; seed++ {
		synctest.Test(t, func(t *testing.T) {
			s := drawCluster(seed, true)
			if !s.healthy || s.mode != m || len(s.nodes) != size {
				return
			}
			found++
			holder := s.leader(&s.election)
			s.outage = 0
			scenario(s, holder, slices.DeleteFunc(slices.Clone(s.nodes), func(n *node) bool { return n == holder }))
			if len(s.violations) > 0 {
				t.Errorf("seed %d: %s", seed, s.violations[0])
			}
		})
	}
}

func (s schedule) handOverTo(name string) *play {
	r := &play{hosts: s.nodes, operation: run.Handover, request: run.Maintenance{To: name}}
	s.perform(r)
	s.sleep(30 * second)
	return r
}

func TestASuccessorThatClientsCannotReach(t *testing.T) {
	for name, test := range map[string]struct {
		mode  mode
		size  int
		limit time.Duration
		cause string
	}{
		"behind a firewall":         {arp4, 3, 0, "firewall"},
		"behind a firewall in IPv6": {arp6, 2, 0, "firewall"},
		// The third node looks at the lease within 2.2 s.
		"with a filtered route":                    {elected, 3, 2600 * time.Millisecond, "filter its route"},
		"with a filtered route, and no third node": {elected, 2, 3500 * time.Millisecond, "filter its route"},
	} {
		t.Run(name, func(t *testing.T) {
			onHealthyClusters(t, test.mode, test.size, func(s schedule, holder *node, others []*node) {
				firewalled := others[0]
				firewalled.filtered = true
				r := s.handOverTo(firewalled.name)
				s.require(6, s.outage <= test.limit && s.isServed(), "the API was down for %s", s.outage)
				s.require(10, strings.Contains(r.failure, test.cause) &&
					strings.Contains(r.failure, "The API was down for") &&
					!strings.Contains(r.failure, "no other node"), "the handover says: %s", r.failure)
				told := r.ended.Maintenance.Attempts[0].Outage
				s.require(10, (told-s.outage).Abs() <= 500*time.Millisecond, "it tells of %s, and the outage was %s",
					told, s.outage)

				problems := s.status(firewalled).Problems
				s.require(10, strings.Contains(fmt.Sprint(problems), "no standby"), "status says %v", problems)
				if works := s.status(holder).Works; test.size == 2 {
					s.require(10, works != nil && !*works, "%s counts as a standby", firewalled.name)
				} else {
					before := s.outage
					r = s.handOverTo("")
					s.require(6, r.failure == "" && len(r.ended.Maintenance.Attempts) == 1 && s.outage == before,
						"the next handover tries it again: %v", r.ended.Maintenance)
				}

				firewalled.filtered = false
				r = s.handOverTo(firewalled.name)
				s.require(10, r.failure == "" && firewalled.failure.Cause == "",
					"once it is mended, the mark stays: %s", r.failure)
			})
		})
	}
}

func TestARolloutStopsAtANodeThatClientsCannotReach(t *testing.T) {
	for _, m := range []mode{arp4, elected} {
		onHealthyClusters(t, m, 2, func(s schedule, _ *node, others []*node) {
			others[0].filtered = true
			r := &play{value: value{name: "new", mask: "32"}, hosts: s.nodes}
			s.perform(r)
			s.require(10, strings.Contains(r.failure, "The API was down for") && others[0].failure.Cause != "",
				"the rollout says: %s", r.failure)
		})
	}
}

func TestARouteThatIsSlowIsNoFailure(t *testing.T) {
	passed := 0
	onHealthyClusters(t, elected, 3, func(s schedule, _ *node, others []*node) {
		others[0].filtered = true
		done, deadline := make(chan struct{}), s.now+30*second
		go func() {
			defer close(done)
			for s.desync(); s.outage < 500*time.Millisecond && s.now < deadline; {
				s.sleep(tick)
			}
			others[0].filtered = false
		}()
		if r := s.handOverTo(others[0].name); r.failure == "" && s.leader(&s.election) == others[0] {
			passed++
		}
		<-done
	})
	// In the others the third node was quicker than the route.
	if passed < 15 {
		t.Errorf("only %d handovers have passed", passed)
	}
}

func TestAnAddressThatIsLostUnderBGP(t *testing.T) {
	for _, m := range []mode{elected, unelected} {
		onHealthyClusters(t, m, 3, func(s schedule, holder *node, others []*node) {
			holder.assigned, holder.lost = nil, true
			red := []*node{holder}
			if m == elected {
				red = s.nodes
			}
			for _, n := range red {
				report := s.status(n)
				s.require(10, report.Works != nil && !*report.Works, "status on %s misses it: %v",
					n.name, report.Problems)
			}
			r, writes := &play{value: value{name: "old", mask: "32"}, hosts: s.nodes}, s.writes
			s.perform(r)
			s.sleep(second)
			s.require(6, r.failure == "" && holder.assigned != nil && s.isServed() && s.writes == writes,
				"a run does not put it back: %s", r.failure)
			s.require(10, len(s.status(others[0]).Problems)+len(s.status(holder).Problems) == 0 || !s.logs,
				"status stays red")
		})
	}
}

func TestAForcedChangeWaitsForTheVIP(t *testing.T) {
	for _, m := range []mode{arp4, elected} {
		for _, f := range []flaw{sound, neverLeads, blackHole} {
			onHealthyClusters(t, m, 3, func(s schedule, _ *node, _ []*node) {
				r := &play{value: value{name: "new", mask: "32", flaw: f}, hosts: s.nodes, force: true}
				s.perform(r)
				s.catchUp()
				s.require(10, (r.failure == "") == (f == sound) && (f != sound || s.isServed()),
					"a forced run of %v ends with %q", r.value, r.failure)
				for _, n := range s.nodes {
					s.require(5, n.manifest.Summary.PodTemplateHash == "new", "%s was not written", n.name)
				}
			})
		}
	}
}
