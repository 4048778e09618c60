package network

import (
	"errors"
	"math"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/manifest"
)

// A bridge is a copy of the VIP on lo. It keeps serving whoever sends here while no kube-vip has the address on this
// node. The kernel ends it with its lifetime, also if this process is killed.
const (
	loopback        = 1
	lifetime        = 40 * time.Second
	lastingLifetime = time.Hour
)

func device(index int) netlink.Link {
	return &netlink.Device{LinkAttrs: netlink.LinkAttrs{Index: index}}
}

// isBridge is for a kube-vip on the claimed interface. Where that is lo, the bridge is on another, or kube-vip would delete it.
func isBridge(address netlink.Addr, claimed string) bool {
	return (address.LinkIndex == loopback) != (claimed == "lo") && expires(address)
}

func expires(address netlink.Addr) bool { return uint32(address.ValidLft) != math.MaxUint32 }

// Bridged reports whether a bridge may stand for the claim's VIPs.
func Bridged(claim manifest.Claim) bool {
	return claim.Lease != "" && slices.ContainsFunc(localAddresses(), func(own netlink.Addr) bool {
		return isBridge(own, claim.Interface) && claim.Has(own.IP.String())
	})
}

func bridgeLink(address fact.Address) int {
	if address.Interface != "lo" {
		return loopback
	}
	links, _ := net.Interfaces()
	up := slices.IndexFunc(links, func(link net.Interface) bool { return link.Index != loopback && link.Flags&net.FlagUp != 0 })
	if index := readDefaultRoute().link; index != 0 || up < 0 {
		return index
	}
	return links[up].Index
}

// raise never makes a Service's bridge last, since a later run may not know that Service.
func raise(addresses []fact.Address, lasting bool) (err error) {
	own := localAddresses()
	for _, address := range addresses {
		life, link := lifetime, bridgeLink(address)
		if lasting && address.Service == "" {
			life = lastingLifetime
		}
		for _, ip := range parsed(address) {
			// A copy that someone has put there for good must not end.
			if slices.ContainsFunc(own, func(a netlink.Addr) bool { return a.LinkIndex == link && prefixOf(a).Addr() == ip && !expires(a) }) {
				continue
			}
			// With no preferred lifetime, no new connection picks it as its source.
			err = errors.Join(err, netlink.AddrReplace(device(link), &netlink.Addr{
				IPNet: netlink.NewIPNet(ip.AsSlice()), Flags: unix.IFA_F_NODAD, Scope: unix.RT_SCOPE_HOST, ValidLft: int(life.Seconds()),
			}))
		}
	}
	return err
}

func parsed(addresses ...fact.Address) (ips []netip.Addr) {
	for _, address := range addresses {
		if ip, err := netip.ParseAddr(address.IP); err == nil {
			ips = append(ips, ip)
		}
	}
	return ips
}

// Bridge raises the bridge, and keeps it up for as long as this call runs.
func (n *Network) Bridge(addresses []fact.Address, lasting bool) error {
	n.endRenewal()
	if err := raise(addresses, lasting); err != nil {
		return err
	}
	stop := make(chan struct{})
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for {
			select {
			case <-stop:
				return
			case <-time.After(lifetime / 4):
				_ = raise(addresses, lasting) // There are three more tries.
			}
		}
	})
	n.stopRenewing = func() {
		close(stop)
		renewing.Wait()
	}
	for _, address := range fact.Where(addresses, func(a fact.Address) bool { return !a.Routed }) {
		// A link that cannot be spoken on still reaches the bridge from the neighbours' caches.
		if open, err := n.wire(address.Link); err == nil {
			for _, ip := range parsed(address) {
				_ = open.speakFor(ip)
			}
		}
	}
	return nil
}

func (n *Network) endRenewal() {
	if n.stopRenewing != nil {
		n.stopRenewing()
		n.stopRenewing = nil
	}
}

// Point announces the bridged addresses.
func (n *Network) Point(machines map[string]string, quiet bool) (err error) {
	for _, open := range n.wires {
		err = errors.Join(err, open.point(machines, quiet))
	}
	return err
}

// Aim writes each address's machine into this node's neighbour cache, where it ages like any entry.
func (n *Network) Aim(addresses []fact.Address, machines map[string]string) (err error) {
	for _, address := range addresses {
		link, linkErr := net.InterfaceByName(address.Link)
		machine, machineErr := net.ParseMAC(machines[address.IP])
		if err = errors.Join(err, linkErr, machineErr); linkErr == nil && machineErr == nil {
			entry := netlink.Neigh{LinkIndex: link.Index, IP: net.ParseIP(address.IP), HardwareAddr: machine, State: netlink.NUD_REACHABLE}
			err = errors.Join(err, netlink.NeighSet(&entry))
		}
	}
	return err
}

// Reassign puts the addresses back on kube-vip's interface as kube-vip makes them, so that it also takes them off again.
func (n *Network) Reassign(addresses []fact.Address, claim manifest.Claim) (err error) {
	for _, address := range addresses {
		link, linkErr := netlink.LinkByName(address.Interface)
		assigned, parseErr := netlink.ParseAddr(address.IP + "/" + claim.MaskOf(address.IP))
		if err = errors.Join(err, linkErr, parseErr); linkErr == nil && parseErr == nil {
			if assigned.Flags, assigned.ValidLft = unix.IFA_F_NODAD, math.MaxInt; address.Interface == "lo" {
				assigned.Scope = unix.RT_SCOPE_HOST
			}
			err = errors.Join(err, netlink.AddrReplace(link, assigned))
		}
	}
	return err
}

// Sweep takes the addresses off, but for their bridge.
func (n *Network) Sweep(addresses []fact.Address) error {
	return remove(addresses, func(bridge bool) bool { return !bridge })
}

func remove(addresses []fact.Address, which func(bridge bool) bool) (err error) {
	for _, own := range heldAddresses() {
		ip := prefixOf(own).Addr().String()
		if slices.ContainsFunc(addresses, func(a fact.Address) bool { return a.IP == ip && which(isBridge(own, a.Interface)) }) {
			// kube-vip may have been quicker.
			if failure := netlink.AddrDel(device(own.LinkIndex), &own); !errors.Is(failure, unix.EADDRNOTAVAIL) {
				err = errors.Join(err, failure)
			}
		}
	}
	return err
}

// Unbridge ends the bridge. With release the node gives the addresses up altogether.
func (n *Network) Unbridge(addresses []fact.Address, release bool) error {
	n.endRenewal()
	defer func() {
		for _, open := range n.wires {
			open.fallSilent()
		}
	}()
	if !release {
		return remove(addresses, func(bridge bool) bool { return bridge })
	}
	ips := parsed(addresses...)
	// A reset reaches the peer only while the address is here. The second pass is for this node's own clients, which redial at once.
	resetConnections(ips)
	err := errors.Join(removeRoutes(addresses), remove(addresses, func(bool) bool { return true }))
	resetConnections(ips)
	// While it had the address, this node may have missed who has it now.
	neighbours, _ := netlink.NeighList(0, netlink.FAMILY_ALL)
	for _, neighbour := range neighbours {
		if ip, _ := netip.AddrFromSlice(neighbour.IP); slices.Contains(ips, ip.Unmap()) {
			_ = netlink.NeighDel(&neighbour)
		}
	}
	return err
}
