package reconcile

import (
	"context"

	"vipboot.kubevip/module/internal/planner"
	"vipboot.kubevip/module/internal/report"
	"vipboot.kubevip/module/internal/run"
)

// A handover, a vacate or a drill by the role is Survey on each host, and then one Turn after another.

// Survey gives this host's part in such a run. All hosts take it side by side, which saves a turn on each.
// A holder names itself in NextHosts, since the run saves another turn if it begins there.
func (r *Reconciler) Survey(ctx context.Context, request run.Request, maintenance run.Maintenance) (Result, error) {
	request.Host = r.Host
	state := r.survey(ctx, request)
	state.Maintenance = maintenance
	result := Result{State: &state}
	if state.Nodes[0].HoldsLease {
		result.NextHosts = []string{r.Host}
	}
	return result, report.HandoverError(state, false)
}

// Handover moves what this node holds, in a run of its own. A Pause means the same as for Apply.
func (r *Reconciler) Handover(
	ctx context.Context, maintenance run.Maintenance, waiting *run.State,
) (result Result, err error) {
	state := planner.Part(run.Handover, run.Request{Host: r.Host})
	state.Maintenance = maintenance
	if maintenance.From == nil {
		state.Maintenance.From = []string{r.Host}
	}
	end := r.takeTurnAlone(ctx, state, waiting)
	if end.decision.Pause > 0 {
		return Result{State: &end.State, Pause: end.decision.Pause}, nil
	}
	r.addMaintenanceResult(&result, end.State)
	result.Notes, result.Degraded = result.Report, end.FailedWith(run.Degraded)
	return result, report.HandoverError(end.State, result.Changed || !end.Ended)
}

func (r *Reconciler) addMaintenanceResult(result *Result, state run.State) {
	result.Report, result.Warnings = report.Maintenance(state, r.Policy.Check)
	result.Changed = state.Maintenance.Handovers > 0 || state.Maintenance.MovedEtcd ||
		state.Any(func(n *run.Node) bool { return n.AddressCorrected })
}
