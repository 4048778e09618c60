package settings

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"vipboot.kubevip/module/internal/kubevip"
)

// Mode is the way in which kube-vip announces addresses.
type Mode string

// The modes, named after the option that turns each on.
const (
	ARP   Mode = "arp_enabled"
	BGP   Mode = "bgp_enabled"
	Table Mode = "table_enabled"
)

// modes lists those that are on, the one that the release runs first.
func (s Settings) modes() []Mode {
	order := []Mode{ARP, BGP, Table}
	if kubevip.BGPWinsOverARP.Has(s.Release) {
		order = []Mode{BGP, ARP, Table}
	}
	on := map[Mode]bool{ARP: s.ARPEnabled, BGP: s.BGPEnabled, Table: s.TableEnabled}
	return slices.DeleteFunc(order, func(mode Mode) bool { return !on[mode] })
}

// Runs reports whether the release runs this mode.
func (s Settings) Runs(mode Mode) bool { return slices.Index(s.modes(), mode) == 0 }

// ControlPlaneLease is the lease that guards the VIP, or "" if there is none.
func (s Settings) ControlPlaneLease() string {
	if s.ControlplaneEnabled && (s.Runs(ARP) || (s.Runs(BGP) && s.LeaderElectionEnabled)) {
		return cmp.Or(s.Leasename, kubevip.DefaultLease)
	}
	return ""
}

// ServicesLease is the one lease that guards all Services, or "" if there is none.
func (s Settings) ServicesLease() string {
	switch {
	case !s.ServicesEnabled || s.EnableServicesElection:
		return ""
	case s.Runs(Table) && s.LeaderElectionEnabled && kubevip.TableIgnoresLeaseName.Has(s.Release):
		return kubevip.DefaultServicesLease
	case s.Runs(ARP) || (s.Runs(Table) && s.LeaderElectionEnabled):
		return s.SvcLeasename
	}
	return ""
}

func (c *checker) checkModes() {
	if !c.ControlplaneEnabled && !c.ServicesEnabled && !c.misspelt("controlplane_enabled", "services_enabled") {
		c.refuse("kube-vip has nothing to do with %s. Set at least one to true.",
			c.showAll("controlplane_enabled", "services_enabled"))
	}
	var on []string
	for _, mode := range c.modes() {
		on = append(on, string(mode))
	}
	switch {
	case len(on) == 0 && !c.misspelt(string(ARP), string(BGP), string(Table)):
		c.refuse("kube-vip has no mode with %s. Set one to true.", c.showAll(string(ARP), string(BGP), string(Table)))
	case len(on) > 1 && (kubevip.OneModeOnly.Has(c.Release) || (c.Runs(ARP) && c.BGPEnabled && c.ControlplaneEnabled)):
		c.refuse("kube-vip %s cannot run with %s. Keep one mode.", c.Release, c.showAll(on...))
	case len(on) > 1:
		c.warn("Of %s, kube-vip %s runs the first, and %s refuses the mix. Keep one mode.",
			c.showAll(on...), c.Release, kubevip.OneModeOnly.From)
	}
	c.needRelease(true, c.Runs(Table) && c.ControlplaneEnabled, string(Table), kubevip.TableControlPlane)
}

func (c *checker) checkLeases() {
	for _, lease := range [][2]string{{"leasename", c.ControlPlaneLease()}, {"svc_leasename", c.ServicesLease()}} {
		if _, name := kubevip.SplitLease(lease[1]); lease[1] != "" && len(validation.IsDNS1123Subdomain(name)) > 0 {
			c.refuse("%s cannot name a lease. Use lower-case letters, digits, '-' and '.'.", c.show(lease[0]))
		}
		c.needRelease(true, strings.Contains(lease[1], "/"), lease[0], kubevip.LeaseNamespaces)
	}
	if !c.Elects() || c.misspelt("leaseduration", "renewdeadline", "retryperiod") {
		return
	}
	if c.Leaseduration <= c.Renewdeadline {
		c.refuse("%s must be below %s, or kube-vip panics. Lower the first or raise the second.",
			c.show("renewdeadline"), c.show("leaseduration"))
	}
	if 5*c.Renewdeadline <= 6*c.Retryperiod {
		c.refuse("%s must be above 1.2 times %s, or kube-vip panics. Raise the first or lower the second.",
			c.show("renewdeadline"), c.show("retryperiod"))
	}
}
