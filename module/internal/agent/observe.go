package agent

import (
	"slices"
	"time"

	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/health"
	"vipboot.kubevip/module/internal/plan"
)

// Observe takes one look. What it leaves out stays unknown.
func (a *Agent) Observe(look plan.Look) *fact.View {
	if a.started.IsZero() {
		a.started = time.Now()
	}
	running := a.Files.Manifest()
	view := &fact.View{
		Host: a.Host, Files: fact.Files{Manifest: running.Summary, Written: running.Written, Journal: JournalOf(a.Files)},
		Wanted: a.Change.Wanted.Summary, Differs: a.Change.Differs, Objections: a.Change.Objections,
	}
	if look.Hurried {
		view.Node = a.node
	} else {
		view.Cluster = a.API.Cluster(running.Summary)
		a.node = view.Node
		a.observePaths(view)
	}
	a.observeAddresses(view, look)
	if slices.ContainsFunc(view.AllAddresses(), fact.Address.Local) {
		for index, node := range view.ControlPlanes.Value() {
			view.ControlPlanes.Value()[index].Machine = a.Network.Machine(node.Address)
		}
	}
	view.Lock = a.API.Lock()
	// The leases are read last, so that they are fresh when the planner acts on them.
	a.observeLeases(view)
	view.Now = time.Since(a.started)
	a.memory.Complete(view)
	if pod, reported := view.Me().Pod.Get(); reported && look.Log && pod.Workload == running.Summary.Workload {
		view.Log = a.Files.Log(pod)
	}
	return view
}

func (a *Agent) observePaths(view *fact.View) {
	if !view.Claim().NeedsPath() {
		return
	}
	view.Paths = a.Network.Paths(view.Claim())
	if pod, reported := view.Me().Pod.Get(); view.Paths.IsUnknown() && (!view.HasManifest() || (reported && !pod.Runs())) {
		view.Paths = fact.Absent[[]string]("its kube-vip does not run")
	}
	if check := view.Claim().Check; check != nil && view.Paths.IsPresent() {
		switch passes, peers := a.Network.Passes(*check), view.Paths.Value(); {
		case passes.IsAbsent():
			view.Paths, view.Withheld = fact.Absent[[]string]("its health check fails, so it sends no route: "+passes.Why()), peers
		case passes.IsUnknown():
			view.Paths = fact.Unknown[[]string]("its health check cannot be made: " + passes.Why())
		}
	}
	for index, node := range view.ControlPlanes.Value() {
		if node.Name == view.Node.Value() {
			view.ControlPlanes.Value()[index].Paths = view.Paths
		}
	}
}

func (a *Agent) observeAddresses(view *fact.View, look plan.Look) {
	claim := view.Claim()
	vips := slices.Clone(claim.Addresses)
	for _, vip := range view.Wanted.Claim.Addresses {
		if !claim.Has(vip) {
			vips = append(vips, vip)
		}
	}
	look.Dial = look.Dial || !look.Hurried
	view.Addresses = a.Network.Addresses(vips, claim, look.Probe)
	if !claim.ElectsServices() {
		return
	}
	// A bridge for a Service must not drop out of sight because the API does not answer.
	if look.Dial {
		if services := a.API.Services(claim); services.IsPresent() || !a.services.IsPresent() {
			a.services = services
		}
	}
	view.Services, view.ServiceAddresses = a.services, a.Network.Carried(a.services.Value(), claim, !look.Quiet)
}

func (a *Agent) observeLeases(view *fact.View) {
	claim := view.Claim()
	names := []string{claim.ServicesLease}
	for _, service := range view.Services.Value() {
		names = append(names, service.Lease)
	}
	slices.Sort(names)
	names = slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" || name == claim.MainLease() })
	if len(names) > 0 {
		for index, lease := range a.API.Leases(names) {
			view.Elections = append(view.Elections, fact.Election{Name: names[index], Lease: lease})
		}
	}
	if name := claim.MainLease(); name != "" {
		view.Lease = a.API.Leases([]string{name})[0]
	}
}

// Examine looks until more looks would tell no more. It does nothing else.
// If hurried, it stops at a VIP that does not answer, as each look may then wait for a server that hangs.
// On a node that has the VIP, neighbour is whether another control plane answers on the interface that carries it.
func (a *Agent) Examine(hurried bool) (view *fact.View, neighbour fact.Flag) {
	silent := func(address fact.Address) bool { return hurried && !address.Dial.IsPresent() }
	for view = a.Observe(plan.Look{}); !health.Settled(view) && !slices.ContainsFunc(view.Addresses, silent); view = a.Observe(plan.Look{}) {
		time.Sleep(pause)
	}
	var others []string
	for _, other := range view.Others() {
		others = append(others, other.Address)
	}
	for _, address := range view.Addresses {
		if address.Carrier != "" && view.Claim().HeldOnLink() && len(others) > 0 {
			if neighbour = a.Network.Neighbour(address.Carrier, others); !neighbour.IsPresent() {
				break
			}
		}
	}
	return view, neighbour
}
