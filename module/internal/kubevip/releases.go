// Package kubevip holds what each kube-vip release reads and does.
package kubevip

import (
	"strings"

	"vipboot.kubevip/module/internal/release"
)

// Oldest is the first release that the tables cover.
var Oldest = release.Version{0, 6, 4}

func from(major, minor, patch uint64) release.Span {
	return release.Span{From: release.Version{major, minor, patch}}
}

func until(span release.Span, major, minor, patch uint64) release.Span {
	span.Until = release.Version{major, minor, patch}
	return span
}

var always = release.Span{From: Oldest}

// The behaviours that differ between releases. Env lists the variables.
var (
	// MaskInSubnet: the prefix length is read from vip_subnet, and no longer from vip_cidr.
	MaskInSubnet = from(0, 9, 0)
	// AddressList: address may hold one IPv4 and one IPv6 address.
	AddressList = from(0, 7, 0)
	// MaskPairInARP: the mask may be "v4,v6" or "auto" in ARP mode. Other modes take the pair with MaskInSubnet.
	MaskPairInARP = from(0, 8, 5)
	// NoMaskPairForNames: a DNS name fails with a pair of masks.
	NoMaskPairForNames = until(from(0, 9, 0), 1, 0, 2)

	// BGPWinsOverARP: of several modes, BGP runs, then ARP, then the routing table.
	BGPWinsOverARP = until(always, 1, 1, 0)
	// OneModeOnly: several modes stop the start. In between, ARP wins.
	OneModeOnly = from(1, 2, 2)
	// TableControlPlane: routing-table mode can hold the control plane's VIP.
	TableControlPlane = from(0, 8, 4)
	// TableIgnoresLeaseName: routing-table mode always elects on DefaultServicesLease.
	TableIgnoresLeaseName = until(always, 1, 1, 0)
	// TableChecksAPI: routing-table mode uses the health check's URL.
	TableChecksAPI = from(1, 2, 1)
	// LeaseNamespaces: a lease's name may be "namespace/name".
	LeaseNamespaces = from(1, 1, 0)

	// DialsKubeconfigServer: without kubernetes_addr it dials the kubeconfig's server, which is its own VIP.
	DialsKubeconfigServer = until(from(1, 2, 2), 1, 2, 3)
	// OwnKubeconfigPath: the manager reads k8s_config_file.
	OwnKubeconfigPath = from(1, 2, 2)
	// IptablesWithoutBalancer: masquerade runs iptables even when the load balancer is off.
	IptablesWithoutBalancer = until(from(0, 8, 0), 0, 8, 10)
	// ServicesNeedEndpoints: a Service's address is raised only where it has endpoints, also under one lease for all.
	ServicesNeedEndpoints = from(1, 2, 0)
	// SlicesByDefault: services watch EndpointSlices rather than Endpoints.
	SlicesByDefault = from(1, 0, 0)

	// LongLeases: the lease's times are 15, 10 and 2 s by default, and no longer 5, 3 and 1.
	LongLeases = from(1, 1, 0)
	// SlogLevels: vip_loglevel is 0 for info and -4 for debug, and no longer 4 and 5.
	SlogLevels = from(0, 8, 10)
	// NftablesByDefault: egress and masquerade need no iptables program.
	NftablesByDefault = from(1, 2, 2)
	// HangsWithHealthPort: the health listener keeps the process alive after a lost lease.
	HangsWithHealthPort = from(1, 1, 0)
	// EmptyClass: an empty lb_class_name counts, and names the Services that have none.
	EmptyClass = from(0, 8, 1)
	// AutoInterface: the Services' interface may be "auto".
	AutoInterface = from(0, 8, 3)
	// MultipathRoute: a default route with several paths gives an interface.
	MultipathRoute = from(1, 0, 4)
	// InfiniBandARP: it announces on links whose addresses have 20 bytes.
	InfiniBandARP = from(1, 2, 2)

	// PeerPort: a listed peer may have a fifth field, the port.
	PeerPort = from(0, 8, 10)
	// PeerSlashOptions: a slash in a listed peer starts its options.
	PeerSlashOptions = until(from(0, 8, 10), 1, 2, 2)
	// PeerUnnumbered: a peer may be "unnumbered:interface", and multihop may be empty.
	PeerUnnumbered = from(1, 2, 0)
	// PeerColonOptions: options and BFD are a peer's sixth and seventh field.
	PeerColonOptions = from(1, 2, 2)
)

// What kube-vip assumes in every release.
const (
	KubeconfigPath       = "/etc/kubernetes/admin.conf"
	Namespace            = "kube-system"
	DefaultLease         = "plndr-cp-lock"
	DefaultServicesLease = "plndr-svcs-lock"
	DefaultClass         = "kube-vip.io/kube-vip-class"
	DefaultTable         = 198
	DefaultMetricsPort   = 2112
	DetectionPort        = 6443
)

// JoinLease names a lease, with its namespace unless that is the usual one. A namespace in the name wins.
func JoinLease(namespace, name string) string {
	if !strings.Contains(name, "/") {
		name = namespace + "/" + name
	}
	return strings.TrimPrefix(name, Namespace+"/")
}

// SplitLease gives the namespace and the name of a lease.
func SplitLease(lease string) (namespace, name string) {
	if namespace, name, found := strings.Cut(lease, "/"); found {
		return namespace, name
	}
	return Namespace, lease
}
