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

// A temporary VIP is a copy of the address on lo. It keeps serving whoever sends here while no kube-vip has the address
// on this node. The kernel removes it at the end of its lifetime, also if this process is killed.
const (
	loopback     = 1
	longLifetime = time.Hour
)

// lifetime is a variable so that a test need not wait as long.
var lifetime = 40 * time.Second

func device(index int) netlink.Link {
	return &netlink.Device{LinkAttrs: netlink.LinkAttrs{Index: index}}
}

// isTemporary is for a kube-vip on the claimed interface.
// Where that is lo, the temporary VIP is on another, or kube-vip would delete it.
func isTemporary(address netlink.Addr, claimed string) bool {
	return (address.LinkIndex == loopback) != (claimed == "lo") && expires(address)
}

func expires(address netlink.Addr) bool { return uint32(address.ValidLft) != math.MaxUint32 }

// HasTemporaryVIP reports whether a temporary VIP may stand for the claim's VIPs.
func (*Network) HasTemporaryVIP(claim manifest.Claim) bool {
	return claim.Lease != "" && slices.ContainsFunc(localAddresses(), func(own netlink.Addr) bool {
		return isTemporary(own, claim.Interface) && claim.Has(own.IP.String())
	})
}

func temporaryLink(address fact.Address) int {
	if address.Interface != "lo" {
		return loopback
	}
	links, _ := net.Interfaces()
	up := slices.IndexFunc(links, func(link net.Interface) bool {
		return link.Index != loopback && link.Flags&net.FlagUp != 0
	})
	if index := readDefaultRoute().link; index != 0 || up < 0 {
		return index
	}
	return links[up].Index
}

// addTemporary never makes a Service's temporary VIP last, since a later run may not know that Service.
func addTemporary(addresses []fact.Address, longLived bool) (err error) {
	own := localAddresses()
	for _, address := range addresses {
		life, link := lifetime, temporaryLink(address)
		if longLived && address.Service == "" {
			life = longLifetime
		}
		for _, ip := range parsed(address) {
			// A copy that someone has put there for good must not end.
			if slices.ContainsFunc(own, func(a netlink.Addr) bool {
				return a.LinkIndex == link && prefixOf(a).Addr() == ip && !expires(a)
			}) {
				continue
			}
			// With no preferred lifetime, no new connection picks it as its source.
			err = errors.Join(err, netlink.AddrReplace(device(link), &netlink.Addr{
				IPNet: netlink.NewIPNet(ip.AsSlice()), Flags: unix.IFA_F_NODAD, Scope: unix.RT_SCOPE_HOST,
				ValidLft: int(life.Seconds()),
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

// AddTemporaryVIP raises the temporary VIP, and keeps it up for as long as this call runs.
func (n *Network) AddTemporaryVIP(addresses []fact.Address, longLived bool) error {
	n.endRenewal()
	if err := addTemporary(addresses, longLived); err != nil {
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
				_ = addTemporary(addresses, longLived) // There are three more tries.
			}
		}
	})
	n.stopRenewing = func() {
		close(stop)
		renewing.Wait()
	}
	for _, address := range fact.Where(addresses, func(a fact.Address) bool { return !a.Routed }) {
		// A link that cannot be spoken on still reaches the temporary VIP from the neighbours' caches.
		if open, err := n.socketOn(address.Link); err == nil {
			for _, ip := range parsed(address) {
				_ = open.proxy(ip)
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

// Announce names a MAC for each temporary VIP, and this node's own where macs has none.
func (n *Network) Announce(macs map[string]string) (err error) {
	for _, socket := range n.sockets {
		err = errors.Join(err, socket.announce(macs, false))
	}
	return err
}

// StopAnnouncing goes on answering for this node, but says nothing unasked.
func (n *Network) StopAnnouncing() (err error) {
	for _, socket := range n.sockets {
		err = errors.Join(err, socket.announce(nil, true))
	}
	return err
}

// SetNeighbor writes each address's machine into this node's neighbour cache, where it ages like any entry.
func (n *Network) SetNeighbor(addresses []fact.Address, macs map[string]string) (err error) {
	for _, address := range addresses {
		link, linkErr := net.InterfaceByName(address.Link)
		mac, macErr := net.ParseMAC(macs[address.IP])
		err = errors.Join(err, linkErr, macErr)
		if linkErr == nil && macErr == nil {
			entry := netlink.Neigh{
				LinkIndex: link.Index, IP: net.ParseIP(address.IP), HardwareAddr: mac, State: netlink.NUD_REACHABLE,
			}
			err = errors.Join(err, netlink.NeighSet(&entry))
		}
	}
	return err
}

// AssignVIP puts the addresses back on kube-vip's interface as kube-vip makes them,
// so that it also takes them off again.
func (n *Network) AssignVIP(addresses []fact.Address, claim manifest.Claim) (err error) {
	for _, address := range addresses {
		link, linkErr := netlink.LinkByName(address.Interface)
		assigned, parseErr := netlink.ParseAddr(address.IP + "/" + claim.MaskOf(address.IP))
		err = errors.Join(err, linkErr, parseErr)
		if linkErr == nil && parseErr == nil {
			assigned.Flags, assigned.ValidLft = unix.IFA_F_NODAD, math.MaxInt
			if address.Interface == "lo" {
				assigned.Scope = unix.RT_SCOPE_HOST
			}
			err = errors.Join(err, netlink.AddrReplace(link, assigned))
		}
	}
	return err
}

// UnassignVIP takes the addresses off their interface, and leaves any temporary VIP.
func (n *Network) UnassignVIP(addresses []fact.Address) error {
	return remove(addresses, func(temporary bool) bool { return !temporary })
}

func remove(addresses []fact.Address, which func(temporary bool) bool) (err error) {
	for _, own := range heldAddresses() {
		ip := prefixOf(own).Addr().String()
		if slices.ContainsFunc(addresses, func(a fact.Address) bool {
			return a.IP == ip && which(isTemporary(own, a.Interface))
		}) {
			// kube-vip may have been quicker.
			if failure := netlink.AddrDel(device(own.LinkIndex), &own); !errors.Is(failure, unix.EADDRNOTAVAIL) {
				err = errors.Join(err, failure)
			}
		}
	}
	return err
}

// RemoveTemporaryVIP leaves the addresses that kube-vip has assigned.
func (n *Network) RemoveTemporaryVIP(addresses []fact.Address) error {
	n.endRenewal()
	defer n.stopProxying()
	return remove(addresses, func(temporary bool) bool { return temporary })
}

func (n *Network) stopProxying() {
	for _, socket := range n.sockets {
		socket.stopProxying()
	}
}

// ReleaseVIP gives the addresses up altogether, and resets the connections on them.
func (n *Network) ReleaseVIP(addresses []fact.Address) error {
	n.endRenewal()
	defer n.stopProxying()
	ips := parsed(addresses...)
	// A reset reaches the peer only while the address is here.
	// The second pass is for this node's own clients, which redial at once.
	resetConnections(ips)
	err := errors.Join(removeRoutes(addresses), remove(addresses, func(bool) bool { return true }))
	resetConnections(ips)
	removeBalancers(addresses)
	// While it had the address, this node may have missed who has it now.
	neighbours, _ := netlink.NeighList(0, netlink.FAMILY_ALL)
	for _, neighbour := range neighbours {
		if ip, _ := netip.AddrFromSlice(neighbour.IP); slices.Contains(ips, ip.Unmap()) {
			_ = netlink.NeighDel(&neighbour)
		}
	}
	return err
}
