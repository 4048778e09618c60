package network

import (
	"net/netip"
	"testing"
	"time"

	"vipboot.kubevip/module/internal/clock"
	"vipboot.kubevip/module/internal/fact"
)

func aTemporaryVIPLastsAsLongAsItsCall(t *testing.T) {
	const vip = "192.0.2.77"
	usual := lifetime
	lifetime = 2 * time.Second
	defer func() { lifetime = usual }()
	var n Network
	isGone := func() bool { return !n.HasAddress(t.Context(), vip) }
	check(t, n.AddTemporaryVIP([]fact.Address{{IP: vip, Routed: true}}, false))
	if clock.Poll(t.Context(), 100*time.Millisecond, 2*lifetime, isGone) {
		t.Error("it has expired while its call runs")
	}
	// This is all that a kill does.
	n.Close()
	if !clock.Poll(t.Context(), 100*time.Millisecond, 10*lifetime, isGone) {
		t.Error("it outlives its call")
	}
}

// An answer would keep the successor from taking the address.
func duplicateDetectionGetsNoAnswer(t *testing.T) {
	const vip = "192.0.2.78"
	var n Network
	defer n.Close()
	addresses := []fact.Address{{IP: vip, Link: "eth0"}}
	check(t, n.AddTemporaryVIP(addresses, false))
	defer func() { check(t, n.RemoveTemporaryVIP(addresses)) }()
	var peer *linkSocket
	check(t, onThePeer(func() (err error) {
		peer, err = openLinkSocket("eth0")
		return err
	}))
	defer func() { _ = peer.conn.Close() }()
	subject, own := netip.MustParseAddr(vip), netip.MustParseAddr("192.0.2.2")
	for _, asker := range []netip.Addr{netip.IPv4Unspecified(), own} {
		peer.mutex.Lock()
		peer.answers[subject] = nil
		peer.mutex.Unlock()
		asked := message{kind: question, subject: subject, hardware: peer.link.HardwareAddr, asker: asker}
		answers, err := peer.ask(t.Context(), asked, 500*time.Millisecond, nil)
		if err != nil || (len(answers) > 0) != (asker == own) {
			t.Errorf("a question from %s gets %v and %v", asker, answers, err)
		}
	}
}
