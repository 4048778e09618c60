package manifest

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"vipboot.kubevip/module/internal/kubevip"
	"vipboot.kubevip/module/internal/release"
	"vipboot.kubevip/module/internal/settings"
)

// Claim is what a kube-vip holds. Pods with different claims do not take turns.
type Claim struct {
	// Addresses are the control plane's VIPs.
	Addresses []string `json:"addresses,omitempty"`
	// Lease guards those addresses, and ServicesLease all Services. Each is "" where there is none.
	Lease         string `json:"lease,omitempty"`
	ServicesLease string `json:"services_lease,omitempty"`
	Services      bool   `json:"services,omitempty"`
	// LeasePerService means that each Service has an election of its own.
	LeasePerService bool `json:"-"`
	// NeedsEndpoints means that it raises a Service's address only where that has endpoints.
	NeedsEndpoints bool `json:"-"`
	// ServicesInterface carries the Services that name no other, and Class is the one that they may have.
	ServicesInterface, Class string `json:"-"`
	// OnLink means that the holder carries the VIP on Interface, with Mask, and answers ARP for it.
	OnLink    bool   `json:"on_link,omitempty"`
	Interface string `json:"-"`
	Mask      string `json:"-"`
	// BGP means that it announces to routers. Peers are those that it names by address.
	BGP   bool     `json:"-"`
	Peers []string `json:"-"`
	// Check must pass before it announces the VIP there. It is nil if there is none.
	Check *APICheck `json:"-"`
	// Table is the routing table that it writes to every RouteCheck, or 0.
	Table      int           `json:"-"`
	RouteCheck time.Duration `json:"-"`
	// Hangs means that it may neither exit nor campaign again after a lost lease.
	Hangs bool `json:"-"`
	// Dynamic means that DHCP gives each holder its address.
	Dynamic bool `json:"-"`
	// DNSMode picks among the addresses of a name.
	DNSMode string `json:"-"`
	// Port is where the API answers on the VIP.
	Port string `json:"-"`
	// Identity is the name that it holds leases under, or "" for the node's own.
	Identity string `json:"-"`
	// The times of its elections.
	Duration, Renew, Retry time.Duration `json:"-"`
}

// APICheck is kube-vip's request to its API server.
type APICheck struct {
	// CA is a file on the node, or "".
	URL, CA string
	// Aliases has the addresses that the Pod gives to names.
	Aliases map[string]string
}

func (m Manifest) apiCheck(env map[string]string) *APICheck {
	check := APICheck{URL: env["control_plane_health_check_address"], CA: env["control_plane_health_check_ca_path"], Aliases: map[string]string{}}
	if check.URL == "" {
		return nil
	}
	for _, alias := range m.Pod.Spec.HostAliases {
		for _, name := range alias.Hostnames {
			check.Aliases[name] = alias.IP
		}
	}
	return &check
}

// Claim reads the claim from the pod's environment, whoever wrote it.
func (m Manifest) Claim() Claim {
	env := m.Env()
	on := func(name string) bool {
		flag, _ := strconv.ParseBool(env[name])
		return flag
	}
	number := func(name string, unset int) int {
		count, _ := strconv.Atoi(env[name])
		return cmp.Or(count, unset)
	}
	// Unset times count as the longest default of any release.
	seconds := func(name string, unset int) time.Duration { return time.Duration(number(name, unset)) * time.Second }
	claim := Claim{
		Services: on("svc_enable"), OnLink: on("vip_arp") && !on("bgp_enable"), Dynamic: on("vip_ddns"), DNSMode: env["dns_mode"],
		Interface: env["vip_interface"], Mask: cmp.Or(env["vip_subnet"], env["vip_cidr"]),
		Port: cmp.Or(env["port"], "6443"), Identity: env["vip_nodename"],
		Duration: seconds("vip_leaseduration", 15), Renew: seconds("vip_renewdeadline", 10), Retry: seconds("vip_retryperiod", 2),
		LeasePerService: on("svc_enable") && on("svc_election"), Hangs: number("health_check_port", 0) != 0,
		ServicesInterface: cmp.Or(env["vip_servicesinterface"], env["vip_interface"]), Class: cmp.Or(env["lb_class_name"], kubevip.DefaultClass),
	}
	if claim.BGP = on("bgp_enable"); claim.BGP {
		claim.Peers = kubevip.PeerAddresses(env["bgp_peers"], env["bgp_peeraddress"])
	} else if on("vip_routingtable") && !claim.OnLink {
		claim.Table, claim.RouteCheck = number("vip_routingtableid", kubevip.DefaultTable), seconds("backend_health_check_interval", 5)
	}
	if on("cp_enable") {
		claim.Addresses = strings.FieldsFunc(cmp.Or(env["address"], env["vip_address"]), func(r rune) bool { return r == ',' || r == ' ' })
		if claim.OnLink || (claim.BGP && on("vip_leaderelection")) {
			claim.Lease = cmp.Or(env["vip_leasename"], kubevip.DefaultLease)
		}
		if claim.BGP {
			claim.Check = m.apiCheck(env)
		}
	}
	claim.NeedsEndpoints = claim.Services && kubevip.ServicesNeedEndpoints.Has(m.release())
	if claim.Services && !claim.LeasePerService && (claim.OnLink || (claim.Table != 0 && on("vip_leaderelection"))) {
		claim.ServicesLease = cmp.Or(env["svc_leasename"], kubevip.DefaultServicesLease)
		if claim.Table != 0 && kubevip.TableIgnoresLeaseName.Has(m.release()) {
			claim.ServicesLease = kubevip.DefaultServicesLease
		}
	}
	return claim
}

// release is zero unless the image's tag names one.
func (m Manifest) release() release.Version {
	_, tag := settings.SplitImage(m.Container().Image)
	name, _, _ := strings.Cut(tag, "@")
	version, _ := release.Parse(name)
	return version
}

// MainLease is the lease whose holder counts as the holder, or "".
func (c Claim) MainLease() string { return cmp.Or(c.Lease, c.ServicesLease) }

// ElectsServices reports whether each Service is on one node.
func (c Claim) ElectsServices() bool { return c.ServicesLease != "" || c.LeasePerService }

// Elects reports whether it takes any lease.
func (c Claim) Elects() bool { return c.Lease != "" || c.ElectsServices() }

// Movable reports whether the main lease can be handed from one node to another.
func (c Claim) Movable() bool { return c.MainLease() != "" && !c.Dynamic }

// HeldOnLink reports whether one machine should answer for the VIP on its link.
func (c Claim) HeldOnLink() bool { return c.OnLink && c.Lease != "" && !c.Dynamic }

// Everywhere reports whether each node that works serves the VIP.
func (c Claim) Everywhere() bool { return c.Lease == "" && len(c.Addresses) > 0 }

// NeedsPath reports whether it serves only through a BGP session, or a route in its table.
func (c Claim) NeedsPath() bool { return c.BGP || (c.Table != 0 && len(c.Addresses) > 0) }

// EndsWith reports whether kube-vip exits when it loses that lease. It outlives one of a single Service.
func (c Claim) EndsWith(lease string) bool { return lease == c.Lease || lease == c.ServicesLease }

// Has reports whether the address or name is one of the VIPs.
func (c Claim) Has(address string) bool { return settings.IsVIP(address, c.Addresses) }

// Failover is the longest that a lease stays unrenewed while a candidate is able to take it.
func (c Claim) Failover() time.Duration { return c.Duration + 5*c.Retry + time.Second }

// Conflict names the option whose change would make this pod and the next hold side by side, and the change.
func (c Claim) Conflict(next Claim) (option, change string) {
	dropped := slices.ContainsFunc(c.Addresses, func(address string) bool { return !next.Has(address) })
	renamed := func(before, after string) bool { return before != "" && after != "" && before != after }
	describe := func(before, after string) string { return fmt.Sprintf("from %s to %s", before, after) }
	switch {
	case dropped && len(next.Addresses) > 0:
		return "address", describe(strings.Join(c.Addresses, ","), strings.Join(next.Addresses, ","))
	case renamed(c.Lease, next.Lease):
		return "leasename", describe(c.Lease, next.Lease)
	// Under BGP alone, several nodes may announce one address. On a link they may not.
	case len(c.Addresses) > 0 && len(next.Addresses) > 0 && (c.OnLink || next.OnLink) && c.Lease != next.Lease:
		return "arp_enabled", "between one elected holder and none"
	case renamed(c.ServicesLease, next.ServicesLease):
		return "svc_leasename", describe(c.ServicesLease, next.ServicesLease)
	case c.Services && next.Services && c.OnLink && next.OnLink && c.ServicesLease != next.ServicesLease:
		return "enable_services_election", "between one lease for all Services and one for each"
	}
	return "", ""
}
