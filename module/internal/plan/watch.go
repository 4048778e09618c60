package plan

import (
	"fmt"
	"slices"
	"time"

	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/health"
)

// Watch is the wait for the pod of a manifest that was written or restored.
type Watch struct {
	On bool
	// FirstStart is when the new pod's first container started. A start from before the write gives way to the next.
	FirstStart time.Time
	// Answered is when the VIP last did, and Nudged when the kubelet last was.
	Answered, Nudged time.Duration
	Swept            bool
}

// The kubelet puts a pod off for 10 to 15 s if the one before it has not yet ended.
const (
	longestPutOff = 16 * time.Second
	nudgeEvery    = time.Second
)

func (t *turn) startWatch() Decision {
	t.Task.Watch = Watch{On: true, Answered: t.view.Now, Nudged: t.view.Now}
	var actions []Action
	if t.view.Bridged() && !t.me.BridgeStays {
		actions = []Action{{Verb: Bridge, Addresses: t.bridged(), Lasting: t.view.Alone()}}
	}
	return t.act("waiting for the pod", actions...)
}

func (t *turn) watch() Decision {
	view, watch := t.view, &t.Task.Watch
	pod, reported := view.Me().Pod.Get()
	isNew := reported && pod.IsOf(view.Files, t.me.Change.Difference)
	if isNew && pod.Runs() && (watch.FirstStart.IsZero() || view.Written.After(watch.FirstStart.Add(time.Second))) {
		watch.FirstStart = pod.Started
	}
	silence := t.silence()
	if silence == "" {
		watch.Answered = view.Now
	}
	// A restored pod inherits the kubelet's back-off, so its crashes are waited out.
	judged := isNew && t.me.State == Written
	missing := t.missing(pod, isNew, silence)
	limit := t.policy.Timeout + t.policy.Stable
	switch {
	case judged && pod.StuckSince(view.Written):
		return t.endWatch("the new pod is " + pod.Describe())
	case judged && pod.Runs() && !pod.Started.Equal(watch.FirstStart):
		return t.endWatch("the new pod has restarted")
	// kube-vip may leave the VIP behind as it ends, and the next one removes it only if mask and interface are its own.
	case isNew && !watch.Swept && t.me.Change.Shifted && t.maySweep():
		watch.Swept = true
		return Decision{Kind: Act, Reason: "taking the old address off", Actions: []Action{{Verb: Sweep}}}
	case missing == "":
		return t.endWatch("")
	case t.unwatchable() != "" && t.me.State == Written:
		t.me.Unverified = true
		return t.endWatch("")
	// A follower takes over within a failover, even from a holder that could not release its lease.
	case t.Approach == Guarded && t.me.State == Written && !view.Alone() && view.Now-watch.Answered > 2*view.Claim().Failover():
		t.VIPLost = true
		return t.endWatch("the VIP has not come back: " + silence)
	case t.Approach == Guarded && view.Me().Kubelet.IsAbsent() && t.overdue():
		decision := t.endWatch(view.Me().Kubelet.Why())
		t.Blocked = t.Blocked || (t.me.State == Undo && silence == "")
		return decision
	case t.waited() > limit:
		t.VIPLost = t.VIPLost || (t.Approach == Guarded && (silence != "" || (t.elects() && view.Holder.IsAbsent())))
		t.PathLost = t.PathLost || (judged && missing == t.lostPath())
		return t.endWatch(fmt.Sprintf("after the rollout timeout of %s, %s", t.policy.Timeout, missing))
	}
	decision := wait("%s", missing)
	if reported && (!isNew || pod.StartedBefore(view.Written)) && view.Now-watch.Nudged >= nudgeEvery {
		watch.Nudged, decision.Actions = view.Now, []Action{{Verb: Nudge}}
	}
	return decision
}

// maySweep reports whether the VIP can spare the seconds until a kube-vip that leads puts it back.
func (t *turn) maySweep() bool {
	return t.view.Claim().HeldOnLink() && (slices.ContainsFunc(t.view.Addresses, isBridged) || (t.Approach == Repair && t.view.Carries()))
}

// missing says what the pod has yet to show, or gives "".
func (t *turn) missing(pod fact.Pod, isNew bool, silence string) string {
	view := t.view
	stable := t.policy.Stable
	if t.me.State == Undone {
		stable = time.Second
	}
	// A route may be left from the pod before. A new pod that cannot serve takes it away at its first check.
	if claim := view.Claim(); claim.NeedsPath() && claim.Table != 0 {
		stable = max(stable, claim.RouteCheck+2*time.Second)
	}
	// A report that is older than the manifest may be left from its earlier life, while the kubelet puts the pod off.
	if pod.StartedBefore(view.Written) {
		stable = max(stable, longestPutOff)
	}
	switch {
	case !view.Me().Pod.IsPresent():
		return view.Me().Pod.Why()
	case !isNew:
		return "the kubelet has not reported the new pod"
	case !pod.Runs():
		return "the new pod is " + pod.Describe()
	case silence != "":
		return silence
	case t.elects() && !view.Holder.IsPresent():
		return view.Holder.Why()
	case !view.Rights.IsPresent() && !view.API.IsAbsent() && t.me.State == Written:
		return "its kubeconfig is not proven: " + view.Rights.Why()
	case !view.Me().Kubelet.IsPresent():
		return view.Me().Kubelet.Why()
	case t.lostPath() != "":
		return t.lostPath()
	// A node that had no path need not get one, but the change may be its repair.
	case !t.me.Idle && t.mayStillConnect():
		return view.Paths.Why()
	case pod.Steady < stable:
		return "the new pod has not yet run for " + stable.String()
	}
	return ""
}

// silence says how the VIP is worse than it was, or after a repair, how it is still down. It is "" if it is neither.
func (t *turn) silence() string {
	view, claim := t.view, t.view.Claim()
	holds := view.Holder.IsPresent() && view.IsMe(view.Holder.Value())
	// Without an election every node has the VIP, so that an answer proves nothing.
	if claim.Lease == "" {
		return ""
	}
	for _, address := range view.Addresses {
		switch {
		case !claim.Has(address.Name):
		case holds && claim.HeldOnLink() && address.Carrier == "":
			return "kube-vip leads, but has not raised " + address.IP
		case holds && address.Hidden && t.me.State == Written:
			return address.Misplaced()
		case address.Silent() && (t.Approach == Repair || slices.Contains(t.Answered, address.IP)):
			return address.Serves().Why()
		case !address.Dial.IsPresent() && t.mustDial(address):
			return "the API does not answer on " + address.IP + ": " + address.Dial.Why()
		}
	}
	return ""
}

// unwatchable says why no report on this node's pod can be expected, or gives "".
func (t *turn) unwatchable() string {
	switch view := t.view; {
	case view.Node.IsAbsent():
		return view.Node.Why()
	case t.Approach == Repair && view.Founded.IsAbsent():
		return "kubeadm init has not finished"
	case t.me.Stalled && view.Me().Kubelet.IsAbsent():
		return view.Me().Kubelet.Why()
	case t.me.Idle && view.API.IsAbsent() && (t.Approach == Repair || view.Me().Kubelet.IsAbsent()):
		return "its API server is down"
	}
	return ""
}

func (t *turn) endWatch(cause string) Decision {
	me := t.me
	t.Task.Watch = Watch{}
	if cause != "" && t.view.Log != "" {
		cause += fmt.Sprintf(". Its log says: %.900s", t.view.Log)
	}
	if cause == "" && me.State == Written && !me.Unverified && t.view.Paths.IsAbsent() {
		me.Warnings = add(me.Warnings, fmt.Sprintf("%s cannot announce the VIP, as before the change: %s. %s",
			me.Host, t.view.Paths.Why(), health.PathRemedy(t.view.Claim())))
	}
	switch {
	case me.State == Undone && cause == "":
		me.State, t.Failure = Restored, t.Failure+fmt.Sprintf(" On %s the previous manifest is back and runs.", me.Host)
	case me.State == Undone:
		me.State, t.Failure = Restored, t.Failure+fmt.Sprintf(" On %s the previous manifest is back, but %s.", me.Host, cause)
	case cause != "" && me.Change.Guarded:
		t.fail("kube-vip on %s did not come up: %s.", me.Host, cause)
	case cause != "" && t.forced():
		t.fail("kube-vip on %s did not come up: %s. A forced change is not rolled back. Correct it, and run again.", me.Host, cause)
		return t.accept()
	case cause != "":
		t.fail("kube-vip on %s did not come up: %s. No earlier manifest is known to work, so this one stays. "+
			"Correct it, and run again.", me.Host, cause)
		return t.accept()
	case me.Unverified:
		note := fmt.Sprintf("The new pod on %s was not verified, because %s.", me.Host, t.unwatchable())
		if t.Approach == Guarded || len(t.view.Others()) > 0 {
			me.Warnings = add(me.Warnings, note)
		} else {
			me.Notes = add(me.Notes, note)
		}
		return t.accept()
	case t.Approach == Repair:
		return t.accept()
	default:
		me.State = Running
	}
	return t.act("the wait for the pod is over")
}
