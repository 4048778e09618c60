package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"vipboot.kubevip/module/internal/manifest"
)

// Pod is the kubelet's report on kube-vip. It is zero if there is no mirror pod.
type Pod struct {
	Spec manifest.Manifest
	// UID is the kubelet's own, which names the directory of the logs.
	UID string
	// Seen is when the kubelet read the manifest.
	Seen, Started time.Time
	// Ended is when the last container exited, or zero.
	Ended    time.Time
	Running  bool
	Restarts int32
	// State is one word, such as Running or CrashLoopBackOff. Detail adds the kubelet's message.
	State, Detail string
}

const exited = "Exited"

// ReadPod reduces a mirror pod to what the decisions need.
func ReadPod(mirror *corev1.Pod) Pod {
	if mirror == nil {
		return Pod{}
	}
	pod := Pod{Spec: manifest.Manifest{Pod: mirror}, UID: mirror.Annotations["kubernetes.io/config.hash"], State: "Pending", Detail: mirror.Status.Message}
	pod.Seen, _ = time.Parse(time.RFC3339Nano, mirror.Annotations["kubernetes.io/config.seen"])
	for _, status := range mirror.Status.ContainerStatuses {
		if status.Name != pod.Spec.Container().Name {
			continue
		}
		pod.Restarts = status.RestartCount
		if last := cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated); last != nil {
			pod.Ended = last.FinishedAt.Time
		}
		switch state := status.State; {
		case state.Running != nil:
			pod.State, pod.Running, pod.Started = "Running", true, state.Running.StartedAt.Time
		case state.Terminated != nil:
			pod.State, pod.Detail = exited, fmt.Sprintf("exit code %d", state.Terminated.ExitCode)
		case state.Waiting != nil:
			pod.State, pod.Detail = state.Waiting.Reason, state.Waiting.Message
		}
	}
	return pod
}

// Describe gives the state with the kubelet's message.
func (p Pod) Describe() string {
	if p.State == "" {
		return "not reported by the kubelet"
	}
	return strings.TrimSuffix(p.State+": "+p.Detail, ": ")
}

// StartedBefore allows for the start time being cut to whole seconds.
func (p Pod) StartedBefore(moment time.Time) bool {
	return p.Running && moment.After(p.Started.Add(time.Second))
}

// stuckSince reports a state that the kubelet does not get past by itself, or only after long waits.
// A manifest that was in use before comes back with its old, dead container, which is no failure.
func (p Pod) stuckSince(written time.Time) bool {
	if p.State == exited || p.State == "CrashLoopBackOff" {
		return p.Ended.IsZero() || p.Ended.After(written)
	}
	return slices.Contains([]string{"ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName", "CreateContainerConfigError", "RunContainerError"}, p.State)
}

// Replacement tells the pod of a written manifest from the one before it.
type Replacement struct {
	Old, New manifest.Manifest
	Written  time.Time
}

// Is goes by time first, because a webhook may alter a mirror pod, and by content for
// a mirror pod that the kubelet kept from an earlier life of the same manifest.
func (r Replacement) Is(pod Pod) bool {
	return pod.State != "" && (!pod.Seen.Before(r.Written) || (pod.Spec.SameWorkload(r.New) && !r.Old.SameWorkload(r.New)))
}
