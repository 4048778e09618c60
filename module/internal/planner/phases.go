// Package planner decides, from evidence alone, what a run does next. It does no I/O and reads no clock.
//
// A workflow is a list of phases. For each new view the planner goes through the list from the top, and the first
// phase that has something to do decides. A phase finds its work in the run's state, so any node can go on with a run
// that another has begun. A phase whose work lies on another node passes the turn there.
package planner

import (
	"vipboot.kubevip/module/internal/report"
	"vipboot.kubevip/module/internal/run"
)

type phaseFunc func(*Planner) run.Decision

// phase has a function for a real run, and one for check mode. Check mode skips a phase that has none.
type phase struct{ run, check phaseFunc }

func readOnly(decide phaseFunc) phase { return phase{decide, decide} }

// Every turn begins with these, whatever has become of the run: what a node has begun, it ends.
var prologue = []phase{
	readOnly((*Planner).stopOnInterrupt),
	{run: (*Planner).continueActivity},
	{run: (*Planner).removeLeftoverVIP},
	{run: (*Planner).removeStrayVIP},
	{run: (*Planner).restoreLostVIP},
	readOnly((*Planner).limitTurns),
}

// survey is also how every rollout begins. chooseStrategy picks one of the next two lists.
var survey = []phase{
	{run: (*Planner).takeLock},
	readOnly((*Planner).resumeChange),
	readOnly((*Planner).surveyNodes),
	readOnly((*Planner).chooseStrategy),
}

// rolloutOneByOne is gone through once for each node, and ends that node's change before it begins the next.
var rolloutOneByOne = []phase{
	{(*Planner).writeNextNode, (*Planner).describeOrder},
	{run: (*Planner).waitForNewPod},
	{(*Planner).verifyByHandover, (*Planner).describeVerification},
	{run: (*Planner).closeJournal},
	{run: (*Planner).requireClusterAccess},
}

// rolloutAllAtOnce writes every node before it waits for any, because the one that blocks the VIP may come last.
var rolloutAllAtOnce = []phase{
	{(*Planner).writeAllNodes, (*Planner).describeAllNodes},
	{run: (*Planner).waitForAllPods},
	{run: (*Planner).requireAdvertisement},
	{run: (*Planner).waitForForcedVIP},
}

// rollback follows any failure. It restores every node before it waits for any, and needs no lock.
var rollback = []phase{
	{run: (*Planner).restoreManifests},
	{run: (*Planner).waitForRestoredPods},
	{run: (*Planner).closeJournal},
}

// moveLeases is a handover and a vacate. Like a drill, it takes the lock only when there is something to move.
var moveLeases = []phase{
	{run: (*Planner).waitForOtherRun},
	{run: (*Planner).lockForRenewal},
	readOnly((*Planner).surveyNodes),
	readOnly((*Planner).requireSpareNode),
	readOnly((*Planner).requireElection),
	readOnly((*Planner).resolveNames),
	readOnly((*Planner).moveEtcdLeader),
	{(*Planner).vacateSources, (*Planner).describeSources},
}

var drill = []phase{
	{run: (*Planner).waitForOtherRun},
	readOnly((*Planner).surveyNodes),
	readOnly((*Planner).requireElection),
	readOnly((*Planner).requireHolderInRun),
	{(*Planner).tryEachNode, (*Planner).describeDrill},
	readOnly((*Planner).concludeDrill),
}

// Every run ends with these.
var epilogue = []phase{
	{run: (*Planner).waitForTemporaryVIPs},
	{run: (*Planner).passToReleaseLock},
	readOnly((*Planner).endRun),
}

func (p *Planner) decide() run.Decision {
	if decision := p.follow(prologue); !decision.Proceeds() {
		return decision
	}
	if p.HasFailed() {
		return p.follow(rollback, epilogue)
	}
	switch p.Workflow {
	case run.Survey:
		return p.follow(survey, epilogue)
	case run.Rollout:
		if p.Strategy == run.AllAtOnce {
			return p.follow(survey, rolloutAllAtOnce, epilogue)
		}
		return p.follow(survey, rolloutOneByOne, epilogue)
	case run.Handover, run.Vacate:
		return p.follow(moveLeases, epilogue)
	case run.Drill:
		return p.follow(drill, epilogue)
	}
	return p.fail(run.Aborted, report.UnknownWorkflow.With(p.Workflow))
}

// follow gives the decision of the first phase that has something to do.
func (p *Planner) follow(lists ...[]phase) run.Decision {
	for _, phases := range lists {
		for _, phase := range phases {
			decide := phase.run
			if p.Policy.Check {
				decide = phase.check
			}
			if decide == nil {
				continue
			}
			if decision := decide(p); !decision.Proceeds() {
				return decision
			}
		}
	}
	return proceed
}
