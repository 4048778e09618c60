package sim

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"

	"vipboot.kubevip/module/internal/agent"
	"vipboot.kubevip/module/internal/fact"
)

const (
	tick   = 100 * time.Millisecond
	second = time.Second
	never  = time.Duration(1 << 62)
)

// world is the truth. It catches up with the clock whenever it is looked at.
type world struct {
	mode   mode
	random *rand.Rand
	nodes  []*node
	values map[string]value
	epoch  time.Time
	now    time.Duration

	lease    lease
	lock     *fact.Lock
	versions int
	// throttled is the share of reads of kube-vip's lease that get 429.
	throttled float64
	// accident is a fault that no run causes.
	accidentAt time.Duration
	accident   func()

	// cached is where a client's neighbour entry leads, and confirmed when that node last answered for the VIP.
	cached    *node
	confirmed time.Duration
	outage    time.Duration
	// served has the name of each value whose Pod has served the client.
	served map[string]bool

	processes, writes int
	verbose           bool
	startedDown       bool
	decisions         uint64
	violations        []string
}

type lease struct {
	holder  string
	version int
}

type node struct {
	name string
	// skew is how far its wall clock is off.
	skew                       time.Duration
	kubeletUp, apiUp, reported bool
	// denied means that the certificate has expired.
	denied bool

	manifest agent.Manifest
	journal  *fact.Journal
	backups  []agent.Manifest
	stages   []int
	granted  map[string]bool
	// busy is the process that has the node's own lock.
	busy *process
	// inFlight means that it worked, and that a run has taken its pod away.
	inFlight bool
	// wasGood means that it started with a sound manifest.
	wasGood bool

	kubelet
	kubeVIP
	bridgeUntil time.Duration
	// bridger answers for the bridge, and names pointed if it announces.
	bridger *process
	pointed *node
}

type kubelet struct {
	pod    agent.Manifest
	value  value
	state  fact.Pod
	mirror fact.Pod
	// noticeAt is when it reads a new manifest, and startAt when it next starts a container.
	noticeAt, startAt, backOff, beatAt time.Duration
	putOff                             bool
	beats                              int
}

type kubeVIP struct {
	running, leading bool
	startedAt        time.Duration
	// observed is the lease as it last read it, since observedAt.
	observed                                  lease
	observedAt, pollAt, failingSince, roundAt time.Duration
	// carried is the value under which the VIP is on an interface. IPv6 is tentative until usableAt.
	carried  *value
	usableAt time.Duration
}

func (w *world) between(low, high time.Duration) time.Duration {
	return low + time.Duration(w.random.Int64N(int64(high-low)))
}

func (w *world) wall(n *node) time.Time { return w.epoch.Add(w.now + n.skew) }

func (w *world) version() int {
	w.versions++
	return w.versions
}

func (w *world) log(format string, values ...any) {
	if w.verbose {
		fmt.Printf("%7.1f %s\n", time.Since(w.epoch).Seconds(), fmt.Sprintf(format, values...))
	}
}

func (w *world) catchUp() {
	for elapsed := time.Since(w.epoch); w.now+tick <= elapsed; {
		if w.now += tick; w.accident != nil && w.now >= w.accidentAt {
			w.log("accident")
			w.accident()
			w.accident = nil
		}
		for _, n := range w.nodes {
			if n.kubeletUp {
				w.runKubelet(n)
			}
			if n.running {
				w.runKubeVIP(n)
			}
		}
		w.runClient()
	}
}

func (w *world) runKubelet(n *node) {
	if n.pod.Digest != n.manifest.Digest && w.now >= n.noticeAt {
		w.stop(n, true)
		// It puts the new pod off while the old one ends.
		n.putOff, n.startAt, n.backOff = n.pod.Digest != "" && n.manifest.Digest != "", w.now+second, 0
		if n.putOff {
			n.startAt = w.now + w.between(10*second, 15*second)
		}
		n.pod, n.value = n.manifest, w.values[n.manifest.Digest]
		n.state = fact.Pod{Summary: n.pod.Summary, UID: n.pod.Digest, Seen: w.wall(n), State: "Pending"}
	}
	if n.pod.Digest != "" && !n.running && w.now >= n.startAt {
		if n.putOff, n.startAt = false, never; n.value.flaw == absentImage {
			n.state.State = "ErrImageNeverPull"
		} else {
			w.start(n)
		}
	}
	if !n.apiUp {
		return
	}
	if !n.putOff {
		n.mirror = n.state
	}
	if w.now >= n.beatAt {
		n.beatAt, n.beats = w.now+10*second, n.beats+1
	}
}

func (w *world) start(n *node) {
	w.require(8, n.granted[n.value.name], "%s starts %s without its rights", n.name, n.value.name)
	// It removes a leftover VIP only if that has its own mask and interface.
	if old := n.carried; old != nil && old.mask == n.value.mask && (old.flaw == wrongLink) == (n.value.flaw == wrongLink) {
		n.carried = nil
	}
	n.running, n.startedAt, n.pollAt, n.observed = true, w.now, w.now, lease{}
	n.state.State, n.state.Started = fact.Running, w.wall(n)
}

// stop ends the container. On a clean stop kube-vip mostly releases a lease that it believes it has.
func (w *world) stop(n *node, clean bool) {
	if !n.running {
		return
	}
	if n.leading {
		// Its last round of announcing may put the address back.
		if !w.chance(10) {
			n.carried = nil
		}
		if clean && n.apiUp && n.observed.holder == n.name && w.random.IntN(4) > 0 {
			w.lease = lease{"", w.version()}
		}
	}
	n.running, n.leading = false, false
	n.state.State, n.state.Ended, n.state.Ran = fact.BackedOff, w.wall(n), w.now-n.startedAt
	n.state.Restarts++
	n.startAt, n.backOff = w.now+second+n.backOff, min(max(2*n.backOff, 10*second), 300*second)
}

func (w *world) runKubeVIP(n *node) {
	switch {
	case n.value.flaw == exits:
		if w.now >= n.startedAt+second {
			w.stop(n, false)
		}
	case w.mode == unelected:
		if n.leading = n.value.flaw != neverLeads; n.leading {
			n.carried = &n.value
		}
	case n.leading && n.failingSince != 0 && w.now >= n.failingSince+3*second:
		w.log("%s lets go", n.name)
		w.stop(n, false)
	case w.now >= n.pollAt:
		w.campaign(n)
	}
	if n.leading && w.now >= n.roundAt {
		n.roundAt = w.now + 3*second
		w.raise(n)
	}
}

// campaign is client-go's leader election.
func (w *world) campaign(n *node) {
	won := false
	if n.apiUp && !n.denied && n.value.flaw != neverLeads {
		if w.lease != n.observed {
			n.observed, n.observedAt = w.lease, w.now
		}
		if won = w.lease.holder == n.name || w.lease.holder == "" || w.now > n.observedAt+5*second; won {
			w.lease = lease{n.name, w.version()}
			n.observed, n.observedAt = w.lease, w.now
		}
	}
	switch {
	case won && !n.leading:
		w.log("%s leads", n.name)
		n.leading, n.roundAt = true, w.now+w.between(0, 3*second)
		w.carry(n)
	case !won && n.leading && n.failingSince == 0:
		n.failingSince = w.now
	}
	if won {
		n.failingSince = 0
	}
	if n.pollAt = w.now + second; !n.leading {
		n.pollAt = w.now + w.between(second, 2200*time.Millisecond)
	}
}

func (w *world) carry(n *node) {
	// A leftover on the other link is not in its way.
	if n.carried != nil && (n.carried.flaw == wrongLink) == (n.value.flaw == wrongLink) {
		return
	}
	carried := n.value
	if n.carried, n.usableAt = &carried, w.now; w.mode == arp6 {
		n.usableAt += w.between(second, 3*second)
	}
}

// raise is one round of announcing. A bridge that names another machine answers it at once.
func (w *world) raise(n *node) {
	if w.carry(n); w.mode > arp6 || n.carried.flaw == wrongLink {
		return
	}
	w.cached, w.confirmed = n, w.now
	for _, other := range w.nodes {
		if other.bridger != nil && other.pointed != nil {
			w.cached = other.pointed
		}
	}
}

func (w *world) bridged(n *node) bool { return n.bridger != nil || w.now < n.bridgeUntil }

func (w *world) carries(n *node) bool { return n.carried != nil && w.now >= n.usableAt }

// answers reports whether the node's kernel answers for the VIP on the link.
func (w *world) answers(n *node) bool { return w.carries(n) && n.carried.flaw != wrongLink }

func (w *world) accepts(n *node) bool {
	return n != nil && n.apiUp && (w.bridged(n) || (w.carries(n) && n.carried.flaw != blackHole))
}

// resolve is where a client with no neighbour entry ends up.
func (w *world) resolve() (found *node) {
	for _, n := range w.nodes {
		switch {
		case n.bridger != nil && n.pointed != nil:
			return n.pointed
		case w.mode > arp6 && (!n.leading || !w.accepts(n)):
		case w.answers(n), n.bridger != nil && found == nil:
			found = n
		}
	}
	return found
}

func (w *world) runClient() {
	if n := w.cached; n != nil && w.mode <= arp6 && (w.answers(n) || n.bridger != nil) {
		w.confirmed = w.now
	} else if w.mode > arp6 || n == nil || w.now > w.confirmed+8*second {
		w.cached, w.confirmed = w.resolve(), w.now
	}
	if !w.accepts(w.cached) {
		if w.outage += tick; w.verbose {
			w.log("DOWN")
		}
	} else if n := w.cached; n.leading && w.answers(n) {
		w.served[n.value.name] = true
	}
}

func (w *world) leader() *node {
	for _, n := range w.nodes {
		if n.leading && (w.mode == unelected || w.lease.holder == n.name) {
			return n
		}
	}
	return nil
}

func (w *world) node(name string) *node {
	index, _ := strconv.Atoi(name[2:])
	return w.nodes[index-1]
}

// works reports whether the node's kube-vip stands for the lease, as far as anything but leading can tell.
func (n *node) works() bool { return n.running && n.apiUp && !n.denied && n.value.flaw != exits }
