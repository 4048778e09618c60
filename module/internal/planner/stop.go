package planner

import (
	"vipboot.kubevip/module/internal/handover"
	"vipboot.kubevip/module/internal/report"
	"vipboot.kubevip/module/internal/run"
)

// turnsPerNode bounds a run. A node needs five at most.
const turnsPerNode = 12

func (p *Planner) limitTurns() run.Decision {
	if !p.HasFailed() && p.Turns-p.LockWait.Pauses > turnsPerNode*len(p.Nodes) {
		return p.fail(run.Aborted, report.TooManyTurns)
	}
	return proceed
}

// stopOnInterrupt begins nothing more. A handover under way is ended, and a change in flight is rolled back.
func (p *Planner) stopOnInterrupt() run.Decision {
	if p.view.Interrupt == nil || p.interrupted {
		return proceed
	}
	p.interrupted, p.rejoin = true, nil
	if p.handover != nil {
		p.handover.CallOff()
	}
	if p.self.Status == run.Written {
		p.podWait = nil
	}
	p.Fail(run.Aborted, report.Interrupted.With(p.self.Host, p.view.Interrupt))
	return run.DoWhileWaiting()
}

// handleActionError ends what the action was part of.
// A write to a Lease may just have lost a race, and is decided anew.
func (p *Planner) handleActionError(failed *run.ActionError) run.Decision {
	if failed == nil || ((failed.Verb == run.TakeLock || failed.Verb == run.TransferLease) && !p.overdue()) {
		return proceed
	}
	self := p.self
	if failed.Verb == run.MoveEtcdLeader {
		self.EtcdSeenTo = true
		self.Warn(report.EtcdStays.With(self.Host, failed.Err))
		return run.Do()
	}
	p.Fail(run.Aborted, report.ActionError(self.Host, *failed))
	// After the first two the journal stays, for the next run.
	switch failed.Verb {
	case run.CloseJournal:
		self.Status, self.Finished, p.podWait = run.Failed, true, nil
	case run.RestoreManifest:
		self.Status = run.RollbackFailed
	case run.AssignVIP:
		p.restoredLostVIP = true
	case run.AddTemporaryVIP, run.TransferLease, run.ReleaseVIP, run.RemoveTemporaryVIP:
		p.handover, self.KeepsTemporaryVIP = nil, true
		p.leaveStrays()
		if self.Status == run.RollbackPending {
			self.Status = run.RollbackFailed
		}
	}
	return run.Do()
}

// waitForTemporaryVIPs is for one that is still needed when all else is done. removeLeftoverVIP ends the wait.
func (p *Planner) waitForTemporaryVIPs() run.Decision {
	node := p.Find(func(n *run.Node) bool { return n.HasTemporaryVIP && !n.KeepsTemporaryVIP && n.Reachable() })
	return p.on(node, func() run.Decision {
		if !p.overdue() {
			return run.WaitFor(report.NoHolderYet)
		}
		return p.endHandover(handover.AbandonLeftover(p.observation()))
	})
}

// skipToEnd is for a phase that finds nothing left for those after it.
func (p *Planner) skipToEnd(lines ...string) run.Decision {
	p.tell(lines...)
	return p.follow(epilogue)
}

func (p *Planner) endRun() run.Decision {
	p.Ended = true
	if p.IsOnlyBlocked() && p.Maintenance.BestEffort {
		p.self.Warn(report.GoesOnAnyway.With(report.Failures(p.State)))
		p.Failures = nil
	}
	decision := run.Decision{Kind: run.End}
	// A host that was lost may still be at work, and keeps the lock alive until it is done.
	mayBeAtWork := p.HasFailed() && p.Any(func(n *run.Node) bool { return !n.Reachable() })
	if p.holdsLock() && !mayBeAtWork && !p.Maintenance.Renewal {
		decision.Actions = []run.Action{{Verb: run.ReleaseLock}}
	}
	return decision
}
