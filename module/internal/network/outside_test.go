package network

import (
	"bytes"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/mdlayher/packet"
	"golang.org/x/sys/unix"

	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/kubevip"
	"vipboot.kubevip/module/internal/manifest"
)

func listenOnThePeer(t *testing.T) (listener net.Listener, port string) {
	check(t, onThePeer(func() (err error) {
		listener, err = net.Listen("tcp", ":0")
		return err
	}))
	t.Cleanup(func() { _ = listener.Close() })
	_, port, _ = net.SplitHostPort(listener.Addr().String())
	return listener, port
}

// theHolderTriesItsSuccessor goes on from handOver, after which the peer has the VIP.
func theHolderTriesItsSuccessor(t *testing.T, vip string) {
	var n Network
	defer n.Close()
	ip(t, "address add "+vip+" dev eth0 nodad")
	listener, port := listenOnThePeer(t)
	claim := manifest.Claim{Addresses: []string{vip}, Mode: kubevip.ARP, Interface: "eth0", Port: port}
	accepts := func() fact.Flag {
		return n.Addresses(t.Context(), claim.Addresses, claim, fact.Probe{Outside: true})[0].Accepts[peerHardware]
	}
	if open := accepts(); !open.IsPresent() {
		t.Errorf("an open port: %s", open.Why())
	}
	target := netip.MustParseAddrPort(net.JoinHostPort(vip, port))
	dropped := n.acceptedVia("eth0", "02:00:00:00:00:09", target)
	if !dropped.IsAbsent() || !strings.Contains(dropped.Why(), "no answer") {
		t.Errorf("a SYN that is dropped: %+v", dropped)
	}
	check(t, listener.Close())
	if closed := accepts(); !closed.IsAbsent() || !strings.Contains(closed.Why(), "refused") {
		t.Errorf("a closed port: %+v", closed)
	}
}

func theHolderTriesTheRouter(t *testing.T) {
	const vip = "203.0.113.100"
	var n Network
	defer n.Close()
	_, port := listenOnThePeer(t)
	claim := manifest.Claim{Addresses: []string{vip}, Interface: "lo", Port: port}
	accepts := func() fact.Flag {
		return n.Addresses(t.Context(), claim.Addresses, claim, fact.Probe{Outside: true})[0].Accepts[fact.Router]
	}
	ip(t, "address add "+vip+" dev lo")
	if !accepts().IsUnknown() {
		t.Errorf("with no gateway: %+v", accepts())
	}
	ip(t, "route add 203.0.113.0/24 via 192.0.2.2")
	ip(t, "neighbour replace 192.0.2.2 dev eth0 nud reachable lladdr "+peerHardware)
	check(t, onThePeer(func() error { return os.WriteFile("/proc/sys/net/ipv4/ip_forward", []byte("1"), 0) }))
	if !accepts().IsAbsent() {
		t.Errorf("with no route on the router: %+v", accepts())
	}
	ip(t, "-n peer route add "+vip+" via 192.0.2.1")
	if own := accepts(); !own.IsUnknown() || !strings.Contains(own.Why(), "to this node") {
		t.Errorf("with a route to this node: %+v", own)
	}
	ip(t, "-n peer address add "+vip+" dev eth0")
	if !accepts().IsPresent() {
		t.Errorf("with the successor's route: %+v", accepts())
	}
}

func aQuestionGetsPastFilters(t *testing.T) {
	vip := netip.MustParseAddr("192.0.2.101")
	peer, _ := net.ParseMAC(peerHardware)
	for name, test := range map[string]struct {
		passes   func(destination net.HardwareAddr) bool
		expected string
	}{
		"port security": {func(net.HardwareAddr) bool { return true }, ""},
		"EVPN": {
			func(destination net.HardwareAddr) bool { return bytes.Equal(destination, peer) }, peerHardware,
		},
	} {
		var conn *packet.Conn
		check(t, onThePeer(func() error {
			link, err := net.InterfaceByName("eth0")
			if err == nil {
				conn, err = packet.Listen(link, packet.Raw, unix.ETH_P_ARP, nil)
			}
			return err
		}))
		// The peer answers for the VIP, and hears no question from 0.0.0.0.
		go func() {
			raw := make([]byte, frameBytes)
			for size, _, err := conn.ReadFrom(raw); err == nil; size, _, err = conn.ReadFrom(raw) {
				heard, _ := decode(raw[:size])
				if heard.subject == vip && !heard.asker.IsUnspecified() && test.passes(raw[:6]) {
					reply, _ := message{answer, vip, peer, heard.asker}.encode(peer, heard.hardware, netip.Addr{})
					_, _ = conn.WriteTo(reply, &packet.Addr{HardwareAddr: heard.hardware})
				}
			}
		}()
		var n Network
		address := n.Addresses(t.Context(), []string{vip.String()},
			manifest.Claim{Mode: kubevip.ARP, Interface: "eth0"}, fact.Probe{MAC: test.expected})[0]
		if !slices.Equal(address.Responders.Value(), []string{peerHardware}) {
			t.Errorf("%s: %+v", name, address.Responders)
		}
		n.Close()
		check(t, conn.Close())
	}
}

func aLostAddressIsPutBackAsKubeVIPMakesIt(t *testing.T) {
	var n Network
	claim := manifest.Claim{Addresses: []string{"203.0.113.200"}, Interface: "lo", Mask: "31,128"}
	look := func() []fact.Address { return n.Addresses(t.Context(), claim.Addresses, claim, fact.Probe{}) }
	check(t, n.AssignVIP(look(), claim))
	shown := ip(t, "-o address show to 203.0.113.200")
	if look()[0].AssignedInterface != "lo" || !strings.Contains(shown, "203.0.113.200/31") ||
		!strings.Contains(shown, "scope host deprecated") || !strings.Contains(shown, "valid_lft forever") {
		t.Error(shown)
	}
}
