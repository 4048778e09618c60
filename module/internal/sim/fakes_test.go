package sim

import (
	"errors"
	"slices"
	"strconv"
	"time"

	"vipboot.kubevip/module/internal/agent"
	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/manifest"
	"vipboot.kubevip/module/internal/plan"
)

// process is one call on one node. It implements the agent's Files, API and Network.
type process struct {
	*world
	on   *node
	run  *run
	loop *agent.Agent
	// ledger is the one of the last decision.
	ledger plan.Ledger
	// aimed is where its own dials go, for as long as that node answers.
	aimed *node
}

type killed struct{}

// step lets the world catch up. It is also where a kill can strike, so between any two effects.
func (p *process) step() {
	p.catchUp()
	if p.run.steps++; p.run.steps == p.run.killAt {
		if p.run.dead = true; p.run.killsModule {
			panic(killed{})
		}
	}
}

// effect is a step that changes something, and may meet a fault of the disk or the kernel.
func (p *process) effect() error {
	p.step()
	p.require(9, !p.run.onlyLooks, "check mode or status has an effect on %s", p.on.name)
	if p.run.effects++; p.run.effects == p.run.faultAt {
		p.tell("an action fails on %s", p.on.name)
		return errors.New("input/output error")
	}
	return nil
}

func (p *process) did(format string, values ...any) { p.tell(p.on.name+" "+format, values...) }

func (p *process) Manifest() agent.Manifest { return p.on.manifest }

func (p *process) Journal() *fact.Journal { return p.on.journal }

func (p *process) Log(fact.Pod) string { return "its last words" }

func (p *process) Write(next agent.Manifest) error {
	if err := p.effect(); err != nil {
		return err
	}
	p.checkWrite(next)
	if next.Digest == "" {
		p.did("removes the manifest")
	} else {
		p.did("writes the %s manifest", p.values[next.Digest].name)
	}
	p.put(p.on, next)
	return nil
}

func (w *world) put(n *node, next agent.Manifest) {
	w.writes++
	next.Written = w.wall(n).Add(time.Duration(w.writes))
	n.manifest, n.noticeAt = next, w.now+w.between(2*tick, second)
}

func (p *process) Restart() error {
	err := p.effect()
	if err == nil {
		p.require(5, p.on.journal == nil, "%s is restarted under an open journal", p.on.name)
		p.require(3, p.leader(&p.post) != p.on || p.bridged(&p.on.seat), "%s is restarted while it holds the VIP", p.on.name)
		p.did("replaces its pod, which has no back-off then")
		p.on.mark++
		p.put(p.on, p.on.manifest)
	}
	return err
}

func (p *process) SetJournal(journal *fact.Journal) error {
	err := p.effect()
	if err == nil {
		if journal != nil {
			p.did("opens its journal")
		} else if p.on.journal != nil {
			p.did("closes its journal")
		}
		p.on.journal = journal
	}
	return err
}

func (p *process) BackUp() (string, error) {
	if err := p.effect(); err != nil {
		return "", err
	}
	p.on.backups = append(p.on.backups, p.on.manifest)
	return strconv.Itoa(len(p.on.backups) - 1), nil
}

func (p *process) Backup(name string) (agent.Manifest, error) {
	index, err := strconv.Atoi(name)
	return p.on.backups[index], err
}

func whether(yes bool, why string) fact.Flag {
	if yes {
		return fact.Yes()
	}
	return fact.No(why)
}

var errNoAPI = errors.New("no API server answers")

// reachesAPI tries the node's own server and then the VIP, as the real session does.
func (p *process) reachesAPI() bool { return p.on.apiUp || p.dial() }

func (p *process) dial() bool {
	if p.bridged(&p.on.seat) || p.carries(&p.on.seat) {
		return p.on.apiUp
	}
	if p.aimed != nil && p.answers(&p.post, p.aimed) {
		return p.accepts(&p.post, p.aimed)
	}
	return p.accepts(&p.post, p.resolve(&p.post))
}

func (p *process) Cluster(manifest.Summary) fact.Cluster {
	p.step()
	cluster := fact.Cluster{API: whether(p.on.apiUp, "connection refused"), Founded: fact.Yes()}
	if p.on.apiUp || p.on.denied {
		cluster.Rights = whether(!p.on.denied, "its certificate has ended")
	}
	if !p.reachesAPI() {
		return cluster
	}
	nodes := make([]fact.ControlPlane, len(p.nodes))
	for index, n := range p.nodes {
		nodes[index] = fact.ControlPlane{
			Name: n.name, Address: n.name, API: whether(n.apiUp, "connection refused"),
			Heartbeat: fact.Present(fact.Lease{Holder: n.name, Version: strconv.Itoa(n.beats), Duration: 40 * second, Renewed: n.beatStamp}),
			Listens:   whether(n.kubeletUp && !n.walled, "timeout"), Failure: n.failure,
		}
		if p.mode > arp6 && p.logs && p.peered(n) {
			nodes[index].Paths = fact.Present([]string{peer})
		}
		if n.reported && n.mirror.UID != "" {
			nodes[index].Pod = fact.Present(n.mirror)
		}
	}
	cluster.Node, cluster.ControlPlanes = fact.Present(p.on.name), fact.Present(nodes)
	return cluster
}

func (p *process) Services(manifest.Claim) fact.Fact[[]fact.Service] {
	if p.step(); !p.reachesAPI() {
		return fact.Unknown[[]fact.Service](errNoAPI)
	}
	return fact.Present([]fact.Service{{Name: "web", Lease: p.service.name, IPs: []string{serviceIP}}})
}

// postOf finds a post by its lease or its address.
func (w *world) postOf(name string) *post {
	if name == w.service.name || name == w.service.ip {
		return &w.service
	}
	return &w.post
}

func (l lease) read() fact.Lease {
	return fact.Lease{Holder: l.holder, Version: strconv.Itoa(l.version), Duration: 5 * second}
}

func (p *process) Leases(names []string) []fact.Fact[fact.Lease] {
	if p.step(); !p.reachesAPI() || (p.throttled > 0 && p.random.Float64() < p.throttled) {
		return []fact.Fact[fact.Lease]{fact.Unknown[fact.Lease]("429")}
	}
	return []fact.Fact[fact.Lease]{fact.Present(p.postOf(names[0]).lease.read())}
}

func (p *process) Offer(name, version, holder string, _ time.Duration) (fact.Lease, error) {
	time.Sleep(10 * time.Millisecond)
	post := p.postOf(name)
	if err := p.effect(); err != nil || !p.reachesAPI() || version != post.lease.read().Version {
		return fact.Lease{}, errors.New("conflict")
	}
	p.checkOffer(post, p.node(holder))
	p.did("transfers the lease of %s to %s", post, holder)
	post.lease = lease{holder, p.version()}
	return post.lease.read(), nil
}

func (p *process) Lock() fact.Fact[fact.Lock] {
	switch p.step(); {
	case !p.reachesAPI():
		return fact.Unknown[fact.Lock](errNoAPI)
	case p.lock == nil:
		return fact.Absent[fact.Lock]("free")
	}
	return fact.Present(*p.lock)
}

func (p *process) swapLock(version string, next *fact.Lock) error {
	if err := p.effect(); err != nil || !p.reachesAPI() {
		return errNoAPI
	}
	if (p.lock == nil) != (version == "") || (p.lock != nil && p.lock.Version != version) {
		return errors.New("conflict")
	}
	if next == nil {
		p.did("releases the lock")
	} else if p.lock == nil || p.lock.Run != next.Run {
		p.did("takes the lock")
	}
	p.lock = next
	return nil
}

func (p *process) SetLock(lock fact.Lock) error {
	return p.swapLock(lock.Version, &fact.Lock{Run: lock.Run, Owner: lock.Owner, Version: strconv.Itoa(p.version())})
}

func (p *process) Unlock(version string) error { return p.swapLock(version, nil) }

func (p *process) SetFailure(node string, failure fact.HandoverFailure) error {
	err := p.effect()
	if err == nil && p.reachesAPI() {
		p.did("%s the failure annotation of %s", map[bool]string{true: "sets", false: "removes"}[failure.Cause != ""], node)
		p.node(node).failure = failure
	}
	return err
}

func (p *process) Nudge() error {
	err := p.effect()
	if err == nil && p.on.putOff && p.on.apiUp {
		p.on.startAt = min(p.on.startAt, p.now+second)
	}
	return err
}

// exit leaves the bridge to its lifetime.
func (p *process) exit() {
	p.catchUp()
	if p.fallSilent(); p.on.busy == p {
		p.on.busy = nil
	}
}

func (n *node) dropStages(which func(int) bool) { n.stages = slices.DeleteFunc(n.stages, which) }
