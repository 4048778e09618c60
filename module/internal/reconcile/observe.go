package reconcile

import (
	"context"
	"slices"
	"sync"
	"time"

	"vipboot.kubevip/module/internal/clock"
	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/health"
	"vipboot.kubevip/module/internal/history"
	"vipboot.kubevip/module/internal/run"
)

// observer is what one view keeps for the next.
type observer struct {
	started  time.Time
	history  fact.History
	blockers []string
	// These stand in for what a quick view leaves out.
	node     fact.Fact[string]
	services fact.Fact[[]fact.Service]
	pod      fact.Pod
	// recorded are the transfers that the history knows.
	recorded []history.Entry
	// etcd asks only once, as a member that hangs would slow every view.
	etcd func() fact.Fact[[]fact.EtcdMember]
}

func (r *Reconciler) startObserving(ctx context.Context) {
	r.observer = observer{started: time.Now()}
	r.observer.etcd = sync.OnceValue(func() fact.Fact[[]fact.EtcdMember] { return r.Etcd.Followers(ctx) })
	if r.change.Differs {
		r.observer.blockers = r.change.Blockers(ctx)
	}
}

// observe takes one view. What the scope leaves out stays unknown.
func (r *Reconciler) observe(ctx context.Context, scope run.Scope) *fact.View {
	running := r.Files.Manifest()
	view := &fact.View{
		Host: r.Host, Files: fact.Files{Manifest: running.Summary, ModTime: running.ModTime, Journal: r.openJournal()},
		Desired: r.change.Desired.Summary, Differs: r.change.Differs, Blockers: r.observer.blockers,
		Changes: r.change.Changes,
	}
	if scope.Etcd {
		view.EtcdFollowers = r.observer.etcd()
	}
	if scope.Quick {
		view.Node = r.observer.node
	} else {
		view.Cluster = r.API.Cluster(ctx, running.Summary)
		r.observer.node, r.observer.pod = view.Node, view.Self().Pod.Value()
		r.observeAdvertisements(ctx, view)
	}
	r.observeAddresses(ctx, view, scope)
	if nodes := view.ControlPlanes.Value(); slices.ContainsFunc(view.AllAddresses(), fact.Address.Local) {
		for index := range nodes {
			nodes[index].MAC = r.Network.MAC(nodes[index].Address)
		}
	}
	view.Lock = r.API.Lock(ctx)
	// The leases are read last, so that they are fresh when the planner acts on them.
	r.observeLeases(ctx, view)
	if scope.LeaseConflict {
		view.LeaseConflict = r.Files.LeaseConflict(r.observer.pod, view.Claim().Lease)
	}
	if scope.Log {
		view.ProcessStarted = r.Network.KubeVIPStarted(view.Claim())
	}
	view.Now, view.Time = time.Since(r.observer.started), r.Now()
	r.observer.history.Complete(view)
	if pod, reported := view.Self().Pod.Get(); reported && scope.Log && pod.PodHash == running.Summary.PodHash {
		view.Log = r.Files.Log(pod)
	}
	return view
}

func (r *Reconciler) observeAdvertisements(ctx context.Context, view *fact.View) {
	if !view.Claim().Advertises() {
		return
	}
	seen := r.Network.Advertisements(ctx, view.Claim())
	if pod, reported := view.Self().Pod.Get(); seen.IsUnknown() && (!view.HasManifest() || (reported && !pod.Runs())) {
		seen = fact.Absent[[]string]("its kube-vip does not run")
	}
	if check := view.Claim().Check; check != nil && seen.IsPresent() {
		if passes := r.Network.CheckAPI(ctx, *check); passes.IsAbsent() {
			view.PeersWithoutRoute = seen.Value()
			seen = fact.Absent[[]string]("its health check fails, so it sends no route: " + passes.Why())
		} else if passes.IsUnknown() {
			seen = fact.Unknown[[]string]("its health check cannot be made: " + passes.Why())
		}
	}
	view.Advertisements = seen
	for index, node := range view.ControlPlanes.Value() {
		if node.Name == view.Node.Value() {
			view.ControlPlanes.Value()[index].Advertisements = seen
		}
	}
}

func (r *Reconciler) observeAddresses(ctx context.Context, view *fact.View, scope run.Scope) {
	claim := view.Claim()
	added := slices.DeleteFunc(slices.Clone(view.Desired.Claim.Addresses), claim.Has)
	scope.Dial = scope.Dial || !scope.Quick
	view.Addresses = r.Network.Addresses(ctx, slices.Concat(claim.Addresses, added), claim, scope.Probe)
	if !claim.ElectsServices() {
		return
	}
	// A Service's temporary VIP must not drop out of sight because the API does not answer.
	if scope.Dial {
		if services := r.API.Services(ctx, claim); services.IsPresent() || !r.observer.services.IsPresent() {
			r.observer.services = services
		}
	}
	view.Services = r.observer.services
	view.ServiceAddresses = r.Network.ServiceAddresses(ctx, view.Services.Value(), claim, !scope.SkipServices)
}

func (r *Reconciler) observeLeases(ctx context.Context, view *fact.View) {
	main, names := view.Claim().MainLease(), []string{view.Claim().ServicesLease}
	for _, service := range view.Services.Value() {
		names = append(names, service.Lease)
	}
	slices.Sort(names)
	names = slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" || name == main })
	if len(names) > 0 {
		for index, lease := range r.API.Leases(ctx, names) {
			view.Elections = append(view.Elections, fact.Election{Name: names[index], Lease: lease})
		}
	}
	if main != "" {
		view.Lease = r.API.Leases(ctx, []string{main})[0]
	}
}

// Examine looks until more views would tell no more, and does nothing else.
// If quick, it stops at a VIP that does not answer, as each view may then wait for a server that hangs.
// On a node that has the VIP, neighbour is whether another control plane answers on the interface that carries it.
func (r *Reconciler) Examine(ctx context.Context, quick bool) (view *fact.View, neighbour fact.Flag) {
	r.startObserving(ctx)
	unanswered := func(address fact.Address) bool { return quick && !address.Dial.IsPresent() }
	for {
		view = r.observe(ctx, run.Scope{})
		if health.IsConclusive(view) || slices.ContainsFunc(view.Addresses, unanswered) ||
			clock.Sleep(ctx, run.PollInterval) != nil {
			break
		}
	}
	var others []string
	for _, other := range view.Others() {
		others = append(others, other.Address)
	}
	for _, address := range view.Addresses {
		if address.AssignedInterface != "" && view.Claim().HeldOnLink() && len(others) > 0 {
			neighbour = r.Network.Neighbour(ctx, address.AssignedInterface, others)
			if !neighbour.IsPresent() {
				break
			}
		}
	}
	return view, neighbour
}
