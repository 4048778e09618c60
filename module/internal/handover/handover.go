// Package handover moves kube-vip's leases and addresses from this node to another, with no outage. It does no I/O.
//
// The holder adds a temporary copy of the VIP, which serves whatever its kube-vip does next. It transfers the leases,
// waits for the successor to answer, sends the clients there, releases the VIP, and checks it as any client would.
// If a step fails, it takes the leases back. testdata/scenarios tells that story for real cases.
package handover

import (
	"slices"
	"strings"
	"time"

	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/health"
	"vipboot.kubevip/module/internal/manifest"
	"vipboot.kubevip/module/internal/report"
	"vipboot.kubevip/module/internal/run"
)

// Request is one handover from this node.
type Request struct {
	Successor fact.ControlPlane
	Transfers []run.Transfer
	// Fallback gets a routed VIP if the successor's route does not work. It is zero if there is no third node.
	Fallback fact.ControlPlane
	// AllowDeadKubelet accepts that this node's kube-vip, which exits with its lease, may never come back.
	AllowDeadKubelet bool
	// PodWillChange means that the caller replaces this node's pod anyway.
	PodWillChange bool
	// Rejoin makes this node a standby again as soon as possible, and waits for that.
	Rejoin bool
	// Shutdown means that this node is going down, so that its kubelet admits no new pod.
	Shutdown bool
}

// Result is how a handover has ended.
type Result struct {
	// Transferred means that the leases were rewritten, and Moved that another node was then seen to serve.
	Transferred, Moved bool
	// Transfers says who has the leases, if they have moved.
	Transfers []run.Transfer
	// Attempts has the successor's, and then any fallback's. A handover that was called off has none.
	Attempts []run.Attempt
	// Elected means that kube-vip's own election chose the new holder, after the handover was called off.
	Elected bool
	// Abandoned says why no kube-vip serves, so that the temporary VIP has to stay. Otherwise it is empty.
	Abandoned string
	// Recovered names a successor that has served although the last handover to it failed.
	Recovered string
	// ServedVIPs are those that the last check reached.
	ServedVIPs, Warnings []string
	// Rejoin is nil unless this node's kube-vip must be waited for.
	Rejoin *Rejoin
}

// phase names what a handover does next.
type phase int

// The phases, in their order.
const (
	transferLeases phase = iota
	awaitLeader
	awaitAnswer
	awaitOldHolder
	releaseVIP
	checkSuccessor

	// awaitFallback follows a route that does not work.
	awaitFallback
	// awaitAnyHolder follows any other failure. It waits for a kube-vip that serves, by preference this node's.
	awaitAnyHolder
)

// Handover is the state of one handover.
type Handover struct {
	Request
	phase phase
	// claim is what the successor should hold.
	claim manifest.Claim
	// addresses are those of the temporary VIP, as they were at the start.
	addresses []fact.Address
	// routed means that clients follow a route, which no temporary VIP can keep.
	routed bool
	// leaseVersion is that of the main lease at the start.
	leaseVersion string
	// macs has, by IP, where the clients were sent.
	macs              map[string]string
	stoppedAnnouncing bool
	// written means that transferredAt is from after the leases were.
	written bool

	attempt run.Attempt
	// firstAttempt is the first successor's, once the lease has gone on to the fallback.
	firstAttempt run.Attempt
	route        routeProbe
	pod          ownPod
	result       Result
	ended        bool

	transferredAt, unansweredAt, announcedAt, reclaimedAt, noDeadEndAt time.Duration
}

// Prepare checks that the handover could be made and undone. If it cannot tell, missing says why.
func Prepare(view *fact.View, request Request) (h *Handover, missing string) {
	kubelet, held := health.PresumeKubeletAlive(view.Self()).Kubelet, view.LeasesOf(view.Identity())
	switch {
	case kubelet.IsUnknown(), kubelet.IsAbsent() && !request.AllowDeadKubelet:
		return nil, report.CannotTakeBack.With(kubelet.Why())
	case held.IsUnknown():
		return nil, held.Why()
	case view.Claim().ElectsServices() && !view.Services.IsPresent():
		return nil, view.Services.Why()
	case request.Transfers == nil:
		return nil, report.StandsForNoLease.With(request.Successor.Name)
	}
	h = &Handover{
		Request: request, claim: request.Successor.Pod.Value().Claim, routed: !view.Claim().Mode.OnLink(),
		attempt: run.Attempt{Node: request.Successor.Name},
		pod:     ownPod{before: view.Self().Pod.Value(), kubeletDown: kubelet.IsAbsent()},
	}
	h.leaseVersion, h.pod.mustRecreate = h.mainLease(view).Version, h.needsNewPod(view)
	for _, address := range view.AllAddresses() {
		switch {
		case !view.Manages(address) || !slices.Contains(held.Value(), address.Lease):
		case h.successorLacksEndpoints(view, address):
			h.result.Warnings = run.Add(h.result.Warnings,
				report.ServiceGoesDown.With(address.Service, h.Successor.Name))
		case address.Responders.IsUnknown() && !address.Routed:
			return nil, report.LinkCannotBeAsked.With(address.Name, address.Responders.Why())
		default:
			h.addresses = append(h.addresses, address)
		}
	}
	return h, ""
}

// successorLacksEndpoints is for a Service that the successor will not serve, so that nothing could replace a copy.
func (h *Handover) successorLacksEndpoints(view *fact.View, address fact.Address) bool {
	return slices.Contains(h.Transfers, run.Transfer{Lease: address.Lease, Identity: h.Successor.Identity()}) &&
		view.LacksEndpoints(h.Successor.Name, h.claim, address)
}

// FirstActions add the temporary VIP, so that no later step can take the API down.
func (h *Handover) FirstActions() []run.Action {
	return []run.Action{{Verb: run.AddTemporaryVIP, Addresses: h.addresses}, {Verb: run.Announce}}
}

// Next gives the next decision. The last one comes with the result.
func (h *Handover) Next(o run.Observation) (run.Decision, *Result) {
	h.measureOutage(o)
	// The writes may have taken a while.
	if h.phase == awaitLeader && !h.written {
		h.transferredAt, h.written = o.Now, true
	}
	decision := h.decide(o)
	if h.ended {
		return decision, &h.result
	}
	return decision, nil
}

func (h *Handover) decide(o run.Observation) run.Decision {
	successorLeads := h.phase >= awaitLeader && h.phase <= releaseVIP
	switch {
	case h.mayRecreatePod(o):
		return h.recreatePod(o)
	case successorLeads && h.anotherHasALease(o):
		return h.takeBack(o, report.LeaseLostAgain, report.ReadTheLog)
	case h.route.down && (h.phase == awaitOldHolder || h.phase == releaseVIP):
		return h.fallBack(o)
	}
	return [...]func(run.Observation) run.Decision{
		transferLeases: h.transferLeases,
		awaitLeader:    h.awaitLeader,
		awaitAnswer:    h.awaitAnswer,
		awaitOldHolder: h.awaitOldHolder,
		releaseVIP:     h.releaseVIP,
		checkSuccessor: h.checkSuccessor,
		awaitFallback:  h.awaitFallback,
		awaitAnyHolder: h.awaitAnyHolder,
	}[h.phase](o)
}

// CallOff ends a handover that has not touched the leases. Any other is safest when it goes on to its end.
func (h *Handover) CallOff() {
	if h.phase == transferLeases {
		h.phase = awaitAnyHolder
	}
}

// Scope is what the next decision needs to see.
func (h *Handover) Scope() run.Scope {
	scope := run.Scope{Quick: true, SkipServices: h.phase != awaitAnswer && h.phase != awaitAnyHolder}
	scope.LeaseConflict = h.phase == awaitOldHolder && !h.routed && !h.pod.stopped
	scope.Dial = h.phase == checkSuccessor || h.phase == awaitAnyHolder
	if h.routed {
		scope.Outside = h.phase == awaitOldHolder || h.phase == releaseVIP || h.phase == awaitFallback ||
			(h.phase == awaitAnyHolder && h.route.down)
	} else {
		scope.Outside, scope.MAC = h.phase == awaitAnswer, h.Successor.MAC
	}
	return scope
}

func (h *Handover) enter(next phase, actions ...run.Action) run.Decision {
	h.phase = next
	return run.Do(actions...)
}

func (h *Handover) end(actions ...run.Action) run.Decision {
	result := &h.result
	h.ended = true
	result.Transferred, result.Moved, result.Transfers = h.transferredAt != 0, h.phase == checkSuccessor, h.Transfers
	if h.firstAttempt.Failed() {
		result.Attempts = []run.Attempt{h.firstAttempt}
	}
	if result.Moved || h.attempt.Failed() {
		result.Attempts = append(result.Attempts, h.attempt)
	}
	if result.Moved && !h.attempt.Failed() && h.Successor.Failure.Cause != "" {
		result.Recovered = h.Successor.Name
	}
	restarts := h.Rejoin && result.Transferred && result.Moved && !h.pod.kubeletDown
	if h.pod.before.UID != "" && (restarts || h.pod.recreated) {
		result.Rejoin = &Rejoin{h.pod}
	}
	return run.Do(actions...)
}

// mainLease is the last of those that are transferred.
func (h *Handover) mainLease(view *fact.View) fact.Lease {
	return view.Election(h.Transfers[len(h.Transfers)-1].Lease).Lease.Value()
}

// moving lists the addresses that go with the transferred leases.
func (h *Handover) moving(o run.Observation) []fact.Address {
	return fact.Where(o.AllAddresses(), func(a fact.Address) bool {
		return slices.ContainsFunc(h.Transfers, func(transfer run.Transfer) bool { return transfer.Lease == a.Lease })
	})
}

// toBeServed lists those of them that the successor is to serve. Its Pod may be the first without an old VIP.
func (h *Handover) toBeServed(o run.Observation) []fact.Address {
	return fact.Where(h.moving(o), func(a fact.Address) bool { return a.Service != "" || h.claim.Has(a.Name) })
}

func (h *Handover) anotherHasALease(o run.Observation) bool {
	return slices.ContainsFunc(h.Transfers, func(transfer run.Transfer) bool {
		lease, read := o.Election(transfer.Lease).Lease.Get()
		return read && !strings.EqualFold(lease.Holder, transfer.Identity)
	})
}
