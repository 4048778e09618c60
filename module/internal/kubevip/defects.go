package kubevip

import "vipboot.kubevip/module/internal/release"

// Defect is a fault that some releases have with some settings. The first release past the span has the fix.
type Defect struct {
	In release.Span
	// Settings are the variables to blame, and Effect what comes of them.
	Settings []string
	Effect   string
	// Fatal means that kube-vip cannot do its job.
	Fatal bool
	// Source is the commit of kube-vip that fixes it, or the file that has the fault.
	Source  string
	applies func(Config) bool
}

// Defects is the table of releases that are broken for some settings.
var Defects = []Defect{
	{
		until(always, 1, 0, 4), []string{"bgp_enable", "address"},
		"a DNS name's address expires after 60 s under BGP without election", true, "50da0c1",
		func(c Config) bool { return c.Mode() == BGP && c.Lease() == "" && c.HasName() },
	},
	{
		until(from(1, 1, 0), 1, 1, 1), []string{"bgp_enable", "svc_enable"},
		"BGP stops right after the start unless Services are on", true, "52d7c23",
		func(c Config) bool { return c.Mode() == BGP && !c.On("svc_enable") },
	},
	{
		until(from(0, 7, 0), 0, 7, 1), []string{"lb_enable"}, "the kernel rejects the IPVS service", true,
		"388b6ca", balances,
	},
	{
		until(from(0, 8, 5), 0, 8, 6), []string{"lb_enable"},
		"the load balancer panics as it starts to watch the Nodes", true, "8ee952c", balances,
	},
	{
		until(from(0, 7, 1), 0, 8, 0), []string{"lb_enable", "address"},
		"the IPVS service of an IPv6 VIP gets an IPv4 mask", false, "9e2a13c",
		func(c Config) bool { _, has6 := c.Families(); return balances(c) && has6 },
	},
	{
		until(from(0, 7, 0), 0, 8, 5), []string{"vip_arp", "address"}, "announcing a VIP of each family panics",
		true, "89c6002",
		func(c Config) bool { has4, has6 := c.Families(); return c.On("vip_arp") && has4 && has6 },
	},
	{
		until(always, 1, 1, 0), []string{"vip_routingtable", "cp_enable", "svc_enable"},
		"routing-table mode starts only one of the control plane and Services",
		true, "pkg/manager/manager_table.go",
		func(c Config) bool { return c.Mode() == Table && c.On("cp_enable") && c.On("svc_enable") },
	},
	{
		until(from(0, 7, 0), 0, 8, 0), []string{"vip_ddns"}, "a name that does not resolve yet is never asked of DHCP",
		false, "2134c6b", asksDHCP,
	},
	{
		until(from(0, 9, 0), 1, 0, 2), []string{"vip_ddns"}, "a name that does not resolve yet makes it panic", false,
		"2e2951b", asksDHCP,
	},
	{
		until(from(0, 7, 0), 0, 8, 3), []string{"cp_detect", "address"}, "it cannot dial an API server's IPv6 address",
		false, "9470edb",
		func(c Config) bool { has4, has6 := c.Families(); return c.On("cp_detect") && has6 && !has4 },
	},
	{
		from(1, 2, 0), []string{"control_plane_health_check_address"},
		"under BGP each check leaks memory, about 18 MB an hour at the default period",
		false, "pkg/cluster/service.go",
		func(c Config) bool {
			return c.Mode() == BGP && c.On("cp_enable") && c.Get("control_plane_health_check_address") != ""
		},
	},
	{
		until(always, 1, 2, 0), []string{"enable_node_labeling"},
		"only the holder of the one lease for all Services labels its Node", false, "523d1c4",
		func(c Config) bool { return c.On("enable_node_labeling") && c.ServicesLease() == "" },
	},
	{
		until(always, 1, 1, 0), []string{"vip_leasename", "svc_leasename"},
		"two elections in one process fight over the same lease", false, "208c55f",
		func(c Config) bool { return c.Lease() != "" && c.Lease() == c.ServicesLease() },
	},
	{
		HangsWithHealthPort, []string{"health_check_port"},
		"after a lost lease it neither exits nor stands for the lease again, and still reports health; " +
			"a handover restarts it, a failover does not",
		false, "pkg/manager/manager.go",
		func(c Config) bool { return c.Number("health_check_port") != 0 && c.Acts("vip_leaseduration") },
	},
}

func balances(c Config) bool { return c.On("cp_enable") && c.On("lb_enable") }

func asksDHCP(c Config) bool { return c.On("vip_ddns") && c.HasName() }

// Hits reports whether the release has the defect with these settings.
func (d Defect) Hits(c Config) bool { return d.In.Has(c.Release) && d.applies(c) }
