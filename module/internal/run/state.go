// Package run is the vocabulary of a run: its state, which the role carries from node to node, and its decisions.
package run

import (
	"slices"
	"time"
)

// Workflow is what a run does across the nodes. The planner has a list of phases for each.
type Workflow string

// The workflows.
const (
	// Survey only looks.
	Survey   Workflow = "survey"
	Rollout  Workflow = "rollout"
	Handover Workflow = "handover"
	// Vacate is a handover from every host of the play's batch.
	Vacate Workflow = "vacate"
	Drill  Workflow = "drill"
)

// MovesLeases reports whether the workflow moves the VIP for its own sake, and changes no setting.
func (o Workflow) MovesLeases() bool { return o == Handover || o == Vacate || o == Drill }

// Strategy is how a rollout changes the nodes.
type Strategy string

// The strategies.
const (
	// OneByOne verifies each node before it touches the next, and rolls back on failure.
	OneByOne Strategy = "one-by-one"
	// AllAtOnce writes every node and then waits, because the VIP is down or the run is forced.
	AllAtOnce Strategy = "all-at-once"
)

// State is all that a run remembers. It passes through Ansible, so it holds no secret.
// Losing it is safe, because each node's journal is the truth about that node.
type State struct {
	Workflow Workflow `json:"workflow"`
	// ID names the run in the lock, and Owner tells people whose it is.
	ID       string   `json:"id"`
	Owner    string   `json:"owner"`
	Nodes    []Node   `json:"nodes"`
	Turns    int      `json:"turns"`
	LockWait LockWait `json:"lock_wait,omitzero"`

	// Strategy is empty until every node is surveyed.
	Strategy Strategy `json:"strategy,omitempty"`
	// ServedVIPs are those on which the API was seen to answer, from outside their holder.
	ServedVIPs []string `json:"served_vips,omitempty"`
	// VerifiedHashes are the PodTemplateHashes of the Pods that have served.
	VerifiedHashes []string `json:"verified_hashes,omitempty"`
	// Witness is the host that waits for the VIP after a forced change. VIPIsBack means that it has seen it.
	Witness   string `json:"witness,omitempty"`
	VIPIsBack bool   `json:"vip_is_back,omitempty"`

	Maintenance Maintenance `json:"maintenance,omitzero"`
	Summary     Summary     `json:"summary,omitzero"`
	Failures    []Failure   `json:"failures,omitempty"`
	Ended       bool        `json:"ended,omitempty"`
}

// LockWait is what the run has seen of another run's lock.
type LockWait struct {
	Version string `json:"version"`
	// Unchanged counts the pauses since that version was first read, and Pauses all of them.
	Unchanged int `json:"unchanged"`
	Pauses    int `json:"pauses"`
}

// Maintenance is the request and the progress of a handover, a vacate or a drill.
type Maintenance struct {
	// From and To are as the operator spelt them. With no From, a handover takes the present holder.
	From []string `json:"from,omitempty"`
	To   string   `json:"to,omitempty"`
	// BestEffort turns the failure of a run that is blocked into a warning.
	BestEffort bool `json:"best_effort,omitempty"`
	// Shutdown means that the node is going down, and can wait neither for another run nor for its own pod.
	Shutdown bool `json:"shutdown,omitempty"`
	// Drain only names the cause.
	Drain bool `json:"drain,omitempty"`
	// Renewal keeps the lock after the run, so that no two nodes restart their API servers together.
	Renewal bool `json:"renewal,omitempty"`
	// StackedEtcd means that a renewal restarts the node's member of etcd too.
	StackedEtcd bool `json:"stacked_etcd,omitempty"`
	// Unsurveyed says, for each host to vacate that gave no survey, why not.
	Unsurveyed map[string]string `json:"unsurveyed,omitempty"`
	// FirstHolder is the host that held the VIP when a drill began.
	FirstHolder string    `json:"first_holder,omitempty"`
	Attempts    []Attempt `json:"attempts,omitempty"`
	// Handovers counts those that were made, or that check mode would make.
	Handovers int `json:"handovers,omitempty"`
	// MovedEtcd means the same for the leadership of etcd.
	MovedEtcd bool `json:"moved_etcd,omitempty"`
}

// GracePeriod is how long the run may go on after a signal or its deadline.
func (m Maintenance) GracePeriod() time.Duration {
	if m.Shutdown {
		return ShutdownGracePeriod
	}
	return GracePeriod
}

// LockDuration is how long the lock outlives the run.
func (m Maintenance) LockDuration() time.Duration {
	if m.Renewal {
		return RenewalLockDuration
	}
	return LockDuration
}

// Attempt is how one node did as a successor.
type Attempt struct {
	Node string `json:"node"`
	// Outage is for how long the old holder got no answer on the VIP.
	Outage time.Duration `json:"outage,omitempty"`
	// Cause and Remedy are empty if the node served.
	Cause  string `json:"cause,omitempty"`
	Remedy string `json:"remedy,omitempty"`
	// Unreachable means that its kube-vip did its part, and that connections failed all the same.
	Unreachable bool `json:"unreachable,omitempty"`
}

// Failed reports whether the node did not serve.
func (a Attempt) Failed() bool { return a.Cause != "" }

// Transfer is one lease, and the identity that gets it.
type Transfer struct{ Lease, Identity string }

// Summary is what a run remembers for the operator. No decision reads it.
type Summary struct {
	// Initiator is the host that began the run.
	Initiator string `json:"initiator,omitempty"`
	// Origin says what the run is, and who began it.
	Origin string   `json:"origin,omitempty"`
	Lines  []string `json:"lines,omitempty"`
	// Written lists the hosts in the order of their changes.
	Written []string      `json:"written,omitempty"`
	Took    time.Duration `json:"took,omitempty"`
	// Holder is the identity that the lease last named.
	Holder string `json:"holder,omitempty"`
	// FailedHandover means that a failure's message must end with where the VIP is.
	FailedHandover bool `json:"failed_handover,omitempty"`
}

// Node finds a host's entry, or gives nil.
func (s *State) Node(host string) *Node {
	return s.Find(func(n *Node) bool { return n.Host == host })
}

// Find gives the first node that matches, or nil.
func (s *State) Find(matches func(*Node) bool) *Node {
	for index := range s.Nodes {
		if matches(&s.Nodes[index]) {
			return &s.Nodes[index]
		}
	}
	return nil
}

// Any reports whether a node matches.
func (s *State) Any(matches func(*Node) bool) bool { return s.Find(matches) != nil }

// First gives the first node with that status that can be called, or nil.
func (s *State) First(status Status) *Node {
	return s.Find(func(n *Node) bool { return n.Status == status && n.Reachable() })
}

// MayHaveWritten reports whether the run has written a manifest, or has lost a host that may have.
func (s *State) MayHaveWritten() bool {
	return s.Any(func(n *Node) bool {
		return n.Touched || (!n.Reachable() && n.Status != Unchanged && s.Strategy != "")
	})
}

// LastAttempt gives the latest for the Node of that name, or nil.
func (s *State) LastAttempt(node string) *Attempt {
	for _, attempt := range slices.Backward(s.Maintenance.Attempts) {
		if attempt.Node == node {
			return &attempt
		}
	}
	return nil
}

// Add appends the items that the list lacks. It never writes into a list that an earlier state shares.
func Add(list []string, items ...string) []string {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(slices.Clip(list), item)
		}
	}
	return list
}
