package planner

import (
	"vipboot.kubevip/module/internal/health"
	"vipboot.kubevip/module/internal/podwait"
	"vipboot.kubevip/module/internal/report"
	"vipboot.kubevip/module/internal/run"
)

func (p *Planner) waitForNewPod() run.Decision { return p.on(p.First(run.Written), p.startPodWait) }

func (p *Planner) startPodWait() run.Decision {
	view, self := p.view, p.self
	p.podWait = podwait.Start(podwait.Request{
		Change: self.Change, Rollback: self.Status == run.RollingBack, Strategy: p.Strategy, Policy: p.Policy,
		APIServerDown: self.APIServerDown, KubeletDown: self.KubeletDown,
	}, view.Now)
	if !view.HasTemporaryVIP() || self.KeepsTemporaryVIP {
		return run.Do()
	}
	// The temporary VIP may be from an earlier call, and only the call that adds it renews it.
	return run.Do(run.Action{
		Verb: run.AddTemporaryVIP, Addresses: view.TemporaryAddresses(), LongLived: view.IsOnlyControlPlane(),
	})
}

func (p *Planner) continuePodWait() run.Decision {
	decision, result := p.podWait.Next(p.observation())
	if result == nil {
		return decision
	}
	p.podWait = nil
	switch {
	case p.self.Status == run.RollingBack:
		return p.endRollback(*result)
	case result.Outcome == podwait.Running:
		return p.podRuns()
	case result.Outcome == podwait.Unobservable:
		return p.podUnobserved(result.Cause)
	}
	return p.podFailed(*result)
}

func (p *Planner) podRuns() run.Decision {
	view, self := p.view, p.self
	if view.Advertisements.IsAbsent() {
		self.Warn(report.StillNotAdvertising.With(self.Host, view.Advertisements.Why(),
			health.AdvertisementRemedy(view.Claim())))
	}
	if p.Strategy == run.AllAtOnce {
		self.Status = run.Verified
		return p.finishSelf()
	}
	self.Status = run.Running
	return run.Do()
}

func (p *Planner) podUnobserved(cause string) run.Decision {
	p.self.Status = run.Unobserved
	message := report.PodUnobserved.With(p.self.Host, cause)
	if p.Strategy == run.OneByOne || len(p.view.Others()) > 0 {
		p.self.Warn(message)
	} else {
		p.self.Note(message)
	}
	return p.finishSelf()
}

func (p *Planner) podFailed(result podwait.Result) run.Decision {
	self, kind := p.self, run.Aborted
	switch result.Outcome {
	case podwait.VIPLost:
		kind = run.VIPLost
	case podwait.AdvertisementLost:
		kind = run.AdvertisementLost
	case podwait.KubeletStopped:
		if self.Change.CanRollBack {
			kind = run.Blocked
		}
	}
	if self.Change.CanRollBack {
		return p.fail(kind, report.PodFailed.With(self.Host, result.Cause))
	}
	message := report.RepairFailed
	if p.isForced() {
		message = report.ForcedPodFailed
	}
	self.Status = run.Failed
	p.Fail(kind, message.With(self.Host, result.Cause))
	return p.finishSelf()
}
