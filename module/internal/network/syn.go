package network

import (
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/mdlayher/ethernet"
	"github.com/mdlayher/packet"
	"github.com/vishvananda/netlink"
	"golang.org/x/net/bpf"
	"golang.org/x/net/ipv4"
	"golang.org/x/net/ipv6"
	"golang.org/x/sys/unix"

	"vipboot.kubevip/module/internal/fact"
)

// The kernel never lets a connection to an address of its own leave the node. So the holder of a VIP,
// to see what other clients see, writes a TCP SYN to the link itself and reads the answer before the kernel drops it.
const (
	synTries    = 3
	synPatience = 50 * time.Millisecond

	tcpHeaderLen           = 20
	tcpSYN, tcpRST, tcpACK = 0x02, 0x04, 0x10
)

// segment is a TCP segment with no options and no data.
type segment struct {
	from, to netip.AddrPort
	sequence uint32
	flags    byte
}

// acceptedVia is whether a SYN for the VIP's port is accepted when it is sent to one machine on a link.
func (n *Network) acceptedVia(link, mac string, vip netip.AddrPort) fact.Flag {
	open, err := n.socketOn(link)
	if err != nil {
		return fact.Maybe(err)
	}
	hardware, err := net.ParseMAC(mac)
	source := sourceOn(open.link.Index, vip.Addr())
	if err != nil || !source.IsValid() {
		return fact.Maybe("there is no way from " + link + " to " + vip.Addr().String())
	}
	// The listener keeps the port from anyone else.
	reserved, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(netip.AddrPortFrom(source, 0)))
	if err != nil {
		return fact.Maybe(err)
	}
	defer func() { _ = reserved.Close() }()
	syn := segment{
		from: netip.AddrPortFrom(source, reserved.Addr().(*net.TCPAddr).AddrPort().Port()), to: vip,
		sequence: rand.Uint32(), flags: tcpSYN,
	}
	answers, err := syn.listen()
	if err != nil {
		return fact.Maybe(err)
	}
	// Closing a packet socket takes tens of milliseconds.
	defer func() { go func() { _ = answers.Close() }() }()
	for range synTries {
		err := errors.Join(open.sendSegment(syn, hardware), answers.SetReadDeadline(time.Now().Add(synPatience)))
		if err != nil {
			return fact.Maybe(err)
		}
		answer, answered := syn.read(answers)
		switch {
		case !answered:
		case answer.from == syn.from:
			return fact.Maybe("the router still sends the VIP's traffic to this node")
		case answer.flags&tcpRST != 0:
			return fact.No("connections to " + vip.String() + " are refused")
		default:
			// Without this the server would repeat its answer for a minute.
			_ = open.sendSegment(segment{syn.from, syn.to, syn.sequence + 1, tcpRST}, hardware)
			return fact.Yes()
		}
	}
	return fact.No("connections to " + vip.String() + " get no answer")
}

// acceptedViaRouter is acceptedVia for the gateway that this node would use if it did not have the VIP.
func (n *Network) acceptedViaRouter(vip netip.AddrPort) fact.Flag {
	var best netlink.NexthopInfo
	family, longest := netlink.FAMILY_V6, -1
	if vip.Addr().Is4() {
		family = netlink.FAMILY_V4
	}
	_ = netlink.RouteListFilteredIter(family, &netlink.Route{}, 0, func(route netlink.Route) bool {
		hop := append(route.MultiPath, &netlink.NexthopInfo{LinkIndex: route.LinkIndex, Gw: route.Gw})[0]
		// The kernel makes a route for the VIP itself, which goes with it.
		if route.Dst == nil || !route.Dst.Contains(vip.Addr().AsSlice()) || (hop.Gw == nil && isForOne(route)) {
			return true
		}
		if bits, _ := route.Dst.Mask.Size(); bits > longest {
			best, longest = *hop, bits
		}
		return true
	})
	link, err := net.InterfaceByIndex(best.LinkIndex)
	if err != nil || best.Gw == nil {
		return fact.Maybe("no gateway leads to " + vip.Addr().String())
	}
	return n.acceptedVia(link.Name, n.MAC(best.Gw.String()), vip)
}

func (s segment) family() (etherType ethernet.EtherType, headerLen int) {
	if s.to.Addr().Is4() {
		return ethernet.EtherTypeIPv4, ipv4.HeaderLen
	}
	return ethernet.EtherTypeIPv6, ipv6.HeaderLen
}

// listen receives the packets from or to the segment's port.
// It does so on every interface, as routes need not be symmetric.
func (s segment) listen() (*packet.Conn, error) {
	etherType, headerLen := s.family()
	filter, err := bpf.Assemble([]bpf.Instruction{
		bpf.LoadAbsolute{Off: uint32(headerLen), Size: 2},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: uint32(s.from.Port()), SkipTrue: 2},
		bpf.LoadAbsolute{Off: uint32(headerLen) + 2, Size: 2},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: uint32(s.from.Port()), SkipFalse: 1},
		bpf.RetConstant{Val: uint32(headerLen + tcpHeaderLen)},
		bpf.RetConstant{},
	})
	if err != nil {
		return nil, err
	}
	return packet.Listen(&net.Interface{}, packet.Datagram, int(etherType), &packet.Config{Filter: filter})
}

// read gives the answer to the SYN, or the SYN itself if that has come back.
func (s segment) read(conn *packet.Conn) (answer segment, answered bool) {
	_, headerLen := s.family()
	raw := make([]byte, headerLen+tcpHeaderLen)
	tcp := raw[headerLen:]
	for size, _, err := conn.ReadFrom(raw); err == nil; size, _, err = conn.ReadFrom(raw) {
		sequence, acknowledged, flags := binary.BigEndian.Uint32(tcp[4:]), binary.BigEndian.Uint32(tcp[8:]), tcp[13]
		switch {
		case size < len(raw):
		case flags&tcpACK != 0 && acknowledged == s.sequence+1:
			return segment{from: s.to, to: s.from, flags: flags}, true
		case flags == tcpSYN && sequence == s.sequence:
			return s, true
		}
	}
	return answer, false
}

func (w *linkSocket) sendSegment(s segment, to net.HardwareAddr) error {
	etherType, _ := s.family()
	raw, err := (&ethernet.Frame{
		Source: w.link.HardwareAddr, Destination: to, EtherType: etherType, Payload: s.encode(),
	}).MarshalBinary()
	if err == nil {
		_, err = w.conn.WriteTo(raw, &packet.Addr{HardwareAddr: to})
	}
	return err
}

// encode gives the IP packet.
func (s segment) encode() []byte {
	const hopLimit, window = 64, 1024
	put16, addresses := binary.BigEndian.AppendUint16, slices.Concat(s.from.Addr().AsSlice(), s.to.Addr().AsSlice())
	tcp := binary.BigEndian.AppendUint32(put16(put16(nil, s.from.Port()), s.to.Port()), s.sequence)
	tcp = append(put16(append(tcp, 0, 0, 0, 0, tcpHeaderLen/4<<4, s.flags), window), 0, 0, 0, 0)
	binary.BigEndian.PutUint16(tcp[16:],
		checksum(slices.Concat(addresses, []byte{0, unix.IPPROTO_TCP, 0, tcpHeaderLen}, tcp)))
	if s.to.Addr().Is6() {
		return slices.Concat([]byte{ipv6.Version << 4, 0, 0, 0, 0, tcpHeaderLen, unix.IPPROTO_TCP, hopLimit},
			addresses, tcp)
	}
	header := append([]byte{
		ipv4.Version<<4 | ipv4.HeaderLen/4, 0, 0, ipv4.HeaderLen + tcpHeaderLen, 0, 0, 0, 0, hopLimit,
		unix.IPPROTO_TCP, 0, 0,
	}, addresses...)
	binary.BigEndian.PutUint16(header[10:], checksum(header))
	return append(header, tcp...)
}

// checksum is that of RFC 1071, for an even number of bytes.
func checksum(data []byte) uint16 {
	var sum uint32
	for word := range slices.Chunk(data, 2) {
		sum += uint32(binary.BigEndian.Uint16(word))
		sum = sum&0xffff + sum>>16
	}
	return ^uint16(sum)
}
