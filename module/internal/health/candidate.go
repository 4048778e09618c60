// Package health judges a view: whether a node could lead, and what status reports.
package health

import (
	"fmt"
	"time"

	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/manifest"
)

// Between two crashes a pod is reported as running, but not for this long.
// A heartbeat may overtake the report of an exit.
const (
	outlastsACrash = 3 * time.Second
	outlastsReport = 10 * time.Second
)

// Runs is whether a node's kube-vip runs and stays up. A mirror pod counts only while its kubelet reports.
// One restart is no fault: kube-vip exits whenever it loses the lease.
func Runs(node fact.ControlPlane) fact.Flag {
	pod, reported := node.Pod.Get()
	switch {
	case node.Kubelet.IsAbsent():
		return node.Kubelet
	case !reported:
		return fact.Maybe(node.Pod.Why())
	case !pod.Runs():
		return fact.No("its kube-vip is " + pod.Describe())
	case pod.HasEnded() && pod.UnchangedFor < outlastsACrash && node.Uptime() < outlastsReport:
		return fact.Maybe("its kube-vip has restarted, and was not yet seen to stay up")
	}
	return node.Kubelet
}

// PresumeKubeletAlive counts a kubelet that answers on its port as alive, until its next heartbeat can tell.
func PresumeKubeletAlive(node fact.ControlPlane) fact.ControlPlane {
	if node.Kubelet.IsUnknown() && node.Heartbeat.IsPresent() && node.KubeletPort.IsPresent() {
		node.Kubelet = fact.Yes()
	}
	return node
}

// IsStarting reports whether a pod that does not run is about to, with no fault to be seen.
func IsStarting(pod fact.Pod) bool {
	return pod.State == "Pending" || pod.State == "ContainerCreating" || awaitsRestart(pod)
}

// CanLead is whether a node could take over what the claim holds, as far as the API shows.
func CanLead(node fact.ControlPlane, claim manifest.Claim) fact.Flag {
	pod, reported := node.Pod.Get()
	lease := claim.MainLease()
	runs := Runs(node)
	switch {
	case reported && lease != "" && !pod.Claim.ExitsWithLease(lease) && !pod.Claim.Anycast():
		return fact.No(fmt.Sprintf("its kube-vip does not stand for the lease %s", lease))
	case reported && len(claim.Addresses) > 0 && !claim.SharesAddress(pod.Claim):
		return fact.No("its kube-vip is for another VIP")
	case node.API.IsAbsent():
		return fact.No("its API server is not ready: " + node.API.Why())
	case node.Certificate.IsAbsent():
		return node.Certificate
	case !runs.IsPresent():
		return runs
	case node.Advertisements.IsAbsent():
		return fact.No(node.Advertisements.Why())
	// A route in a table follows from a ready API server. A session does not.
	case pod.Claim.Mode.HasSessions() && node.Advertisements.IsUnknown():
		return fact.Maybe(node.Advertisements.Why())
	}
	return node.API
}

// LastHandoverWorked is absent from a failed handover to the node until one succeeds.
func LastHandoverWorked(node fact.ControlPlane) fact.Flag {
	if node.Failure.Cause != "" {
		return fact.No("the last handover to it failed: " + node.Failure.Cause)
	}
	return fact.Yes()
}
