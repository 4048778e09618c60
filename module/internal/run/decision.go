package run

import (
	"time"

	"vipboot.kubevip/module/internal/fact"
)

// Decision is the planner's answer to one view. The zero Decision proceeds.
type Decision struct {
	Kind Kind
	// Actions are done in order, up to the first that fails.
	Actions []Action
	// WaitingFor says what a Wait or a Pause is for.
	WaitingFor string
	// Host is whom to Pass to, after Pause.
	Host  string
	Pause time.Duration
}

// Kind is what follows a decision's actions.
type Kind int

// The kinds.
const (
	// Proceed means that a phase has nothing to do, so that the next one decides.
	Proceed Kind = iota
	// Wait looks again after a moment.
	Wait
	// Progress looks again at once, and the next wait starts from zero.
	Progress
	// Recheck looks again at once, and the present wait goes on.
	Recheck
	// Pass ends the turn, and names the host that has the next.
	Pass
	// End ends the run. The state says whether it has failed.
	End
)

// Proceeds reports whether nothing was decided.
func (d Decision) Proceeds() bool { return d.Kind == Proceed }

// Do makes progress, with those actions or in the state alone.
func Do(actions ...Action) Decision { return Decision{Kind: Progress, Actions: actions} }

// DoWhileWaiting acts without making progress.
func DoWhileWaiting(actions ...Action) Decision { return Decision{Kind: Recheck, Actions: actions} }

// WaitFor waits, and says what is missing.
func WaitFor(missing string, actions ...Action) Decision {
	return Decision{Kind: Wait, WaitingFor: missing, Actions: actions}
}

// Verb is one thing that a run can do to a node or to the cluster.
type Verb int

// The verbs.
const (
	// TakeLock takes or renews the lock by compare-and-swap, and so fences the actions after it.
	TakeLock Verb = iota + 1
	RenewLock
	ReleaseLock

	GrantRights
	// WriteManifest backs the old one up, opens the journal, and writes the desired one.
	WriteManifest
	CloseJournal
	RestoreManifest
	// TriggerKubeletSync makes the kubelet look at a pod that it has put off.
	TriggerKubeletSync
	// RecreatePod replaces the pod by one that is the same, but has no back-off.
	RecreatePod
	// StopKubeVIP sends it SIGTERM. The kubelet starts it again.
	StopKubeVIP

	// TransferLease rewrites the holder of one of kube-vip's leases.
	TransferLease
	// AnnotateNode stores why a handover to a Node has failed, or removes that.
	AnnotateNode
	// AddTemporaryVIP keeps a copy of the addresses on this node, whatever its kube-vip does.
	AddTemporaryVIP
	// RemoveTemporaryVIP is for a node that leads. ReleaseVIP resets the connections, and leaves no copy at all.
	RemoveTemporaryVIP
	ReleaseVIP
	// Announce tells the neighbours which MAC has each temporary VIP, until StopAnnouncing.
	Announce
	StopAnnouncing
	// SetNeighbor sends this node's own traffic for a VIP to one MAC, where two answer.
	SetNeighbor
	// AssignVIP puts back an address that a node advertises and has lost.
	AssignVIP
	// UnassignVIP takes the VIP off the interface, where a kube-vip that leads puts it back as it should be.
	UnassignVIP

	// MoveEtcdLeader makes another member lead in the place of this node's.
	MoveEtcdLeader
)

// IsOptional reports whether the run goes on as planned when the action fails.
func (v Verb) IsOptional() bool {
	switch v {
	case RenewLock, ReleaseLock, TriggerKubeletSync, RecreatePod, StopKubeVIP, AnnotateNode,
		Announce, StopAnnouncing, SetNeighbor, UnassignVIP:
		return true
	default:
		return false
	}
}

// Action is a verb with what it needs.
type Action struct {
	Verb      Verb
	Transfer  Transfer
	Addresses []fact.Address
	// MACs has, by IP, the hardware address for Announce and SetNeighbor. Any other IP is announced for this node.
	MACs map[string]string
	// LongLived marks a temporary VIP that no other node could make needless.
	LongLived bool
	// Journal has what WriteManifest must record, and the backup for RestoreManifest.
	Journal fact.Journal
	// Node gets Failure as its annotation.
	Node    string
	Failure fact.HandoverFailure
	// Member is the next leader of etcd.
	Member fact.EtcdMember
}

// ActionError is an action that has failed. The planner then starts from its state before that decision.
type ActionError struct {
	Verb Verb
	Err  error
}

// Event is one decision, as the operator is told of it.
type Event struct {
	At       time.Duration
	Decision Decision
	// Activity is what the node was in the middle of, and Surveyed means that the decision ended its survey.
	Activity Activity
	Surveyed bool
}

// Activity is something that a node ends before its turn does.
type Activity int

// The activities.
const (
	NoActivity Activity = iota
	WaitingForPod
	HandingOver
	// Rejoining is the old holder's wait for its own kube-vip, after a handover.
	Rejoining
)
