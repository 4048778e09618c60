package settings

import (
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"vipboot.kubevip/module/internal/kubevip"
)

// kube-vip takes whatever is no IP address for a DNS name, so a typo must be caught by its looks.
var mistypedIP = regexp.MustCompile(`^\d+\.\d+\.\d+\.[^.]*$|^\d+(\.[\dol]+)+$|(^|\.)\d+\.?$`)

// placeholder matches what examples write for an address, such as x.x.x.x or 10.0.X.Y.
var placeholder = regexp.MustCompile(
	`^((\d+|[a-z]|x+|y+|z+|n+)\.){3}([a-z]|x+|y+|z+|n+)$|^(none|null|change-?me|todo)$`)

func parseIP(text string) (netip.Addr, bool) {
	address, err := netip.ParseAddr(strings.TrimSuffix(strings.TrimPrefix(text, "["), "]"))
	return address.Unmap(), err == nil && address.Zone() == ""
}

func isDNSName(text string) bool {
	text = strings.ToLower(text)
	return !mistypedIP.MatchString(text) && !placeholder.MatchString(text) &&
		len(validation.IsDNS1123Subdomain(strings.TrimSuffix(text, "."))) == 0
}

// IsVIP reports whether the address or name is one of the VIPs.
func IsVIP(host string, vips []string) bool {
	address, isIP := parseIP(host)
	return slices.ContainsFunc(vips, func(vip string) bool {
		other, _ := parseIP(vip)
		return (isIP && other == address) ||
			strings.EqualFold(strings.TrimSuffix(vip, "."), strings.TrimSuffix(host, "."))
	})
}

// Addresses lists the VIPs as kube-vip gets them.
func (o Options) Addresses() []string { return splitList(o.Address) }

// IsANodes reports whether the inventory gives an address to a node, so that it must stay where it is.
func (o Options) IsANodes(address string) bool {
	own := []string{o.NodeIP}
	for _, host := range o.ControlPlaneAddresses {
		variables, _ := asMapping(host)
		for _, variable := range variables {
			value, _ := asText(variable)
			own = append(own, value)
		}
	}
	return IsVIP(address, own)
}

func (c *checker) checkAddress() {
	entries := c.Addresses()
	if len(entries) == 0 && c.ControlplaneEnabled && !c.misspelt("address") {
		c.refuse("%s is unset, and the control plane needs a VIP. Set it to a free address in the nodes' network.",
			c.Name("address"))
	}
	for index, entry := range entries {
		address, isIP := parseIP(entry)
		fault := ""
		switch {
		case isIP && (address.IsGlobalUnicast() || address.IsLinkLocalUnicast() || address.IsLoopback()):
			c.VIPs = append(c.VIPs, address)
			entries[index] = address.String()
		case strings.Contains(entry, "/") && !strings.Contains(entry, "//"):
			fault = "holds a prefix length. Move that to " + c.Name("cidr")
		case isIP || !isDNSName(entry):
			fault = "is neither a host's IP address nor a DNS name. Correct it, and leave out any port"
		}
		if fault != "" {
			c.refuseOrWarn(c.ControlplaneEnabled, "%s %s.", c.show("address"), fault)
			c.Address, c.VIPs = "", nil
			return
		}
	}
	c.Address = strings.Join(entries, ",")
	c.needRelease(c.ControlplaneEnabled, len(entries) > 1, "address", kubevip.AddressList)
	if c.ControlplaneEnabled {
		c.checkAddressIsFree()
	}
}

// checkAddressIsFree goes by the inventory alone, because the live holder carries the VIP too.
func (c *checker) checkAddressIsFree() {
	for _, host := range slices.Sorted(maps.Keys(c.ControlPlaneAddresses)) {
		variables, _ := asMapping(c.ControlPlaneAddresses[host])
		for _, variable := range slices.Sorted(maps.Keys(variables)) {
			if value, _ := asText(variables[variable]); IsVIP(value, c.Addresses()) {
				c.refuseOrWarn(len(c.ControlPlaneAddresses) > 1 || len(c.ControlPlaneHosts) > 1,
					"%s is the %s of %s, and kube-vip takes the VIP off every node that does not lead. "+
						"Choose a free address.",
					c.show("address"), shorten(variable), shorten(host))
				break
			}
		}
	}
}

func (c *checker) checkMask() {
	c.MaskName = "vip_cidr"
	if kubevip.MaskInSubnet.Has(c.Release) {
		c.MaskName = "vip_subnet"
	}
	masks := splitList(strings.ToLower(strings.ReplaceAll(c.CIDR, "/", "")))
	if len(masks) == 0 || (len(masks) == 1 && masks[0] == "0") {
		masks = []string{"32"}
	}
	if slices.Contains(masks, "auto") {
		c.needRelease(true, true, "cidr", kubevip.MaskPairInARP)
		if !c.ARPEnabled || c.Address != "" {
			c.refuse("%s works only in ARP mode and without %s. Give a prefix length.",
				c.show("cidr"), c.Name("address"))
		}
	}
	has4, has6 := c.families()
	v4, v6, fits := familyMasks(masks, has4, has6)
	if !fits {
		c.refuse("%s does not fit %s. Use 1 to 32 for IPv4, 1 to 128 for IPv6, or both as \"32,128\".",
			c.show("cidr"), c.show("address"))
		return
	}
	takesPair := kubevip.MaskInSubnet.Has(c.Release) || (c.Runs(ARP) && kubevip.MaskPairInARP.Has(c.Release))
	if len(c.VIPs) < len(c.Addresses()) && (c.DDNSEnabled || kubevip.NoMaskPairForNames.Has(c.Release)) {
		takesPair = false
	}
	switch {
	// A lone IPv6 mask would also be applied to IPv4 Services.
	case takesPair && (len(masks) == 2 || (has6 && (has4 || c.ServicesEnabled))):
		c.Mask = v4 + "," + v6
	case has6 && !has4:
		c.Mask = v6
	default:
		c.Mask = v4
	}
	// There vip_cidr only has to suit BGP. vip_subnet is appended to every address, so it can serve one family alone.
	onlyVIPSubnetActs := !kubevip.MaskInSubnet.Has(c.Release) && (!c.Runs(ARP) || !kubevip.MaskPairInARP.Has(c.Release))
	if onlyVIPSubnetActs && has4 != has6 && c.Mask != "32" && c.Mask != "128" {
		c.LinkMask = "/" + c.Mask
	}
	c.needRelease(true, len(c.VIPs) > 1 && has4 && has6 && c.Runs(BGP) && c.ControlplaneEnabled, "address",
		kubevip.MaskInSubnet)
}

func (c *checker) families() (has4, has6 bool) {
	if len(c.VIPs) < len(c.Addresses()) {
		has4, has6 = c.DNSMode != "ipv6", c.DNSMode == "ipv6" || c.DNSMode == "dual"
	}
	return has4 || slices.ContainsFunc(c.VIPs, netip.Addr.Is4), has6 || slices.ContainsFunc(c.VIPs, netip.Addr.Is6)
}

// familyMasks gives each family its mask, whatever order they were written in.
func familyMasks(masks []string, has4, has6 bool) (v4, v6 string, fits bool) {
	within := func(mask string, bits uint64) bool {
		length, err := strconv.ParseUint(mask, 10, 8)
		return mask == "auto" || (err == nil && length >= 1 && length <= bits)
	}
	v4, v6 = "32", "128"
	switch {
	case len(masks) == 2 && within(masks[0], 32):
		v4, v6 = masks[0], masks[1]
	case len(masks) == 2:
		v4, v6 = masks[1], masks[0]
	case has6 && masks[0] != "32" && (!has4 || !within(masks[0], 32)):
		v6 = masks[0]
	case !has4 && !has6 && within(masks[0], 128):
		// With no address to go by, the mask is for Services of a family unknown here.
		return masks[0], v6, len(masks) == 1
	default:
		v4 = masks[0]
	}
	return v4, v6, len(masks) <= 2 && within(v4, 32) && within(v6, 128)
}
