package sim

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/history"
	"vipboot.kubevip/module/internal/manifest"
	"vipboot.kubevip/module/internal/reconcile"
	"vipboot.kubevip/module/internal/run"
)

// process is one call on one node. It implements the reconciler's Files, API, Network and Etcd.
type process struct {
	*world
	on   *node
	play *play
	// state is the one that the last decision was made from.
	state     run.State
	desired   *value
	interrupt context.CancelCauseFunc
	// neighbor is where its own dials go, for as long as that node answers.
	neighbor *node
}

type killed struct{}

// step lets the world catch up. It is also where a kill can strike, so between any two effects.
func (p *process) step() {
	p.catchUp()
	p.play.steps++
	if p.play.steps == p.play.interruptAt {
		p.did("gets SIGTERM")
		p.interrupt(errors.New("terminated signal received"))
	}
	if p.play.steps == p.play.killAt {
		p.play.dead = true
		if p.play.killsModule {
			panic(killed{})
		}
	}
}

// effect is a step that changes something, and may meet a fault of the disk or the kernel.
func (p *process) effect() error {
	p.step()
	p.require(9, !p.play.check, "check mode or status has an effect on %s", p.on.name)
	p.play.effects++
	if p.play.effects == p.play.faultAt {
		p.tell("an action fails on %s", p.on.name)
		return errors.New("input/output error")
	}
	return nil
}

func (p *process) did(format string, values ...any) { p.tell(p.on.name+" "+format, values...) }

func (p *process) Manifest() reconcile.Manifest { return p.on.manifest }

func (p *process) Journal() *fact.Journal { return p.on.journal }

func (p *process) Remember(history.Entry, fact.Pod) {
	p.require(9, !p.play.check, "check mode or status adds to the history of %s", p.on.name)
}

func (p *process) LeaseConflict(fact.Pod, string) time.Time { return p.on.conflict }

func (p *process) Log(fact.Pod) string { return "its last words" }

func (p *process) Write(_ context.Context, next reconcile.Manifest) error {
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

func (w *world) put(n *node, next reconcile.Manifest) {
	w.writes++
	next.ModTime = w.wall(n).Add(time.Duration(w.writes))
	n.manifest, n.noticeAt = next, w.now+w.between(2*tick, second)
}

func (p *process) RecreatePod(context.Context) error {
	err := p.effect()
	if err == nil {
		p.require(5, p.on.journal == nil, "%s is restarted under an open journal", p.on.name)
		p.require(3, p.leader(&p.election) != p.on || p.hasTemporary(&p.on.candidate),
			"%s is restarted while it holds the VIP", p.on.name)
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

func (p *process) Backup(name string) (reconcile.Manifest, error) {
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
	if p.hasTemporary(&p.on.candidate) || p.isAssigned(&p.on.candidate) {
		return p.on.apiUp
	}
	if p.neighbor != nil && p.answers(&p.election, p.neighbor) {
		return p.accepts(&p.election, p.neighbor)
	}
	return p.accepts(&p.election, p.resolve(&p.election))
}

func (p *process) Cluster(context.Context, manifest.Summary) fact.Cluster {
	p.step()
	cluster := fact.Cluster{API: whether(p.on.apiUp, "connection refused"), InitFinished: fact.Yes()}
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
			Heartbeat: fact.Present(fact.Lease{
				Holder: n.name, Version: strconv.Itoa(n.beats), Duration: 40 * second, Renewed: n.beatStamp,
			}),
			KubeletPort: whether(n.kubeletUp && !n.firewalled, "timeout"), Failure: n.failure,
		}
		if nodes[index].KubeletPort.IsPresent() {
			nodes[index].ClockAhead = fact.Present(n.skew - p.on.skew + second/2)
		}
		if p.mode > arp6 && p.logs && p.peered(n) {
			nodes[index].Advertisements = fact.Present([]string{peer})
		}
		if n.reported && n.mirror.UID != "" {
			nodes[index].Pod = fact.Present(n.mirror)
		}
	}
	cluster.Node, cluster.ControlPlanes = fact.Present(p.on.name), fact.Present(nodes)
	return cluster
}

func (p *process) Services(context.Context, manifest.Claim) fact.Fact[[]fact.Service] {
	p.step()
	if !p.reachesAPI() {
		return fact.Unknown[[]fact.Service](errNoAPI)
	}
	return fact.Present([]fact.Service{{Name: "web", Lease: p.service.name, IPs: []string{serviceIP}}})
}

// electionOf finds a election by its lease or its address.
func (w *world) electionOf(name string) *election {
	if name == w.service.name || name == w.service.ip {
		return &w.service
	}
	return &w.election
}

func (l lease) read() fact.Lease {
	return fact.Lease{
		Holder: l.holder, Version: strconv.Itoa(l.version), Duration: 5 * second,
		Acquired: l.acquired, Renewed: l.renewed,
	}
}

func (p *process) Leases(_ context.Context, names []string) []fact.Fact[fact.Lease] {
	p.step()
	if !p.reachesAPI() || (p.throttled > 0 && p.random.Float64() < p.throttled) {
		return []fact.Fact[fact.Lease]{fact.Unknown[fact.Lease]("429")}
	}
	return []fact.Fact[fact.Lease]{fact.Present(p.electionOf(names[0]).lease.read())}
}

func (p *process) TransferLease(
	_ context.Context, transfer run.Transfer, version string, _ time.Duration,
) (fact.Lease, error) {
	time.Sleep(10 * time.Millisecond)
	election, holder := p.electionOf(transfer.Lease), transfer.Identity
	if err := p.effect(); err != nil || !p.reachesAPI() || version != election.lease.read().Version {
		return fact.Lease{}, errors.New("conflict")
	}
	p.checkOffer(election, p.node(holder))
	p.did("transfers the lease of %s to %s", election, holder)
	election.lease = lease{holder, p.version(), p.wall(p.on), p.wall(p.on)}
	return election.lease.read(), nil
}

func (p *process) Lock(context.Context) fact.Fact[fact.Lock] {
	p.step()
	switch {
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

func (p *process) SetLock(_ context.Context, lock fact.Lock) error {
	return p.swapLock(lock.Version, &fact.Lock{
		Run: lock.Run, Owner: lock.Owner, Version: strconv.Itoa(p.version()), Duration: lock.Duration,
	})
}

func (p *process) Unlock(_ context.Context, version string) error { return p.swapLock(version, nil) }

func (p *process) SetFailure(_ context.Context, node string, failure fact.HandoverFailure) error {
	err := p.effect()
	if err == nil && p.reachesAPI() {
		p.did("%s the failure annotation of %s",
			map[bool]string{true: "sets", false: "removes"}[failure.Cause != ""], node)
		p.node(node).failure = failure
	}
	return err
}

func (p *process) TriggerKubeletSync(context.Context) error {
	err := p.effect()
	if err == nil && p.on.putOff && p.on.apiUp {
		p.on.startAt = min(p.on.startAt, p.now+second)
	}
	return err
}

// exit leaves the temporary VIP to its lifetime.
func (p *process) exit() {
	p.catchUp()
	p.interrupt(nil)
	p.stopKeeping()
	if p.on.busy == p {
		p.on.busy = nil
	}
}

func (p *process) NodeName(context.Context) fact.Fact[string] {
	if !p.on.apiUp {
		return fact.Unknown[string](errNoAPI)
	}
	return fact.Present(p.on.name)
}

func (p *process) Desired(context.Context) (reconcile.Change, error) {
	n, desired := p.on, *p.desired
	pod := p.render(desired, n.name)
	return reconcile.Change{
		Desired: pod, Differs: pod.Digest != n.manifest.Digest, Force: p.play.force,
		Blockers: func(context.Context) []string { return nil },
		Grant: func(context.Context) error {
			err := p.effect()
			n.granted[desired.name] = n.granted[desired.name] || err == nil
			return err
		},
		CleanUp: func(context.Context) error {
			if p.play.check {
				return nil
			}
			n.journal = nil
			if n.running && n.pod.Digest == n.manifest.Digest {
				n.granted = map[string]bool{desired.name: true}
			}
			return nil
		},
	}, nil
}

func (p *process) Stage() (string, error) {
	p.on.stages = append(p.on.stages, fmt.Sprintf("stage-%09d", p.version()))
	return p.on.stages[len(p.on.stages)-1], nil
}

func (p *process) Stages() []string { return slices.Clone(p.on.stages) }

func (p *process) RemoveStages(names ...string) {
	p.on.stages = slices.DeleteFunc(p.on.stages, func(name string) bool { return slices.Contains(names, name) })
}

func (p *process) Followers(context.Context) fact.Fact[[]fact.EtcdMember] {
	if p.etcdLeader != p.on {
		return fact.Absent[[]fact.EtcdMember]("it does not lead")
	}
	var followers []fact.EtcdMember
	for _, n := range p.nodes {
		if n != p.on {
			followers = append(followers, fact.EtcdMember{ID: n.name, Name: "etcd-" + n.name, Host: n.name})
		}
	}
	return fact.Present(followers)
}

func (p *process) MoveLeader(_ context.Context, to fact.EtcdMember) error {
	if err := p.effect(); err != nil || p.etcdRefuses {
		return errors.New("the request has timed out")
	}
	p.did("makes %s the leader of etcd", to.Name)
	p.etcdLeader = p.node(to.Host)
	return nil
}
