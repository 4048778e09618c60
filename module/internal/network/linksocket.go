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
	// proxied are the addresses that the wire speaks for. While quiet, it only answers.
	proxied map[netip.Addr]*proxyEntry
	quiet   bool
	// Switches shut down a port that sends much ARP, and two wires must not outbid each other for ever.
	corrections *rate.Limiter
}

// proxyEntry is what the wire says, and has heard, of one address.
type proxyEntry struct {
	// target is the machine that the wire names, and announcer the one that was last heard to claim the address.
	target, announcer net.HardwareAddr
	membership        io.Closer
}

// What each address adds to the limit on rebuttals.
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
	w := &linkSocket{
		link: link, conn: conn, answers: map[netip.Addr][]string{}, proxied: map[netip.Addr]*proxyEntry{},
		quiet: true,
	}
	for _, own := range localAddresses() {
		address := prefixOf(own).Addr()
		if own.LinkIndex == link.Index && address.Is6() && (!w.source.IsValid() || address.IsLinkLocalUnicast()) {
			w.source = address
		}
	}
	go w.listen()
	return w, nil
}

func (w *linkSocket) listen() {
	raw := make([]byte, frameBytes)
	for {
		size, _, err := w.conn.ReadFrom(raw)
		if errors.Is(err, unix.ENETDOWN) {
			// The socket says so once, and works again when the link is up.
			continue
		} else if err != nil {
			return
		}
		if heard, understood := decode(raw[:size]); understood {
			w.handle(heard)
		}
	}
}

// handle ignores failures to send: the neighbours ask again, and kube-vip announces again.
func (w *linkSocket) handle(heard message) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	known, spoken := w.proxied[heard.subject]
	answers, asked := w.answers[heard.subject]
	if heard.kind == announcement && spoken {
		known.announcer = slices.Clone(heard.hardware)
	}
	switch {
	case heard.kind == answer && asked && !slices.Contains(answers, heard.hardware.String()):
		w.answers[heard.subject] = append(answers, heard.hardware.String())
	// An answer to a probe for duplicates would keep the successor from taking the address.
	case heard.kind == question && spoken && !heard.asker.IsUnspecified() && !bytes.Equal(heard.hardware, w.link.HardwareAddr):
		_ = w.send(message{answer, heard.subject, known.target, heard.asker}, heard.hardware)
	// Two kube-vips announce during a handover. Each moment that clients spend with the other breaks connections.
	case heard.kind == announcement && spoken && !w.quiet && !bytes.Equal(heard.hardware, known.target) && w.corrections.Allow():
		_ = w.send(message{kind: announcement, subject: heard.subject, hardware: known.target}, nil)
	}
}

func (w *linkSocket) send(m message, to net.HardwareAddr) error {
	if m.subject.Is6() && !w.source.IsValid() {
		return fmt.Errorf("%s has no IPv6 address", w.link.Name)
	}
	raw, err := m.encode(w.link.HardwareAddr, to, w.source)
	if err == nil {
		_, err = w.conn.WriteTo(raw, &packet.Addr{HardwareAddr: raw[:6]})
	}
	return err
}

// probe lists the hardware addresses that answer for an address. This link's own is never among them.
// expected is a machine that is asked by itself too, or "".
func (w *linkSocket) probe(ctx context.Context, subject netip.Addr, expected string) (answers []string, err error) {
	w.mutex.Lock()
	w.answers[subject] = nil
	w.mutex.Unlock()
	// From no address, a question changes no neighbour's cache.
	asked := message{kind: question, subject: subject, hardware: w.link.HardwareAddr}
	if answers, err = w.ask(ctx, asked, 50*time.Millisecond, nil); err != nil || len(answers) > 0 {
		return answers, err
	}
	// Port security drops that question, and EVPN does not flood it. EVPN also answers a broadcast from its cache.
	asked.asker = sourceOn(w.link.Index, subject)
	macs := []net.HardwareAddr{nil}
	if machine, err := net.ParseMAC(expected); err == nil {
		macs = append(macs, machine)
	}
	return w.ask(ctx, asked, 150*time.Millisecond, macs...)
}

// ask sends the question to each machine, where nil stands for all.
func (w *linkSocket) ask(ctx context.Context, asked message, patience time.Duration, macs ...net.HardwareAddr) ([]string, error) {
	for _, machine := range macs {
		if err := w.send(asked, machine); err != nil {
			return nil, err
		}
	}
	if err := clock.Sleep(ctx, patience); err != nil {
		return nil, err
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return slices.DeleteFunc(slices.Clone(w.answers[asked.subject]), func(answer string) bool { return answer == w.link.HardwareAddr.String() }), nil
}

// proxy answers questions for an address that is on lo, which the kernel does not do for IPv6 or under strict ARP.
func (w *linkSocket) proxy(ip netip.Addr) error {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.proxied[ip] != nil {
		return nil
	}
	var membership io.Closer = io.NopCloser(nil)
	if ip.Is6() {
		// Questions go to a multicast group, which the kernel leaves when the address goes from the link.
		group, err := ndp.SolicitedNodeMulticast(ip)
		if err == nil {
			membership, err = net.ListenMulticastUDP("udp6", w.link, &net.UDPAddr{IP: group.AsSlice()})
		}
		if err != nil {
			return err
		}
	}
	w.proxied[ip] = &proxyEntry{target: w.link.HardwareAddr, membership: membership}
	w.corrections = rate.NewLimiter(rate.Limit(correctionRate*len(w.proxied)), correctionBurst*len(w.proxied))
	return nil
}

// announce names a machine for every address that the wire speaks for, and this one where macs has none.
func (w *linkSocket) announce(macs map[string]string, quiet bool) (err error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.quiet = quiet
	for ip, known := range w.proxied {
		if known.target, _ = net.ParseMAC(macs[ip.String()]); known.target == nil {
			known.target = w.link.HardwareAddr
		}
		if !quiet {
			err = errors.Join(err, w.send(message{kind: announcement, subject: ip, hardware: known.target}, nil))
		}
	}
	return err
}

func (w *linkSocket) announcer(ip netip.Addr) string {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if known := w.proxied[ip]; known != nil {
		return known.announcer.String()
	}
	return ""
}

func (w *linkSocket) stopProxying() {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	for ip, known := range w.proxied {
		_ = known.membership.Close()
		delete(w.proxied, ip)
	}
	w.quiet = true
}
