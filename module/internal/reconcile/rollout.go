package reconcile

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/planner"
	"vipboot.kubevip/module/internal/report"
	"vipboot.kubevip/module/internal/run"
	"vipboot.kubevip/module/internal/settings"
)

// A rollout by the role is Prepare on each host, then one Turn after another, then Finish on each host with a change.
// Apply is all of that on a node that can call no other.

// Result is what a call has done. It is filled in as far as the call got, also on failure.
type Result struct {
	// Changed leaves out the manifest, whose text the caller can compare.
	Changed, Verified bool
	Notes, Warnings   []string
	// State is for the next call of the run, if there is one. NextHosts says who takes that, and Pause how much later.
	State     *run.State
	NextHosts []string
	Pause     time.Duration
	// Report tells of a run that has ended.
	Report []string
	// Degraded means that it has stopped because the control plane cannot spare this node now.
	Degraded bool
}

// Apply makes this node's change in a run of its own, and sees the other nodes through the API and on the link.
// If it gives a Pause, another run has the lock: call it again after that, with the State.
func (r *Reconciler) Apply(
	ctx context.Context, change Change, request run.Request, waiting *run.State,
) (Result, error) {
	stages := r.Config.Stages()
	if result, done, err := r.applyWithoutRun(ctx, change); done {
		return result, err
	}
	end := r.takeTurnAlone(ctx, planner.Part(run.Rollout, r.request(request, newID())), waiting)
	if end.decision.Pause > 0 {
		return Result{State: &end.State, Pause: end.decision.Pause}, nil
	}
	result, err := r.rolloutResult(end.State)
	if err != nil {
		return result, err
	}
	result.Notes = append(result.Notes, end.Summary.Lines...)
	return result, r.cleanUp(ctx, stages...)
}

// Prepare does all that restarts nothing. If the node needs a rollout, it gives its part in that as the State.
func (r *Reconciler) Prepare(ctx context.Context, change Change, request run.Request) (Result, error) {
	if result, done, err := r.applyWithoutRun(ctx, change); done {
		return result, err
	}
	part, err := r.checkChange(ctx, request)
	if err != nil || r.Policy.Check {
		// Check mode stores no options, so its run goes by this survey.
		return Result{State: &part}, err
	}
	// No other host sees this one's role defaults, and a variable may differ each time it is read.
	stage, err := r.Config.Stage()
	return Result{State: new(planner.Part(run.Rollout, r.request(request, stage)))}, err
}

// applyWithoutRun is for a node with nothing to do, for a fresh one, and for an operator who wants no safeguards.
func (r *Reconciler) applyWithoutRun(ctx context.Context, change Change) (result Result, done bool, err error) {
	r.change = change
	switch {
	case !change.Differs && (change.AtOnce || r.Policy.Check || !r.needsRun(ctx)):
	case change.AtOnce:
		err = r.writeAtOnce(ctx, &result)
	case r.Policy.Timeout == 0, change.Force && r.Policy.Check:
		// Without a blocker there is nothing that a survey could refuse.
		if change.Differs && len(change.Blockers(ctx)) > 0 {
			_, err = r.checkChange(ctx, run.Request{})
		}
		if err == nil {
			err = r.writeAtOnce(ctx, &result)
		}
	default:
		return result, false, nil
	}
	if err != nil {
		return result, true, err
	}
	result.Verified = true
	return result, true, r.cleanUp(ctx, r.Config.Stages()...)
}

func (r *Reconciler) writeAtOnce(ctx context.Context, result *Result) error {
	if !r.change.Differs {
		return nil
	}
	if err := r.change.Grant(ctx); err != nil || r.Policy.Check {
		return err
	}
	old := r.Files.Manifest()
	if old.Digest != "" {
		if _, err := r.Files.BackUp(); err != nil {
			result.Warnings = append(result.Warnings, report.BackupFailed.With(err))
		}
	}
	if err := r.Files.Write(ctx, r.change.Desired); err != nil {
		return err
	}
	if old.Digest != "" && !r.change.AtOnce {
		r.History.Remember(r.newPod(old.Summary.Claim.Identity, report.Origin(report.Unguarded, r.User)),
			fact.Pod{})
	}
	return r.Files.SetJournal(nil)
}

func (r *Reconciler) cleanUp(ctx context.Context, stages ...string) error {
	if !r.Policy.Check {
		r.Config.RemoveStages(stages...)
	}
	return r.change.CleanUp(ctx)
}

// checkChange surveys this node, and refuses a change that the whole run would. It takes no lock and writes nothing.
func (r *Reconciler) checkChange(ctx context.Context, request run.Request) (run.State, error) {
	state := r.survey(ctx, r.request(request, newID()))
	if state.HasFailed() {
		return state, settings.Refusal{report.Failures(state)}
	}
	return state, nil
}

func (r *Reconciler) survey(ctx context.Context, request run.Request) run.State {
	policy := r.Policy
	policy.Check = true
	return r.takeTurn(ctx, planner.New(planner.Part(run.Survey, request), r.Host, nil, policy)).State
}

// Request completes what a host tells a run that it brings no change to.
func (r *Reconciler) Request(request run.Request) run.Request {
	request.Host, request.Revision = r.Host, fact.Files{ModTime: r.Files.Manifest().ModTime}.Revision()
	return request
}

func (r *Reconciler) request(request run.Request, stage string) run.Request {
	request.Stage = stage
	request.PodTemplateHash = r.change.Desired.Summary.PodTemplateHash
	request.Force = r.change.Force
	return r.Request(request)
}

func newID() string { return strings.ToLower(rand.Text()[:12]) }

func identified(state run.State, owner string) run.State {
	state.ID, state.Owner = newID(), fmt.Sprintf("%s, since %s UTC", owner, time.Now().UTC().Format(time.DateTime))
	return state
}

// takeTurnAlone starts from new views even after a wait for the lock, since the other run may have changed this node.
func (r *Reconciler) takeTurnAlone(ctx context.Context, state run.State, waiting *run.State) turnEnd {
	state = identified(state, report.Command(state.Maintenance)+" on "+r.Host)
	state.Summary.Origin = report.Origin(report.Purpose(state), r.User)
	if state.Maintenance.Renewal {
		state.ID = r.renewalID()
	}
	if waiting != nil {
		state.ID, state.LockWait = waiting.ID, waiting.LockWait
	}
	return r.takeTurn(ctx, planner.New(state, r.Host, nil, r.Policy))
}

// Begin gives the state for the first Turn of a run by the role.
func Begin(opening planner.Opening, host, user string) run.State {
	state := planner.Begin(opening)
	state.Summary.Initiator, state.Summary.Origin = host, report.Origin(report.Purpose(state), user)
	if opening.Migration {
		state.Summary.Origin = report.Origin(report.Migration, user)
	}
	return identified(state, "a play that began on "+host)
}

// Turn is this node's part of a run by the role, up to where another node must go on.
// staged says that the options are those which this host has frozen. lost is as in planner.New.
func (r *Reconciler) Turn(ctx context.Context, state run.State, staged bool, lost map[string]string) Result {
	turn := planner.New(state, r.Host, lost, r.Policy)
	if staged && turn.Node(r.Host).Status == run.Pending {
		if change, err := r.Config.Desired(ctx); err != nil {
			turn.Fail(run.Aborted, report.ChangeImpossible.With(r.Host, err))
		} else {
			r.change = change
		}
	}
	end := r.takeTurn(ctx, turn)
	result := Result{State: &end.State, NextHosts: []string{}, Pause: end.decision.Pause, Notes: []string{end.line}}
	switch {
	case end.decision.Kind == run.Pass:
		result.NextHosts = planner.NextHosts(end.State, end.decision.Host)
	case end.Ended && end.Workflow.MovesLeases():
		r.addMaintenanceResult(&result, end.State)
	}
	// An older stage is that of a dead run, or of one that has lost the race for the lock and must look again.
	if self := end.Node(r.Host); self.VIP != "" && end.Workflow == run.Rollout && !r.Policy.Check {
		r.Config.RemoveStages(slices.DeleteFunc(r.Config.Stages(), func(name string) bool {
			return name >= self.Stage
		})...)
	}
	return result
}

// RunOf finds, among the last states of the runs that the play has seen, the one that has had this host's part.
// staged says that the host's frozen options still exist.
func RunOf(part run.State, states []run.State, staged bool) run.State {
	own, state := part.Nodes[0], part
	for _, candidate := range states {
		if node := candidate.Node(own.Host); node != nil && node.Stage == own.Stage {
			state = candidate
		}
	}
	if !staged && !state.Node(own.Host).Touched && !state.HasFailed() {
		// The initiator knows nothing of this.
		state.Summary.Initiator = ""
		state.Fail(run.Aborted, report.ChangeWithdrawn.With(own.Host))
	}
	return state
}

// Finish gives a rollout's result for this host, and cleans up if it has worked. again means that the node, whose
// manifest was missing, has started from the kubeconfig for bootstrap and now has proof for another.
func (r *Reconciler) Finish(
	ctx context.Context, state run.State, staged, bestEffort bool,
) (result Result, again bool, err error) {
	self := state.Node(r.Host)
	result, err = r.rolloutResult(state)
	r.Config.RemoveStages(self.Stage)
	if bestEffort && state.Ended && state.IsOnlyBlocked() {
		err = nil
		if !self.HasNewManifest() {
			result.Warnings = append(result.Warnings, report.StaysAsItWas.With(r.Host, report.Failures(state)))
			return result, false, nil
		}
	}
	if err != nil || !staged || self.Revision != r.Request(run.Request{}).Revision {
		return result, false, err
	}
	r.change, err = r.Config.Desired(ctx)
	if err != nil || (r.change.Differs && !r.Policy.Check) {
		return result, err == nil, err
	}
	return result, false, r.cleanUp(ctx)
}

func (r *Reconciler) rolloutResult(state run.State) (Result, error) {
	self := state.Node(r.Host)
	rolledBack := self.Status.Is(run.RolledBack, run.RollbackFailed)
	result := Result{Changed: rolledBack || self.AddressCorrected, Notes: self.Notes, Warnings: self.Warnings}
	err := report.RolloutError(state, r.Host, result.Changed)
	// With the VIP and this API server both down, there is nothing to see and nothing to protect.
	result.Verified = err == nil &&
		(self.Status != run.Unobserved || (state.Strategy == run.AllAtOnce && !self.APIServerReady))
	return result, err
}
