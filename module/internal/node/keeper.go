package node

import (
	"slices"
	"sync"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// Keeper bridges the gap between a kube-vip that stops and the next that leads.
// The zero Keeper keeps nothing.
type Keeper struct {
	addresses []netlink.Addr
	// lifetime is in seconds, or 0 for ever. The kernel enforces it, also if this process is killed.
	lifetime int
	taken    func() bool
}

// SoleKeeper is for a node that no other could relieve. It must be made while the old kube-vip runs.
func SoleKeeper(vips []string) Keeper {
	return Keeper{addresses: carried(vips), taken: func() bool { return false }}
}

// SharedKeeper lets go as soon as taken reports another holder. It leaves IPv6 alone,
// where that holder's duplicate address detection would fail.
func SharedKeeper(vips []string, lifetime time.Duration, taken func() bool) Keeper {
	addresses := slices.DeleteFunc(carried(vips), func(address netlink.Addr) bool { return address.IP.To4() == nil })
	return Keeper{addresses, int(lifetime.Seconds()), taken}
}

// Keep puts each VIP back, once, when the stopping kube-vip takes it off. The next kube-vip
// on this node removes it at its start and adds it when it leads, so this masks no failure.
func (k Keeper) Keep() (stop func()) {
	stopped := make(chan struct{})
	var keeping sync.WaitGroup
	for _, address := range k.addresses {
		keeping.Go(func() { k.keep(address, stopped) })
	}
	return func() {
		close(stopped)
		keeping.Wait()
	}
}

func (k Keeper) keep(address netlink.Addr, stopped <-chan struct{}) {
	until := func(interval time.Duration, done func() bool) bool {
		for !done() {
			select {
			case <-stopped:
				return false
			case <-time.After(interval):
			}
		}
		return true
	}
	gone := func() bool { return !slices.ContainsFunc(localAddresses(), address.Equal) }
	link := &netlink.Device{LinkAttrs: netlink.LinkAttrs{Index: address.LinkIndex}}
	kept := &netlink.Addr{IPNet: address.IPNet, Scope: address.Scope, Flags: unix.IFA_F_NODAD, ValidLft: k.lifetime, PreferedLft: k.lifetime}
	// If the address cannot be added, the API is down until a kube-vip leads, as it would be without this.
	if !until(10*time.Millisecond, gone) || netlink.AddrAdd(link, kept) != nil {
		return
	}
	if until(50*time.Millisecond, func() bool { return k.taken() || gone() }) && k.taken() {
		_ = netlink.AddrDel(link, kept) // It may be gone already.
	}
}
