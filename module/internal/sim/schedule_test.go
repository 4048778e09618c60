package sim

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"vipboot.kubevip/module/internal/report"
	"vipboot.kubevip/module/internal/run"
)

var (
	schedules    = flag.Int("schedules", 10_000, "how many seeds to run")
	onlySeed     = flag.Int("seed", -1, "run this seed alone, and print all that happens")
	mostFailures = flag.Int("most-failures", 5, "how many failed seeds end a shard")
)

// schedule is a cluster in some state, a run against it, and what else happens meanwhile.
type schedule struct {
	*world
	first, rival *play
	rivalAfter   time.Duration
	// healthy means that nothing is wrong with the cluster, and nothing happens to it or to the run.
	healthy bool
	// stalled is a follower whose dead kubelet is all that is wrong, beside two nodes that work.
	stalled *node
	// flawed is a follower whose Pod runs but cannot serve.
	flawed *node
	// unpeered means that some node could win the lease and have no BGP session.
	unpeered bool
}

func pick[T any](random *rand.Rand, items ...T) T { return items[random.IntN(len(items))] }

func (w *world) chance(percent int) bool { return w.random.IntN(100) < percent }

func draw(seed int, skewed bool) schedule {
	s := drawCluster(seed, skewed)
	s.drawRuns()
	return s
}

func drawCluster(seed int, skewed bool) schedule {
	random := rand.New(rand.NewPCG(uint64(seed), 10))
	w := newWorld(random, pick(random, arp4, arp4, arp4, arp4, arp6, arp6, elected, elected, unelected))
	w.logs = w.chance(50)
	if w.mode <= arp6 {
		w.services = pick(random, noServices, noServices, noServices, noServices, sharedLease, ownLease)
	}
	old := value{name: "old", mask: "32"}
	w.startedDown = w.chance(8)
	if w.startedDown {
		old.flaw = pick(random, absentImage, exits, neverLeads, wrongLink)
	}
	old.flaw = w.possible(old.flaw)
	for range pick(random, 1, 2, 2, 3, 3, 3, 3, 5) {
		skew := w.between(-time.Hour, time.Hour)
		if !skewed {
			skew = 0
		}
		w.addNode(old, skew).firewalled = w.chance(20)
	}
	w.sleep(20 * second)
	s := schedule{world: w}
	s.healthy = !s.damage() && !w.startedDown
	return s
}

// possible replaces a flaw that the mode does not have.
func (w *world) possible(f flaw) flaw {
	switch {
	case f == failsCheck && w.mode > arp6:
	case f == failsCheck:
		return neverLeads
	case w.mode > arp6 && (f > neverLeads || (w.mode == unelected && f == neverLeads)):
		return noSession
	case f == noSession && w.services != noServices:
		return wrongServiceLink
	case f == noSession, f == wrongServiceLink && w.services == noServices:
		return wrongLink
	}
	return f
}

func (w *world) sleep(duration time.Duration) {
	time.Sleep(duration)
	w.catchUp()
}

func (s *schedule) damage() (damaged bool) {
	for _, n := range s.nodes {
		if !s.chance(15) {
			continue
		}
		follows := n != s.leader(&s.election) && len(s.nodes) > 1
		damaged = true
		switch s.random.IntN(7) {
		case 0:
			n.kubeletUp = false
		case 1:
			n.reported = false
		case 2:
			n.apiUp = !follows
		case 3:
			n.denied = follows && s.mode != unelected
		case 4:
			if follows {
				n.wasGood = false
				s.put(n, s.render(value{name: "broken", flaw: exits, mask: "32"}, n.name))
			}
		case 5:
			if follows && n.kubeletUp {
				n.manifest.Digest, n.manifest.Summary.PodHash, n.wasGood = "", "", false
			}
		case 6:
			n.unpeered = follows && s.mode > arp6
			if follows && s.mode <= arp6 && !s.startedDown {
				n.assigned = &n.value
			}
		}
	}
	if s.chance(6) {
		s.throttled, damaged = pick(s.random, 0.2, 1), true
	}
	s.sleep(20 * second)
	s.tell("the cluster, in mode %d with Services %d: throttled %v", s.mode, s.services, s.throttled)
	for _, n := range s.nodes {
		s.unpeered = s.unpeered || n.unpeered
		s.tell("%s: kubelet %t, API %t, reported %t, denied %t, unpeered %t, %v",
			n.name, n.kubeletUp, n.apiUp, n.reported, n.denied, n.unpeered, n.value)
	}
	return damaged
}

func (s *schedule) drawRuns() {
	r := &play{value: value{name: "new", mask: pick(s.random, "32", "32", "24")}, hosts: slices.Clone(s.nodes)}
	s.first = r
	if s.chance(45) {
		r.value.flaw = s.possible(1 + flaw(s.random.IntN(int(flaws-1))))
	}
	r.strategy = pick(s.random, linear, linear, linear, linear, serial, free, commandLine)
	s.random.Shuffle(len(r.hosts), func(a, b int) { r.hosts[a], r.hosts[b] = r.hosts[b], r.hosts[a] })
	if s.chance(20) {
		r.hosts = r.hosts[:1+s.random.IntN(len(r.hosts))]
	}
	if s.chance(25) {
		s.drawMaintenance()
	}
	healthy := s.healthy
	s.healthy = false
	victim := pick(s.random, s.nodes...)
	switch s.random.IntN(12) {
	case 0, 1, 2:
		r.killAt, r.killsModule = 1+s.random.IntN(200*len(s.nodes)), s.chance(60)
		// A black hole that a repair has let in passes for a working VIP while a killed run's temporary VIP stands.
		r.killsModule = r.killsModule && (!s.startedDown || r.value.flaw != blackHole)
	case 3:
		r.loseAt, r.lostForGood = 1+s.random.IntN(3*len(s.nodes)), s.chance(50)
	case 4:
		r.faultAt = 1 + s.random.IntN(20*len(s.nodes))
	case 5:
		s.accidentAt, s.accident = s.now+s.between(0, 30*second), func() { victim.apiUp = false }
	case 6, 7:
		s.rivalAfter = s.between(0, 20*second)
		s.rival = &play{
			value: pick(s.random, value{name: "rival", mask: "32"}, value{name: "old", mask: "32"}), hosts: s.nodes,
		}
		if s.startedDown {
			s.rival.value.name = "rival"
		}
	case 8:
		s.healthy = healthy
		if healthy && r.isRollout() && s.mode <= arp6 && len(s.nodes) > 2 && victim != s.leader(&s.election) &&
			!victim.service.leading {
			s.healthy, s.stalled, victim.kubeletUp = false, victim, false
		}
	default:
		s.healthy = healthy
	}
}

const failover = 11 * second

// rerun is the longest that the next run needs to repair the VIP. It waits for the lock and for a pod that fails,
// and each node watches the VIP for a failover.
func (s schedule) rerun() time.Duration {
	return 25*second + 42*second + time.Duration(len(s.nodes))*failover
}

// allowance is the outage that a schedule may cost.
func (s schedule) allowance() time.Duration {
	r := s.first
	flawed := r.value.flaw != sound || s.flawed != nil
	switch {
	// Nothing keeps the route of the only node while its pod restarts, which it does in each of two runs.
	case s.mode > arp6 && len(s.nodes) == 1 && s.healthy && !flawed:
		return 10 * second
	// Here a bad pod serves, or a node's only pod is away, until the rollout timeout.
	case s.mode > arp6 && len(s.nodes) == 1, r.killsModule && flawed:
		return s.rerun()
	// Only a dial finds this, and on the only node the temporary VIP answers that.
	case r.value.flaw == blackHole && len(s.nodes) == 1:
		return s.rerun()
	// Only a handover is tried from outside before clients follow, and these runs may make none.
	case r.value.flaw == blackHole && (!s.healthy || len(r.hosts) < len(s.nodes) || r.strategy == commandLine):
		return time.Duration(len(s.nodes)) * 30 * second
	// With no process left to answer for the temporary VIP, a client's neighbour entry runs out.
	case r.killsModule:
		return 15 * second
	// An action that fails may leave the VIP to kube-vip's own election.
	case r.faultAt != 0:
		return failover
	}
	return 200 * time.Millisecond
}

// checkOutage has no bound for a VIP that was down before the run, or where kube-vip's own election after an
// accident may choose a Pod that cannot serve.
func (s schedule) checkOutage(wasServed bool) {
	limit := 2*failover + 3*second
	if s.first.value.flaw != sound || s.unpeered {
		limit = 2 * s.rerun()
	}
	if wasServed && s.accidentAt == 0 {
		s.require(6, s.outage <= s.allowance(), "the API was down for %s", s.outage)
	} else if wasServed && s.flawed == nil {
		s.require(6, s.avoidableOutage <= limit, "the API was down for %s beside a node that works", s.avoidableOutage)
	}
}

func (s schedule) execute() {
	r := s.first
	s.checkStatus(pick(s.random, s.nodes...))
	rehearsal := &play{value: r.value, hosts: r.hosts, operation: r.operation, request: r.request, check: true}
	if s.chance(10) {
		s.perform(rehearsal)
	}
	s.outage, s.avoidableOutage, s.service.outage, s.servedAlone = 0, 0, 0, map[*node]bool{}
	started, wasServed, serviceWasServed := s.now, s.isServed(), s.accepts(&s.service, s.service.cached)
	holder := s.leader(&s.election)
	if s.rival != nil {
		r.orphans.Go(func() {
			s.sleep(s.rivalAfter)
			s.perform(s.rival)
		})
	}
	s.perform(r)
	if !r.dead {
		r.orphans.Wait()
		s.checkMaintenance(holder)
		s.checkEnd(wasServed)
		s.checkForecast(rehearsal)
	}
	s.require(9, s.now-started < time.Duration(len(s.nodes)+1)*200*second, "the run took %s", s.now-started)

	// With the cluster's own faults mended, one run must put everything right.
	s.accident, s.throttled = nil, 0
	for _, n := range s.nodes {
		n.kubeletUp, n.apiUp, n.reported, n.denied, n.unpeered = true, true, true, false, false
	}
	last := &play{value: value{name: "last", mask: "32"}, hosts: s.nodes}
	if r.value.flaw == sound && s.chance(70) {
		last.value = r.value
	}
	if !r.dead {
		s.sleep(30 * second)
	}
	s.startedDown = s.startedDown || !s.isServed()
	// A run that is killed just before it releases the lock leaves no work, and a run without work takes no lock.
	onlyLockIsLeft := r.dead && s.lock != nil && !slices.ContainsFunc(s.nodes, func(n *node) bool {
		return n.journal != nil || len(n.stages) > 0 || n.manifest.Summary.PodTemplateHash != last.value.name
	})
	s.perform(last)
	s.require(5, last.failure == "", "the last run fails:%s", last.failure)
	s.checkOutage(wasServed)
	if r.value.flaw == sound && !r.dead && s.healthy && serviceWasServed {
		s.require(6, s.service.outage <= s.allowance(), "the Service was down for %s", s.service.outage)
	}
	r.orphans.Wait()
	s.sleep(45 * second)
	s.checkAtRest(last.value, r.faultAt != 0 || s.accidentAt != 0 || onlyLockIsLeft)
	s.perform(&play{value: last.value, hosts: s.nodes, check: true})
}

// checkForecast holds check mode to the order that the run then took.
func (s schedule) checkForecast(rehearsal *play) {
	r := s.first
	if rehearsal.said == nil || !r.isRollout() || !s.healthy || r.strategy != linear || r.failure != "" {
		return
	}
	order := report.WouldRestart.With(strings.Join(names(r.changed), ", then "))
	s.require(10, strings.Contains(fmt.Sprint(rehearsal.said), order), "check mode said %v. The run: %s",
		rehearsal.said, order)
}

// checkEnd judges a run that was not killed.
func (s schedule) checkEnd(wasServed bool) {
	r := s.first
	s.catchUp()
	if s.accidentAt == 0 && r.faultAt == 0 && wasServed && (r.value.flaw != blackHole || len(s.nodes) > 1) {
		s.sleep(12 * second)
		s.require(6, s.isServed(), "the VIP is down after the run:%s", r.failure)
	}
	whole := len(r.hosts) == len(s.nodes)
	if s.mode > arp6 && r.ended.Strategy == run.AllAtOnce && r.failure == "" && s.accidentAt == 0 && s.rival == nil {
		watched := slices.ContainsFunc(r.ended.Nodes, func(n run.Node) bool {
			return n.Touched && n.Status != run.Unobserved
		})
		s.require(10, !watched || slices.ContainsFunc(s.nodes, s.peered),
			"a repair succeeds, and no node announces the VIP")
	}
	// With no log to tell of the others' sessions, a BGP node is not changed alone.
	if s.healthy && r.value.flaw == sound && r.isRollout() &&
		(s.mode <= arp6 || s.logs || (whole && r.strategy != commandLine)) {
		s.require(5, r.failure == "", "a sound change fails:%s", r.failure)
	}
	if !r.isRollout() {
		return
	}
	if s.stalled != nil && whole && r.strategy == linear && r.value.flaw == sound {
		s.require(5, r.failure == "" && s.stalled.manifest.Summary.PodTemplateHash == r.value.name,
			"a dead kubelet blocks the run:%s", r.failure)
	}
	unseen := len(s.nodes) == 1 && (r.value.flaw == blackHole || r.value.flaw == wrongServiceLink)
	if s.healthy && whole && r.strategy == linear && r.value.flaw != sound && !unseen {
		s.require(10, r.failure != "", "a run of %v succeeds", r.value)
		for _, n := range s.nodes {
			s.require(6, n.manifest.Summary.PodTemplateHash == "old", "%s keeps %v", n.name, r.value)
		}
	}
	if s.rival != nil && whole && r.strategy == linear && r.failure == "" && s.rival.failure == "" {
		hash := s.nodes[0].manifest.Summary.PodTemplateHash
		s.require(1, !slices.ContainsFunc(s.nodes, func(n *node) bool {
			return n.manifest.Summary.PodTemplateHash != hash
		}), "two runs have left two values")
	}
}

func simulate(t *testing.T, seed int, skewed bool) (w *world) {
	synctest.Test(t, func(*testing.T) {
		s := draw(seed, skewed)
		w = s.world
		s.execute()
	})
	return w
}

func TestSchedules(t *testing.T) {
	// The heap is tiny, so that the collector would otherwise run all the time.
	debug.SetGCPercent(3000)
	shards := runtime.GOMAXPROCS(0)
	for shard := range shards {
		t.Run(fmt.Sprint("shard", shard), func(t *testing.T) {
			t.Parallel()
			failed := 0
			for seed := shard; seed < *schedules && failed < *mostFailures; seed += shards {
				if *onlySeed >= 0 && seed != *onlySeed {
					continue
				}
				w := simulate(t, seed, true)
				if seed == *onlySeed {
					t.Log("\n" + strings.Join(w.story, "\n"))
				}
				if seed%20 == 0 && *onlySeed < 0 {
					w.require(10, simulate(t, seed, false).decisions == w.decisions,
						"the decisions differ with the clocks set right")
				}
				if len(w.violations) > 0 {
					failed++
					t.Errorf("seed %d: %s", seed, w.violations[0])
				}
			}
		})
	}
}
