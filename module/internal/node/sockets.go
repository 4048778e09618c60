package node

import (
	"encoding/binary"
	"net"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// announcements is a socket that receives ARP on one interface. If it could not be opened, it hears nothing.
type announcements struct {
	socket int
	vip    net.IP
}

func listenForAnnouncements(address netlink.Addr) announcements {
	arp := binary.NativeEndian.Uint16(binary.BigEndian.AppendUint16(nil, unix.ETH_P_ARP))
	socket, _ := unix.Socket(unix.AF_PACKET, unix.SOCK_DGRAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	_ = unix.Bind(socket, &unix.SockaddrLinklayer{Protocol: arp, Ifindex: address.LinkIndex})
	return announcements{socket, address.IP}
}

// heard reports whether a gratuitous ARP for the VIP has come in since the last call. The node's own do not come in.
func (a announcements) heard() (heard bool) {
	const sender, target, length = 14, 24, 28
	packet := make([]byte, length)
	for {
		size, err := unix.Read(a.socket, packet)
		if err != nil {
			return heard
		}
		heard = heard || (size == length && a.vip.Equal(packet[sender:sender+net.IPv4len]) && a.vip.Equal(packet[target:]))
	}
}

func (a announcements) close() { _ = unix.Close(a.socket) }

// endConnections closes what this node opened from an address that has left it. Such a connection can
// never be answered again, and the kubelet would take 45 s to notice.
func endConnections(vip net.IP) {
	sockets, _ := netlink.SocketDiagTCP(unix.AF_INET)
	for _, socket := range sockets {
		if id := socket.ID; id.Source.Equal(vip) && id.Destination.Equal(vip) {
			// Not every kernel can do this, and then the kubelet is just slow.
			_ = netlink.SocketDestroy(&net.TCPAddr{IP: id.Source, Port: int(id.SourcePort)}, &net.TCPAddr{IP: id.Destination, Port: int(id.DestinationPort)})
		}
	}
}
