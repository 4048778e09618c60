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
	// The nodes reach the VIP through the hub, and a redirect would pin them to one holder.
	l.Hub.Run(t, "sh", "-ec", "cd /proc/sys/net/ipv4; echo 1 >ip_forward; echo 0 | tee conf/*/send_redirects")
	l.Hub.startBIRD(t, config.String())
}

// FilterRoutes makes the router reject the node's routes, and keep its session.
func (l *Lab) FilterRoutes(t testing.TB, n *Node) (accept func()) {
	t.Helper()
	const file = "/run/bird/bird.conf"
	sound := l.Hub.ReadFile(t, file)
	configure := func(config string) {
		l.Hub.WriteFile(t, file, config)
		l.Hub.Run(t, "birdc", "configure")
	}
	before, after, _ := strings.Cut(sound, "neighbor "+n.Address+" ")
	configure(before + "neighbor " + n.Address + " " + strings.Replace(after, "import all", "import none", 1))
	return func() { configure(sound) }
}

// StartRoutingDaemons starts BIRD on every node, to tell the hub's router what kube-vip puts into its table.
func (l *Lab) StartRoutingDaemons(t testing.TB, password string) {
	t.Helper()
	for _, n := range l.Nodes {
		n.startBIRD(t, fmt.Sprintf(`router id %s;
protocol device {}
protocol kernel { kernel table 198; learn; scan time 1; ipv4 { import all; export none; }; }
protocol bgp { local as %d; neighbor %s as %d; password "%s"; connect delay time 1;
  ipv4 { import none; export all; next hop self; }; }
`, n.Address, NodeAS, HubAddress, RouterAS, password))
	}
}

func (m *Machine) startBIRD(t testing.TB, config string) {
	t.Helper()
	m.WriteFile(t, "/run/bird/bird.conf", config)
	m.Run(t, "bird", "-c", "/run/bird/bird.conf")
}

// WaitForSessions waits until the router has a session with every node.
// It cuts short the minutes that BIRD waits after a wrong AS.
func (l *Lab) WaitForSessions(t testing.TB) {
	t.Helper()
	Eventually(t, func() error {
		for _, n := range l.Nodes {
			if state := l.Hub.Run(t, "birdc", "show", "protocols", n.Name); !strings.Contains(state, "Established") {
				if strings.Contains(state, "Idle") {
					l.Hub.Run(t, "birdc", "restart", n.Name)
				}
				return fmt.Errorf("the router says: %s", state)
			}
		}
		return nil
	})
}
