package network

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"vipboot.kubevip/module/internal/clock"
	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/manifest"
)

const (
	bgpPort = 179
	// A peer that refuses a session closes its connection within this time.
	refusalTime = time.Second
)

// Advertisements lists the peers of kube-vip's BGP sessions, or its routing table if that has a route for each VIP.
func (n *Network) Advertisements(ctx context.Context, claim manifest.Claim) fact.Fact[[]string] {
	if claim.Mode.HasSessions() {
		return n.sessions(ctx, claim)
	}
	table := fmt.Sprint("the routing table ", claim.Table)
	for _, vip := range claim.Addresses {
		ips := n.resolve(ctx, vip, claim.DNSMode)
		if ips == nil {
			return fact.Unknown[[]string](vip + " does not resolve")
		}
		for _, ip := range ips {
			if routes, err := routesTo(ip, claim.Table); err != nil {
				return fact.Unknown[[]string](fmt.Sprintf("%s cannot be read: %v", table, err))
			} else if routes == nil {
				return fact.Absent[[]string](fmt.Sprintf("%s has no route to %s", table, ip))
			} else if !n.HasAddress(ctx, ip.String()) {
				// From v1.2.0 a kube-vip whose check fails takes the address off,
				// and leaves the route of the pod before it.
				return fact.Absent[[]string](fmt.Sprintf("%s has a route to %s, but no interface has that address",
					table, ip))
			}
		}
	}
	return fact.Present([]string{table})
}

// routesTo leaves out routes through a gateway, which a routing daemon has learnt from other nodes.
func routesTo(ip netip.Addr, table int) (routes []netlink.Route, err error) {
	err = netlink.RouteListFilteredIter(netlink.FAMILY_ALL, &netlink.Route{Table: table}, netlink.RT_FILTER_TABLE,
		func(route netlink.Route) bool {
			if route.Dst != nil && route.Gw == nil && route.MultiPath == nil && route.Protocol != unix.RTPROT_KERNEL &&
				route.Dst.Contains(ip.AsSlice()) {
				if bits, _ := route.Dst.Mask.Size(); bits > 0 {
					routes = append(routes, route)
				}
			}
			return true
		})
	return routes, err
}

// Routed lists those of the addresses for which the table has a route of their own, which may outlast the address.
func Routed(ips []string, table int) (addresses []fact.Address) {
	for _, text := range ips {
		if ip, err := netip.ParseAddr(text); err == nil && table != 0 {
			if routes, _ := routesTo(ip, table); slices.ContainsFunc(routes, isForOne) {
				addresses = append(addresses, fact.Address{Name: text, IP: ip.String(), Routed: true, Table: table})
			}
		}
	}
	return addresses
}

func isForOne(route netlink.Route) bool {
	ones, bits := route.Dst.Mask.Size()
	return ones == bits
}

// removeRoutes takes only those that are for nothing but the address.
func removeRoutes(addresses []fact.Address) (err error) {
	for _, address := range fact.Where(addresses, func(a fact.Address) bool { return a.Table != 0 }) {
		for _, ip := range parsed(address) {
			routes, failure := routesTo(ip, address.Table)
			for _, route := range routes {
				if isForOne(route) {
					failure = errors.Join(failure, netlink.RouteDel(&route))
				}
			}
			if !errors.Is(failure, unix.ESRCH) {
				err = errors.Join(err, failure)
			}
		}
	}
	return err
}

// sessions counts a connection of kube-vip's that has received data and lasts.
// Its gauge is absent or wrong in several releases.
func (n *Network) sessions(ctx context.Context, claim manifest.Claim) fact.Fact[[]string] {
	peers, err := connections(claim)
	if err == nil && slices.ContainsFunc(slices.Collect(maps.Keys(peers)), func(inode uint32) bool {
		return !n.established[inode]
	}) {
		before := peers
		if err := clock.Sleep(ctx, refusalTime); err != nil {
			return fact.Unknown[[]string](err)
		}
		peers, err = connections(claim)
		maps.DeleteFunc(peers, func(inode uint32, _ string) bool { return before[inode] == "" })
	}
	n.established = map[uint32]bool{}
	for inode := range peers {
		n.established[inode] = true
	}
	switch {
	case err != nil:
		return fact.Unknown[[]string](fmt.Sprint("its BGP sessions cannot be seen: ", err))
	case len(peers) > 0:
		return fact.Present(slices.Compact(slices.Sorted(maps.Values(peers))))
	case claim.Peers == nil:
		return fact.Absent[[]string]("no BGP session is up")
	}
	return fact.Absent[[]string]("no BGP session is up with " + strings.Join(claim.Peers, " or "))
}

// connections gives the peers by their sockets' inodes. Calico or MetalLB may speak to the same routers.
func connections(claim manifest.Claim) (map[uint32]string, error) {
	own, err := socketsOf(claim)
	if err != nil {
		return nil, err
	}
	peers := map[uint32]string{}
	for _, family := range []uint8{unix.AF_INET, unix.AF_INET6} {
		sockets, err := netlink.SocketDiagTCPInfo(family)
		// A kernel may have no IPv6.
		if err != nil && family == unix.AF_INET {
			return nil, err
		}
		for _, socket := range sockets {
			about := socket.InetDiagMsg
			if own[about.INode] && about.ID.DestinationPort == bgpPort && about.State == netlink.TCP_ESTABLISHED &&
				socket.TCPInfo != nil && socket.TCPInfo.Bytes_received > 0 {
				peer, _ := netip.AddrFromSlice(about.ID.Destination)
				peers[about.INode] = peer.Unmap().String()
			}
		}
	}
	return peers, nil
}
