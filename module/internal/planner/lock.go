package planner

import (
	"slices"

	"vipboot.kubevip/module/internal/report"
	"vipboot.kubevip/module/internal/run"
)

// The lock is a Lease that lets one run act at a time. Pauses are counted, so that no two clocks are ever compared.

func (p *Planner) holdsLock() bool {
	lock, held := p.view.Lock.Get()
	return held && lock.Run == p.ID
}

// takeLock proceeds if the run has the lock, or if this node cannot read it. A phase that needs it calls requireLock.
func (p *Planner) takeLock() run.Decision {
	lock, wait := p.view.Lock, &p.LockWait
	// Runs that force one node each must overlap: the VIP may not come back until all have written.
	if lock.IsUnknown() || p.holdsLock() || (len(p.Nodes) == 1 && p.isForced()) {
		return proceed
	}
	// Another run may have changed what was seen without the lock. A handover looks again only if it has met one.
	if p.Workflow == run.Rollout || lock.IsPresent() {
		p.forgetSurveys()
	}
	if lock.Value().Version != wait.Version && lock.IsPresent() {
		wait.Version, wait.Unchanged = lock.Value().Version, 0
	}
	switch {
	// A node that is going down cannot wait. The other run stops at its next write.
	case lock.IsAbsent(), p.Maintenance.Shutdown,
		wait.Unchanged >= int(max(lock.Value().Duration, run.LockDuration)/run.LockPause):
		return run.Do(run.Action{Verb: run.TakeLock})
	case wait.Pauses >= int(run.LockTimeout/run.LockPause):
		return p.fail(run.Aborted, report.LockTimedOut.With(lock.Value().Owner))
	}
	wait.Unchanged++
	wait.Pauses++
	decision := passTo(p.self)
	decision.Pause, decision.WaitingFor = run.LockPause, report.LockIsHeld.With(lock.Value().Owner)
	return decision
}

// waitForOtherRun comes first, because what another run is in the middle of is no ground for a decision.
func (p *Planner) waitForOtherRun() run.Decision {
	if p.view.Lock.IsPresent() && !p.Maintenance.Shutdown {
		return p.takeLock()
	}
	return proceed
}

func (p *Planner) requireLock() run.Decision {
	if decision := p.takeLock(); !decision.Proceeds() || p.holdsLock() {
		return decision
	}
	return p.await(report.LockUnreadable.With(p.view.Lock.Why()))
}

// fenced acts only if the lock is still this run's, which a compare-and-swap on it makes sure of.
func fenced(actions ...run.Action) run.Decision {
	return run.Do(slices.Insert(actions, 0, run.Action{Verb: run.TakeLock})...)
}

// keepLock shows a run that waits for the lock that this one is alive.
func (p *Planner) keepLock(decision run.Decision) run.Decision {
	switch {
	case len(decision.Actions) > 0 && decision.Actions[0].Verb == run.TakeLock:
	case decision.Kind == run.End, !p.holdsLock(), p.view.Now < p.renewLockAt:
		return decision
	default:
		decision.Actions = append(decision.Actions, run.Action{Verb: run.RenewLock})
	}
	p.renewLockAt = p.view.Now + run.LockRenewInterval
	return decision
}

// passToReleaseLock ends the run on a node that can reach the API, if there is one.
func (p *Planner) passToReleaseLock() run.Decision {
	if !p.view.Lock.IsUnknown() {
		return proceed
	}
	p.self.APIUnreachable = p.view.Lock.Why()
	return p.on(p.Find((*run.Node).HasAPIAccess), nil)
}
