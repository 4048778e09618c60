package network

import (
	"cmp"
	"context"
	"net"
	"net/http"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/kubevip"
	"vipboot.kubevip/module/internal/manifest"
)

// Network is one call's access to the VIPs. It implements reconcile.Network. The zero Network is ready for use.
type Network struct {
	// Trust judges the certificate that a dial meets.
	Trust *Trust

	sockets  map[string]*linkSocket
	resolved map[string][]netip.Addr
	// stopRenewing ends the renewal of the temporary VIP's lifetime.
	stopRenewing func()
	// established has the inodes of the sockets that were seen to last.
	established map[uint32]bool
}

// Close leaves a temporary VIP that still stands to its lifetime.
func (n *Network) Close() {
	n.endRenewal()
	for _, open := range n.sockets {
		open.stopProxying()
		_ = open.conn.Close()
	}
}

func (n *Network) socketOn(link string) (*linkSocket, error) {
	if n.sockets[link] == nil {
		opened, err := openLinkSocket(link)
		if err != nil {
			return nil, err
		}
		if n.sockets == nil {
			n.sockets = map[string]*linkSocket{}
		}
		n.sockets[link] = opened
	}
	return n.sockets[link], nil
}

// resolve picks among a name's addresses as kube-vip does.
func (n *Network) resolve(ctx context.Context, vip, mode string) []netip.Addr {
	if address, err := netip.ParseAddr(vip); err == nil {
		return []netip.Addr{address.Unmap()}
	}
	if n.resolved == nil {
		n.resolved = map[string][]netip.Addr{}
	}
	if _, asked := n.resolved[vip]; !asked {
		var picked []netip.Addr
		for _, text := range Resolve(ctx, vip) {
			address, err := netip.ParseAddr(text)
			taken := slices.ContainsFunc(picked, func(other netip.Addr) bool {
				return mode != "dual" || other.Is4() == address.Is4()
			})
			if err == nil && !taken && (mode != "ipv4" || address.Is4()) && (mode != "ipv6" || address.Is6()) {
				picked = append(picked, address)
			}
		}
		n.resolved[vip] = picked
	}
	return n.resolved[vip]
}

// Addresses looks at the VIPs on this node and on the link, and tries what the probe asks for.
func (n *Network) Addresses(ctx context.Context, vips []string, claim manifest.Claim, probe fact.Probe) []fact.Address {
	var addresses []fact.Address
	for _, vip := range vips {
		found := n.resolve(ctx, vip, claim.DNSMode)
		if len(found) == 0 {
			why := vip + " does not resolve"
			addresses = append(addresses,
				fact.Address{Name: vip, IP: vip, Responders: fact.Unknown[[]string](why), Dial: fact.No(why)})
		}
		for _, ip := range found {
			addresses = append(addresses, fact.Address{Name: vip, IP: ip.String()})
		}
	}
	links, _ := net.Interfaces()
	own := heldAddresses()
	var group sync.WaitGroup
	for index := range addresses {
		address := &addresses[index]
		address.Lease, address.BalancerPort = claim.Lease, claim.BalancerPort
		if ip, err := netip.ParseAddr(address.IP); err == nil {
			place(address, ip, claim, links, own)
			n.listen(ctx, &group, address, links, &probe)
			if probe.Dial {
				group.Go(func() { n.dial(ctx, address, claim.Port) })
			}
		}
	}
	group.Wait()
	for index := range addresses {
		if probe.Outside {
			n.connectFromOutside(&addresses[index], claim.Port)
		}
	}
	return addresses
}

// dial takes any answer of an API server, however busy.
func (n *Network) dial(ctx context.Context, address *fact.Address, port string) {
	reply := Get(ctx, address.IP, port, "/livez/ping")
	address.Dial = CodeBelow(http.StatusInternalServerError, reply)
	address.Certificate = n.Trust.Verifies(ctx, reply.Value().Chain, address.Name)
}

func (n *Network) connectFromOutside(address *fact.Address, port string) {
	vip, err := netip.ParseAddrPort(net.JoinHostPort(address.IP, port))
	if err != nil {
		return
	}
	address.Accepts = map[string]fact.Flag{}
	if address.Routed {
		address.Accepts[fact.Router] = n.acceptedViaRouter(vip)
	}
	for _, mac := range address.Responders.Value() {
		address.Accepts[mac] = n.acceptedVia(address.Link, mac, vip)
	}
}

// InUse lists the VIPs that this node has,
// and with ask those that another machine answers for in one of the node's subnets.
func (n *Network) InUse(ctx context.Context, claim manifest.Claim, ask bool) []fact.Address {
	links, _ := net.Interfaces()
	claim.Mode = ""
	if ask {
		claim.Mode = kubevip.ARP
	}
	vips := slices.DeleteFunc(slices.Clone(claim.Addresses), func(vip string) bool {
		var address fact.Address
		if ip, err := netip.ParseAddr(vip); err == nil {
			place(&address, ip, claim, links, heldAddresses())
		}
		return !address.InSubnet && address.AssignedInterface == ""
	})
	return fact.Where(n.Addresses(ctx, vips, claim, fact.Probe{}), func(address fact.Address) bool {
		return address.Responders.IsPresent() || address.AssignedByKubeVIP()
	})
}

// ServiceAddresses lists the Services' addresses that this node has. With ask it also asks the link about them.
func (n *Network) ServiceAddresses(
	ctx context.Context, services []fact.Service, claim manifest.Claim, ask bool,
) (addresses []fact.Address) {
	links, _ := net.Interfaces()
	own := heldAddresses()
	// Services may share an address.
	unlisted := map[string]bool{}
	for _, address := range own {
		unlisted[prefixOf(address).Addr().String()] = true
	}
	for _, service := range services {
		claim.Interface = cmp.Or(service.Interface, claim.ServicesInterface)
		if claim.Interface == "auto" {
			claim.Interface = ""
		}
		for _, ip := range service.IPs {
			if unlisted[ip] {
				address := fact.Address{Name: ip, IP: ip, Service: service.Name, Lease: service.Lease}
				place(&address, netip.MustParseAddr(ip), claim, links, own)
				addresses, unlisted[ip] = append(addresses, address), false
			}
		}
	}
	addresses = fact.Where(addresses, fact.Address.Local)
	var group sync.WaitGroup
	var probe *fact.Probe
	if ask {
		probe = &fact.Probe{}
	}
	for index := range addresses {
		n.listen(ctx, &group, &addresses[index], links, probe)
	}
	group.Wait()
	return addresses
}

// listen fills in what the link says of an address. With no probe it asks nothing.
func (n *Network) listen(
	ctx context.Context, group *sync.WaitGroup, address *fact.Address, links []net.Interface, probe *fact.Probe,
) {
	if address.Routed {
		return
	}
	open, err := n.socketOn(address.Link)
	if err != nil {
		address.Responders = fact.Unknown[[]string](err)
		return
	}
	ip := netip.MustParseAddr(address.IP)
	group.Go(func() {
		if probe != nil {
			askLink(ctx, address, ip, open, links, probe.MAC)
		}
		address.Announcer = open.announcer(ip)
	})
}

// place finds where this node has the address, and on which link its neighbours look for it.
func place(address *fact.Address, ip netip.Addr, claim manifest.Claim, links []net.Interface, own []netlink.Addr) {
	named := func(index int) string {
		if at := slices.IndexFunc(links, func(link net.Interface) bool { return link.Index == index }); at >= 0 {
			return links[at].Name
		}
		return ""
	}
	claimed := claim.Interface
	if claimed == "" {
		claimed = named(readDefaultRoute().link)
	}
	for _, other := range own {
		prefix, link := prefixOf(other), named(other.LinkIndex)
		switch {
		case prefix.Addr() == ip && isTemporary(other, claimed):
			address.Temporary = true
		case prefix.Addr() == ip && other.Flags&(unix.IFA_F_TENTATIVE|unix.IFA_F_DADFAILED) == 0 &&
			(address.AssignedInterface == "" || link == claimed):
			address.AssignedInterface = link
		case prefix.Addr() != ip && claim.Mode.OnLink() && other.LinkIndex != loopback && prefix.Contains(ip) &&
			(address.Link == "" || link == claimed):
			address.Link, address.InSubnet = link, true
		}
	}
	address.Link, address.Interface = cmp.Or(address.Link, claimed), claimed
	address.Routed, address.Table = !claim.Mode.OnLink(), claim.Table
}

func askLink(
	ctx context.Context, address *fact.Address, ip netip.Addr, open *linkSocket, links []net.Interface, expected string,
) {
	answers, err := open.probe(ctx, ip, expected)
	others := slices.DeleteFunc(slices.Clone(answers), func(answer string) bool {
		return slices.ContainsFunc(links, func(link net.Interface) bool { return link.HardwareAddr.String() == answer })
	})
	switch {
	case err != nil:
		address.Responders = fact.Unknown[[]string](err)
		return
	case len(others) == 0:
		address.Responders = fact.Absent[[]string]("no other machine answers")
	default:
		address.Responders = fact.Present(others)
	}
	// A second interface that is plugged into the same link answers for itself.
	elsewhere := address.InSubnet && address.AssignedInterface != "" && address.AssignedInterface != address.Link &&
		len(others) == len(answers)
	address.OnWrongInterface = elsewhere && (ip.Is6() || strictARP(address.Link))
}

// strictARP reports whether the kernel answers on a link only for the addresses of that link.
func strictARP(link string) bool {
	var highest string
	for _, name := range []string{"all", link} {
		value, _ := os.ReadFile("/proc/sys/net/ipv4/conf/" + name + "/arp_ignore")
		highest = max(highest, strings.TrimSpace(string(value)))
	}
	return highest == "1" || highest == "2" || highest == "8"
}

// MAC is the hardware address that this node last reached an IP on, or "".
func (n *Network) MAC(ip string) string {
	neighbours, _ := netlink.NeighList(0, netlink.FAMILY_ALL)
	for _, neighbour := range neighbours {
		if neighbour.IP.String() == ip && neighbour.HardwareAddr != nil {
			return neighbour.HardwareAddr.String()
		}
	}
	return ""
}

// Neighbour is whether one of the machines answers on a link.
func (n *Network) Neighbour(ctx context.Context, link string, others []string) fact.Flag {
	open, err := n.socketOn(link)
	if err != nil {
		return fact.Maybe(err)
	}
	for _, mac := range others {
		if address, err := netip.ParseAddr(mac); err == nil {
			if answers, _ := open.probe(ctx, address, ""); len(answers) > 0 {
				return fact.Yes()
			}
		}
	}
	return fact.Maybe("no other control plane answers on " + link)
}
