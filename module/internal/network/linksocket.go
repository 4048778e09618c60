package network

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/mdlayher/ndp"
	"github.com/mdlayher/packet"
	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
	"golang.org/x/time/rate"

	"vipboot.kubevip/module/internal/clock"
)

// linkSocket asks and speaks on one link, in ARP and neighbour discovery.
type linkSocket struct {
	link *net.Interface
	conn *packet.Conn
	// source is the link's own IPv6 address, if it has one.
	source netip.Addr

	mutex sync.Mutex
	// answers has an entry for each address that a probe is out for.
	answers map[netip.Addr][]string
	// proxied are the addresses that the socket speaks for. While quiet, it only answers.
	proxied map[netip.Addr]*proxyEntry
	quiet   bool
	// Switches shut down a port that sends much ARP, and two nodes must not outbid each other for ever.
	corrections *rate.Limiter
}

// proxyEntry is what the socket says, and has heard, of one address.
type proxyEntry struct {
	// target is the machine that the socket names, and announcer the one that was last heard to claim the address.
	target, announcer net.HardwareAddr
	membership        io.Closer
}

// What each address adds to the limit on corrections.
const correctionRate, correctionBurst = 5, 8

func openLinkSocket(name string) (*linkSocket, error) {
	link, err := net.InterfaceByName(name)
	if err != nil {
		return nil, fmt.Errorf("there is no interface %q", name)
	} else if len(link.HardwareAddr) != 6 {
		return nil, fmt.Errorf("%s has no Ethernet address", name)
	}
	filter, err := bpf.Assemble(neighbourTraffic)
	if err != nil {
		return nil, err
	}
	// Only a socket for all protocols also sees what this node's own kube-vip sends.
	conn, err := packet.Listen(link, packet.Raw, unix.ETH_P_ALL, &packet.Config{Filter: filter})
	if err != nil {
		return nil, err
	}
	s := &linkSocket{
		link: link, conn: conn, answers: map[netip.Addr][]string{}, proxied: map[netip.Addr]*proxyEntry{},
		quiet: true,
	}
	for _, own := range localAddresses() {
		address := prefixOf(own).Addr()
		if own.LinkIndex == link.Index && address.Is6() && (!s.source.IsValid() || address.IsLinkLocalUnicast()) {
			s.source = address
		}
	}
	go s.listen()
	return s, nil
}

func (s *linkSocket) listen() {
	raw := make([]byte, frameBytes)
	for {
		size, _, err := s.conn.ReadFrom(raw)
		if errors.Is(err, unix.ENETDOWN) {
			// The socket says so once, and works again when the link is up.
			continue
		} else if err != nil {
			return
		}
		if heard, understood := decode(raw[:size]); understood {
			s.handle(heard)
		}
	}
}

// handle ignores failures to send: the neighbours ask again, and kube-vip announces again.
func (s *linkSocket) handle(heard message) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	known, spoken := s.proxied[heard.subject]
	answers, asked := s.answers[heard.subject]
	if heard.kind == announcement && spoken {
		known.announcer = slices.Clone(heard.hardware)
	}
	switch {
	case heard.kind == answer && asked && !slices.Contains(answers, heard.hardware.String()):
		s.answers[heard.subject] = append(answers, heard.hardware.String())
	// An answer to a probe for duplicates would keep the successor from taking the address.
	case heard.kind == question && spoken && !heard.asker.IsUnspecified() &&
		!bytes.Equal(heard.hardware, s.link.HardwareAddr):
		_ = s.send(message{answer, heard.subject, known.target, heard.asker}, heard.hardware)
	// Two kube-vips announce during a handover. Each moment that clients spend with the other breaks connections.
	case heard.kind == announcement && spoken && !s.quiet && !bytes.Equal(heard.hardware, known.target) &&
		s.corrections.Allow():
		_ = s.send(message{kind: announcement, subject: heard.subject, hardware: known.target}, nil)
	}
}

func (s *linkSocket) send(m message, to net.HardwareAddr) error {
	if m.subject.Is6() && !s.source.IsValid() {
		return fmt.Errorf("%s has no IPv6 address", s.link.Name)
	}
	raw, err := m.encode(s.link.HardwareAddr, to, s.source)
	if err == nil {
		_, err = s.conn.WriteTo(raw, &packet.Addr{HardwareAddr: raw[:6]})
	}
	return err
}

// probe lists the hardware addresses that answer for an address. This link's own is never among them.
// expected is a machine that is asked by itself too, or "".
func (s *linkSocket) probe(ctx context.Context, subject netip.Addr, expected string) (answers []string, err error) {
	s.mutex.Lock()
	s.answers[subject] = nil
	s.mutex.Unlock()
	// From no address, a question changes no neighbour's cache.
	asked := message{kind: question, subject: subject, hardware: s.link.HardwareAddr}
	answers, err = s.ask(ctx, asked, 50*time.Millisecond, nil)
	if err != nil || len(answers) > 0 {
		return answers, err
	}
	// Port security drops that question, and EVPN does not flood it. EVPN also answers a broadcast from its cache.
	asked.asker = sourceOn(s.link.Index, subject)
	macs := []net.HardwareAddr{nil}
	if mac, err := net.ParseMAC(expected); err == nil {
		macs = append(macs, mac)
	}
	return s.ask(ctx, asked, 150*time.Millisecond, macs...)
}

// ask sends the question to each machine, where nil stands for all.
func (s *linkSocket) ask(
	ctx context.Context, asked message, patience time.Duration, macs ...net.HardwareAddr,
) ([]string, error) {
	for _, mac := range macs {
		if err := s.send(asked, mac); err != nil {
			return nil, err
		}
	}
	if err := clock.Sleep(ctx, patience); err != nil {
		return nil, err
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.DeleteFunc(slices.Clone(s.answers[asked.subject]), func(answer string) bool {
		return answer == s.link.HardwareAddr.String()
	}), nil
}

// proxy answers questions for an address that is on lo, which the kernel does not do for IPv6 or under strict ARP.
func (s *linkSocket) proxy(ip netip.Addr) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.proxied[ip] != nil {
		return nil
	}
	var membership io.Closer = io.NopCloser(nil)
	if ip.Is6() {
		// Questions go to a multicast group, which the kernel leaves when the address goes from the link.
		group, err := ndp.SolicitedNodeMulticast(ip)
		if err == nil {
			membership, err = net.ListenMulticastUDP("udp6", s.link, &net.UDPAddr{IP: group.AsSlice()})
		}
		if err != nil {
			return err
		}
	}
	s.proxied[ip] = &proxyEntry{target: s.link.HardwareAddr, membership: membership}
	s.corrections = rate.NewLimiter(rate.Limit(correctionRate*len(s.proxied)), correctionBurst*len(s.proxied))
	return nil
}

// announce names a machine for every address that the socket speaks for, and this one where macs has none.
func (s *linkSocket) announce(macs map[string]string, quiet bool) (err error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.quiet = quiet
	for ip, known := range s.proxied {
		known.target, _ = net.ParseMAC(macs[ip.String()])
		if known.target == nil {
			known.target = s.link.HardwareAddr
		}
		if !quiet {
			err = errors.Join(err, s.send(message{kind: announcement, subject: ip, hardware: known.target}, nil))
		}
	}
	return err
}

func (s *linkSocket) announcer(ip netip.Addr) string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if known := s.proxied[ip]; known != nil {
		return known.announcer.String()
	}
	return ""
}

func (s *linkSocket) stopProxying() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for ip, known := range s.proxied {
		_ = known.membership.Close()
		delete(s.proxied, ip)
	}
	s.quiet = true
}
