package run

import (
	"slices"
	"time"

	"vipboot.kubevip/module/internal/fact"
)

// Observation is a view, with what the run knows besides.
type Observation struct {
	*fact.View
	// Waited is the time since the run last made progress.
	Waited    time.Duration
	HoldsLock bool
	Baseline  Baseline
}

// Overdue reports whether evidence that is still missing will not come.
func (o Observation) Overdue() bool {
	return o.Waited > max(EvidenceTimeout, o.Claim().Failover()+5*time.Second)
}

// MayStillConnect reports whether this node's kube-vip has no BGP session or route, but has only just started.
func (o Observation) MayStillConnect() bool {
	pod, reported := o.Self().Pod.Get()
	isYoung := max(pod.UnchangedFor, o.Self().Uptime()) < SessionTimeout
	return o.Advertisements.IsAbsent() && o.HasManifest() && (!reported || pod.Runs()) && isYoung
}

// Baseline is what worked before the run changed anything. No check asks for more.
type Baseline struct {
	// DialedVIPs answered this node, and ServedVIPs a node that did not have them.
	DialedVIPs, ServedVIPs []string
	// OnlyHolderDialed means that a follower tried in vain, so that the holder's own answer proves nothing.
	OnlyHolderDialed bool
}

// MustAnswerFromOutside reports whether this node must reach the address when another node has it.
func (b Baseline) MustAnswerFromOutside(address fact.Address) bool {
	return slices.Contains(b.DialedVIPs, address.IP) && !b.OnlyHolderDialed
}

// MustAnswer reports whether this node must reach the address where it is now.
func (b Baseline) MustAnswer(address fact.Address) bool {
	return b.MustAnswerFromOutside(address) || (address.Local() && slices.Contains(b.DialedVIPs, address.IP))
}

// Scope is what the next view must hold. The zero Scope is all but the log and etcd.
type Scope struct {
	// Quick leaves out all but the Leases, the link and what Probe asks for.
	Quick bool
	fact.Probe
	// SkipServices does not ask the link about the Services' addresses, of which there may be hundreds.
	SkipServices bool
	// Log includes the process.
	Log           bool
	LeaseConflict bool
	// Etcd is looked at once in a turn.
	Etcd bool
}

// Policy is how patient and careful a run is. It is never recalled from an earlier run.
type Policy struct {
	// Timeout is how long a new pod may take to start, and Stable how long it must then run.
	Timeout, Stable time.Duration
	// Check takes no lock and does nothing. Each phase describes what it would do.
	Check bool
}
