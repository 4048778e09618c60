package run

import "time"

// The loop.
const (
	PollInterval      = 400 * time.Millisecond
	QuickPollInterval = 100 * time.Millisecond
	// EvidenceTimeout allows for a failover, and for a kubelet's next report.
	EvidenceTimeout = 30 * time.Second
	// GracePeriod is how long a run may go on after a signal or its deadline, to end a handover or to roll back.
	GracePeriod = 20 * time.Second
)

// The lock.
const (
	LockRenewInterval = 3 * time.Second
	// LockPause lies between two looks at another run's lock.
	LockPause = 5 * time.Second
	// LockDuration is how long a lock outlives its run.
	LockDuration = 20 * time.Second
	LockTimeout  = 5 * time.Minute
)

// A shutdown and a renewal.
const (
	// ShutdownTimeout is when a node that is going down begins nothing more. With its grace period,
	// it is within the 40 s that kubespray's kubelet gives to ordinary pods.
	ShutdownTimeout     = 20 * time.Second
	ShutdownGracePeriod = 5 * time.Second
	// APIServerTimeout is for a control plane that a renewal has restarted.
	APIServerTimeout    = 2 * time.Minute
	RenewalLockDuration = APIServerTimeout + time.Minute
)

// The kubelet.
const (
	// HeartbeatTimeout is just over the 10 s between a kubelet's signs of life.
	HeartbeatTimeout = 11 * time.Second
	// LongestPodDelay is for a new pod whose predecessor has not ended. The kubelet puts it off for 10 to 15 s.
	LongestPodDelay     = 16 * time.Second
	KubeletSyncInterval = time.Second
	// BackOffWindow is how long the kubelet remembers an exit. Within it, the next restart is delayed.
	BackOffWindow = 10 * time.Minute
	// RestartTimeout is for a kube-vip that has lost its lease, and restarts after the kubelet's back-off.
	RestartTimeout = 90 * time.Second
)

// kube-vip, and the network in a handover.
const (
	// AnnounceInterval is kube-vip's. A handover waits for its own announcement, since some switches drop ours.
	AnnounceInterval = 3200 * time.Millisecond
	// ReleaseDelay allows an ending kube-vip to announce once more, and a router to drop its route.
	ReleaseDelay = 700 * time.Millisecond
	// ARPTimeout is how long a successor may take to answer for an IPv4 address.
	ARPTimeout = time.Second
	// NDPTimeout is longer: the address fails duplicate detection while the old holder has it, and is added anew.
	NDPTimeout = 4 * AnnounceInterval
	// ServicesTimeout and TimeoutPerService allow a new holder to list the Services, and to assign each address.
	ServicesTimeout   = 5 * time.Second
	TimeoutPerService = 500 * time.Millisecond
	// AcceptTimeout allows for IPVS, which adds its service a moment after the address.
	AcceptTimeout = time.Second
	// DialTimeout and RoutedDialTimeout are for the old holder's last check of its successor.
	DialTimeout       = 1500 * time.Millisecond
	RoutedDialTimeout = 3 * time.Second
	// RouteTimeout is for a successor's route where there is no third node. It ends before the old holder is back.
	RouteTimeout = 1500 * time.Millisecond
	// SessionTimeout allows for kube-vip dialling a BGP peer again, which it does after 10 s.
	SessionTimeout = 12 * time.Second
)
