package run

import (
	"cmp"

	"vipboot.kubevip/module/internal/fact"
)

// Node is what a run knows of one control plane that it can call.
type Node struct {
	Request
	Findings `json:"findings,omitzero"`
	Status   Status `json:"status"`
	// Finished means that the node's change has ended and that its journal needs no more care.
	Finished bool `json:"finished,omitempty"`
	// Unreachable says why the host can no longer be called.
	Unreachable string `json:"unreachable,omitempty"`

	// Touched means that this run has written the manifest, or has resumed the change of a run that died.
	Touched bool `json:"touched,omitempty"`
	// Change is the journal of that manifest, less its digests.
	Change fact.Journal `json:"change,omitzero"`
	// HandoversPassed counts those in which its new pod has served.
	HandoversPassed int `json:"handovers_passed,omitempty"`
	// Vacated means that it has handed over all that it could.
	Vacated bool `json:"vacated,omitempty"`
	// EtcdAsked means that the run wants the leadership of etcd off it.
	EtcdAsked bool `json:"etcd_asked,omitempty"`
	// EtcdSeenTo means that the run has moved that, or has found that it need not or cannot.
	EtcdSeenTo bool `json:"etcd_seen_to,omitempty"`
	// AddressCorrected means that a stray VIP was taken off it, or a lost one put back.
	AddressCorrected bool `json:"address_corrected,omitempty"`

	// Advertises means that it had a BGP session or a route at its last look. If it had none, NotAdvertising says why.
	Advertises     bool   `json:"advertises,omitempty"`
	NotAdvertising string `json:"not_advertising,omitempty"`
	// AdvertisedBefore lists those that it had before its change.
	AdvertisedBefore []string `json:"advertised_before,omitempty"`

	HasTemporaryVIP bool `json:"has_temporary_vip,omitempty"`
	// KeepsTemporaryVIP means that the run has given up on removing it.
	KeepsTemporaryVIP bool `json:"keeps_temporary_vip,omitempty"`

	Notes    []string `json:"notes,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	// RollbackNote tells the operator how a rollback has ended.
	RollbackNote string `json:"rollback_note,omitempty"`
}

// Request is what a host asks of a run, before that begins.
type Request struct {
	Host string `json:"host"`
	// Stage names the options that the host has frozen for this run. It is empty if the host has no change.
	Stage           string `json:"stage,omitempty"`
	PodTemplateHash string `json:"pod_template_hash,omitempty"`
	// Revision is that of the manifest as the run last saw it.
	Revision string `json:"revision,omitempty"`
	// Force means that the operator accepts the outage of writing all nodes at once.
	Force bool `json:"force,omitempty"`
	// Dest and Port say where the manifest and the API server are, for a node that has stored no settings.
	Dest string `json:"dest,omitempty"`
	Port int64  `json:"port,omitempty"`
}

// Findings is what a node saw when it was surveyed.
type Findings struct {
	// VIP is empty until then.
	VIP VIPStatus `json:"vip,omitempty"`
	// DialedVIPs are those on which the API answers when this node asks, even if the node has them itself.
	DialedVIPs []string `json:"dialed_vips,omitempty"`

	NodeName string `json:"node_name,omitempty"`
	// Identity is the name under which it holds leases.
	Identity string `json:"identity,omitempty"`
	// HoldsVIP means that it has the VIP or is named in the main lease, and HoldsLease that any lease names it.
	HoldsVIP   bool `json:"holds_vip,omitempty"`
	HoldsLease bool `json:"holds_lease,omitempty"`
	// CanHandOver means that both its old and its new Pod elect a holder that can be changed.
	CanHandOver bool `json:"can_hand_over,omitempty"`
	NoManifest  bool `json:"no_manifest,omitempty"`
	// OpenJournal means that an earlier run has left a change unfinished.
	OpenJournal bool `json:"open_journal,omitempty"`

	// APIServerDown also holds for a node that has no Node. If neither of these holds, the state is unknown.
	APIServerReady bool `json:"api_server_ready,omitempty"`
	APIServerDown  bool `json:"api_server_down,omitempty"`
	// KubeletDown is set only on a node that serves nothing.
	KubeletDown bool `json:"kubelet_down,omitempty"`
	// Broken means that its kube-vip does not work. Denied says why, if the cause is its kubeconfig.
	Broken bool   `json:"broken,omitempty"`
	Denied string `json:"denied,omitempty"`
	// APIUnreachable says why no API server lets it read the lock.
	APIUnreachable string `json:"api_unreachable,omitempty"`
	// Blockers are the reasons not to make its change while kube-vip serves.
	Blockers []string `json:"blockers,omitempty"`
	// Changes name what differs in its Pod.
	Changes []string `json:"changes,omitempty"`
}

// VIPStatus is what one node can say of the VIP.
type VIPStatus string

// The statuses of the VIP.
const (
	// VIPUp means that the API answers on the VIP, which this node does not have.
	VIPUp VIPStatus = "up"
	// VIPDown means that for as long as a failover takes, nobody renewed the lease or nobody had the address.
	VIPDown VIPStatus = "down"
	// VIPUnreachable means that this node does not work and gets no answer. Other nodes may know better.
	VIPUnreachable VIPStatus = "unreachable"
	// VIPUnknown means that there is no evidence either way.
	VIPUnknown VIPStatus = "unknown"
)

// Reachable reports whether the host can still be called.
func (n *Node) Reachable() bool { return n.Unreachable == "" }

// HasAPIAccess reports whether the host can be called and can read the cluster, as far as is known.
func (n *Node) HasAPIAccess() bool { return n.Reachable() && n.APIUnreachable == "" }

// Name is that of the Node, or else that of the host.
func (n *Node) Name() string { return cmp.Or(n.NodeName, n.Host) }

// Note adds a line to the host's result.
func (n *Node) Note(lines ...string) { n.Notes = Add(n.Notes, lines...) }

// Warn adds a warning to the host's result.
func (n *Node) Warn(lines ...string) { n.Warnings = Add(n.Warnings, lines...) }
