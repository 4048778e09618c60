package kubevip

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"vipboot.kubevip/module/internal/release"
)

// Config is a container's env and arguments as one release reads them. A setting goes by the name of its variable.
type Config struct {
	// Release is zero if it is not known. Then every variable counts, and the newest defaults.
	Release release.Version
	Command string
	// Flags are as they were given, and Outranked those among them that lose to a variable with another value.
	Flags     map[string]string
	Outranked []string

	given map[string]string
}

// The manager reads these only beside a non-empty svc_enable.
var readWithServices = []string{
	"svc_election", "svc_leasename", "svc_namespace", "lb_class_only", "lb_class_name", "lb_class_legacy_handling",
}

// Read is the one reader of kube-vip's settings. words are the arguments, without the program.
func Read(env map[string]string, words []string, v release.Version) Config {
	c := Config{Release: v, given: map[string]string{}}
	if !v.IsZero() && !v.AtLeast(Oldest) {
		c.Release = Oldest
	}
	c.Command, c.Flags = parseFlags(words)
	for flag, value := range c.Flags {
		name := cmp.Or(Flags[flag], "--"+flag)
		c.given[name] = canonical(name, value)
	}
	for name, value := range env {
		unset := value == "" && (name != "lb_class_name" || !c.Is(EmptyClass))
		if unset || strings.HasPrefix(name, "-") ||
			(env["svc_enable"] == "" && slices.Contains(readWithServices, name)) {
			continue
		}
		c.given[name] = canonical(name, value)
	}
	for _, flag := range slices.Sorted(maps.Keys(c.Flags)) {
		if name, found := Flags[flag]; found && c.given[name] != canonical(name, c.Flags[flag]) {
			c.Outranked = append(c.Outranked, flag)
		}
	}
	for old, name := range map[string]string{"vip_address": "address", "INSTANCE_NAME": "instance_name"} {
		if value := cmp.Or(c.given[name], c.given[old]); value != "" {
			c.given[name] = value
		}
		delete(c.given, old)
	}
	c.given["vip_subnet"] = c.masks()
	delete(c.given, "vip_cidr")
	// It is dialled in any case, and the one release that needs telling is always told.
	implied := c.On("cp_enable") && !c.Release.IsZero() && (!c.On("cp_detect") || DialsKubeconfigServer.Has(c.Release))
	if implied && strings.TrimPrefix(c.given["kubernetes_addr"], "https://") == "kubernetes:"+c.Get("port") {
		delete(c.given, "kubernetes_addr")
	}
	return c
}

// canonical leaves a value that does not parse as it is.
func canonical(name, value string) string {
	flag, notBool := strconv.ParseBool(value)
	number, notNumber := strconv.ParseInt(value, 10, 64)
	kind := Env[name].Kind
	switch {
	case kind == Bool && notBool == nil:
		return strconv.FormatBool(flag)
	case kind != Text && kind != Bool && notNumber == nil:
		return strconv.FormatInt(number, 10)
	case name == "lb_fwdmethod":
		return strings.ToLower(value)
	}
	return value
}

// masks gives the prefix lengths on the interface as "IPv4,IPv6". A family that is not in use has its full length.
func (c Config) masks() string {
	text := strings.TrimPrefix(c.given["vip_subnet"], "/")
	if c.Release.IsZero() {
		text = cmp.Or(text, c.given["vip_cidr"])
	} else if !MaskInSubnet.Has(c.Release) && MaskPairInARP.Has(c.Release) && c.On("vip_arp") {
		text = c.given["vip_cidr"]
	}
	v4, v6, pair := strings.Cut(text, ",")
	has4, has6 := c.Families()
	if !pair && has6 {
		v6 = v4
	}
	if services := c.On("svc_enable"); !has4 && !services {
		v4 = ""
	} else if !has6 && !services {
		v6 = ""
	}
	return cmp.Or(v4, "32") + "," + cmp.Or(v6, "128")
}

var defaults = map[string]string{
	"--leaderElectionType": "kubernetes", "backend_health_check_interval": "5", "bgp_as": "65000",
	"bgp_hold_time":          "30",
	"bgp_keepalive_interval": "10", "bgp_peeras": "65000", "control_plane_health_check_failure_threshold": "3",
	"control_plane_health_check_period_seconds": "5", "control_plane_health_check_timeout_seconds": "3",
	"cp_namespace":          Namespace,
	"dhcp_backoff_attempts": "3", "dns_mode": "first", "health_check_port": "0", "k8s_config_file": KubeconfigPath,
	"lb_class_legacy_handling": "true", "lb_class_name": DefaultClass, "lb_fwdmethod": "local", "lb_port": "6443",
	"port":              "6443",
	"prometheus_server": ":" + strconv.Itoa(DefaultMetricsPort), "svc_leasename": DefaultServicesLease,
	"vip_arpRate": "3000", "vip_leasename": DefaultLease,
	"vip_loseleadership_timeout_seconds": "30", "vip_routingprotocol": "248",
	"vip_routingtableid": strconv.Itoa(DefaultTable), "vip_subnet": "32,128",
	"zebra_software_name": "frr8.3", "zebra_url": "unix:/var/run/frr/zserv.api", "zebra_version": "6",
}

// Default is the value of a setting that is not given.
func (c Config) Default(name string) string {
	since := func(span release.Span, now, before string) string {
		if c.Is(span) {
			return now
		}
		return before
	}
	switch name {
	case "vip_leaseduration":
		return since(LongLeases, "15", "5")
	case "vip_renewdeadline":
		return since(LongLeases, "10", "3")
	case "vip_retryperiod":
		return since(LongLeases, "2", "1")
	case "vip_loglevel":
		return since(SlogLevels, "0", "4")
	case "egress_withnftables":
		return since(NftablesByDefault, "true", "false")
	case "dhcp_mode":
		return strings.Replace(c.Get("dns_mode"), "first", "ipv4", 1)
	}
	if Env[name].Kind == Bool {
		return cmp.Or(defaults[name], "false")
	}
	return defaults[name]
}

// Is reports whether the release lies in the span. One that is not known counts as the newest.
func (c Config) Is(span release.Span) bool {
	return span.Has(c.Release) || (c.Release.IsZero() && span.Until.IsZero())
}

// Reads reports whether the release reads the setting. A name that no table has may be a later release's, or Go's.
func (c Config) Reads(name string) bool {
	variable, known := Env[name]
	return !known || c.Release.IsZero() || variable.ReadBy.Has(c.Release)
}

// Get gives a setting's value.
func (c Config) Get(name string) string {
	if value, given := c.given[name]; given && c.Reads(name) {
		return value
	}
	return c.Default(name)
}

// On is Get for a switch.
func (c Config) On(name string) bool { return c.Get(name) == "true" }

// Number is Get for a number. kube-vip takes most zeros for unset.
func (c Config) Number(name string) int {
	number, _ := strconv.Atoi(c.Get(name))
	unset, _ := strconv.Atoi(c.Default(name))
	return cmp.Or(number, unset)
}

// Given lists the settings that the env or a flag names.
func (c Config) Given() []string { return slices.Sorted(maps.Keys(c.given)) }

// Addresses lists the control plane's VIPs.
func (c Config) Addresses() []string {
	if !c.On("cp_enable") {
		return nil
	}
	return strings.FieldsFunc(c.Get("address"), func(r rune) bool { return r == ',' || r == ' ' })
}

// IPs are those of the VIPs that are no names.
func (c Config) IPs() (ips []netip.Addr) {
	for _, address := range c.Addresses() {
		if ip, err := netip.ParseAddr(address); err == nil {
			ips = append(ips, ip.Unmap())
		}
	}
	return ips
}

// HasName reports whether a VIP is a DNS name.
func (c Config) HasName() bool { return len(c.IPs()) < len(c.Addresses()) }

// Families tells which the VIPs have.
func (c Config) Families() (has4, has6 bool) {
	if mode := c.Get("dns_mode"); c.HasName() {
		has4, has6 = mode != "ipv6", mode == "ipv6" || mode == "dual"
	}
	return has4 || slices.ContainsFunc(c.IPs(), netip.Addr.Is4), has6 || slices.ContainsFunc(c.IPs(), netip.Addr.Is6)
}
