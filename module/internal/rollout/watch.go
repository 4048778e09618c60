package rollout

import "time"

// Watch judges one change from a series of sights.
type Watch struct {
	Replacement
	// Stable is how long the new pod must run.
	Stable time.Duration
	// NeedsVIP means that the VIP answered before the change, and VIPPatience how long it may then be silent.
	NeedsVIP    bool
	VIPPatience time.Duration
	// NeedsHolder means that the lease was held before the change.
	NeedsHolder bool
	// Lenient waits out crashes, for a restored pod that inherits the kubelet's back-off.
	Lenient bool

	firstStart, silentSince time.Time
}

// Verdict is done, failed, or neither. Cause says what is awaited or what went wrong.
type Verdict struct {
	Done, Failed bool
	// VIPLost means that the pod is not to blame alone: no node serves the VIP.
	VIPLost bool
	Cause   string
}

// Next takes in one more sight. denial says why the mounted kubeconfig is not proven, or is nil.
func (w *Watch) Next(sight Sight, denial error, now time.Time) Verdict {
	lost := w.NeedsVIP && !sight.VIPAnswers
	if !lost {
		w.silentSince = time.Time{}
	} else if w.silentSince.IsZero() {
		w.silentSince = now
	}
	pod := sight.Pod
	isNew := w.Is(pod)
	if isNew && pod.Running && w.firstStart.IsZero() {
		w.firstStart = pod.Started
	}
	verdict := Verdict{VIPLost: lost && now.Sub(w.silentSince) > w.VIPPatience}
	judged := isNew && !w.Lenient
	switch {
	case judged && pod.stuckSince(w.Written):
		verdict.Failed, verdict.Cause = true, "the new pod is "+pod.Describe()
	case judged && pod.Running && !pod.Started.Equal(w.firstStart):
		verdict.Failed, verdict.Cause = true, "the new pod has restarted"
	case lost:
		verdict.Failed, verdict.Cause = verdict.VIPLost, "the VIP has not come back"
	case !sight.Watching:
		verdict.Cause = "the local API server does not answer"
	case !isNew:
		verdict.Cause = "the kubelet has not reported the new pod"
	case !pod.Running:
		verdict.Cause = "the new pod is " + pod.Describe()
	case w.NeedsHolder && sight.Elects && sight.Holder == "":
		verdict.VIPLost, verdict.Cause = true, "no node has taken the lease"
	case denial != nil:
		verdict.Cause = "its kubeconfig is not proven: " + denial.Error()
	case !pod.StartedBefore(now.Add(-w.Stable)):
		verdict.Cause = "the new pod has not yet run for " + w.Stable.String()
	default:
		verdict.Done = true
	}
	return verdict
}
