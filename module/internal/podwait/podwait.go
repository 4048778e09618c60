// Package podwait waits for the pod of a manifest that was just written or restored, and judges it. It does no I/O.
package podwait

import (
	"slices"
	"time"

	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/report"
	"vipboot.kubevip/module/internal/run"
)

// Request says which pod to wait for, and what may be expected of it.
type Request struct {
	Change fact.Journal
	// Rollback means that the manifest is the previous one again.
	Rollback bool
	Strategy run.Strategy
	Policy   run.Policy
	// APIServerDown and KubeletDown are as they were before the change.
	APIServerDown, KubeletDown bool
}

// Outcome is how a wait has ended.
type Outcome int

// The outcomes.
const (
	// Running means that the pod has run for long enough, with its rights and its sessions.
	Running Outcome = iota
	// Unobservable means that no report on the pod can be expected.
	Unobservable
	// PodFailed means that the pod is stuck, has restarted, or was not done in time.
	PodFailed
	// KubeletStopped means that the kubelet no longer reports, while the VIP works.
	KubeletStopped
	VIPLost
	AdvertisementLost
)

// Result has a Cause unless the pod is Running.
type Result struct {
	Outcome Outcome
	Cause   string
}

// Wait is the state of one wait.
type Wait struct {
	Request
	// firstStart is when the new pod's first container started. A start from before the write gives way to the next.
	firstStart            time.Time
	vipWorkedAt, syncedAt time.Duration
	unassignedOldAddress  bool
}

// Scope is what a wait needs to see.
var Scope = run.Scope{SkipServices: true, Log: true}

// Start begins a wait at that time.
func Start(request Request, now time.Duration) *Wait {
	return &Wait{Request: request, vipWorkedAt: now, syncedAt: now}
}

// Next gives either a decision, or the result.
func (w *Wait) Next(o run.Observation) (run.Decision, *Result) {
	pod, reported := o.Self().Pod.Get()
	isNew := reported && pod.IsOf(o.Files, w.Change.Difference)
	if isNew && pod.Runs() && (w.firstStart.IsZero() || o.ModTime.After(w.firstStart.Add(time.Second))) {
		w.firstStart = pod.Started
	}
	vipFault := w.vipFault(o)
	if vipFault == "" {
		w.vipWorkedAt = o.Now
	}
	if cause := w.crash(o, pod); isNew && cause != "" {
		return run.Decision{}, failed(o, PodFailed, cause)
	}
	if isNew && w.mustUnassignOldAddress(o) {
		w.unassignedOldAddress = true
		return run.DoWhileWaiting(run.Action{Verb: run.UnassignVIP}), nil
	}
	missing, onTimeout := w.missing(o, isNew, vipFault)
	if result := w.result(o, missing, onTimeout, vipFault); result != nil {
		return run.Decision{}, result
	}
	if reported && (!isNew || pod.StartedBefore(o.ModTime)) && o.Now-w.syncedAt >= run.KubeletSyncInterval {
		w.syncedAt = o.Now
		return run.WaitFor(missing, run.Action{Verb: run.TriggerKubeletSync}), nil
	}
	return run.WaitFor(missing), nil
}

// crash is empty for a restored pod, which inherits the kubelet's back-off, so that its crashes are waited out.
func (w *Wait) crash(o run.Observation, pod fact.Pod) string {
	switch {
	case w.Rollback:
	case pod.StuckSince(o.ModTime):
		return report.PodIs.With(pod.Describe())
	case pod.Runs() && !pod.Started.Equal(w.firstStart):
		return report.PodRestarted
	}
	return ""
}

// mustUnassignOldAddress is for a kube-vip that leaves the VIP behind as it ends. The next one removes that only if
// mask and interface are its own. The VIP must be able to spare the seconds until a kube-vip that leads puts it back.
func (w *Wait) mustUnassignOldAddress(o run.Observation) bool {
	spared := slices.ContainsFunc(o.Addresses, fact.Address.IsTemporary) || (w.Strategy == run.AllAtOnce && o.HasVIP())
	return w.Change.MovesAddress && !w.unassignedOldAddress && o.Claim().HeldOnLink() && spared
}

// result is nil while the wait goes on.
func (w *Wait) result(o run.Observation, missing string, onTimeout Outcome, vipFault string) *Result {
	oneByOne := w.Strategy == run.OneByOne
	kubeletStopped := oneByOne && o.Self().Kubelet.IsAbsent() && o.Overdue()
	unobservable := w.unobservable(o)
	switch {
	case missing == "":
		return &Result{Outcome: Running}
	case unobservable != "" && !w.Rollback:
		return &Result{Unobservable, unobservable}
	// A follower takes over within a failover, even from a holder that could not release its lease.
	case oneByOne && !w.Rollback && !o.IsOnlyControlPlane() && o.Now-w.vipWorkedAt > 2*o.Claim().Failover():
		return failed(o, VIPLost, report.VIPNotBack.With(vipFault))
	case kubeletStopped && vipFault == "":
		return failed(o, KubeletStopped, o.Self().Kubelet.Why())
	case kubeletStopped:
		return failed(o, PodFailed, o.Self().Kubelet.Why())
	case o.Waited <= w.Policy.Timeout+w.Policy.Stable:
		return nil
	case oneByOne && (vipFault != "" || (o.Claim().MainLease() != "" && o.Holder.IsAbsent())):
		onTimeout = VIPLost
	}
	return failed(o, onTimeout, report.TimedOut.With(w.Policy.Timeout, missing))
}

func failed(o run.Observation, outcome Outcome, cause string) *Result {
	if o.Log != "" {
		cause = report.WithLog.With(cause, o.Log)
	}
	return &Result{outcome, cause}
}

// unobservable says why no report on this node's pod can be expected, or is empty.
func (w *Wait) unobservable(o run.Observation) string {
	allAtOnce, kubelet := w.Strategy == run.AllAtOnce, o.Self().Kubelet
	switch {
	case o.Node.IsAbsent():
		return o.Node.Why()
	case allAtOnce && o.InitFinished.IsAbsent():
		return report.InitNotFinished
	case w.KubeletDown && kubelet.IsAbsent():
		return kubelet.Why()
	case w.APIServerDown && o.API.IsAbsent() && (allAtOnce || kubelet.IsAbsent()):
		return report.APIServerIsDown
	}
	return ""
}
