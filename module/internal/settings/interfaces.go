package settings

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"vipboot.kubevip/module/internal/kubevip"
)

func (c *checker) checkInterfaces() {
	_, isALink := c.host.Named("auto")
	c.needRelease(!c.host.Elsewhere, c.ServicesInterface == "auto" && !isALink, "services_interface",
		kubevip.AutoInterface)
	if c.host.Elsewhere {
		return
	}
	c.checkInterface("interface", c.Interface)
	if c.ServicesInterface != "auto" {
		c.checkInterface("services_interface", c.ServicesInterface)
	}
	if c.BGPEnabled {
		c.checkInterface("bgp_sourceif", c.BGPSourceif)
		c.checkInterface("bgp_routerinterface", c.BGPRouterinterface)
	}
	picked := cmp.Or(c.Interface, c.host.DefaultInterface)
	if picked == "" {
		c.warn("The node has no default route, so kube-vip will find no interface. Set %s to one of %s.",
			c.Name("interface"), c.host.interfaceNames())
		return
	}
	for _, vip := range c.VIPs {
		onLink := c.host.interfacesOnLink(vip)
		switch {
		case !c.ControlplaneEnabled || !c.Runs(ARP) || slices.Contains(onLink, picked):
		case onLink == nil:
			if picked != "lo" {
				c.warn("No subnet of this node holds %s (%s), so clients reach it only if a router has a route for "+
					"it to the link of %s. "+
					"Otherwise choose an address in the nodes' network.", c.Name("address"), vip, picked)
			}
		case slices.ContainsFunc(c.VIPs, func(other netip.Addr) bool {
			return slices.Contains(c.host.interfacesOnLink(other), picked)
		}):
			c.warn("The subnets of %s are on %s and on %s, and kube-vip announces all on one interface. "+
				"Choose addresses on the same link.",
				c.show("address"), picked, onLink[0])
		default:
			c.warn("The subnet of %s is on %s, but kube-vip will announce it on %s. Set %s to %s.",
				c.show("address"), onLink[0], picked, c.Name("interface"), onLink[0])
		}
	}
}

func (c *checker) checkInterface(option, name string) {
	link, found := c.host.Named(name)
	switch {
	case name == "":
	case !found:
		c.refuse("%s is not an interface of this node. Use one of %s.", c.show(option), c.host.interfaceNames())
	case link.Down:
		c.warn("%s is down, and kube-vip cannot use it until it is up. Bring it up.", c.show(option))
	case link.NoCarrier:
		c.warn("%s has no carrier, and kube-vip does not start on it until it has. Check its cable or its peer.",
			c.show(option))
	}
}

// Named finds an interface.
func (h Host) Named(name string) (Interface, bool) {
	at := slices.IndexFunc(h.Interfaces, func(link Interface) bool { return link.Name == name })
	if at < 0 {
		return Interface{}, false
	}
	return h.Interfaces[at], true
}

func (h Host) interfaceNames() string {
	// A node has one more for each pod, and those come last.
	const mostNamed = 30
	var names []string
	for _, link := range h.Interfaces[:min(len(h.Interfaces), mostNamed)] {
		names = append(names, link.Name)
	}
	if len(h.Interfaces) > mostNamed {
		names = append(names, "...")
	}
	return strings.Join(names, ", ")
}

func (h Host) interfacesOnLink(vip netip.Addr) []string {
	var names []string
	for _, link := range h.Interfaces {
		if slices.ContainsFunc(link.Addresses, func(own netip.Prefix) bool {
			return own.Addr() != vip && own.Contains(vip)
		}) {
			names = append(names, link.Name)
		}
	}
	return names
}

// ownIPv4 is the node's address, by preference on the default route's interface. It is never a VIP.
func (h Host) ownIPv4(vips []netip.Addr) (netip.Addr, bool) {
	preferred, _ := h.Named(h.DefaultInterface)
	for _, link := range append([]Interface{preferred}, h.Interfaces...) {
		// Addresses that kube-vip or kube-proxy add are single hosts, and come and go.
		for _, single := range []bool{false, true} {
			for _, own := range link.Addresses {
				address := own.Addr()
				if address.Is4() && address.IsGlobalUnicast() && own.IsSingleIP() == single &&
					!slices.Contains(vips, address) {
					return address, true
				}
			}
		}
	}
	return netip.Addr{}, false
}
