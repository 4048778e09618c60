package handover

import (
	"slices"

	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/report"
	"vipboot.kubevip/module/internal/run"
)

// A temporary VIP also serves outside a handover: while the pod of a node that keeps the VIP restarts.
// That one, and one that a killed run has left, is removed by the last phases of a handover.

// KeepThroughRestart gives the actions that keep this node's addresses on their link while its pod is away, if any.
func KeepThroughRestart(view *fact.View) []run.Action {
	serves := view.Claim().HeldOnLink() && view.HasVIP() && (!view.Holder.IsPresent() || view.Leads())
	kept := fact.Where(view.AllAddresses(), func(a fact.Address) bool {
		if a.Service == "" {
			dropped := slices.Contains(view.Claim().Previous, a.Name) && view.Differs && !view.Desired.Claim.Has(a.Name)
			return serves && view.Manages(a) && !dropped
		}
		holder, held := view.Election(a.Lease).Holder.Get()
		return !a.Routed && held && view.IsSelf(holder) &&
			!view.LacksEndpoints(view.Node.Value(), view.Desired.Claim, a)
	})
	if kept == nil {
		return nil
	}
	return []run.Action{
		{Verb: run.AddTemporaryVIP, Addresses: kept, LongLived: view.IsOnlyControlPlane()}, {Verb: run.Announce},
	}
}

// RemoveLeftover begins to remove a temporary VIP. It gives nil until a kube-vip leads for each of its addresses.
func RemoveLeftover(view *fact.View) (*Handover, run.Decision) {
	_, _, unserved := sortTemporary(view)
	if slices.ContainsFunc(unserved, func(a fact.Address) bool {
		return !a.Responders.IsUnknown() || !view.Election(a.Lease).Holder.IsPresent()
	}) {
		return nil, run.Decision{}
	}
	return &Handover{phase: awaitAnyHolder},
		run.Do(run.Action{Verb: run.AddTemporaryVIP, Addresses: view.TemporaryAddresses()})
}

// AbandonLeftover keeps a temporary VIP that no kube-vip has made needless.
func AbandonLeftover(o run.Observation) (run.Decision, Result) {
	var h Handover
	decision := h.abandon(o, report.NobodyTookOver)
	return decision, h.result
}
