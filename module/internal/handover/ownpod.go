package handover

import (
	"slices"
	"time"

	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/report"
	"vipboot.kubevip/module/internal/run"
)

// ownPod is the old holder's kube-vip, which exits when it loses the lease.
type ownPod struct {
	before fact.Pod
	// kubeletDown means that nothing would start it again.
	kubeletDown                      bool
	mustRecreate, recreated, stopped bool
	syncedAt                         time.Duration
}

// wait also keeps the kubelet from putting off a pod that was recreated.
func (p *ownPod) wait(o run.Observation, missing string) run.Decision {
	if p.recreated && o.Now-p.syncedAt >= run.KubeletSyncInterval {
		p.syncedAt = o.Now
		return run.WaitFor(missing, run.Action{Verb: run.TriggerKubeletSync})
	}
	return run.WaitFor(missing)
}

func (h *Handover) oldHolderLetGo(o run.Observation) bool {
	return !slices.ContainsFunc(h.moving(o), func(a fact.Address) bool { return a.AssignedInterface != "" })
}

// oldHolderSawTransfer reports whether this node's kube-vip can be stopped. Before that it would release the lease,
// and so take it from the successor. Its log tells only of the VIP's lease.
func (h *Handover) oldHolderSawTransfer(o run.Observation) bool {
	return h.pod.stopped || o.Now-h.transferredAt > o.Claim().Retry*3/2 ||
		(len(h.Transfers) == 1 && h.oldHolderLoggedTransfer(o))
}

// oldHolderLoggedTransfer leaves it time for the read that follows a conflict.
func (h *Handover) oldHolderLoggedTransfer(o run.Observation) bool {
	claim, age := o.Claim(), o.Time.Sub(o.LeaseConflict)
	return !o.LeaseConflict.IsZero() && age >= claim.Retry/4 && age <= o.Now-h.transferredAt &&
		slices.ContainsFunc(h.Transfers, func(transfer run.Transfer) bool { return transfer.Lease == claim.Lease })
}

// mayStopOldHolder spares the wait for a kube-vip that would exit anyway, at its renew deadline.
// That only saves time, and so goes by its log and not by a timer alone. A route stands for as long as it can.
func (h *Handover) mayStopOldHolder(o run.Observation) bool {
	return !h.routed && !h.pod.stopped && !h.pod.recreated && h.oldHolderLoggedTransfer(o) &&
		h.oldHolderSawTransfer(o) && !h.oldHolderLetGo(o)
}

// canRecreatePod is false under an open journal, which is tied to the manifest that a new pod changes.
func (h *Handover) canRecreatePod(view *fact.View) bool {
	return view.Journal == nil && !h.pod.kubeletDown && !h.Shutdown
}

// wouldNeverCampaign reports whether this node's kube-vip would outlive the handover, and never be a candidate again.
// v1.0.3 does that for a Service that it has lost.
func (h *Handover) wouldNeverCampaign(view *fact.View) bool {
	claim := view.Claim()
	exits := !claim.HangsAfterLostLease &&
		slices.ContainsFunc(h.Transfers, func(transfer run.Transfer) bool {
			return claim.ExitsWithLease(transfer.Lease)
		})
	return !exits && h.canRecreatePod(view)
}

// hasDroppedAService is for a kube-vip that got the VIP's lease back in time, and so does not exit,
// but a Service's too late.
func (h *Handover) hasDroppedAService(o run.Observation) bool {
	claim := o.Claim()
	return !h.pod.recreated && h.canRecreatePod(o.View) && o.Leads() && o.Waited > claim.Failover() &&
		slices.ContainsFunc(h.Transfers, func(transfer run.Transfer) bool {
			election := o.Election(transfer.Lease)
			return !claim.ExitsWithLease(transfer.Lease) && election.Lease.IsPresent() && !election.Holder.IsPresent()
		})
}

// needsNewPod reports whether the handover would leave this node without a candidate, for good or for a back-off.
func (h *Handover) needsNewPod(view *fact.View) bool {
	backsOff := h.pod.before.HasEnded() && view.Self().Uptime() < run.BackOffWindow && h.canRecreatePod(view)
	return (h.wouldNeverCampaign(view) && !h.PodWillChange) || (backsOff && h.Rejoin)
}

// mayRecreatePod lets a route stand for as long as the old kube-vip keeps it. On a link the temporary VIP serves.
func (h *Handover) mayRecreatePod(o run.Observation) bool {
	switch {
	case !h.pod.mustRecreate || h.transferredAt == 0 || !h.oldHolderSawTransfer(o):
		return false
	case h.phase == awaitAnyHolder:
		return h.oldHolderLetGo(o)
	}
	return h.phase == releaseVIP || (h.phase == awaitOldHolder && !h.routed)
}

func (h *Handover) recreatePod(o run.Observation) run.Decision {
	h.pod.mustRecreate, h.pod.recreated, h.pod.syncedAt = false, true, o.Now
	return run.DoWhileWaiting(run.Action{Verb: run.RecreatePod})
}

// Rejoin is the wait for this node's kube-vip to be a candidate again.
// It keeps the next handover from trusting the report on a kube-vip that has ended.
type Rejoin struct{ pod ownPod }

// RejoinScope is what that wait needs to see.
var RejoinScope = run.Scope{SkipServices: true}

// ChangedManifest reports whether the handover has rewritten the manifest, to recreate the pod.
func (r *Rejoin) ChangedManifest() bool { return r.pod.recreated }

// Next proceeds when the wait is over. missing is empty unless it has timed out.
func (r *Rejoin) Next(o run.Observation) (decision run.Decision, missing string) {
	before, pod := r.pod.before, o.Self().Pod.Value()
	switch {
	case !pod.Runs() || (pod.UID == before.UID && pod.Started.Equal(before.Started)):
		missing = report.NotRunningAgain
	case o.Claim().Mode.HasSessions() && !o.Advertisements.IsPresent():
		missing = o.Advertisements.Why()
	}
	if missing != "" && !o.Overdue() {
		return r.pod.wait(o, missing), ""
	}
	return run.Decision{}, missing
}
