package preflight

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"maps"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"vipboot.kubevip/module/internal/kubevip"
	"vipboot.kubevip/module/internal/settings"
)

func (c *checker) checkAddresses() {
	for _, vip := range c.config.IPs() {
		taken := func(format string, values ...any) {
			c.refuse("address "+vip.String(), "%s (%s) %s. Choose a free address in the nodes' network.",
				c.name("address"), vip, fmt.Sprintf(format, values...))
		}
		if vip == netip.IPv6Loopback() || vip.String() == "127.0.0.1" {
			taken("is each machine's own")
		}
		if slices.Contains(c.Host.Gateways, vip) {
			taken("is the node's gateway")
		}
		if end, subnet := c.subnetEnd(vip); end != "" {
			taken("is the %s address of %s", end, subnet)
		}
		for _, host := range slices.Sorted(maps.Keys(c.Inventory)) {
			// The settings' own check knows the control planes, and the case of the only one.
			if !slices.Contains(c.Settings.ControlPlaneHosts, host) && settings.IsVIP(vip.String(), c.Inventory[host]) {
				taken("is the address of the inventory's host %.100s", host)
				break
			}
		}
		s := c.Settings
		ranges := map[string][]string{
			"service_addresses": s.ServiceAddresses, "service_addresses_ipv6": s.ServiceAddressesIPv6,
			"pods_subnet": s.PodsSubnet, "pods_subnet_ipv6": s.PodsSubnetIPv6,
		}
		for _, option := range slices.Sorted(maps.Keys(ranges)) {
			if found := rangeOf(vip, ranges[option]); found != "" {
				taken("lies in %s (%s), which the cluster hands out and routes by itself", s.Name(option), found)
			}
		}
	}
}

// subnetEnd tells whether the address is the first or the last of one of the node's IPv4 subnets.
func (c *checker) subnetEnd(vip netip.Addr) (end string, subnet netip.Prefix) {
	const smallestWithEnds = 30
	for _, link := range c.Host.Interfaces {
		for _, own := range link.Addresses {
			if !vip.Is4() || own.Addr() == vip || !own.Contains(vip) || own.Bits() > smallestWithEnds {
				continue
			}
			hostBits := ^uint32(0) >> own.Bits()
			switch binary.BigEndian.Uint32(vip.AsSlice()) & hostBits {
			case 0:
				return "network", own.Masked()
			case hostBits:
				return "broadcast", own.Masked()
			}
		}
	}
	return "", subnet
}

// rangeOf finds the range that holds an address, among prefixes and spans such as 192.0.2.10-192.0.2.20.
func rangeOf(address netip.Addr, ranges []string) string {
	for _, text := range ranges {
		prefix, _ := netip.ParsePrefix(strings.TrimSpace(text))
		from, to, _ := strings.Cut(text, "-")
		first, _ := netip.ParseAddr(strings.TrimSpace(from))
		last, _ := netip.ParseAddr(strings.TrimSpace(to))
		if prefix.Contains(address) || (first.IsValid() && first.Compare(address) <= 0 && address.Compare(last) <= 0) {
			return strings.TrimSpace(text)
		}
	}
	return ""
}

func (c *checker) checkMetalLB() {
	s := c.Settings
	if !s.MetalLBEnabled {
		return
	}
	for _, vip := range c.config.IPs() {
		if found := rangeOf(vip, s.MetalLBRanges()); found != "" {
			c.warn("%s (%s) lies in MetalLB's pool %s, so a Service may be given it. Take it out of the pool.",
				c.name("address"), vip, found)
		}
	}
	if c.config.On("svc_enable") && !c.config.On("lb_class_only") {
		c.warn("With %s and %s, both would announce each Service. Turn one off, or set lb_class_only in %s.",
			s.Name("metallb_enabled"), c.name("svc_enable"), s.Name("extra_env"))
	}
}

func (c *checker) checkNames() {
	for _, vip := range c.config.Addresses() {
		if c.Names[vip].IsAbsent() && !c.config.On("vip_ddns") {
			c.refuse("name "+vip, "%s (%s) is no IP address, and DNS knows no such name, so kube-vip would exit. "+
				"Correct it, or add the record first.", c.name("address"), vip)
		}
	}
}

// checkAPIServer only warns of the port and the address, since a proxy may stand between.
func (c *checker) checkAPIServer() {
	if !c.config.On("cp_enable") {
		return
	}
	if port := c.APIServer["secure-port"]; port != "" && port != c.config.Get("port") {
		c.warn("The node's API server listens on port %s, and kube-vip would dial %s. "+
			"Set %s to %[1]s, unless a proxy listens there.", port, c.config.Get("port"), c.name("port"))
	}
	bound, err := netip.ParseAddr(c.APIServer["bind-address"])
	if err == nil && !bound.IsUnspecified() && !c.Settings.Given("apiserver_bind_address") {
		c.warn("The node's API server listens only on %s, and so not on the VIP. "+
			"Give it --bind-address=::, or set %s and run a proxy on the VIP.",
			bound, c.Settings.Name("apiserver_bind_address"))
	}
	check, _ := url.Parse(c.config.Get("control_plane_health_check_address"))
	if check != nil && check.Port() == c.config.Get("port") && c.APIServer["anonymous-auth"] == "false" {
		c.refuse("anonymous", "The node's API server takes no anonymous request, "+
			"so %s would always fail and no route be announced. Unset it.",
			c.name("control_plane_health_check_address"))
	}
}

func (c *checker) vipInterface() string {
	return cmp.Or(c.config.Get("vip_interface"), c.Host.DefaultInterface)
}

func (c *checker) checkLinks() {
	named := c.config.Get("vip_interface")
	if named == "" && c.Host.Multipath && !kubevip.MultipathRoute.Has(c.config.Release) {
		c.refuse("multipath",
			"The default route has several paths, in which kube-vip %s finds no interface. Set %s, or use %s or later.",
			c.config.Release, c.name("vip_interface"), kubevip.MultipathRoute.From)
	}
	for _, link := range c.Host.Interfaces {
		announces := link.Name == c.vipInterface() || link.Name == c.config.Get("vip_servicesinterface")
		const ethernet, infiniBand = 6, 20
		if _, has6 := c.config.Families(); has6 && link.IPv6Disabled && link.Name == c.vipInterface() {
			c.refuse("IPv6", "%s has an IPv6 address, and IPv6 is disabled on %s. "+
				"Set net.ipv6.conf.%[2]s.disable_ipv6 to 0, or use IPv4.", c.name("address"), link.Name)
		}
		switch {
		// Linux answers for an address on lo by itself, which some rely on.
		case !announces || !c.config.On("vip_arp") || link.MACBytes == ethernet || link.Name == "lo":
		case link.MACBytes != infiniBand:
			c.warn("%s has no MAC address, so kube-vip cannot announce by ARP there. "+
				"Use BGP or a routing table, or another interface.", link.Name)
		case !kubevip.InfiniBandARP.Has(c.config.Release):
			c.warn("%s is InfiniBand, where kube-vip %s cannot announce by ARP. Use %s or later.",
				link.Name, c.config.Release, kubevip.InfiniBandARP.From)
		}
	}
}
