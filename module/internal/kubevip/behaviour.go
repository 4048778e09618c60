package kubevip

import (
	"slices"
	"strings"
)

// Mode is the one that the release runs of those that are on, or "".
func (c Config) Mode() Mode {
	order := []Mode{ARP, BGP, Table, WireGuard}
	if c.Release.IsZero() || BGPWinsOverARP.Has(c.Release) {
		order = []Mode{BGP, ARP, WireGuard, Table}
	}
	if at := slices.IndexFunc(order, func(mode Mode) bool { return c.On(string(mode)) }); at >= 0 {
		return order[at]
	}
	return ""
}

// Lease guards the control plane's VIP. It is "" if there is none.
func (c Config) Lease() string {
	if c.On("cp_enable") && (c.Mode() == ARP || (c.Mode() == BGP && c.On("vip_leaderelection"))) {
		return JoinLease(c.Get("cp_namespace"), c.Get("vip_leasename"))
	}
	return ""
}

// ServicesLease is the one lease that guards all Services, or "".
func (c Config) ServicesLease() string {
	inTable := c.Mode() == Table && c.On("vip_leaderelection")
	switch {
	case !c.On("svc_enable") || c.On("svc_election") || (c.Mode() != ARP && !inTable):
		return ""
	case inTable && TableIgnoresLeaseName.Has(c.Release):
		return JoinLease(c.Get("cp_namespace"), DefaultServicesLease)
	}
	return JoinLease(c.Get("cp_namespace"), c.Get("svc_leasename"))
}

// UsesEtcd reports whether it elects there, and so writes no Lease.
func (c Config) UsesEtcd() bool { return c.Get("--leaderElectionType") == "etcd" }

// Hidden says why the env and the flags are not all of its settings, or is "".
func (c Config) Hidden() string {
	switch {
	case c.Command == "start" && c.Flags["config"] != "", c.Get("--config-file") != "":
		return "it reads its settings from a file in its container"
	case c.Command != "manager":
		return "its command is not kube-vip manager"
	}
	return ""
}

// Switch names the setting without which this one does nothing, or is "".
func Switch(name string) string {
	starts := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	}
	switch {
	case name == "bgp_enable", name == "svc_enable", name == "vip_routingtable":
		return ""
	case name == "bgp_peeras", name == "bgp_peerpass", name == "bgp_multihop":
		return "bgp_peeraddress"
	case starts("bgp_", "mpbgp_", "zebra_"):
		return "bgp_enable"
	case starts("svc_", "lb_class_"):
		return "svc_enable"
	case starts("vip_routing", "vip_cleanroutingtable"):
		return "vip_routingtable"
	case starts("control_plane_health_check_") && name != "control_plane_health_check_address":
		return "control_plane_health_check_address"
	case name == "lb_port":
		return "lb_enable"
	case name == "address", name == "port", name == "cp_detect", name == "vip_ddns":
		return "cp_enable"
	}
	return ""
}

// SwitchedOn reports whether the setting's switch is on, and that one's in turn.
func (c Config) SwitchedOn(name string) bool {
	by := Switch(name)
	return by == "" || (c.Get(by) != c.Default(by) && c.SwitchedOn(by))
}

// The manager never uses these. Some are for the generator of manifests.
var unused = []string{
	"config_file", "debounce_time", "vip_configmap", "vip_singlenode", "vip_startleader", "--bgppeers", "--peerAddress",
}

// IsUnused reports whether no release's manager acts on the setting.
func IsUnused(name string) bool { return slices.Contains(unused, name) }

// Acts reports whether the setting's value makes a difference.
func (c Config) Acts(name string) bool {
	if !c.Reads(name) || !c.SwitchedOn(name) || IsUnused(name) {
		return false
	}
	switch name {
	case "vip_leaderelection":
		return c.Mode() != ARP
	case "vip_leasename":
		return c.Lease() != ""
	case "svc_leasename":
		return c.ServicesLease() != ""
	case "vip_leaseduration", "vip_renewdeadline", "vip_retryperiod":
		return c.Lease() != "" || c.ServicesLease() != "" || (c.On("svc_enable") && c.On("svc_election"))
	case "bgp_routerinterface":
		return c.Get("bgp_routerid") == ""
	}
	return true
}

// IsSecret counts unknown names and flags without a variable in, since nothing says what they hold.
func IsSecret(name string) bool {
	_, known := Env[name]
	return !known || name == "bgp_peerpass" || name == "bgp_peers"
}
