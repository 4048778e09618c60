package manifest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"vipboot.kubevip/module/internal/kubevip"
	"vipboot.kubevip/module/internal/settings"
)

// Claim is the addresses and leases that a kube-vip competes for.
// Only Pods with the same claim can fail over to each other.
type Claim struct {
	// Addresses are the control plane's VIPs.
	Addresses []string `json:"addresses,omitempty"`
	// Previous are those among them that a move is going to drop.
	Previous []string `json:"previous,omitempty"`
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
	// ServicesNamespace is the only one whose Services it serves, or "".
	ServicesNamespace string       `json:"-"`
	Mode              kubevip.Mode `json:"mode,omitempty"`
	// Interface is where the holder puts the VIP, with Mask.
	Interface string `json:"-"`
	Mask      string `json:"-"`
	// Peers are the BGP peers that it names by address.
	Peers []string `json:"-"`
	// Check must pass before it announces the VIP there. It is nil if there is none.
	Check *APICheck `json:"-"`
	// Table is the routing table that it writes to every RouteCheck, or 0.
	Table      int           `json:"-"`
	RouteCheck time.Duration `json:"-"`
	// HangsAfterLostLease means that it may neither exit nor campaign again after a lost lease.
	HangsAfterLostLease bool `json:"-"`
	// DHCP means that DHCP gives each holder its address.
	DHCP bool `json:"-"`
	// DNSMode picks among the addresses of a name.
	DNSMode string `json:"-"`
	// Port is where the API answers on the VIP.
	Port string `json:"-"`
	// BalancerPort is where it balances the API with IPVS, or 0.
	BalancerPort uint16 `json:"-"`
	// Identity is the name that it holds leases under, or "" for the node's own.
	Identity string `json:"-"`
	// Opaque says why it cannot be told what it holds, or is "".
	Opaque string `json:"-"`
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

func (m Manifest) apiCheck(config kubevip.Config) *APICheck {
	check := APICheck{URL: config.Get("control_plane_health_check_address"), Aliases: m.Aliases()}
	if check.URL == "" {
		return nil
	}
	check.CA = config.Get("control_plane_health_check_ca_path")
	if source := m.hostPathAt(check.CA); check.CA != "" && source != nil {
		check.CA = source.Path
	}
	return &check
}

// Claim reads the claim from the Pod's settings, whoever wrote it.
func (m Manifest) Claim() Claim {
	config := m.Config()
	seconds := func(name string) time.Duration { return time.Duration(config.Number(name)) * time.Second }
	claim := Claim{
		Addresses: config.Addresses(), Lease: config.Lease(), ServicesLease: config.ServicesLease(),
		Services: config.On("svc_enable"),
		Mode:     config.Mode(), DHCP: config.On("vip_ddns"), DNSMode: config.Get("dns_mode"),
		Interface: config.Get("vip_interface"), Mask: config.Get("vip_subnet"), Port: config.Get("port"),
		Duration: seconds("vip_leaseduration"), Renew: seconds("vip_renewdeadline"), Retry: seconds("vip_retryperiod"),
		HangsAfterLostLease: config.Number("health_check_port") != 0, Class: config.Get("lb_class_name"),
		ServicesNamespace: config.Get("svc_namespace"),
	}
	if config.On("lb_enable") {
		claim.BalancerPort = uint16(config.Number("lb_port"))
	}
	if m.Pod != nil {
		for address := range strings.SplitSeq(m.Pod.Annotations[previousAnnotation], ",") {
			if claim.Has(address) {
				claim.Previous = append(claim.Previous, address)
			}
		}
	}
	claim.ServicesInterface = cmp.Or(config.Get("vip_servicesinterface"), claim.Interface)
	claim.LeasePerService = claim.Services && config.On("svc_election")
	claim.NeedsEndpoints = claim.Services && kubevip.ServicesNeedEndpoints.Has(config.Release)
	if name := config.Get("vip_nodename"); !IsFromKubelet(name) {
		claim.Identity = name
	}
	if claim.Mode.HasSessions() {
		claim.Peers = kubevip.PeerAddresses(config.Get("bgp_peers"), config.Get("bgp_peeraddress"))
	} else if claim.Mode.WritesRoutes() {
		claim.Table, claim.RouteCheck = config.Number("vip_routingtableid"), seconds("backend_health_check_interval")
	}
	if claim.Mode.HasSessions() && claim.Addresses != nil {
		claim.Check = m.apiCheck(config)
	}
	if config.UsesEtcd() {
		claim.Opaque = "it elects through etcd"
	} else if claim.IsEmpty() && m.Pod != nil {
		claim.Opaque = config.Hidden()
	}
	return claim
}

// IsEmpty reports whether nothing is known to be held.
func (c Claim) IsEmpty() bool { return len(c.Addresses) == 0 && !c.Services }

// SharesAddress reports whether both have one of the control plane's VIPs.
func (c Claim) SharesAddress(other Claim) bool { return slices.ContainsFunc(c.Addresses, other.Has) }

// Overlaps reports whether two kube-vips have the same job: a VIP, a lease, or Services that no lease tells apart.
func (c Claim) Overlaps(other Claim) bool {
	same := func(one, another string) bool { return one != "" && one == another }
	sameServices := c.Services && other.Services && c.Class == other.Class &&
		c.ServicesNamespace == other.ServicesNamespace &&
		(c.ServicesLease == "" || other.ServicesLease == "") && (len(c.Addresses) == 0 || len(other.Addresses) == 0)
	return c.SharesAddress(other) || same(c.Lease, other.Lease) ||
		same(c.ServicesLease, other.ServicesLease) || sameServices
}

// MainLease is the lease whose holder counts as the holder, or "".
func (c Claim) MainLease() string { return cmp.Or(c.Lease, c.ServicesLease) }

// ElectsServices reports whether each Service is on one node.
func (c Claim) ElectsServices() bool { return c.ServicesLease != "" || c.LeasePerService }

// Elects reports whether it takes any lease.
func (c Claim) Elects() bool { return c.Lease != "" || c.ElectsServices() }

// CanHandOver reports whether the main lease can be handed from one node to another.
func (c Claim) CanHandOver() bool { return c.MainLease() != "" && !c.DHCP }

// HeldOnLink reports whether one machine should answer for the VIP on its link.
func (c Claim) HeldOnLink() bool { return c.Mode.OnLink() && c.Lease != "" && !c.DHCP }

// Anycast reports whether each node that works serves the VIP.
func (c Claim) Anycast() bool { return c.Lease == "" && len(c.Addresses) > 0 }

// Advertises reports whether it serves only through a BGP session, or a route in its table.
func (c Claim) Advertises() bool {
	return c.Mode.HasSessions() || (c.Mode.WritesRoutes() && len(c.Addresses) > 0)
}

// ExitsWithLease reports whether kube-vip exits when it loses that lease. It outlives one of a single Service.
func (c Claim) ExitsWithLease(lease string) bool { return lease == c.Lease || lease == c.ServicesLease }

// Has reports whether the address or name is one of the VIPs.
func (c Claim) Has(address string) bool { return settings.IsVIP(address, c.Addresses) }

// MaskOf is the prefix length that an address gets on Interface.
func (c Claim) MaskOf(ip string) string {
	v4, v6, _ := strings.Cut(c.Mask, ",")
	if strings.Contains(ip, ":") {
		return v6
	}
	return v4
}

// Failover is the longest that a lease stays unrenewed while a candidate is able to take it.
func (c Claim) Failover() time.Duration { return c.Duration + 5*c.Retry + time.Second }

// Conflict names the option whose change would make this pod and the next hold side by side, and the change.
func (c Claim) Conflict(next Claim) (option, change string) {
	dropped := slices.ContainsFunc(c.Addresses, func(address string) bool {
		return !next.Has(address) && !slices.Contains(c.Previous, address)
	})
	renamed := func(before, after string) bool { return before != "" && after != "" && before != after }
	describe := func(before, after string) string { return fmt.Sprintf("from %s to %s", before, after) }
	switch {
	case dropped && len(next.Addresses) > 0:
		return "address", describe(strings.Join(c.Addresses, ","), strings.Join(next.Addresses, ","))
	case renamed(c.Lease, next.Lease):
		return "leasename", describe(c.Lease, next.Lease)
	// Under BGP alone, several nodes may announce one address. On a link they may not.
	case len(c.Addresses) > 0 && len(next.Addresses) > 0 && (c.Mode.OnLink() || next.Mode.OnLink()) &&
		c.Lease != next.Lease:
		return "arp_enabled", "between one elected holder and none"
	case renamed(c.ServicesLease, next.ServicesLease):
		return "svc_leasename", describe(c.ServicesLease, next.ServicesLease)
	case c.Services && next.Services && c.Mode.OnLink() && next.Mode.OnLink() && c.ServicesLease != next.ServicesLease:
		return "enable_services_election", "between one lease for all Services and one for each"
	}
	return "", ""
}
