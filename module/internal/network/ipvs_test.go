package network

import (
	"fmt"
	"testing"
)

func TestBalancedConnections(t *testing.T) {
	const long = "2001:0db8:0000:0000:0000:0000:0000:"
	const table = "Pro FromIP   FPrt ToIP     TPrt DestIP   DPrt State       Expires PEName PEData\n" +
		"TCP CB007109 C350 C0000264 192B C000020B 192B ESTABLISHED     899\n" +
		"TCP CB007109 C351 C0000264 192B C000020B 192B TIME_WAIT        20\n" +
		"TCP " + long + "0001 C350 " + long + "0100 192B " + long + "0011 192B ESTABLISHED 899\n"
	const want = "map[203.0.113.9:50000:192.0.2.100:6443 [2001:db8::1]:50000:[2001:db8::100]:6443]"
	if have := fmt.Sprint(balancedConnections(table)); have != want {
		t.Error(have)
	}
}
