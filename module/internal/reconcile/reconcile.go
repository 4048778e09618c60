// Package reconcile carries a run out on one node: it observes, asks the planner, and acts, until the turn is over.
// All its I/O goes through the interfaces here, so that the simulator runs the same code as a real node.
package reconcile

import (
	"context"
	"time"

	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/history"
	"vipboot.kubevip/module/internal/manifest"
	"vipboot.kubevip/module/internal/planner"
	"vipboot.kubevip/module/internal/run"
)

// Reconciler is one call on one node.
type Reconciler struct {
	Host    string
	Files   Files
	API     API
	Network Network
	Etcd    Etcd
	Config  Config
	History History
	// Now is the node's clock, which also stamps its files and its kubelet's reports.
	Now func() time.Time
	// User is who has begun the run, or "".
	User   string
	Policy run.Policy
	// Progress, if set, is told what the call does and waits for.
	Progress func(string)
	// Trace, if set, is shown each decision, with the view and the planner before and after it.
	Trace func(view *fact.View, decision run.Decision, before, after planner.Planner)

	change   Change
	observer observer
}

// Files is the node's manifest, with its journal and backups.
type Files interface {
	Manifest() Manifest
	// Write replaces the manifest, or removes it for the zero Manifest.
	Write(ctx context.Context, next Manifest) error
	// RecreatePod makes the kubelet replace the pod by one that is the same, but has no back-off.
	RecreatePod(ctx context.Context) error
	// Journal is nil if there is none that can be read, and SetJournal removes it for nil.
	Journal() *fact.Journal
	SetJournal(journal *fact.Journal) error
	BackUp() (name string, err error)
	Backup(name string) (Manifest, error)
	// Log is what a pod last said about a fault, without passwords.
	Log(pod fact.Pod) string
	// LeaseConflict is as in fact.View.
	LeaseConflict(pod fact.Pod, lease string) time.Time
}

// Manifest is a manifest's text with what the loop needs to know of it.
type Manifest struct {
	Text    []byte
	Digest  string
	Summary manifest.Summary
	ModTime time.Time
}

// API is the cluster. A write to a Lease works only if that still has the given version.
type API interface {
	// NodeName is that of this node's Node. It is unknown unless the node's own API server answers.
	NodeName(ctx context.Context) fact.Fact[string]
	Cluster(ctx context.Context, running manifest.Summary) fact.Cluster
	Services(ctx context.Context, claim manifest.Claim) fact.Fact[[]fact.Service]
	// Leases answers in the order of the names.
	Leases(ctx context.Context, names []string) []fact.Fact[fact.Lease]
	TransferLease(
		ctx context.Context, transfer run.Transfer, version string, duration time.Duration,
	) (fact.Lease, error)
	Lock(ctx context.Context) fact.Fact[fact.Lock]
	SetLock(ctx context.Context, lock fact.Lock) error
	Unlock(ctx context.Context, version string) error
	TriggerKubeletSync(ctx context.Context) error
	// SetFailure annotates a Node, or removes the annotation for the zero failure.
	SetFailure(ctx context.Context, node string, failure fact.HandoverFailure) error
}

// Network is the node's addresses and its link. The verbs of run say what each change is for.
type Network interface {
	// HasAddress, HasTemporaryVIP and KubeVIPStarted are cheap, and ask nothing of the link.
	HasAddress(ctx context.Context, vips ...string) bool
	HasTemporaryVIP(claim manifest.Claim) bool
	// KubeVIPStarted is zero if none runs.
	KubeVIPStarted(claim manifest.Claim) time.Time

	// Addresses looks at the VIPs, which lie where the claim says.
	Addresses(ctx context.Context, vips []string, claim manifest.Claim, probe fact.Probe) []fact.Address
	// ServiceAddresses lists those that this node has. With ask it also asks the link about them.
	ServiceAddresses(ctx context.Context, services []fact.Service, claim manifest.Claim, ask bool) []fact.Address
	Advertisements(ctx context.Context, claim manifest.Claim) fact.Fact[[]string]
	CheckAPI(ctx context.Context, check manifest.APICheck) fact.Flag
	// Neighbour is whether one of the IPs answers on a link.
	Neighbour(ctx context.Context, link string, ips []string) fact.Flag
	// MAC is the hardware address that this node last reached an IP on, or is empty.
	MAC(ip string) string

	AddTemporaryVIP(addresses []fact.Address, longLived bool) error
	RemoveTemporaryVIP(addresses []fact.Address) error
	ReleaseVIP(addresses []fact.Address) error
	Announce(macs map[string]string) error
	StopAnnouncing() error
	SetNeighbor(addresses []fact.Address, macs map[string]string) error
	AssignVIP(addresses []fact.Address, claim manifest.Claim) error
	UnassignVIP(addresses []fact.Address) error
	StopKubeVIP(claim manifest.Claim)
}

// Etcd is the member on this node, if there is one.
type Etcd interface {
	// Followers is as fact.View's EtcdFollowers.
	Followers(ctx context.Context) fact.Fact[[]fact.EtcdMember]
	MoveLeader(ctx context.Context, to fact.EtcdMember) error
}

// Config is the call's options, and the copies of them that the node keeps between the calls of a run.
type Config interface {
	// Desired works out what the node should run, or every reason to refuse.
	Desired(ctx context.Context) (Change, error)
	// Stage freezes the options, and gives the name of that copy.
	Stage() (string, error)
	// Stages lists the copies, oldest first.
	Stages() []string
	RemoveStages(names ...string)
}

// History keeps what a run has done, so that status can tell that from a fault.
type History interface {
	// Remember is called just after the action, and gets the kubelet's last report from before it.
	Remember(entry history.Entry, pod fact.Pod)
}

// Change is what this node should run. It is zero on a node that only helps.
type Change struct {
	Desired Manifest
	Differs bool
	// Changes name what differs.
	Changes []string
	// Force accepts an outage, and AtOnce is for a node that has no pod to wait for.
	Force, AtOnce bool
	// Blockers gives the reasons not to make the change while kube-vip serves.
	Blockers func(context.Context) []string
	// Grant gives the desired Pod its rights.
	Grant func(context.Context) error
	// CleanUp follows a change that has ended well, or one that was not needed.
	CleanUp func(context.Context) error
}
