package reconcile

import (
	"context"
	"time"

	"vipboot.kubevip/module/internal/clock"
	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/planner"
	"vipboot.kubevip/module/internal/report"
	"vipboot.kubevip/module/internal/run"
)

// turnEnd is how a turn has ended. The decision is zero if it was cut off.
type turnEnd struct {
	run.State
	decision run.Decision
	line     string
}

// takeTurn does all that is this node's to do. When stop ends, the planner is told, and has the grace period to
// leave the node in order. After that the node is left as a kill would leave it, which the next run repairs.
func (r *Reconciler) takeTurn(stop context.Context, current planner.Planner) turnEnd {
	ctx, cancel := clock.WithGrace(stop, current.Maintenance.GracePeriod())
	defer cancel()
	r.startObserving(ctx)
	recorder := report.Recorder{Progress: r.Progress}
	var failed *run.ActionError
	var view *fact.View
	for {
		scope := current.Scope()
		if view == nil {
			view = r.observe(ctx, scope)
			view.Interrupt = context.Cause(stop)
		}
		if ctx.Err() != nil {
			if !current.HasFailed() {
				current.Fail(run.HostLost, report.Interrupted.With(r.Host, context.Cause(stop)))
			}
			return turnEnd{State: current.State, line: recorder.Line(r.Host)}
		}
		event, next := current.Next(view, failed)
		decision := event.Decision
		recorder.Record(event)
		if r.Trace != nil {
			r.Trace(view, decision, current, next)
		}
		failed = r.act(ctx, view, next.State, decision.Actions)
		if failed == nil {
			current = next
		}
		var pause time.Duration
		switch {
		case failed != nil, decision.Kind == run.Wait && scope.Quick:
			pause = run.QuickPollInterval
		case decision.Kind == run.Pass, decision.Kind == run.End:
			current.Summary.Took += view.Now + decision.Pause
			return turnEnd{current.State, decision, recorder.Line(r.Host)}
		case decision.Kind == run.Wait:
			pause = run.PollInterval
		case len(decision.Actions) == 0 && scope == current.Scope():
			// Only the state has changed, so the view still holds.
			continue
		}
		_ = clock.Sleep(ctx, pause) // The top of the loop notices the end.
		view = nil
	}
}
