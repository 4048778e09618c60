package network

import (
	"encoding/binary"
	"net"
	"net/netip"
	"slices"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"
)

// resetConnections ends every TCP connection that this node has from one of the addresses. Its peer would otherwise
// wait on it until a health check fails, which takes client-go 30 s and more. A kernel without
// CONFIG_INET_DIAG_DESTROY refuses, and then the clients are just slow.
func resetConnections(ips []netip.Addr) {
	for _, family := range []uint8{unix.AF_INET, unix.AF_INET6} {
		sockets, _ := netlink.SocketDiagTCP(family)
		for _, socket := range sockets {
			source, _ := netip.AddrFromSlice(socket.ID.Source)
			if slices.Contains(ips, source.Unmap()) && socket.State != netlink.TCP_LISTEN {
				request := nl.NewNetlinkRequest(nl.SOCK_DESTROY, unix.NLM_F_ACK)
				request.AddRawData(destroyRequest(family, socket.ID))
				_, _ = request.Execute(unix.NETLINK_INET_DIAG, 0)
			}
		}
	}
}

// destroyRequest is a struct inet_diag_req_v2. netlink.SocketDestroy knows only IPv4.
func destroyRequest(family uint8, id netlink.SocketID) []byte {
	request := []byte{family, unix.IPPROTO_TCP, 0, 0, 0, 0, 0, 0}
	request = binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint16(request, id.SourcePort), id.DestinationPort)
	for _, ip := range []net.IP{id.Source, id.Destination} {
		field := make([]byte, net.IPv6len)
		copy(field, ip.To16())
		if family == unix.AF_INET {
			field = append(slices.Clone(ip.To4()), make([]byte, net.IPv6len-net.IPv4len)...)
		}
		request = append(request, field...)
	}
	for _, word := range []uint32{id.Interface, id.Cookie[0], id.Cookie[1]} {
		request = binary.NativeEndian.AppendUint32(request, word)
	}
	return request
}
