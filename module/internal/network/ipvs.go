package network

import (
	"encoding/binary"
	"net/netip"
	"os"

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
