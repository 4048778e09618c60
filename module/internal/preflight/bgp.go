package preflight

import (
	"net/netip"
	"slices"
	"strings"

	"vipboot.kubevip/module/internal/kubevip"
	"vipboot.kubevip/module/internal/settings"
)

// checkBGP finds the settings with which kube-vip exits, or runs and announces nothing.
func (c *checker) checkBGP() {
	if c.config.Mode() != kubevip.BGP {
		return
	}
	var peers []netip.Addr
	all := c.config.Peers()
	for index, peer := range all {
		address, err := netip.ParseAddr(peer.Host)
		if err != nil {
			continue
		} else if slices.Contains(peers, address.Unmap()) {
			c.refuse("peer twice",
				"The BGP peer %s is given twice, in %s or beside it in %s, and kube-vip would exit. Give it once.",
				address, c.name("bgp_peers"), c.name("bgp_peeraddress"))
		}
		peers = append(peers, address.Unmap())
		c.checkPeer(index+1, peer, address.Unmap())
	}
	if len(peers) > 0 && !slices.ContainsFunc(peers, func(peer netip.Addr) bool {
		return !c.Settings.IsANodes(peer.String())
	}) {
		c.warn("Every BGP peer is a control plane, and kube-vip never listens for sessions. "+
			"Name a router in %s, unless a routing daemon runs there.",
			c.name("bgp_peers"))
	}
	// Other peers are found by an interface, or in the Node's annotations.
	if len(peers) == len(all) && c.config.Get("annotation") == "" {
		c.checkFamilies(peers)
	}
	if hold := c.config.Number("bgp_hold_time"); hold < 3 {
		c.refuse("hold time", "bgp_hold_time is %d, and BGP allows none below 3 s. Raise it in %s.",
			hold, c.Settings.Name("extra_env"))
	}
	c.checkNextHop()
	c.checkRouterID()
}

func (c *checker) checkPeer(number int, peer kubevip.Peer, address netip.Addr) {
	if peer.MayLackColon {
		c.warn("Peer %d of %s has true or false where its password goes. "+
			"For no password, write two colons: address:as::false.", number, c.name("bgp_peers"))
	}
	if slices.Contains(c.config.IPs(), address) {
		c.refuse("peer is VIP", "The BGP peer %s is %s itself. Name a router as the peer.", address, c.name("address"))
	}
	// A session with another AS is sent with a TTL of 1.
	adjacent := address.IsLinkLocalUnicast() || slices.Contains(c.Host.Gateways, address) ||
		c.hasAddress(func(own netip.Prefix) bool { return own.Contains(address) })
	if c.Host.Interfaces != nil && !adjacent && !peer.Multihop && int(peer.AS) != c.config.Number("bgp_as") {
		c.warn("The BGP peer %s is in another AS and in no subnet of this node, so a session needs multihop. "+
			"Turn that on in %s.", address, c.name("bgp_peers"))
	}
}

// checkFamilies goes by a session carrying only the routes of its own family, unless mpbgp_nexthop is set.
func (c *checker) checkFamilies(peers []netip.Addr) {
	if peers == nil {
		return
	}
	hasPeerFor := func(address netip.Addr) bool {
		return slices.ContainsFunc(peers, func(peer netip.Addr) bool { return peer.Is4() == address.Is4() })
	}
	for _, vip := range c.config.IPs() {
		if !hasPeerFor(vip) && c.config.Get("mpbgp_nexthop") == "" {
			c.refuse("family of "+vip.String(),
				"No BGP peer has the family of the VIP %s, so it would never be announced. "+
					"Add one to %s, or set mpbgp_nexthop in %s.",
				vip, c.name("bgp_peers"), c.Settings.Name("extra_env"))
		}
	}
	source, err := netip.ParseAddr(c.config.Get("bgp_sourceip"))
	switch {
	case err != nil:
	case !hasPeerFor(source):
		c.refuse("source family",
			"No BGP peer has the family of %s (%s), so no session could start. Correct it, or unset it.",
			c.name("bgp_sourceip"), source)
	case c.Host.Interfaces != nil && !c.hasAddress(func(own netip.Prefix) bool { return own.Addr() == source }):
		c.refuse("source "+source.String(),
			"%s (%s) is no address of this node, so no session could start. Give each host its own, or unset it.",
			c.name("bgp_sourceip"), source)
	}
}

func (c *checker) checkNextHop() {
	get := c.config.Get
	lacks := func(what string) {
		c.refuse("next hop", "mpbgp_nexthop (%.50s) in %s %s, and kube-vip would exit. Correct that, or remove it.",
			get("mpbgp_nexthop"), c.Settings.Name("extra_env"), what)
	}
	invalid := func(text string) bool {
		_, err := netip.ParseAddr(text)
		return text != "" && err != nil
	}
	way := get("mpbgp_nexthop")
	switch {
	// A listed peer may have options of its own.
	case way == "" || strings.Contains(get("bgp_peers"), "mpbgp_"):
	case !slices.Contains([]string{"fixed", "auto_sourceip", "auto_sourceif"}, way):
		lacks("is none of fixed, auto_sourceip and auto_sourceif")
	case way == "fixed" &&
		(get("mpbgp_ipv4")+get("mpbgp_ipv6") == "" || invalid(get("mpbgp_ipv4")) || invalid(get("mpbgp_ipv6"))):
		lacks("needs an IP address in mpbgp_ipv4 or mpbgp_ipv6")
	case way == "auto_sourceip" && get("bgp_sourceip") == "":
		lacks("needs " + c.name("bgp_sourceip"))
	case way == "auto_sourceif" && get("bgp_sourceif") == "":
		lacks("needs " + c.name("bgp_sourceif"))
	}
}

// checkRouterID allows for kube-vip, which looks at the interface even where an id is given.
func (c *checker) checkRouterID() {
	id := c.config.Get("bgp_routerid")
	if id == netip.IPv4Unspecified().String() {
		c.refuse("router id", "%s (%s) is an id that no router accepts. Unset it to use the node's address.",
			c.name("bgp_routerid"), id)
	}
	link, found := c.Host.Named(c.config.Get("bgp_routerinterface"))
	usable := func(own netip.Prefix) bool {
		return !own.Addr().IsLoopback() && !slices.Contains(c.config.IPs(), own.Addr()) &&
			(own.Addr().Is4() || id != "")
	}
	if found && !slices.ContainsFunc(link.Addresses, usable) {
		c.refuse("router interface",
			"%s (%s) has no IPv4 address that could be the router id, so kube-vip would exit. "+
				"Name another, or unset it.",
			c.name("bgp_routerinterface"), link.Name)
	}
}

func (c *checker) hasAddress(matches func(netip.Prefix) bool) bool {
	return slices.ContainsFunc(c.Host.Interfaces, func(link settings.Interface) bool {
		return slices.ContainsFunc(link.Addresses, matches)
	})
}
