// Package rollout decides how carefully a manifest must be changed, and when a change has worked.
package rollout

import (
	"fmt"
	"slices"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"

	"vipboot.kubevip/module/internal/manifest"
	"vipboot.kubevip/module/internal/settings"
)

// Sight is what can be seen of the kube-vip that a manifest describes.
type Sight struct {
	// Watching means that the local API server reports on pods, and APIListens that it is at least there.
	Watching, APIListens bool
	// Registered means that the node's Node exists, so that a mirror pod is to be expected.
	Registered bool
	Pod        Pod
	// Elects means that the manifest has a main lease, and Holder who holds it now, if anyone.
	Elects bool
	Holder string
	// Holds means that this node has that lease or carries the elected VIP.
	Holds      bool
	VIPAnswers bool
	// Presumed means that no VIP can be asked, and that the API server is alive but too slow to report.
	Presumed bool
}

// Approach is how a change is made.
type Approach int

const (
	// AtOnce writes, since there is nothing to protect and nothing to watch.
	AtOnce Approach = iota
	// Repair writes, since kube-vip is down, and then waits for the new pod.
	Repair
	// Guarded waits for the node's turn, verifies, and restores on failure.
	Guarded
)

// Serving reports whether kube-vip does its job somewhere in the cluster.
func (s Sight) Serving() bool {
	return s.VIPAnswers || s.Presumed || s.Holder != "" || (!s.Elects && s.Pod.Running)
}

// Approach never makes a repair wait for its turn.
func (s Sight) Approach() Approach {
	// A pod that a slow API server cannot report on is presumed to run.
	mayRun := s.Pod.Running || s.Holds || (s.APIListens && !s.Watching)
	switch {
	case s.Watching && !s.Registered:
		return AtOnce
	case mayRun && s.Serving():
		return Guarded
	case s.Watching:
		return Repair
	}
	return AtOnce
}

// The order of a rollout.
const (
	RankWritten = iota
	RankFollower
	RankHolder
)

// Rank is the node's place in a guarded rollout.
func (s Sight) Rank() int {
	if s.Holds {
		return RankHolder
	}
	return RankFollower
}

// LiveHolder is who holds the lease, unless it was released or has run out.
func LiveHolder(lease *coordinationv1.Lease, now time.Time) string {
	// The holder stamps the lease by its own clock.
	const clockSkew = 2 * time.Second
	if lease == nil || lease.Spec.HolderIdentity == nil || lease.Spec.RenewTime == nil || lease.Spec.LeaseDurationSeconds == nil {
		return ""
	}
	if now.Sub(lease.Spec.RenewTime.Time) > time.Duration(*lease.Spec.LeaseDurationSeconds)*time.Second+clockSkew {
		return ""
	}
	return *lease.Spec.HolderIdentity
}

// Conflict names the option whose change would make old and new pods hold side by side, and the change.
func Conflict(old, next manifest.Claim) (option, change string) {
	dropped := slices.ContainsFunc(old.Addresses, func(address string) bool { return !settings.IsVIP(address, next.Addresses) })
	renamed := func(before, after string) bool { return before != "" && after != "" && before != after }
	describe := func(before, after string) string { return fmt.Sprintf("from %s to %s", before, after) }
	switch {
	case dropped && len(next.Addresses) > 0:
		return "address", describe(strings.Join(old.Addresses, ","), strings.Join(next.Addresses, ","))
	case renamed(old.Lease, next.Lease):
		return "leasename", describe(old.Lease, next.Lease)
	// Under BGP alone, several nodes may announce one address. On a link they may not.
	case len(old.Addresses) > 0 && len(next.Addresses) > 0 && (old.OnLink || next.OnLink) && old.Lease != next.Lease:
		return "arp_enabled", "between one elected holder and none"
	case renamed(old.ServicesLease, next.ServicesLease):
		return "svc_leasename", describe(old.ServicesLease, next.ServicesLease)
	case old.Services && next.Services && old.OnLink && next.OnLink && old.ServicesLease != next.ServicesLease:
		return "enable_services_election", "between one lease for all Services and one for each"
	}
	return "", ""
}

// CanKeepVIP reports whether the next pod will take over an address that is kept in place for it.
func CanKeepVIP(old, next manifest.Claim) bool {
	return old.OnLink && next.OnLink && old.Interface == next.Interface && slices.Equal(old.Addresses, next.Addresses)
}
