// Package network holds all access to the node's addresses and to its link.
package network

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"slices"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/settings"
)

// Host describes this machine's interfaces, whatever the root.
func Host() (settings.Host, error) {
	links, err := net.Interfaces()
	if err != nil {
		return settings.Host{}, fmt.Errorf("cannot list the node's interfaces: %w", err)
	}
	addresses := map[int][]netip.Prefix{}
	for _, address := range localAddresses() {
		addresses[address.LinkIndex] = append(addresses[address.LinkIndex], prefixOf(address))
	}
	_, err = os.Stat("/proc/net/ip_vs")
	route := readDefaultRoute()
	host := settings.Host{LacksIPVS: err != nil, Gateways: route.gateways, Multipath: route.multipath}
	for _, link := range links {
		up := link.Flags&net.FlagUp != 0
		hasIPv6 := slices.ContainsFunc(addresses[link.Index], func(own netip.Prefix) bool { return own.Addr().Is6() })
		host.Interfaces = append(host.Interfaces, settings.Interface{
			IPv6Disabled: !hasIPv6 && disablesIPv6(link.Name),
			Name:         link.Name, Down: !up, NoCarrier: up && link.Flags&net.FlagRunning == 0,
			MACBytes: len(link.HardwareAddr), Addresses: addresses[link.Index],
		})
		if link.Index == route.link {
			host.DefaultInterface = link.Name
		}
	}
	return host, nil
}

// disablesIPv6 is also true of a kernel without IPv6, which has no such setting.
func disablesIPv6(link string) bool {
	value, err := os.ReadFile("/proc/sys/net/ipv6/conf/" + link + "/disable_ipv6")
	return errors.Is(err, fs.ErrNotExist) || bytes.HasPrefix(value, []byte("1"))
}

// localAddresses takes a list that changed while it was read as it is.
func localAddresses() []netlink.Addr {
	addresses, _ := netlink.AddrList(nil, netlink.FAMILY_ALL)
	return addresses
}

// proxyInterface is where kube-proxy in IPVS mode puts the address of every Service, on every node.
const proxyInterface = "kube-ipvs0"

// BoundByKubeProxy picks the VIPs that are on that interface.
func BoundByKubeProxy(vips []string) (bound []string) {
	proxy, err := netlink.LinkByName(proxyInterface)
	if err != nil {
		return nil
	}
	for _, own := range localAddresses() {
		if own.LinkIndex == proxy.Attrs().Index && settings.IsVIP(own.IP.String(), vips) {
			bound = append(bound, own.IP.String())
		}
	}
	return bound
}

// heldAddresses leaves that interface out.
func heldAddresses() []netlink.Addr {
	addresses := localAddresses()
	if proxy, err := netlink.LinkByName(proxyInterface); err == nil {
		return slices.DeleteFunc(addresses, func(own netlink.Addr) bool { return own.LinkIndex == proxy.Attrs().Index })
	}
	return addresses
}

// sourceOn is the node's own address on a link for packets to the target, by preference one in the same subnet.
func sourceOn(link int, target netip.Addr) (source netip.Addr) {
	for _, own := range localAddresses() {
		prefix := prefixOf(own)
		// kube-vip marks its addresses as deprecated.
		usable := own.Flags&(unix.IFA_F_DEPRECATED|unix.IFA_F_TENTATIVE) == 0 && prefix.Addr() != target &&
			prefix.Addr().IsGlobalUnicast()
		switch {
		case own.LinkIndex != link || prefix.Addr().Is4() != target.Is4() || !usable:
		case prefix.Contains(target):
			return prefix.Addr()
		case !source.IsValid():
			source = prefix.Addr()
		}
	}
	return source
}

func prefixOf(address netlink.Addr) netip.Prefix {
	ip, _ := netip.AddrFromSlice(address.IP)
	bits, _ := address.Mask.Size()
	return netip.PrefixFrom(ip.Unmap(), bits)
}

type defaultRoute struct {
	// link is that of the first default route, and multipath whether that has several. gateways are those of all.
	link      int
	multipath bool
	gateways  []netip.Addr
}

// readDefaultRoute picks as kube-vip does: IPv4 first, then IPv6.
func readDefaultRoute() (found defaultRoute) {
	for _, family := range []int{netlink.FAMILY_V4, netlink.FAMILY_V6} {
		_ = netlink.RouteListFilteredIter(family, &netlink.Route{}, 0, func(route netlink.Route) bool {
			// The kernel lists the default routes of IPv4 first, and a node may have thousands of others.
			if route.Dst != nil && (!route.Dst.IP.IsUnspecified() || slices.Max(route.Dst.Mask) != 0) {
				return found.link == 0 || family == netlink.FAMILY_V6
			}
			for _, hop := range append(route.MultiPath,
				&netlink.NexthopInfo{LinkIndex: route.LinkIndex, Gw: route.Gw}) {
				if found.link == 0 {
					found.link, found.multipath = hop.LinkIndex, route.LinkIndex == 0 && hop.LinkIndex != 0
				}
				if gateway, valid := netip.AddrFromSlice(hop.Gw); valid {
					found.gateways = append(found.gateways, gateway.Unmap())
				}
			}
			return true
		})
	}
	return found
}

// LookUp gives the addresses of a name. It is absent only if DNS says that there is no such name.
func LookUp(ctx context.Context, host string) fact.Fact[[]string] {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	addresses, err := net.DefaultResolver.LookupHost(ctx, host)
	if fault, isDNS := errors.AsType[*net.DNSError](err); isDNS && fault.IsNotFound {
		return fact.Absent[[]string](fault.Err)
	} else if err != nil {
		return fact.Unknown[[]string](err)
	}
	return fact.Present(addresses)
}

// Resolve gives the addresses of a name, or none. An address gives itself.
func Resolve(ctx context.Context, host string) []string { return LookUp(ctx, host).Value() }

// HasAddress reports whether one of the VIPs is on an interface of this machine.
func (*Network) HasAddress(ctx context.Context, vips ...string) bool {
	var addresses []string
	for _, vip := range vips {
		addresses = append(addresses, Resolve(ctx, vip)...)
	}
	return slices.ContainsFunc(heldAddresses(), func(own netlink.Addr) bool {
		return settings.IsVIP(own.IP.String(), addresses)
	})
}
