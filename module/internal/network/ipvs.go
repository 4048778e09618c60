package network

import (
	"encoding/binary"
	"encoding/hex"
	"net/netip"
	"os"
	"strconv"
	"strings"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"vipboot.kubevip/module/internal/fact"
)

// From linux/ip_vs.h.
const (
	ipvsDeleteService = 3
	ipvsService       = 1

	ipvsFamily, ipvsProtocol, ipvsAddress, ipvsPort = 1, 2, 3, 4
)

// removeBalancers deletes the IPVS service that a kube-vip leaves behind when it loses the lease.
// That would go on balancing over backends which nobody checks, even after lb_enable is turned off.
func removeBalancers(addresses []fact.Address) {
	addresses = fact.Where(addresses, func(a fact.Address) bool { return a.BalancerPort != 0 })
	// Asking for the family would load the module.
	if _, err := os.Stat("/proc/net/ip_vs"); err != nil || addresses == nil {
		return
	}
	family, err := netlink.GenlFamilyGet("IPVS")
	if err != nil {
		return
	}
	for _, address := range addresses {
		for _, ip := range parsed(address) {
			request := nl.NewNetlinkRequest(int(family.ID), unix.NLM_F_ACK)
			request.AddData(&nl.Genlmsg{Command: ipvsDeleteService, Version: 1})
			request.AddData(serviceAttribute(netip.AddrPortFrom(ip, address.BalancerPort)))
			_, _ = request.Execute(unix.NETLINK_GENERIC, 0) // kube-vip may have deleted it.
		}
	}
}

func serviceAttribute(service netip.AddrPort) *nl.RtAttr {
	address := make([]byte, 16)
	copy(address, service.Addr().AsSlice())
	attribute := nl.NewRtAttr(ipvsService|unix.NLA_F_NESTED, nil)
	attribute.AddRtAttr(ipvsFamily, nl.Uint16Attr(uint16(nl.GetIPFamily(service.Addr().AsSlice()))))
	attribute.AddRtAttr(ipvsProtocol, nl.Uint16Attr(unix.IPPROTO_TCP))
	attribute.AddRtAttr(ipvsAddress, address)
	attribute.AddRtAttr(ipvsPort, binary.BigEndian.AppendUint16(nil, service.Port()))
	return attribute
}

// balancedConnections reads /proc/net/ip_vs_conn, and gives the server of each client whose connection is established.
func balancedConnections(table string) map[netip.AddrPort]netip.AddrPort {
	// All is in hexadecimal, and IPv4 has no dots.
	parse := func(host, port string) netip.AddrPort {
		address, err := netip.ParseAddr(host)
		if raw, _ := hex.DecodeString(host); err != nil {
			address, _ = netip.AddrFromSlice(raw)
		}
		number, _ := strconv.ParseUint(port, 16, 16)
		return netip.AddrPortFrom(address, uint16(number))
	}
	servers := map[netip.AddrPort]netip.AddrPort{}
	for line := range strings.Lines(table) {
		if fields := strings.Fields(line); len(fields) > 7 && fields[7] == "ESTABLISHED" {
			servers[parse(fields[1], fields[2])] = parse(fields[3], fields[4])
		}
	}
	return servers
}
