package manifest

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"vipboot.kubevip/module/internal/kubevip"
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
	// OnLink means that the holder carries the VIP on Interface, with Mask, and answers ARP for it.
	OnLink    bool   `json:"on_link,omitempty"`
	Interface string `json:"-"`
	Mask      string `json:"-"`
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

// Claim reads the claim from the pod's environment, whoever wrote it.
func (m Manifest) Claim() Claim {
	env := m.Env()
	on := func(name string) bool {
		flag, _ := strconv.ParseBool(env[name])
		return flag
	}
	// Unset times count as the longest default of any release.
	seconds := func(name string, unset int) time.Duration {
		count, _ := strconv.Atoi(env[name])
		return time.Duration(cmp.Or(count, unset)) * time.Second
	}
	claim := Claim{
		Services: on("svc_enable"), OnLink: on("vip_arp") && !on("bgp_enable"), Dynamic: on("vip_ddns"), DNSMode: env["dns_mode"],
		Interface: env["vip_interface"], Mask: cmp.Or(env["vip_subnet"], env["vip_cidr"]),
		Port: cmp.Or(env["port"], "6443"), Identity: env["vip_nodename"],
		Duration: seconds("vip_leaseduration", 15), Renew: seconds("vip_renewdeadline", 10), Retry: seconds("vip_retryperiod", 2),
	}
	if on("cp_enable") {
		claim.Addresses = strings.FieldsFunc(cmp.Or(env["address"], env["vip_address"]), func(r rune) bool { return r == ',' || r == ' ' })
		if claim.OnLink || (on("bgp_enable") && on("vip_leaderelection")) {
			claim.Lease = cmp.Or(env["vip_leasename"], kubevip.DefaultLease)
		}
	}
	if claim.Services && !on("svc_election") && claim.OnLink {
		claim.ServicesLease = cmp.Or(env["svc_leasename"], kubevip.DefaultServicesLease)
	}
	return claim
}

// MainLease is the lease whose holder counts as the holder, or "".
func (c Claim) MainLease() string { return cmp.Or(c.Lease, c.ServicesLease) }

// Movable reports whether the VIP can be bridged and handed from one node to another.
func (c Claim) Movable() bool { return c.OnLink && c.Lease != "" && !c.Dynamic }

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
