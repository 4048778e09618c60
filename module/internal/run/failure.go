package run

import "slices"

// Failure is one reason why a run has stopped. Decisions go by its kind, and never read its message.
type Failure struct {
	Kind    FailureKind `json:"kind"`
	Message string      `json:"message"`
}

// FailureKind decides what is rolled back, and whether best effort may go on.
type FailureKind string

// The kinds.
const (
	// Aborted rolls back the changes that are in flight.
	Aborted FailureKind = "aborted"
	// Blocked does the same. The cause is the cluster's state, and nothing is known against the change.
	Blocked FailureKind = "blocked"
	// Degraded means that the control plane cannot spare a node until another is repaired.
	Degraded FailureKind = "degraded"
	// VIPLost means that no one pod is to blame, so every Pod that has never served is rolled back too.
	VIPLost FailureKind = "vip-lost"
	// AdvertisementLost means that the change has cost a BGP session or a route. Nodes without any are rolled back too.
	AdvertisementLost FailureKind = "advertisement-lost"
	// HostLost rolls nothing back, because that host may be in the middle of a write or a handover.
	HostLost FailureKind = "host-lost"
)

// Fail stops the run, and marks the nodes to roll back.
func (s *State) Fail(kind FailureKind, message string) {
	s.Failures = append(slices.Clip(s.Failures), Failure{kind, message})
	for index := range s.Nodes {
		if node := &s.Nodes[index]; kind != HostLost && s.mustRollBack(node) {
			node.Status, node.Finished = RollbackPending, false
		}
	}
}

func (s *State) mustRollBack(node *Node) bool {
	suspect := (s.FailedWith(VIPLost) && !slices.Contains(s.VerifiedHashes, node.PodTemplateHash)) ||
		(s.FailedWith(AdvertisementLost) && node.NotAdvertising != "")
	inFlight := node.Status.Is(Written, Running)
	return node.Change.CanRollBack && node.Status.CanBecome(RollbackPending) && (inFlight || (node.Finished && suspect))
}

// HasFailed reports whether the run has stopped.
func (s *State) HasFailed() bool { return len(s.Failures) > 0 }

// FailedWith reports whether one of the failures is of that kind.
func (s *State) FailedWith(kind FailureKind) bool {
	return slices.ContainsFunc(s.Failures, func(failure Failure) bool { return failure.Kind == kind })
}

// IsOnlyBlocked reports whether the cluster's state is the run's one failure.
func (s *State) IsOnlyBlocked() bool { return len(s.Failures) == 1 && s.FailedWith(Blocked) }
