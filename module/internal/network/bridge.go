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
	"vipboot.kubevip/module/internal/plan"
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

func isBridge(address netlink.Addr, claim manifest.Claim) bool {
	return address.LinkIndex == loopback && claim.Interface != "lo" && expires(address)
}

func expires(address netlink.Addr) bool { return uint32(address.ValidLft) != math.MaxUint32 }

// Bridged reports whether a bridge may stand for the claim.
func Bridged(claim manifest.Claim) bool {
	return claim.Movable() && slices.ContainsFunc(localAddresses(), func(own netlink.Addr) bool {
		return isBridge(own, claim) && claim.Has(own.IP.String())
	})
}

func raise(ips []netip.Addr, life time.Duration) (err error) {
	own := localAddresses()
	for _, ip := range ips {
		// In BGP mode kube-vip itself may have put it on lo, and that one must not end.
		if slices.ContainsFunc(own, func(a netlink.Addr) bool { return a.LinkIndex == loopback && prefixOf(a).Addr() == ip && !expires(a) }) {
			continue
		}
		// With no preferred lifetime, no new connection picks it as its source.
		err = errors.Join(err, netlink.AddrReplace(device(loopback), &netlink.Addr{
			IPNet: netlink.NewIPNet(ip.AsSlice()), Flags: unix.IFA_F_NODAD, Scope: unix.RT_SCOPE_HOST, ValidLft: int(life.Seconds()),
		}))
	}
	return err
}

func parsed(addresses []fact.Address) (ips []netip.Addr) {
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
	ips, life := parsed(addresses), lifetime
	if lasting {
		life = lastingLifetime
	}
	if err := raise(ips, life); err != nil {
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
				_ = raise(ips, life) // There are three more tries.
			}
		}
	})
	n.stopRenewing = func() {
		close(stop)
		renewing.Wait()
	}
	for _, address := range addresses {
		// A link that cannot be spoken on still reaches the bridge from the neighbours' caches.
		if open, err := n.wire(address.Link); err == nil {
			for _, ip := range parsed([]fact.Address{address}) {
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
func (n *Network) Point(target string) (err error) {
	hardware, _ := net.ParseMAC(target)
	for _, open := range n.wires {
		if target == plan.Self {
			hardware = open.link.HardwareAddr
		}
		err = errors.Join(err, open.point(hardware))
	}
	return err
}

// Sweep takes the addresses off every interface but lo.
func (n *Network) Sweep(addresses []fact.Address) error {
	return remove(parsed(addresses), func(own netlink.Addr) bool { return own.LinkIndex != loopback })
}

func remove(ips []netip.Addr, which func(netlink.Addr) bool) (err error) {
	for _, own := range localAddresses() {
		if slices.Contains(ips, prefixOf(own).Addr()) && which(own) {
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
	ips := parsed(addresses)
	if !release {
		return remove(ips, func(own netlink.Addr) bool { return own.LinkIndex == loopback })
	}
	// A reset reaches the peer only while the address is here. The second pass is for this node's own clients, which redial at once.
	resetConnections(ips)
	err := remove(ips, func(netlink.Addr) bool { return true })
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
