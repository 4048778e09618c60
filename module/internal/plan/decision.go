package plan

import (
	"fmt"
	"time"

	"vipboot.kubevip/module/internal/fact"
)

// Policy is how patient and careful a run is. It is never recalled from an earlier run.
type Policy struct {
	// Timeout is how long a new pod may take to start, and Stable how long it must then run.
	Timeout, Stable time.Duration
	// Check ends the run before its first action, having taken no lock.
	Check bool
}

// Kind is what follows a decision's actions.
type Kind int

// The kinds.
const (
	// Wait looks again after a moment.
	Wait Kind = iota
	// Act looks again at once.
	Act
	// Pass ends the call, and names the host whose turn is next.
	Pass
	// End ends the run. The ledger says whether it failed.
	End
)

// Decision is the planner's answer to one view.
type Decision struct {
	Kind   Kind
	Reason string
	// Actions are done in order, up to the first that fails.
	Actions []Action
	// Host is whom to Pass to, after Pause.
	Host  string
	Pause time.Duration
}

// Verb is one thing that the agent can do.
type Verb string

// The verbs.
const (
	// Lock takes or renews the lock, and so fences the actions after it. Renew may fail.
	Lock   Verb = "take the lock"
	Renew  Verb = "renew the lock"
	Unlock Verb = "release the lock"

	// Grant gives the wanted Pod its rights.
	Grant Verb = "grant the rights"
	// Write backs up, opens the journal, and writes the wanted Pod. Accept closes the journal.
	Write   Verb = "write the manifest"
	Accept  Verb = "close the journal"
	Restore Verb = "restore the previous manifest"
	// Nudge makes the kubelet look at a pod that it has put off.
	Nudge Verb = "nudge the kubelet"
	// Restart replaces the pod by one that is the same, but has no back-off.
	Restart Verb = "restart the pod"

	// Offer rewrites the holder of one of kube-vip's leases.
	Offer Verb = "rewrite the lease"
	// Bridge keeps a copy of the VIP on this node. Point tells the neighbours which machine has it, until Hush.
	Bridge Verb = "bridge the VIP"
	Point  Verb = "announce the VIP"
	Hush   Verb = "stop announcing the VIP"
	// Aim sends this node's own traffic for the VIP to one machine, where two answer.
	Aim Verb = "aim at the successor"
	// Reassign puts a VIP back that has gone from the interface of a node that announces it.
	Reassign Verb = "put the VIP back on the interface"
	// Mark stores on a Node why a handover to it has failed, or that one has succeeded since.
	Mark Verb = "mark the Node"
	// Sweep takes the VIP off the interface, where a kube-vip that leads puts it back as it should be.
	Sweep Verb = "take the VIP off the interface"
	// Unbridge ends the bridge on a node that leads. Release ends it on one that does not, after resetting the connections.
	Unbridge Verb = "end the bridge"
	Release  Verb = "release the VIP"
)

// Optional reports whether the run goes on as planned when the action fails.
func (v Verb) Optional() bool {
	return v == Renew || v == Unlock || v == Nudge || v == Restart || v == Point || v == Hush || v == Aim || v == Sweep || v == Mark
}

// Action is a verb with what it needs.
type Action struct {
	Verb Verb
	// Target is the backup for Restore, for Offer the identity that gets Lease, and for Mark the Node that gets Failure.
	Target, Lease string
	Failure       fact.HandoverFailure
	// Addresses are those to Bridge, Unbridge, Release, Reassign or Aim for.
	Addresses []fact.Address
	// Machines has, by IP, the hardware address to Point or Aim at. Any other IP is pointed at this node.
	Machines map[string]string
	// Paths go into the journal of a Write.
	Paths []string
	// Guarded marks a Write that can be undone, and Lasting a Bridge that no other node could relieve.
	Guarded, Lasting bool
}

// Fault is an action that failed. The planner then gets the ledger from before its decision.
type Fault struct {
	Verb  Verb
	Cause string
}

func wait(format string, values ...any) Decision {
	return Decision{Kind: Wait, Reason: fmt.Sprintf(format, values...)}
}
