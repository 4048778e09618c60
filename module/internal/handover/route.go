package handover

import (
	"slices"
	"strings"
	"time"

	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/report"
	"vipboot.kubevip/module/internal/run"
)

// Whether a router takes the successor's route shows only once the old holder's is gone. That node then needs some 3 s
// to restart and to bring its session up, where a third node has one and needs only its next look at the lease.

// routeProbe is what connections by way of the router have shown.
type routeProbe struct {
	triedAt time.Duration
	// down means that the last one failed, and wasUp that one worked after the successor took the lease.
	down, wasUp bool
}

// routeFault says how a connection by way of the router has failed, or is empty.
func (h *Handover) routeFault(o run.Observation) string {
	for _, address := range h.toBeServed(o) {
		if accepts := address.Accepts[fact.Router]; accepts.IsAbsent() && o.Baseline.MustAnswerFromOutside(address) {
			return accepts.Why()
		}
	}
	return ""
}

// measureOutage allows for a router that sends no packet back to where it came from.
// There a failure counts only once this node's own route is gone.
func (h *Handover) measureOutage(o run.Observation) {
	if !h.routed {
		return
	}
	route, fails := &h.route, h.routeFault(o) != ""
	comingBack := route.down && h.phase == awaitAnyHolder && !o.Holder.IsPresent()
	route.down = comingBack || (fails && (route.down || route.wasUp || h.oldHolderLetGo(o)))
	if route.down {
		h.attempt.Outage += o.Now - route.triedAt
	}
	route.triedAt, route.wasUp = o.Now, route.wasUp || (!fails && h.phase == awaitOldHolder)
}

// fallBack passes the lease on to a third node, or else takes it back.
func (h *Handover) fallBack(o run.Observation) run.Decision {
	cause := report.RouteFiltered.With(h.routeFault(o))
	switch {
	case h.Fallback.Name != "":
		h.firstAttempt = run.Attempt{
			Node: h.Successor.Name, Cause: cause, Remedy: report.CheckTheRouter, Unreachable: true,
		}
		return h.enter(awaitFallback, run.Action{Verb: run.TransferLease, Transfer: h.toFallback(o)})
	case h.attempt.Outage < run.RouteTimeout:
		return run.WaitFor(h.routeFault(o))
	}
	h.attempt.Unreachable = true
	return h.takeBack(o, cause, report.CheckTheRouter)
}

func (h *Handover) toFallback(o run.Observation) run.Transfer {
	return run.Transfer{Lease: o.Claim().Lease, Identity: h.Fallback.Identity()}
}

func (h *Handover) awaitFallback(o run.Observation) run.Decision {
	transfer, first := h.toFallback(o), h.firstAttempt
	election := o.Election(transfer.Lease)
	named := strings.EqualFold(election.Lease.Value().Holder, transfer.Identity)
	routeWorks := !slices.ContainsFunc(h.toBeServed(o), func(a fact.Address) bool {
		return a.Service == "" && !a.Accepts[fact.Router].IsPresent()
	})
	switch {
	case named && election.Holder.IsPresent():
		h.firstAttempt.Outage, h.attempt = h.attempt.Outage, run.Attempt{Node: h.Fallback.Name}
		h.Successor, h.Fallback, h.Transfers = h.Fallback, fact.ControlPlane{}, []run.Transfer{transfer}
		h.claim = h.Successor.Pod.Value().Claim
		return h.enter(releaseVIP)
	// The route was only slow, and the successor keeps it until its renew deadline.
	case named && routeWorks:
		h.firstAttempt, h.Fallback = run.Attempt{}, fact.ControlPlane{}
		transfer.Identity = h.Transfers[len(h.Transfers)-1].Identity
		return h.enter(releaseVIP, run.Action{Verb: run.TransferLease, Transfer: transfer})
	case (named || election.Lease.IsUnknown()) && o.Waited <= o.Claim().Retry*5/2:
		return run.WaitFor(report.LeaseNotYetTaken.With(h.Fallback.Name))
	}
	h.firstAttempt, h.attempt.Unreachable = run.Attempt{}, true
	return h.takeBack(o, first.Cause, first.Remedy)
}
