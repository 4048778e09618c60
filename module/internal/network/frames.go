package network

import (
	"cmp"
	"encoding/binary"
	"net"
	"net/netip"
	"slices"

	"github.com/mdlayher/arp"
	"github.com/mdlayher/ethernet"
	"github.com/mdlayher/ndp"
	"golang.org/x/net/bpf"
	"golang.org/x/net/ipv6"
	"golang.org/x/sys/unix"
)

type kind int

const (
	// A question asks who has the subject, an answer tells the one who asked, and an announcement tells all.
	question kind = iota
	answer
	announcement
)

// message is what ARP and neighbour discovery have in common.
type message struct {
	kind    kind
	subject netip.Addr
	// hardware is the asker's in a question, and else that of the machine that is said to have the subject.
	hardware net.HardwareAddr
	// asker is unspecified in a probe for duplicates.
	asker netip.Addr
}

// neighbourTraffic keeps the API's own traffic, and that of VLANs on this link, out of the socket.
var neighbourTraffic = []bpf.Instruction{
	bpf.LoadExtension{Num: bpf.ExtVLANTagPresent},
	bpf.JumpIf{Cond: bpf.JumpEqual, Val: 0, SkipFalse: 9},
	bpf.LoadAbsolute{Off: 12, Size: 2},
	bpf.JumpIf{Cond: bpf.JumpEqual, Val: uint32(ethernet.EtherTypeARP), SkipTrue: 6},
	bpf.JumpIf{Cond: bpf.JumpEqual, Val: uint32(ethernet.EtherTypeIPv6), SkipFalse: 6},
	bpf.LoadAbsolute{Off: 14 + 6, Size: 1},
	bpf.JumpIf{Cond: bpf.JumpEqual, Val: unix.IPPROTO_ICMPV6, SkipFalse: 4},
	bpf.LoadAbsolute{Off: 14 + ipv6.HeaderLen, Size: 1},
	bpf.JumpIf{Cond: bpf.JumpEqual, Val: uint32(ipv6.ICMPTypeNeighborSolicitation), SkipTrue: 1},
	bpf.JumpIf{Cond: bpf.JumpEqual, Val: uint32(ipv6.ICMPTypeNeighborAdvertisement), SkipFalse: 1},
	bpf.RetConstant{Val: frameBytes},
	bpf.RetConstant{},
}

const frameBytes = 256

func decode(raw []byte) (m message, understood bool) {
	var frame ethernet.Frame
	if frame.UnmarshalBinary(raw) != nil {
		return m, false
	}
	if frame.EtherType == ethernet.EtherTypeARP {
		var packet arp.Packet
		err := packet.UnmarshalBinary(frame.Payload)
		switch {
		case err != nil:
			return m, false
		case packet.SenderIP == packet.TargetIP:
			return message{kind: announcement, subject: packet.SenderIP, hardware: packet.SenderHardwareAddr}, true
		case packet.Operation == arp.OperationReply:
			return message{answer, packet.SenderIP, packet.SenderHardwareAddr, packet.TargetIP}, true
		}
		return message{question, packet.TargetIP, packet.SenderHardwareAddr, packet.SenderIP}, true
	}
	header, err := ipv6.ParseHeader(frame.Payload)
	if err != nil || len(frame.Payload) < ipv6.HeaderLen+header.PayloadLen {
		return m, false
	}
	parsed, _ := ndp.ParseMessage(frame.Payload[ipv6.HeaderLen:][:header.PayloadLen])
	switch body := parsed.(type) {
	case *ndp.NeighborSolicitation:
		asker, _ := netip.AddrFromSlice(header.Src)
		return message{question, body.TargetAddress, frame.Source, asker}, true
	case *ndp.NeighborAdvertisement:
		m = message{kind: announcement, subject: body.TargetAddress, hardware: frame.Source}
		if body.Solicited {
			m.kind = answer
		}
		for _, option := range body.Options {
			if stated, isAddress := option.(*ndp.LinkLayerAddress); isAddress {
				m.hardware = stated.Addr
			}
		}
		return m, true
	}
	return m, false
}

// encode makes the frame, which always comes from own so that no switch learns a wrong port.
// With no machine in to, it goes to all. source is the sender's address in IPv6.
func (m message) encode(own, to net.HardwareAddr, source netip.Addr) (raw []byte, err error) {
	frame := ethernet.Frame{Source: own, Destination: to}
	if m.subject.Is4() {
		err = m.asARP(&frame)
	} else {
		err = m.asNDP(&frame, source)
	}
	if err != nil {
		return nil, err
	}
	return frame.MarshalBinary()
}

func (m message) asARP(frame *ethernet.Frame) error {
	operation, sender, target := arp.OperationRequest, m.subject, m.subject
	targetHardware := make(net.HardwareAddr, len(m.hardware))
	switch m.kind {
	case answer:
		operation, target, targetHardware = arp.OperationReply, m.asker, frame.Destination
	case question:
		sender = cmp.Or(m.asker, netip.IPv4Unspecified())
	}
	frame.EtherType = ethernet.EtherTypeARP
	if frame.Destination == nil {
		frame.Destination = ethernet.Broadcast
	}
	packet, err := arp.NewPacket(operation, m.hardware, sender, targetHardware, target)
	if err == nil {
		frame.Payload, err = packet.MarshalBinary()
	}
	return err
}

func (m message) asNDP(frame *ethernet.Frame, source netip.Addr) (err error) {
	destination := m.asker
	var body ndp.Message = &ndp.NeighborAdvertisement{
		Solicited: m.kind == answer, Override: true, TargetAddress: m.subject,
		Options: []ndp.Option{&ndp.LinkLayerAddress{Direction: ndp.Target, Addr: m.hardware}},
	}
	switch m.kind {
	case announcement:
		destination = netip.IPv6LinkLocalAllNodes()
	case question:
		body = &ndp.NeighborSolicitation{
			TargetAddress: m.subject,
			Options:       []ndp.Option{&ndp.LinkLayerAddress{Direction: ndp.Source, Addr: m.hardware}},
		}
		destination, err = ndp.SolicitedNodeMulticast(m.subject)
		if err != nil {
			return err
		}
	}
	frame.EtherType = ethernet.EtherTypeIPv6
	if frame.Destination == nil {
		frame.Destination = append(net.HardwareAddr{0x33, 0x33}, destination.AsSlice()[12:]...)
	}
	payload, err := ndp.MarshalMessageChecksum(body, source, destination)
	const version, hopLimit = 6 << 4, 255
	header := binary.BigEndian.AppendUint16([]byte{version, 0, 0, 0}, uint16(len(payload)))
	frame.Payload = slices.Concat(header, []byte{unix.IPPROTO_ICMPV6, hopLimit}, source.AsSlice(),
		destination.AsSlice(), payload)
	return err
}
