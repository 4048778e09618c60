package planner

import (
	"cmp"
	"maps"
	"slices"

	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/handover"
	"vipboot.kubevip/module/internal/report"
	"vipboot.kubevip/module/internal/run"
)

// startHandover runs on the holder. verifying is the successor's host if the handover is to verify its new pod.
func (p *Planner) startHandover(successor fact.ControlPlane, verifying string) run.Decision {
	if p.view.IsSelf(successor.Identity()) {
		return p.fail(run.Aborted, report.SameIdentity.With(p.self.Host, successor.Name, successor.Identity()))
	}
	request := handover.Request{
		Successor: successor, Transfers: p.transfersTo(successor),
		AllowDeadKubelet: p.Workflow == run.Handover || p.Workflow == run.Vacate,
		PodWillChange:    p.self.Status == run.Pending, Rejoin: p.Workflow.MovesLeases() && !p.Maintenance.Shutdown,
		Shutdown: p.Maintenance.Shutdown,
	}
	fallbacks := p.fallbacks(request)
	request.Fallback, _ = p.bestSuccessor(fallbacks)
	prepared, missing := handover.Prepare(p.view, request)
	if missing != "" {
		return p.await(missing)
	} else if request.Fallback.Name == "" && p.waited() < run.HeartbeatTimeout && p.mayBecomeAble(fallbacks) {
		return run.WaitFor(report.NoFallbackYet.With(successor.Name))
	}
	p.handover, p.verifying = prepared, verifying
	return fenced(prepared.FirstActions()...)
}

// fallbacks are the nodes that could take a routed VIP in the successor's place.
func (p *Planner) fallbacks(request handover.Request) []fact.ControlPlane {
	claim := p.view.Claim()
	movesVIP := slices.ContainsFunc(request.Transfers, func(transfer run.Transfer) bool {
		return transfer.Lease == claim.Lease
	})
	if claim.Mode.OnLink() || !movesVIP {
		return nil
	}
	return slices.DeleteFunc(p.candidates(), func(other fact.ControlPlane) bool {
		// A drill goes on from whoever has the VIP, and so must be able to call that node.
		outside := p.Workflow == run.Drill && p.nodeOf(other) == nil
		return outside || other.Name == request.Successor.Name || other.Failure.Cause != "" ||
			!p.view.IsCandidate(other, claim.Lease)
	})
}

func (p *Planner) continueHandover() run.Decision {
	decision, result := p.handover.Next(p.observation())
	if result == nil {
		return decision
	}
	return p.endHandover(decision, *result)
}

// endHandover puts the result into the run's state.
func (p *Planner) endHandover(decision run.Decision, result handover.Result) run.Decision {
	changed := p.Node(p.verifying)
	// In a rollout only a host with a change reports, and the node that is being verified is one.
	cmp.Or(changed, p.self).Warn(result.Warnings...)
	p.handover, p.verifying, p.rejoin = nil, "", result.Rejoin
	p.ServedVIPs = run.Add(p.ServedVIPs, result.ServedVIPs...)
	for index, attempt := range result.Attempts {
		verifies := changed != nil && index == 0 && !result.Elected
		if attempt.Failed() {
			decision.Actions = append(decision.Actions, p.successorFailed(attempt, verifies)...)
		} else if verifies && changed.Status == run.Running {
			changed.HandoversPassed++
			changed.Note(report.Served.With(p.self.Host))
		}
	}
	if result.Recovered != "" {
		decision.Actions = append(decision.Actions, run.Action{Verb: run.AnnotateNode, Node: result.Recovered})
	}
	if p.Workflow.MovesLeases() && result.Transferred {
		p.recordHandover(result)
	}
	if result.Abandoned != "" {
		p.self.KeepsTemporaryVIP, p.Summary.FailedHandover = true, false
		p.Fail(run.VIPLost, report.TemporaryVIPStays.With(p.self.Host, result.Abandoned))
	}
	return decision
}

// successorFailed annotates the Node, unless the fault may be that of a new Pod, which is rolled back.
func (p *Planner) successorFailed(attempt run.Attempt, verifies bool) []run.Action {
	message := report.FailedAttempt(attempt)
	p.Summary.FailedHandover = true
	switch {
	case verifies:
		p.Fail(run.Aborted, report.DidNotServe.With(attempt.Node, message))
	case p.Maintenance.To != "" && !p.HasFailed():
		p.Fail(run.Blocked, report.CouldNotTakeVIP.With(attempt.Node, message))
	default:
		p.failedSuccessors = maps.Collect(maps.All(p.failedSuccessors))
		p.failedSuccessors[attempt.Node] = report.FailedBefore.With(attempt.Cause, attempt.Outage.Seconds())
	}
	// A successor may be going down together with this node, which is no fault to remember.
	if (verifies && !attempt.Unreachable) || p.Maintenance.Shutdown {
		return nil
	}
	failure := fact.HandoverFailure{Cause: attempt.Cause, Remedy: attempt.Remedy}
	return []run.Action{{Verb: run.AnnotateNode, Node: attempt.Node, Failure: failure}}
}

func (p *Planner) recordHandover(result handover.Result) {
	p.Maintenance.Handovers++
	p.recordAttempts(result.Attempts...)
	if result.Moved && p.Workflow != run.Drill {
		p.self.Vacated = true
		p.tell(report.HandedOver.With(p.self.Host, report.Transfers(p.view.Claim(), result.Transfers)))
	}
}

func (p *Planner) recordAttempts(attempts ...run.Attempt) {
	p.Maintenance.Attempts = slices.Concat(p.Maintenance.Attempts, attempts)
}

func (p *Planner) continueRejoin() run.Decision {
	decision, missing := p.rejoin.Next(p.observation())
	if !decision.Proceeds() {
		return decision
	}
	if missing != "" {
		p.self.Warn(report.NoStandbyYet.With(p.self.Host, missing))
	}
	if p.rejoin.ChangedManifest() && p.self.Revision != "" {
		p.self.Revision = p.view.Revision()
	}
	p.rejoin = nil
	return run.Do()
}
