package fact

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"vipboot.kubevip/module/internal/manifest"
)

// Pod is a kubelet's report on kube-vip. Its times are by that node's clock.
type Pod struct {
	manifest.Summary
	// UID is the kubelet's own. With Container it names the directory of the logs.
	UID, Container string
	// Seen is when the kubelet read the manifest.
	Seen, Started time.Time
	// Ended is when the last container exited, or zero, and Ran how long that one had run.
	Ended    time.Time
	Ran      time.Duration
	Restarts int32
	LastExit Exit
	// State is one word, such as Running or CrashLoopBackOff. Detail adds the kubelet's message.
	State, Detail string
	// UnchangedFor is how long the observer has seen this report unchanged.
	UnchangedFor time.Duration
}

// Exit is how a container has ended. Container is the pod's restart count at its start.
type Exit struct {
	Container, Code int32
	Reason          string
}

// The states that decisions tell apart.
const (
	Running   = "Running"
	Exited    = "Exited"
	BackedOff = "CrashLoopBackOff"
)

// ReadPod reduces a mirror pod to what the decisions need.
func ReadPod(mirror *corev1.Pod) Pod {
	spec := manifest.Manifest{Pod: mirror}
	pod := Pod{
		Summary: spec.Summary(), UID: mirror.Annotations["kubernetes.io/config.hash"], State: "Pending",
		Detail: mirror.Status.Message,
	}
	pod.Container = spec.Container().Name
	pod.Seen, _ = time.Parse(time.RFC3339Nano, mirror.Annotations["kubernetes.io/config.seen"])
	for _, status := range mirror.Status.ContainerStatuses {
		if status.Name != pod.Container {
			continue
		}
		pod.Restarts = status.RestartCount
		if last := cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated); last != nil {
			pod.Ended, pod.Ran = last.FinishedAt.Time, last.FinishedAt.Sub(last.StartedAt.Time)
			pod.LastExit = Exit{status.RestartCount, last.ExitCode, last.Reason}
			if status.State.Running != nil {
				pod.LastExit.Container--
			}
		}
		state := status.State
		switch {
		case state.Running != nil:
			pod.State, pod.Started = Running, state.Running.StartedAt.Time
		case state.Terminated != nil:
			pod.State, pod.Detail = Exited, fmt.Sprintf("exit code %d", state.Terminated.ExitCode)
		case state.Waiting != nil:
			pod.State, pod.Detail = state.Waiting.Reason, state.Waiting.Message
		}
	}
	return pod
}

// Runs reports whether the container runs.
func (p Pod) Runs() bool { return p.State == Running }

// HasEnded reports whether this pod has had an earlier container.
func (p Pod) HasEnded() bool { return p.Restarts > 0 || !p.Ended.IsZero() }

// Describe gives the state with the kubelet's message.
func (p Pod) Describe() string { return strings.TrimSuffix(p.State+": "+p.Detail, ": ") }

// StartedBefore allows for the start time being cut to whole seconds.
func (p Pod) StartedBefore(moment time.Time) bool {
	return p.Runs() && moment.After(p.Started.Add(time.Second))
}

// StuckSince reports a state that the kubelet does not get past by itself, or only after long waits.
// A manifest that was in use before comes back with its old, dead container, or with just its back-off.
// Neither is a failure.
func (p Pod) StuckSince(written time.Time) bool {
	if p.State == Exited || p.State == BackedOff {
		return p.Ended.After(written)
	}
	return slices.Contains(stuckStates, p.State)
}

var stuckStates = []string{
	"ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName", "CreateContainerConfigError", "RunContainerError",
}

// IsOf tells the pod of the present manifest from the one before it. It goes by time first, because a
// webhook may alter a mirror pod, and by content for one that is left from an earlier life of the same manifest.
func (p Pod) IsOf(files Files, difference Difference) bool {
	return !p.Seen.Before(files.ModTime) || (p.PodHash == files.Manifest.PodHash && !difference.SamePodHash)
}
