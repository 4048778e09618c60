package sim

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"vipboot.kubevip/module/internal/health"
	"vipboot.kubevip/module/internal/planner"
	"vipboot.kubevip/module/internal/reconcile"
	"vipboot.kubevip/module/internal/report"
	"vipboot.kubevip/module/internal/run"
)

// This file is Ansible and the shell. It only carries results from one call to the next; each call is the real one.

type strategy int

const (
	linear strategy = iota
	serial
	free
	// commandLine runs on one node after another, each on its own.
	commandLine
)

// play is one run of a playbook or a command.
type play struct {
	// operation is empty for a rollout of value.
	operation    run.Workflow
	value        value
	request      run.Maintenance
	hosts        []*node
	strategy     strategy
	check, force bool
	// At step killAt the controller dies, and with killsModule the call too. At turn loseAt the connection does.
	killAt, loseAt, faultAt  int
	killsModule, lostForGood bool
	// At step interruptAt the call gets SIGTERM.
	interruptAt int

	steps, effects, turns int
	dead                  bool
	gone                  *node
	longLived             map[*candidate]bool
	parts                 map[*node]run.State
	ended                 run.State
	// said is all that the operator is told, and failure the errors among that.
	said    []string
	failure string
	// changed lists the nodes that it has written one by one.
	changed []*node
	// repairs means that the VIP was down at one of the writes that it made at once. The first may bring it back.
	repairs bool
	orphans sync.WaitGroup
}

var policy = run.Policy{Timeout: 40 * second, Stable: 2 * second}

func (r *play) isRollout() bool { return r.operation == "" }

func (r *play) String() string {
	text := fmt.Sprintf("a rollout of the %s Pod", r.value.name)
	if !r.isRollout() {
		text = "a " + string(r.operation)
	}
	if r.request.Shutdown || r.request.Renewal {
		text = report.Command(r.request)
	}
	if r.check {
		text += " in check mode"
	}
	return text + " begins on " + strings.Join(names(r.hosts), ", ")
}

func names(nodes []*node) (all []string) {
	for _, n := range nodes {
		all = append(all, n.name)
	}
	return all
}

func (r *play) hear(lines, warnings []string, failure string) {
	r.said = run.Add(r.said, lines...)
	for _, warning := range warnings {
		r.said = run.Add(r.said, "warning: "+warning)
	}
	if failure != "" {
		r.said, r.failure = run.Add(r.said, "error: "+failure), r.failure+" "+failure
	}
}

func (r *play) hearResult(result reconcile.Result, err error) {
	if err != nil {
		r.hear(nil, result.Warnings, err.Error())
	} else {
		r.hear(result.Notes, result.Warnings, "")
	}
}

// desync gives each goroutine instants of its own, so that a seed always gives the same order.
func (w *world) desync() {
	w.processes++
	now := time.Since(w.epoch)
	time.Sleep(now.Truncate(time.Millisecond) + time.Millisecond + time.Duration(w.processes) - now)
}

// call runs one process with the node locked.
func (w *world) call(r *play, n *node, do func(context.Context, *reconcile.Reconciler)) {
	time.Sleep(300 * time.Millisecond)
	for n.busy != nil && !r.check {
		time.Sleep(200 * time.Millisecond)
	}
	ctx, interrupt := context.WithCancelCause(context.Background())
	p := &process{world: w, on: n, play: r, desired: &r.value, interrupt: interrupt}
	if !r.check {
		n.busy = p
	}
	defer func() {
		if fault := recover(); fault != nil && fault != (killed{}) {
			panic(fault)
		} else if fault != nil {
			w.tell("the process on %s is killed", n.name)
			w.checkLastGoodManifest(n)
		}
		p.exit()
	}()
	reconciler := &reconcile.Reconciler{
		Host: n.name, Files: p, API: p, Network: p, Etcd: p, Config: p, History: p, Policy: policy, Trace: p.trace,
		Now: func() time.Time { return time.Now().Add(n.skew) },
	}
	reconciler.Policy.Check = r.check
	do(ctx, reconciler)
}

func (w *world) perform(r *play) {
	w.desync()
	w.tell("== %s", r)
	r.longLived, r.parts = map[*candidate]bool{}, map[*node]run.State{}
	switch {
	case r.strategy == commandLine, r.strategy == serial && r.isRollout():
		w.oneAfterAnother(r)
	case !r.isRollout():
		w.maintain(r)
	case r.strategy == linear:
		w.batch(r, r.hosts)
	default:
		w.sideBySide(r)
	}
	switch {
	case r.dead:
		w.tell("== the run is dead")
	case r.failure != "":
		w.tell("== the run fails")
	default:
		w.tell("== the run succeeds")
	}
	w.checkText(r.said)
}

func (w *world) oneAfterAnother(r *play) {
	for _, n := range r.hosts {
		switch {
		case r.failure != "" || r.dead:
		case r.strategy == serial:
			w.batch(r, []*node{n})
		default:
			w.command(r, n)
		}
	}
}

func (w *world) sideBySide(r *play) {
	var group sync.WaitGroup
	for _, n := range r.hosts {
		time.Sleep(100 * time.Millisecond)
		group.Go(func() {
			w.desync()
			if w.prepare(r, n) {
				w.finish(r, n, w.rollOut(r, n, r.hosts))
			}
		})
	}
	group.Wait()
}

// command is apply or handover on the node itself.
func (w *world) command(r *play, n *node) {
	deadline := time.Now().Add(run.ShutdownTimeout)
	for waiting := (*run.State)(nil); ; {
		var result reconcile.Result
		var err error
		w.call(r, n, func(ctx context.Context, reconciler *reconcile.Reconciler) {
			if r.isRollout() {
				change, _ := reconciler.Config.Desired(ctx)
				result, err = reconciler.Apply(ctx, change, run.Request{}, waiting)
				return
			}
			if r.request.Shutdown {
				var cancel context.CancelFunc
				ctx, cancel = context.WithDeadlineCause(ctx, deadline, errors.New("the shutdown cannot wait"))
				defer cancel()
			}
			result, err = reconciler.Handover(ctx, r.request, waiting)
		})
		if result.Pause == 0 {
			r.hearResult(result, err)
			w.afterCommand(r, n, deadline, result.Degraded)
			if r.isRollout() && err == nil && !r.dead {
				w.checkVerified(r, n, result)
			}
			return
		}
		time.Sleep(result.Pause)
		waiting = result.State
	}
}

// afterCommand is what the handover was for: the node goes down, or its API server restarts.
func (w *world) afterCommand(r *play, n *node, deadline time.Time, putOff bool) {
	w.catchUp()
	switch {
	case r.request.Shutdown:
		w.require(9, time.Since(deadline) <= run.ShutdownGracePeriod+second, "%s holds its shutdown up", n.name)
		w.tell("%s goes down", n.name)
		n.kubeletUp, n.apiUp = false, false
		w.stop(n, false)
		n.assigned, n.temporaryUntil = nil, 0
		w.sleep(15 * second)
	case putOff:
		w.call(r, n, func(ctx context.Context, reconciler *reconcile.Reconciler) { reconciler.ReleaseRenewalLock(ctx) })
	case r.request.Renewal:
		w.tell("the API server of %s restarts", n.name)
		w.require(1, !slices.ContainsFunc(w.nodes, func(n *node) bool { return !n.apiUp }), "two restart together")
		n.apiUp = false
		w.sleep(40 * second)
		n.apiUp = true
		w.tell("the API server of %s is ready", n.name)
		w.call(r, n, func(ctx context.Context, reconciler *reconcile.Reconciler) {
			r.hearResult(reconcile.Result{}, reconciler.EndRenewal(ctx))
		})
	}
}

func (w *world) batch(r *play, batch []*node) {
	changed := slices.DeleteFunc(slices.Clone(batch), func(n *node) bool { return !w.prepare(r, n) })
	if len(changed) == 0 {
		return
	}
	state := w.rollOut(r, changed[0], batch)
	for _, n := range changed {
		w.finish(r, n, state)
	}
	if !r.dead {
		r.hear([]string{strings.Join(report.Rollout(state), " ")}, nil, "")
	}
}

// prepare reports whether the host has a part in the rollout.
func (w *world) prepare(r *play, n *node) (hasPart bool) {
	if r.dead {
		return false
	}
	w.call(r, n, func(ctx context.Context, reconciler *reconcile.Reconciler) {
		change, _ := reconciler.Config.Desired(ctx)
		result, err := reconciler.Prepare(ctx, change, run.Request{})
		r.hearResult(result, err)
		hasPart = result.State != nil && err == nil
		r.parts[n] = *cmp.Or(result.State, new(planner.Part(run.Rollout, reconciler.Request(run.Request{}))))
	})
	return hasPart
}

func (w *world) rollOut(r *play, first *node, batch []*node) run.State {
	opening := planner.Opening{Workflow: run.Rollout, Hosts: names(r.hosts), Batch: names(batch)}
	for _, n := range r.hosts {
		if part, prepared := r.parts[n]; prepared {
			opening.Parts = append(opening.Parts, part)
		}
	}
	return *w.takeTurns(r, first, reconcile.Begin(opening, first.name, "")).State
}

func (w *world) finish(r *play, n *node, state run.State) {
	if r.dead || n == r.gone {
		r.failure += " (no finish on " + n.name + ")"
		return
	}
	w.call(r, n, func(ctx context.Context, reconciler *reconcile.Reconciler) {
		part := r.parts[n]
		staged := r.check || slices.Contains(n.stages, part.Nodes[0].Stage)
		state = reconcile.RunOf(part, []run.State{state}, staged)
		isCurrent := state.Node(n.name).Revision == reconciler.Request(run.Request{}).Revision
		result, _, err := reconciler.Finish(ctx, state, staged, false)
		r.hearResult(result, err)
		r.parts[n] = planner.Part(run.Rollout, reconciler.Request(run.Request{}))
		if err == nil && isCurrent && state.Node(n.name).Touched {
			w.checkVerified(r, n, result)
		}
	})
}

func (w *world) maintain(r *play) {
	opening := planner.Opening{Workflow: r.operation}
	for _, n := range r.hosts {
		w.call(r, n, func(ctx context.Context, reconciler *reconcile.Reconciler) {
			if result, err := reconciler.Survey(ctx, run.Request{}, r.request); err == nil {
				opening.Parts = append(opening.Parts, *result.State)
			}
		})
	}
	if len(opening.Parts) < len(r.hosts) {
		r.failure += " (no survey)"
		return
	}
	last := w.takeTurns(r, r.hosts[0], reconcile.Begin(opening, r.hosts[0].name, ""))
	r.hear(last.Report, last.Warnings, report.Failures(*last.State))
	if !last.State.Ended {
		r.failure += " (cut off)"
	}
}

// takeTurns calls the first of the next hosts, and the next where that fails.
func (w *world) takeTurns(r *play, first *node, state run.State) reconcile.Result {
	last, lost := reconcile.Result{State: &state, NextHosts: []string{first.name}}, map[string]string{}
	for len(last.NextHosts) > 0 && !r.dead {
		n, given := w.node(last.NextHosts[0]), *last.State
		r.turns++
		if r.turns != r.loseAt && n != r.gone {
			last, lost = w.turn(r, n, given, lost), map[string]string{}
			continue
		}
		if n != r.gone {
			w.tell("the connection to %s is lost", n.name)
			r.orphans.Go(func() {
				w.desync()
				w.turn(r, n, given, nil)
			})
			if r.lostForGood {
				r.gone = n
			}
		}
		time.Sleep(second)
		last.NextHosts, lost[n.name] = last.NextHosts[1:], "ssh has ended"
	}
	w.checkText(last.State)
	w.require(9, !strings.Contains(report.Failures(*last.State), report.TooManyTurns), "the turn goes in a circle")
	r.ended = *last.State
	return last
}

func (w *world) turn(r *play, n *node, state run.State, lost map[string]string) reconcile.Result {
	result := reconcile.Result{State: &state}
	w.call(r, n, func(ctx context.Context, reconciler *reconcile.Reconciler) {
		result = reconciler.Turn(ctx, state, slices.Contains(n.stages, state.Node(n.name).Stage), lost)
	})
	time.Sleep(result.Pause)
	// A full trip through JSON for every turn would double the simulator's time.
	if w.versions%8 == 0 {
		text, err := json.Marshal(result.State)
		result.State = &run.State{}
		w.require(11, err == nil && json.Unmarshal(text, result.State) == nil, "the state cannot be assigned: %v", err)
	}
	return result
}

func (w *world) status(n *node) (status health.Report) {
	w.call(&play{check: true}, n, func(ctx context.Context, reconciler *reconcile.Reconciler) {
		view, neighbour := reconciler.Examine(ctx, false)
		status = health.Evaluate(health.Evidence{View: view, Neighbour: neighbour})
	})
	return status
}
