package sim

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"

	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/reconcile"
)

const (
	tick   = 100 * time.Millisecond
	second = time.Second
	never  = time.Duration(1 << 62)
)

// world is the truth. It catches up with the clock whenever it is looked at.
type world struct {
	mode     mode
	services serviceMode
	// logs means that a node's log tells of its BGP sessions.
	logs   bool
	random *rand.Rand
	nodes  []*node
	values map[string]value
	epoch  time.Time
	now    time.Duration

	// election is the API's VIP, and service the address of a Service.
	election
	service  election
	lock     *fact.Lock
	versions int
	// etcdLeader is nil if etcd runs elsewhere. With etcdRefuses it keeps that role.
	etcdLeader  *node
	etcdRefuses bool
	// throttled is the share of reads of kube-vip's lease that get 429.
	throttled float64
	// accident is a fault that no run causes.
	accidentAt time.Duration
	accident   func()

	// served has the name of each value whose Pod has served the client.
	served map[string]bool
	// servedAlone has each node that has served it while no other had the VIP.
	servedAlone map[*node]bool

	processes, writes int
	story             []string
	storyStart        time.Duration
	onTell            func(line string)
	startedDown       bool
	decisions         uint64
	violations        []string
}

// election is one address with its lease and a client.
type election struct {
	name, ip    string
	candidateOf func(*node) *candidate
	lease       lease
	// cached is where the client's neighbour entry leads, and confirmed when that node last answered for the address.
	cached    *node
	confirmed time.Duration
	// avoidableOutage is the part of outage in which some node was fit to serve.
	outage, avoidableOutage time.Duration
	down                    bool
}

type lease struct {
	holder  string
	version int
	// These are by the clock of whoever has written them.
	acquired, renewed time.Time
}

type node struct {
	name string
	// skew is how far its wall clock is off.
	skew                       time.Duration
	kubeletUp, apiUp, reported bool
	// denied means that the certificate has expired.
	denied bool
	// unpeered means that the router does not know it, and firewalled that a firewall hides its kubelet.
	unpeered, firewalled bool
	// filtered means that its firewall drops the VIP's port, or that the router drops its route.
	filtered bool
	failure  fact.HandoverFailure

	manifest reconcile.Manifest
	// mark counts the restarts that the manifest has asked for.
	mark    int
	journal *fact.Journal
	backups []reconcile.Manifest
	stages  []string
	granted map[string]bool
	// busy is the process that has the node's own lock.
	busy *process
	// inFlight means that it worked, and that a run has taken its pod away.
	inFlight bool
	// wasGood means that it started with a sound manifest.
	wasGood bool

	kubelet
	running   bool
	startedAt time.Duration
	candidate
	service candidate
}

type kubelet struct {
	pod    reconcile.Manifest
	value  value
	state  fact.Pod
	mirror fact.Pod
	// noticeAt is when it reads a new manifest, and startAt when it next starts a container.
	noticeAt, startAt, backOff, beatAt time.Duration
	putOff                             bool
	beats, podMark                     int
	beatStamp                          time.Time
}

// candidate is a node's part in one election.
type candidate struct {
	// retired means that it has lost a Service's lease, and does not campaign until it restarts.
	leading, retired bool
	// lost means that something else has taken the address off, which only ARP mode would put back.
	lost bool
	// conflict is when a renewal last found the lease changed.
	conflict time.Time
	// observed is the lease as it last read it, since observedAt.
	observed                                  lease
	observedAt, pollAt, failingSince, roundAt time.Duration
	// assigned is the value under which the address is on an interface. IPv6 is tentative until usableAt.
	assigned *value
	usableAt time.Duration

	temporaryUntil time.Duration
	// keeper answers for the temporary VIP, and names announced if it announces. It has last heard the announcer.
	keeper               *process
	announced, announcer *node
}

func newWorld(random *rand.Rand, m mode) *world {
	w := &world{mode: m, random: random, values: map[string]value{}, served: map[string]bool{}, epoch: time.Now()}
	w.election = election{name: "lock", ip: m.vip(), candidateOf: func(n *node) *candidate { return &n.candidate }}
	w.service = election{name: "web", ip: serviceIP, candidateOf: func(n *node) *candidate { return &n.service }}
	return w
}

func (w *world) addNode(runs value, skew time.Duration) *node {
	n := &node{
		name: fmt.Sprint("cp", len(w.nodes)+1), skew: skew, kubeletUp: true, apiUp: true, reported: true,
		granted: map[string]bool{"old": true, "broken": true}, wasGood: runs.flaw == sound,
	}
	n.beatAt = w.between(0, 10*second)
	w.put(n, w.render(runs, n.name))
	w.nodes = append(w.nodes, n)
	return n
}

func (w *world) elections() []*election {
	if w.services == noServices {
		return []*election{&w.election}
	}
	return []*election{&w.election, &w.service}
}

func (w *world) between(low, high time.Duration) time.Duration {
	return low + time.Duration(w.random.Int64N(int64(high-low)))
}

func (w *world) wall(n *node) time.Time { return w.epoch.Add(w.now + n.skew) }

func (w *world) version() int {
	w.versions++
	return w.versions
}

// tell adds a line to the story of the schedule.
func (w *world) tell(format string, values ...any) {
	w.story = append(w.story,
		fmt.Sprintf("%5.1f  ", (time.Since(w.epoch)-w.storyStart).Seconds())+fmt.Sprintf(format, values...))
	if w.onTell != nil {
		w.onTell(w.story[len(w.story)-1])
	}
}

func (w *world) catchUp() {
	for elapsed := time.Since(w.epoch); w.now+tick <= elapsed; {
		w.now += tick
		if w.accident != nil && w.now >= w.accidentAt {
			w.tell("an API server goes down")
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
		w.runClient(&w.election)
		if w.services != noServices {
			w.runClient(&w.service)
		}
	}
}

func (w *world) runKubelet(n *node) {
	if (n.pod.Digest != n.manifest.Digest || n.podMark != n.mark) && w.now >= n.noticeAt {
		w.stop(n, true)
		// It puts the new pod off while the old one ends.
		n.putOff, n.startAt, n.backOff = n.pod.Digest != "" && n.manifest.Digest != "", w.now+second, 0
		if n.putOff {
			n.startAt = w.now + w.between(10*second, 15*second)
		}
		n.pod, n.podMark, n.value = n.manifest, n.mark, w.values[n.manifest.Digest]
		n.state = fact.Pod{
			Summary: n.pod.Summary, UID: n.pod.Digest + strconv.Itoa(n.mark), Seen: w.wall(n), State: "Pending",
		}
	}
	if n.pod.Digest != "" && !n.running && w.now >= n.startAt {
		n.putOff, n.startAt = false, never
		if n.value.flaw == absentImage {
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
		n.beatAt, n.beats, n.beatStamp = w.now+10*second, n.beats+1, w.wall(n)
	}
}

func (w *world) node(name string) *node {
	index, _ := strconv.Atoi(name[2:])
	return w.nodes[index-1]
}

func (p *election) String() string {
	if p.ip == serviceIP {
		return "the Service"
	}
	return "the VIP"
}
