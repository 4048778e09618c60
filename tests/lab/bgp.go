package lab

import (
	"fmt"
	"strings"
	"testing"

	"vipboot.kubevip/tests/lab/programs"
)

// The AS numbers that the hub's BGP router expects.
const (
	RouterAS = 64500
	NodeAS   = 64501
)

// StartRouter starts BIRD on the hub as a BGP peer of every node. The hub
// routes by what it learns, so Ready and Probe follow the announcements.
func (l *Lab) StartRouter(t testing.TB, password string) {
	t.Helper()
	check(t, programs.Debian(map[string]string{"/usr/sbin/bird": "bird2"}))
	var config strings.Builder
	fmt.Fprintf(&config, `log "%s" all;
router id %s;
protocol device {}
protocol kernel { ipv4 { export all; }; }
`, l.logs("hub", "bird.log"), HubAddress)
	for _, n := range l.Nodes {
		fmt.Fprintf(&config, `protocol bgp %s {
	local %s as %d;
	neighbor %s as %d;
	password "%s";
	passive;
	debug { states, routes };
	ipv4 { import all; export none; };
}
`, n.Name, HubAddress, RouterAS, n.Address, NodeAS, password)
	}
	l.Hub.WriteFile(t, "/run/bird/bird.conf", config.String())
	l.Hub.Run(t, "bird", "-c", "/run/bird/bird.conf")
}
