package planner

import (
	"slices"
	"time"

	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/handover"
	"vipboot.kubevip/module/internal/podwait"
	"vipboot.kubevip/module/internal/report"
	"vipboot.kubevip/module/internal/run"
)

// Planner is one node's turn in a run.
type Planner struct {
	run.State
	Policy run.Policy

	// view and self hold for one decision.
	view *fact.View
	self *run.Node

	// At most one of these is set, and the turn does not end before it is over.
	podWait  *podwait.Wait
	handover *handover.Handover
	rejoin   *handover.Rejoin
	// verifying is the host whose new pod the handover is to verify, or is empty.
	verifying string
	// failedSuccessors says, by Node, how a handover of this turn has failed.
	failedSuccessors map[string]string

	progressAt, renewLockAt time.Duration
	seenStrays              []string
	// These are done at most once in a turn.
	interrupted, grantedRights, restoredLostVIP bool
}

var proceed run.Decision

// Next decides one step, and gives the planner as it stands once the decision's actions have worked.
// If one does not work, ask the planner from before again, with that error.
func (p Planner) Next(view *fact.View, failed *run.ActionError) (run.Event, Planner) {
	p.Nodes = slices.Clone(p.Nodes)
	p.podWait, p.handover, p.rejoin = clone(p.podWait), clone(p.handover), clone(p.rejoin)
	p.view, p.self = view, p.Node(view.Host)
	p.noteView()
	event, wasSurveyed := run.Event{At: view.Now, Activity: p.activity()}, p.self.VIP != ""
	event.Decision = p.handleActionError(failed)
	if event.Decision.Proceeds() {
		event.Decision = p.keepLock(p.decide())
	}
	if event.Decision.Kind == run.Progress {
		p.progressAt = view.Now
	}
	event.Surveyed = !wasSurveyed && p.self.VIP != ""
	return event, p
}

func clone[T any](value *T) *T {
	if value == nil {
		return nil
	}
	return new(*value)
}

// Scope is what the next view must hold.
func (p Planner) Scope() run.Scope {
	switch {
	case p.podWait != nil:
		return podwait.Scope
	case p.handover != nil:
		return p.handover.Scope()
	case p.rejoin != nil:
		return handover.RejoinScope
	}
	return run.Scope{Etcd: p.Workflow == run.Handover || p.Workflow == run.Vacate}
}

func (p *Planner) activity() run.Activity {
	switch {
	case p.podWait != nil:
		return run.WaitingForPod
	case p.handover != nil:
		return run.HandingOver
	case p.rejoin != nil:
		return run.Rejoining
	}
	return run.NoActivity
}

func (p *Planner) continueActivity() run.Decision {
	switch {
	case p.podWait != nil:
		return p.continuePodWait()
	case p.handover != nil:
		return p.continueHandover()
	case p.rejoin != nil:
		return p.continueRejoin()
	}
	return proceed
}

// noteView keeps what other nodes will need to know of this one.
func (p *Planner) noteView() {
	view, self := p.view, p.self
	self.HasTemporaryVIP = view.HasTemporaryVIP()
	if lease, read := view.Lease.Get(); read {
		p.Summary.Holder = lease.Holder
	}
	if !view.Lock.IsUnknown() {
		self.APIUnreachable = ""
	}
	if self.Status == run.Written && self.Change.Format == 0 && view.Journal != nil {
		p.takeOverJournal()
	}
	if view.Advertisements.IsUnknown() {
		return
	}
	self.Advertises, self.NotAdvertising = view.Advertisements.IsPresent(), ""
	if !self.Advertises {
		self.NotAdvertising = view.Advertisements.Why()
	}
	// A handover ends a node's sessions, so what was up before the change is collected over time.
	if self.Status == run.Pending {
		self.AdvertisedBefore = run.Add(self.AdvertisedBefore, view.Advertisements.Value()...)
	}
}

func (p *Planner) observation() run.Observation {
	dialedInVain := func(n *run.Node) bool { return n.VIP == run.VIPUnknown && n.DialedVIPs == nil && !n.HoldsVIP }
	return run.Observation{
		View: p.view, Waited: p.waited(), HoldsLock: p.holdsLock(),
		Baseline: run.Baseline{
			DialedVIPs: p.self.DialedVIPs, ServedVIPs: p.ServedVIPs,
			OnlyHolderDialed: len(p.ServedVIPs) == 0 && p.Any(dialedInVain),
		},
	}
}

func (p *Planner) waited() time.Duration { return p.view.Now - p.progressAt }

func (p *Planner) overdue() bool { return run.Observation{View: p.view, Waited: p.waited()}.Overdue() }

// on decides if this is that node, and otherwise passes the turn there. With no node it proceeds.
func (p *Planner) on(node *run.Node, decide func() run.Decision) run.Decision {
	switch node {
	case nil:
		return proceed
	case p.self:
		return decide()
	}
	return passTo(node)
}

func passTo(node *run.Node) run.Decision { return run.Decision{Kind: run.Pass, Host: node.Host} }

// await waits for evidence, and stops the run if it does not come.
func (p *Planner) await(missing string) run.Decision {
	if p.overdue() {
		return p.fail(run.Blocked, report.NoEvidence.With(p.self.Host, missing))
	}
	return run.WaitFor(missing)
}

func (p *Planner) fail(kind run.FailureKind, message string) run.Decision {
	p.Fail(kind, message)
	return run.Do()
}

func (p *Planner) tell(lines ...string) { p.Summary.Lines = run.Add(p.Summary.Lines, lines...) }
