package planner

import (
	"slices"

	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/handover"
	"vipboot.kubevip/module/internal/health"
	"vipboot.kubevip/module/internal/report"
	"vipboot.kubevip/module/internal/run"
)

// These phases correct the node's own addresses. They need no lock, since no run could want them otherwise.

// removeLeftoverVIP is for a temporary VIP that has outlived a restart, or the run that made it.
func (p *Planner) removeLeftoverVIP() (decision run.Decision) {
	self := p.self
	podMayBeAway := self.Status.Is(run.Written, run.RollbackPending, run.RollingBack) ||
		(self.Status == run.Pending && p.view.Journal != nil)
	if self.HasTemporaryVIP && !self.KeepsTemporaryVIP && !podMayBeAway {
		p.verifying = ""
		p.handover, decision = handover.RemoveLeftover(p.view)
	}
	return decision
}

// removeStrayVIP takes an address off this node while another leads and answers for it.
func (p *Planner) removeStrayVIP() run.Decision {
	strays := p.newStrays()
	if strays == nil {
		return proceed
	}
	p.self.AddressCorrected = true
	p.leaveStrays()
	for _, stray := range strays {
		holder := p.view.Election(stray.Lease).Holder.Value()
		p.self.Note(report.RemovedStrayVIP.With(stray.IP, stray.AssignedInterface, p.self.Host, holder))
	}
	return run.Do(run.Action{Verb: run.ReleaseVIP, Addresses: strays})
}

func (p *Planner) newStrays() (strays []fact.Address) {
	for _, stray := range p.view.StrayAddresses() {
		if !slices.Contains(p.seenStrays, stray.IP) {
			strays = append(strays, stray)
		}
	}
	return strays
}

// leaveStrays is for the rest of the turn, so that an address which cannot be removed does not hold the run up.
func (p *Planner) leaveStrays() {
	for _, stray := range p.view.StrayAddresses() {
		p.seenStrays = run.Add(p.seenStrays, stray.IP)
	}
}

// restoreLostVIP puts back an address that this node advertises without having it.
func (p *Planner) restoreLostVIP() run.Decision {
	lost := p.view.LostAddresses()
	if lost == nil || p.restoredLostVIP {
		return proceed
	}
	p.restoredLostVIP, p.self.AddressCorrected = true, true
	for _, address := range lost {
		p.self.Warn(report.RestoredLostVIP.With(p.self.Host, address.IP, address.Interface, health.LostAddressAdvice))
	}
	return run.Do(run.Action{Verb: run.AssignVIP, Addresses: lost})
}
