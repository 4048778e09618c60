package planner

import (
	"vipboot.kubevip/module/internal/handover"
	"vipboot.kubevip/module/internal/podwait"
	"vipboot.kubevip/module/internal/report"
	"vipboot.kubevip/module/internal/run"
)

func (p *Planner) restoreManifests() run.Decision {
	return p.on(p.First(run.RollbackPending), p.restoreSelf)
}

func (p *Planner) restoreSelf() run.Decision {
	view, self := p.view, p.self
	// Only these failures roll back a change whose journal this run has closed itself.
	closedByOther := view.Journal == nil && !p.FailedWith(run.VIPLost) && !p.FailedWith(run.AdvertisementLost)
	if self.Revision != view.Revision() || closedByOther {
		self.Status = run.Superseded
		return run.Do()
	}
	// Whether this node serves decides about the temporary VIP, so that is worth a short wait.
	if view.HasVIP() && view.Holder.IsUnknown() && p.waited() < view.Claim().Renew {
		return run.WaitFor(view.Holder.Why())
	}
	self.Status = run.RollingBack
	return run.Do(append(handover.KeepThroughRestart(view),
		run.Action{Verb: run.RestoreManifest, Journal: self.Change})...)
}

func (p *Planner) waitForRestoredPods() run.Decision {
	return p.on(p.First(run.RollingBack), func() run.Decision {
		self := p.self
		switch {
		case self.Change.Backup == "":
			return p.rolledBack(run.RolledBack, report.RolledBackToNothing.With(self.Host))
		case (self.Broken && !self.OpenJournal) || self.APIServerDown || self.KubeletDown:
			return p.rolledBack(run.RolledBack, report.RolledBackToBroken.With(self.Host))
		}
		return p.startPodWait()
	})
}

func (p *Planner) endRollback(result podwait.Result) run.Decision {
	if result.Outcome == podwait.Running {
		return p.rolledBack(run.RolledBack, report.RolledBack.With(p.self.Host))
	}
	return p.rolledBack(run.RollbackFailed, report.RolledBackInVain.With(p.self.Host, result.Cause))
}

func (p *Planner) rolledBack(status run.Status, note string) run.Decision {
	p.self.Status, p.self.RollbackNote = status, note
	return run.Do()
}
