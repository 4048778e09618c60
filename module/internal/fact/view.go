package fact

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"vipboot.kubevip/module/internal/manifest"
)

// View is what one node observes at one moment.
type View struct {
	// Now counts from the start of the call, on a monotonic clock.
	Now time.Duration
	// Time is the same moment on this node's clock.
	Time time.Time
	// Host is the node's name in the inventory.
	Host string
	// Interrupt is nil until a signal or the deadline tells the run to stop.
	Interrupt error
	Files
	// Desired is the Pod that the node should run. It is zero on a node that only helps.
	Desired manifest.Summary
	// Differs means that the manifest is not that Pod.
	Differs bool
	// Blockers are the reasons not to make that change while kube-vip serves.
	Blockers []string
	// Changes name what differs.
	Changes []string

	Cluster
	// Lease is kube-vip's, as last read. Holder is who renews it, and absent once nobody has for a failover.
	Lease  Fact[Lease]
	Holder Fact[string]
	Lock   Fact[Lock]
	// Services are those with an elected holder, and Elections their leases besides the main one.
	Services  Fact[[]Service]
	Elections []Election

	// Addresses are the VIPs of both the manifest and the desired Pod.
	Addresses []Address
	// ServiceAddresses are those of the Services that this node has.
	ServiceAddresses []Address
	// Advertisements lead clients to this node: the peers of its BGP sessions,
	// or its routing table if that has the VIP.
	Advertisements Fact[[]string]
	// PeersWithoutRoute are the peers whose sessions are up but get no route,
	// because kube-vip's health check does not pass.
	PeersWithoutRoute []string
	// LeaseConflict is when this node's kube-vip last found the VIP's lease changed, or zero. Only a handover looks.
	LeaseConflict time.Time
	// ProcessStarted is when this node's kube-vip did, or zero. Only a wait for a pod looks.
	ProcessStarted time.Time
	// Log is what the node's pod last said about a fault.
	Log string
	// EtcdFollowers is present if this node's member of etcd leads others, and lists those that could lead instead.
	EtcdFollowers Fact[[]EtcdMember]
}

// EtcdMember is a member of etcd, with the host of its client URL.
type EtcdMember struct {
	ID, Name, Host string
}

// Files is what the node keeps.
type Files struct {
	// Manifest is zero if there is no valid one.
	Manifest manifest.Summary
	// ModTime is the manifest's time by the node's own clock, which also stamps the kubelet's reports.
	ModTime time.Time
	// Journal is nil unless the manifest is a change that was not yet accepted.
	Journal *Journal
}

// Revision differs after each write of the manifest.
func (f Files) Revision() string { return f.ModTime.UTC().Format(time.RFC3339Nano) }

// Journal lets the next run finish a change whose run was killed. It is change.json.
type Journal struct {
	Format int `json:"format"`
	// Digest ties the journal to the manifest that was written.
	Digest string `json:"digest"`
	// Replaces is the digest of a manifest before it that was not accepted either.
	Replaces string `json:"replaces,omitempty"`
	// CanRollBack means that Backup comes back on failure. With no backup, there was no manifest.
	Backup      string `json:"backup"`
	CanRollBack bool   `json:"guarded"`
	Difference
	// Advertisements are those that must be there again.
	Advertisements []string `json:"paths,omitempty"`
}

// AnyAdvertisement stands in a journal for at least one advertisement, whichever it is.
const AnyAdvertisement = "any"

// Difference is how a manifest relates to the one before it.
type Difference struct {
	// SamePodHash means that the mirror pods of the two cannot be told apart by their content.
	SamePodHash bool `json:"alike,omitempty"`
	// MovesAddress means that the VIP gets another mask or interface.
	MovesAddress bool `json:"shifted,omitempty"`
}

// Compare gives the difference between two manifests.
func Compare(old, next manifest.Summary) Difference {
	return Difference{
		SamePodHash: old.PodHash == next.PodHash,
		MovesAddress: old.PodHash != "" &&
			(old.Claim.Mask != next.Claim.Mask || old.Claim.Interface != next.Claim.Interface),
	}
}

// Cluster is what the API servers say.
type Cluster struct {
	// Node is the name of this node's Node, and absent if none is registered.
	Node Fact[string]
	// API is whether the node's own API server is ready.
	API Flag
	// Rights is whether the manifest's kubeconfig may take the lease.
	Rights Flag
	// InitFinished is absent while admin.conf is denied. Until kubeadm init ends, a kubelet may never report.
	InitFinished Flag
	// ControlPlanes includes this node, if it is registered.
	ControlPlanes Fact[[]ControlPlane]
}

// ControlPlane is one Node.
type ControlPlane struct {
	Name, Address string
	Created       time.Time
	// MAC is the hardware address behind Address. Only a node that has an address to hand over looks it up.
	MAC string
	// Pod is unknown without a mirror pod, since a kubelet runs a static pod either way.
	Pod Fact[Pod]
	// Heartbeat is the Node's lease as last read. Kubelet is what follows from several reads.
	Heartbeat Fact[Lease]
	Kubelet   Flag
	// KubeletPort is whether its kubelet answers on its port, and has not been given up by the node controller.
	KubeletPort Flag
	// ClockAhead is the most that its clock is ahead of this node's, according to that answer.
	ClockAhead Fact[time.Duration]
	// Advertisements are its BGP sessions, as far as its log tells.
	Advertisements Fact[[]string]
	// API is whether its API server is ready, as seen from this node,
	// and Certificate whether clients of the VIP would accept it.
	API, Certificate Flag
	// Failure is zero unless the last handover to this node has failed.
	Failure HandoverFailure
}

// HandoverFailure is stored on a Node, as JSON, until a handover to that node succeeds.
type HandoverFailure struct {
	Cause  string `json:"cause"`
	Remedy string `json:"remedy"`
}

// Identity is the name under which its kube-vip holds leases.
func (c ControlPlane) Identity() string {
	return cmp.Or(c.Pod.Value().Claim.Identity, c.Name)
}

// Uptime is the least time that its kube-vip has run. Both stamps are by that node's clock.
func (c ControlPlane) Uptime() time.Duration {
	if pod := c.Pod.Value(); pod.Runs() {
		return max(0, c.Heartbeat.Value().Renewed.Sub(pod.Started))
	}
	return 0
}

// Lease is one read of a Lease.
type Lease struct {
	Holder, Version string
	Duration        time.Duration
	// Renewed is by its holder's clock, unless it equals Acquired, which a handover stamps for the successor.
	Acquired, Renewed time.Time
	// Transitions counts the elections. A handover is none.
	Transitions int32
}

// Lock is the Lease that lets one run act at a time. It is absent while it is free.
type Lock struct {
	Run, Owner, Version string
	// Duration is how long it outlives its run.
	Duration time.Duration
}

// Claim is what the node holds, or will hold if it has no manifest.
func (v *View) Claim() manifest.Claim {
	if v.HasManifest() {
		return v.Manifest.Claim
	}
	return v.Desired.Claim
}

// HasManifest reports whether the node has a valid manifest.
func (v *View) HasManifest() bool { return v.Manifest.PodHash != "" }

// Identity is the name under which this node holds leases.
func (v *View) Identity() string { return cmp.Or(v.Claim().Identity, v.Node.Value(), v.Host) }

// IsSelf reports whether a lease's holder is this node.
func (v *View) IsSelf(holder string) bool { return strings.EqualFold(holder, v.Identity()) }

// Self is this node among the control planes. All of it is unknown if the node is not among them.
func (v *View) Self() ControlPlane { return v.ControlPlane(v.Node.Value()) }

// ControlPlane finds a Node by its name.
func (v *View) ControlPlane(name string) ControlPlane {
	for _, node := range v.ControlPlanes.Value() {
		if node.Name == name {
			return node
		}
	}
	why := "no Node is known by that name"
	if !v.ControlPlanes.IsPresent() {
		why = v.ControlPlanes.Why()
	}
	return ControlPlane{Name: name, Pod: Unknown[Pod](why), Kubelet: Maybe(why), API: Maybe(why)}
}

// Others lists the other control planes, as far as they are known.
func (v *View) Others() []ControlPlane {
	return slices.DeleteFunc(slices.Clone(v.ControlPlanes.Value()), func(node ControlPlane) bool {
		return node.Name == v.Node.Value()
	})
}

// IsOnlyControlPlane reports whether this node is known to be the only control plane.
func (v *View) IsOnlyControlPlane() bool {
	all := v.ControlPlanes.Value()
	return len(all) == 1 && all[0].Name == v.Node.Value()
}

// HasVIP reports whether kube-vip has put a VIP on this node.
func (v *View) HasVIP() bool {
	return slices.ContainsFunc(v.Addresses, func(a Address) bool { return a.AssignedInterface != "" })
}

// HasTemporaryVIP reports whether a run keeps a copy of an address on this node.
func (v *View) HasTemporaryVIP() bool { return v.TemporaryAddresses() != nil }

// Leads reports whether this node is seen to renew the main lease.
func (v *View) Leads() bool { return v.Holder.IsPresent() && v.IsSelf(v.Holder.Value()) }
