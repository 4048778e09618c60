package node

import (
	"slices"
	"sync"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

const (
	keeperTick = 10 * time.Millisecond
	// A stopping kube-vip may take the address off twice.
	shutdownTime = 200 * time.Millisecond
)

// Keeper bridges the gap between a kube-vip that stops and the next that announces the VIP.
// The zero Keeper keeps nothing.
type Keeper struct {
	addresses []netlink.Addr
	// lifetime is 0 for ever. The kernel enforces it, also if this process is killed.
	lifetime time.Duration
	// taken reports whether another node has the lease.
	taken func() bool
}

// SoleKeeper is for a node that no other could relieve. It must be made while the old kube-vip runs.
func SoleKeeper(vips []string) Keeper {
	return Keeper{addresses: carried(vips), taken: func() bool { return false }}
}

// SharedKeeper lets go when another node announces the VIP, which may be seconds after it
// took the lease. It leaves IPv6 alone, where that node's duplicate address detection would fail.
func SharedKeeper(vips []string, lifetime time.Duration, taken func() bool) Keeper {
	addresses := slices.DeleteFunc(carried(vips), func(address netlink.Addr) bool { return address.IP.To4() == nil })
	return Keeper{addresses, lifetime, taken}
}

// Keep puts each VIP back when the stopping kube-vip takes it off. The next kube-vip on this
// node removes it at its start and adds it when it leads, so this masks no failure.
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

// keep ignores failures: the API is then down until a kube-vip announces the VIP, as it would be without it.
func (k Keeper) keep(address netlink.Addr, stopped <-chan struct{}) {
	link := &netlink.Device{LinkAttrs: netlink.LinkAttrs{Index: address.LinkIndex}}
	life := int(k.lifetime.Seconds())
	kept := &netlink.Addr{IPNet: address.IPNet, Scope: address.Scope, Flags: unix.IFA_F_NODAD, ValidLft: life, PreferedLft: life}
	announcements := listenForAnnouncements(address)
	defer announcements.close()
	var dropped time.Time
	for {
		select {
		case <-stopped:
			return
		case <-time.After(keeperTick):
		}
		gone := !slices.ContainsFunc(localAddresses(), address.Equal)
		if gone && dropped.IsZero() {
			dropped = time.Now()
		}
		heard, overdue := announcements.heard(), k.lifetime > 0 && time.Since(dropped) > k.lifetime
		switch {
		case dropped.IsZero():
		case (heard || overdue) && k.taken():
			_ = netlink.AddrDel(link, kept)
			endConnections(address.IP)
			return
		case overdue:
			return
		case gone && (time.Since(dropped) < shutdownTime || k.taken()):
			_ = netlink.AddrAdd(link, kept)
		case gone:
			return
		}
	}
}
