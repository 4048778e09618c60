package reconcile

import (
	"cmp"
	"slices"

	"vipboot.kubevip/module/internal/english"
	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/history"
	"vipboot.kubevip/module/internal/report"
	"vipboot.kubevip/module/internal/run"
)

// record tells the history of each action that moves a lease or ends a pod.
func (r *Reconciler) record(view *fact.View, state run.State, action run.Action) {
	entry := history.Entry{Node: view.Identity(), By: state.Summary.Origin}
	switch action.Verb {
	case run.TransferLease:
		entry.Kind, entry.To = history.Handover, action.Transfer.Identity
		entry.Detail = report.Guarded(view.Claim(), action.Transfer.Lease)
		if view.IsSelf(entry.To) {
			entry.Kind, entry.To = history.TakeBack, view.Election(action.Transfer.Lease).Lease.Value().Holder
		}
		// A lease that is taken back is written again and again, and each Service may have one.
		if view.IsSelf(entry.To) || slices.Contains(r.observer.recorded, entry) {
			return
		}
		r.observer.recorded = append(r.observer.recorded, entry)
	case run.WriteManifest:
		entry = r.newPod(view.Identity(), state.Summary.Origin)
	case run.RestoreManifest:
		entry.Kind = history.Rollback
	case run.RecreatePod:
		entry.Kind, entry.Detail = history.NewPod, report.FreshStart
	default:
		return
	}
	r.History.Remember(entry, r.observer.pod)
}

func (r *Reconciler) newPod(node, origin string) history.Entry {
	changes := cmp.Or(english.AtMost(report.MostChanges, r.change.Changes), "the Pod")
	return history.Entry{Kind: history.NewPod, Node: node, By: origin, Detail: report.ChangeOf.With(changes)}
}
