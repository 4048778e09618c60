package migration

import (
	"slices"

	"vipboot.kubevip/module/internal/endpoint"
)

// Node is what one host has found. What depends on the target is empty until it has been told one.
type Node struct {
	Host string `json:"host"`
	// Name is that of its Node, as its kubelet's certificate has it. It is empty on a host that has not joined.
	Name string `json:"name,omitempty"`
	// Target is the digest of the one that it has been told.
	Target      string `json:"target,omitempty"`
	ManifestDir string `json:"manifest_dir"`
	// References leave out where a control plane's own components name its own API server.
	References []endpoint.Reference `json:"references,omitempty"`
	// Resolved are the addresses of the target's name here, and InHostsFile means that /etc/hosts has given them.
	// NameFails means that DNS has, and that its kubelet could not use those.
	ResolvedName string   `json:"resolved_name,omitempty"`
	NameFails    bool     `json:"name_fails,omitempty"`
	Resolved     []string `json:"resolved,omitempty"`
	InHostsFile  bool     `json:"in_hosts_file,omitempty"`
	// Unreachable says why its kubelet could not use the target, and Proxy names a variable that would divert it.
	Unreachable string `json:"unreachable,omitempty"`
	Proxy       string `json:"proxy,omitempty"`
	// Connections are those to an old endpoint, from this node and to it.
	Connections []Connection `json:"connections,omitempty"`
	// Unverified means that a step has rewritten its files, and has not seen it report.
	Unverified bool `json:"unverified,omitempty"`

	ControlPlane *ControlPlane `json:"control_plane,omitempty"`
}

// Connection stands for all that one client has open to one endpoint.
type Connection struct {
	// Program is set for a client on the node itself, and Address for any other.
	Program  string            `json:"program,omitempty"`
	Address  string            `json:"address,omitempty"`
	Endpoint endpoint.Endpoint `json:"endpoint"`
}

// ControlPlane is what only a control plane can find.
type ControlPlane struct {
	Inventory Inventory `json:"inventory"`
	// Refusals are why a rollout would not begin.
	Refusals []string `json:"refusals,omitempty"`

	// APIServer is the address that its API server advertises. BindAddress is empty if that listens on all.
	APIServer   endpoint.Endpoint `json:"api_server"`
	BindAddress string            `json:"bind_address,omitempty"`
	// Ports are those on which a program would accept a connection to the VIP.
	Ports []string `json:"ports,omitempty"`
	// CertificateNames are those that its certificate has, and MissingNames those of the target that it lacks.
	CertificateNames []string `json:"certificate_names,omitempty"`
	MissingNames     []string `json:"missing_names,omitempty"`
	// CannotSign says why kubeadm could not make a new one here.
	CannotSign string `json:"cannot_sign,omitempty"`

	// Addresses are those of its kube-vip's manifest. NeedsRollout means that an ordinary run would have work.
	Addresses    []string `json:"addresses,omitempty"`
	NeedsRollout bool     `json:"needs_rollout,omitempty"`
	// Interface and Mask are those that kube-vip is to use.
	Interface string `json:"interface,omitempty"`
	Mask      string `json:"mask,omitempty"`
	// Leftovers are addresses that kube-vip has dropped, and that the node still has.
	Leftovers  []string   `json:"leftovers,omitempty"`
	Keepalived Keepalived `json:"keepalived,omitzero"`

	// Cluster is nil if its API server has not answered, and Fault then says why.
	Cluster *Cluster `json:"cluster,omitempty"`
	Fault   string   `json:"fault,omitempty"`
	// EndpointAddresses are those of the host in cluster-info, unless LookupFault says why DNS has not answered.
	EndpointAddresses []string `json:"endpoint_addresses,omitempty"`
	LookupFault       string   `json:"lookup_fault,omitempty"`
}

// Inventory is what the operator has asked for.
type Inventory struct {
	// Addresses are kube_vip_address, and OnLink means that kube-vip announces them by ARP or NDP.
	Addresses []string `json:"addresses"`
	OnLink    bool     `json:"on_link,omitempty"`
	// Name is apiserver_loadbalancer_domain_name, and Address and Port are those of loadbalancer_apiserver.
	Name    string `json:"name,omitempty"`
	Address string `json:"address,omitempty"`
	Port    string `json:"port"`
	// APIServerPort is kube_apiserver_port. MapsPorts means that kube-vip leads Port there by itself.
	APIServerPort string `json:"api_server_port"`
	MapsPorts     bool   `json:"maps_ports,omitempty"`
	// KeepsLocalhost means that the nodes are to go on using their local proxies.
	KeepsLocalhost bool `json:"keeps_localhost,omitempty"`
	Finish         bool `json:"finish,omitempty"`
}

// Keepalived is zero on a node that has none.
type Keepalived struct {
	// Addresses are those of its configuration, and the endpoints that it balances.
	// Fault says why that cannot be read.
	Addresses []string `json:"addresses,omitempty"`
	Fault     string   `json:"fault,omitempty"`
	// Manifest is its static pod, and is empty for a unit. Unmanaged means that it runs as neither.
	Manifest  string `json:"manifest,omitempty"`
	Unmanaged bool   `json:"unmanaged,omitempty"`
	// Stopped means that a step has stopped it, and that it is to come back unless kube-vip serves.
	Runs    bool `json:"runs,omitempty"`
	Enabled bool `json:"enabled,omitempty"`
	Stopped bool `json:"stopped,omitempty"`
	// HasAddress means that the node has one of them. OtherServes means that another machine accepts clients on each.
	HasAddress  bool `json:"has_address,omitempty"`
	OtherServes bool `json:"other_serves,omitempty"`
}

// Cluster is what the API says.
type Cluster struct {
	References []endpoint.Reference `json:"references,omitempty"`
	// Readers has, for each ConfigMap, the workloads that must restart to see a change of it.
	Readers map[string][]string `json:"readers,omitempty"`
	// CertSANs are those that a control plane gets when it joins.
	CertSANs []string `json:"cert_sans,omitempty"`
	Members  []Member `json:"members,omitempty"`
	// Record is nil unless a move is unfinished.
	Record *Record `json:"record,omitempty"`
}

// Endpoint is what a place names.
func (c Cluster) Endpoint(place string) (named endpoint.Endpoint, found bool) {
	at := slices.IndexFunc(c.References, func(r endpoint.Reference) bool { return r.Place == place })
	if at < 0 {
		return "", false
	}
	return c.References[at].Endpoint, true
}

// Member is one Node.
type Member struct {
	Name         string   `json:"name"`
	Addresses    []string `json:"addresses,omitempty"`
	NotReady     bool     `json:"not_ready,omitempty"`
	ControlPlane bool     `json:"control_plane,omitempty"`
}

// RecordFormat numbers the layout of Record. Every later release must read every earlier one.
const RecordFormat = 1

// Record is stored in the cluster from the first step to the last. It has what the nodes no longer show.
type Record struct {
	Format int `json:"format"`
	endpoint.Move
	// Previous are the VIPs that kube-vip is to drop.
	Previous []string `json:"previous,omitempty"`
	// Restart lists the workloads whose pods may still have an old endpoint.
	Restart []string `json:"restart,omitempty"`
	// FromKeepalived means that keepalived alone held the VIP at the start, and so can have it back.
	FromKeepalived bool `json:"from_keepalived,omitempty"`
}
