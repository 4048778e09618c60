package run

import "slices"

// Status is how far a node's change has come.
type Status string

// The statuses.
const (
	// Unchanged means that the node has no change to make.
	Unchanged Status = "Unchanged"
	Pending   Status = "Pending"
	// UpToDate means that the manifest turned out to be the desired one already.
	UpToDate Status = "UpToDate"
	// Written means that the manifest is in place, and that its pod is awaited.
	Written Status = "Written"
	// Running means that the new pod runs, and has yet to show that it can serve.
	Running Status = "Running"
	// Verified means that the new pod has passed every check that the mode and the strategy have.
	Verified Status = "Verified"
	// Unverified means that the new pod runs, but could not be handed the VIP.
	Unverified Status = "Unverified"
	// Unobserved means that no kubelet could report on the new pod.
	Unobserved Status = "Unobserved"
	// Failed means that the change has failed, and stays in place.
	Failed Status = "Failed"

	RollbackPending Status = "RollbackPending"
	// RollingBack means that the previous manifest is back, and that its pod is awaited.
	RollingBack    Status = "RollingBack"
	RolledBack     Status = "RolledBack"
	RollbackFailed Status = "RollbackFailed"
	// Superseded means that another run has changed the node since, so that there is nothing to roll back.
	Superseded Status = "Superseded"
)

// Transitions has every legal change of status. The simulator checks each decision against it.
var Transitions = map[Status][]Status{
	Pending:         {Written, UpToDate},
	Written:         {Running, Verified, Unobserved, Failed, RollbackPending},
	Running:         {Verified, Unverified, RollbackPending},
	Verified:        {Failed, RollbackPending},
	Unverified:      {Failed, RollbackPending},
	Unobserved:      {RollbackPending},
	RollbackPending: {RollingBack, RollbackFailed, Superseded},
	RollingBack:     {RolledBack, RollbackFailed},
}

// CanBecome reports whether the change of status is legal.
func (s Status) CanBecome(next Status) bool { return slices.Contains(Transitions[s], next) }

// Is reports whether the status is one of those.
func (s Status) Is(statuses ...Status) bool { return slices.Contains(statuses, s) }

// HasNewManifest reports whether the node's change has ended with the desired manifest in place.
func (n *Node) HasNewManifest() bool {
	return n.Finished && n.Status.Is(UpToDate, Verified, Unverified, Unobserved)
}
