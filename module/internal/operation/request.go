package operation

import (
	"vipboot.kubevip/module/internal/desired"
	"vipboot.kubevip/module/internal/endpoint"
	"vipboot.kubevip/module/internal/health"
	"vipboot.kubevip/module/internal/history"
	"vipboot.kubevip/module/internal/manifest"
	"vipboot.kubevip/module/internal/migration"
	"vipboot.kubevip/module/internal/planner"
	"vipboot.kubevip/module/internal/run"
	"vipboot.kubevip/module/internal/takeover"
)

// Request is one call, from Ansible or from the command line.
type Request struct {
	// Name is a key of Operations. If it is empty, the options step and state decide.
	Name string
	desired.Source
	Diff bool
	// Metrics makes status give those too, and give up soon on an API server that hangs.
	Metrics bool
	// User is who has asked, or "".
	User string
	// Joins is set by the command apply, which has no inventory to find the other control planes in,
	// and Settles by the command settle.
	Joins   *Join
	Settles bool
	// Progress, if set, is told what the call does and waits for.
	Progress func(string)
	Relay    RelayIn

	// lastPass means that no move to the final kubeconfig follows this change.
	lastPass bool
}

// Join is what is known of the node's kubeadm join.
type Join struct {
	Endpoint endpoint.Endpoint
	// Unattended means that nobody would notice a settle that fails.
	Unattended bool
}

// RelayIn is what the role has gathered from the inventory and from other calls. It may change with any release.
type RelayIn struct {
	// For _prepare and apply: how many hosts are no control planes, all hosts' addresses,
	// and the other control planes' claims.
	OtherHosts int                 `json:"other_hosts"`
	Inventory  map[string][]string `json:"inventory"`
	Claims     map[string]Peer     `json:"claims"`

	// For _turn: the run's state, or else what it begins with, and why the calls before this one have failed.
	State   *run.State        `json:"state"`
	Opening planner.Opening   `json:"opening"`
	Lost    map[string]string `json:"lost"`

	// For _finish, beside the host's own part in State: the last states of the runs that may have had that.
	Ended []run.State `json:"ended"`

	// For status: what the other nodes have seen.
	Reports []health.Report `json:"reports"`
	// BugReport makes it give its part of one.
	BugReport bool `json:"bug_report"`
	// For _explain: those reports, and each node's entries.
	History []history.Entry `json:"history"`

	// For _merge: each host's import, and whether those are all the control planes.
	Imports  map[string]takeover.Imported `json:"imports"`
	Complete bool                         `json:"complete"`

	// For _forget: the Nodes whose RBAC is to be deleted.
	Leaving []string `json:"leaving"`

	Migration MigrationIn `json:"migration"`
}

// MigrationIn is for the calls of a move.
type MigrationIn struct {
	// Request is for _plan_migration, Step for _migration_step, and Target for that and _survey_endpoint.
	Request migration.Request `json:"request"`
	Step    migration.Step    `json:"step"`
	Target  migration.Target  `json:"target"`
	// Rollout is for _prepare. It is nil outside a move.
	Rollout *migration.Rollout `json:"rollout"`
}

// Peer is what a control plane tells one that joins it.
type Peer struct {
	manifest.Claim
	// Fresh means that kubeadm has not run there.
	Fresh bool `json:"fresh,omitempty"`
}

// Result is what a call has done. It is filled in as far as the call got, also on failure.
type Result struct {
	Changed         bool
	Notes, Warnings []string
	Dest            string
	// Report tells of a run, or of an import, that has ended.
	Report []string

	// Pod is for the operations that render one, and Verified means that it was seen to work or had nothing to show.
	Pod      PodResult
	Verified bool
	// Before and After are the manifest, without passwords, if a diff was asked for and there is one.
	Before, After string

	Status  *health.Report
	Metrics string
	// Imported holds passwords.
	Imported *takeover.Imported
	Relay    RelayOut
}

// PodResult is the rendered manifest and the chosen kubeconfig.
type PodResult struct {
	desired.Choice
	First    bool
	Manifest []byte
}

// RelayOut is for the role alone. It may change with any release.
type RelayOut struct {
	// Next is what the role must do before this node is done.
	Next  Next       `json:"next,omitempty"`
	State *run.State `json:"run,omitempty"`
	// NextHosts lists whom to call for the next turn, until one answers. Failure is why the run has stopped.
	NextHosts []string `json:"next_hosts,omitzero"`
	Ended     bool     `json:"ended,omitempty"`
	Failure   string   `json:"failure,omitempty"`
	Claim     *Peer    `json:"claim,omitempty"`
	// Documents hold passwords.
	Documents *takeover.Documents `json:"documents,omitempty"`
	Survey    *migration.Node     `json:"survey,omitempty"`
	Plan      *migration.Plan     `json:"plan,omitempty"`
	// History is for _explain, and BugReport is this node's part of one.
	History   []history.Entry `json:"history,omitempty"`
	BugReport string          `json:"bug_report,omitempty"`
	// SilentWorkers are the Nodes for which status wants _status_of_worker.
	SilentWorkers []string `json:"silent_workers,omitempty"`
}

// Next is a request to the role.
type Next string

// The requests. The first four are for the same call again, with more in RelayIn.
const (
	NextInventory  Next = "inventory"
	NextMembership Next = "membership"
	NextClaims     Next = "claims"
	NextReports    Next = "reports"
	NextRollout    Next = "rollout"
	// NextRollouts is a rollout whose finish may ask for a second one.
	NextRollouts Next = "rollouts"
)
