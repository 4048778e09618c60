package network

import (
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/vishvananda/netns"

	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/kubevip"
	"vipboot.kubevip/module/internal/manifest"
)

// The test's process is a node with strict ARP. Its link leads to the namespace "peer", and nowhere else.
const (
	twoMachines = `export PATH=$PATH:/usr/sbin:/sbin; mount -t tmpfs tmpfs /run; ip netns add peer
ip link add eth0 address 02:00:00:00:00:01 type veth peer name eth0 address 02:00:00:00:00:02 netns peer
ip link add eth1 type veth peer name nowhere
for link in lo eth0 eth1 nowhere; do ip link set $link up; done; ip -n peer link set eth0 up
ip address add 192.0.2.1/24 dev eth0; ip address add 2001:db8::1/64 dev eth0 nodad
ip -n peer address add 192.0.2.2/24 dev eth0; ip -n peer address add 2001:db8::2/64 dev eth0 nodad
echo 1 >/proc/sys/net/ipv4/conf/all/arp_ignore
IN_TEST_NETWORK=1 exec "$@"`
	ownHardware, peerHardware = "02:00:00:00:00:01", "02:00:00:00:00:02"
)

func TestOnALink(t *testing.T) {
	if os.Getenv("IN_TEST_NETWORK") == "" {
		namespaces := []string{"--map-root-user", "--net", "--mount"}
		if exec.Command("unshare", append(namespaces, "sh", "-c", "PATH=$PATH:/usr/sbin:/sbin ip link")...).
			Run() != nil {
			t.Skip("this needs user namespaces and iproute2")
		}
		again := slices.Concat(namespaces,
			[]string{"sh", "-ec", twoMachines, "-", os.Args[0], "-test.run=^TestOnALink$", "-test.v"})
		if out, err := exec.Command("unshare", again...).CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		return
	}
	t.Run("that is down", func(t *testing.T) {
		var n Network
		defer n.Close()
		ip(t, "link add off type veth peer name off2")
		claim := manifest.Claim{Addresses: []string{"198.51.100.1"}, Mode: kubevip.ARP, Interface: "off"}
		address := n.Addresses(t.Context(), claim.Addresses, claim, fact.Probe{})[0]
		if !address.Responders.IsUnknown() {
			t.Errorf("%+v", address)
		}
	})
	t.Run("with BGP peers", onlyALastingSessionOfKubeVIPCounts)
	t.Run("with a routing table", aRoutedVIPIsKeptBesideLoAndReleasedWithItsRoute)
	t.Run("with a router", theHolderTriesTheRouter)
	t.Run("that drops probes", aQuestionGetsPastFilters)
	t.Run("that loses an address", aLostAddressIsPutBackAsKubeVIPMakesIt)
	t.Run("with kube-proxy", kubeProxyKeepsItsCopyOfAService)
	t.Run("with a temporary VIP", aTemporaryVIPLastsAsLongAsItsCall)
	t.Run("with duplicate detection", duplicateDetectionGetsNoAnswer)
	for _, vip := range []string{"192.0.2.100", "2001:db8::100"} {
		t.Run(vip, func(t *testing.T) { handOver(t, vip) })
		t.Run(vip+" from outside", func(t *testing.T) { theHolderTriesItsSuccessor(t, vip) })
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func ip(t *testing.T, arguments string) string {
	t.Helper()
	out, err := exec.Command("ip", strings.Fields(arguments)...).CombinedOutput()
	if err != nil {
		t.Fatalf("ip %s: %s", arguments, out)
	}
	return string(out)
}

// onThePeer makes sockets in the peer's namespace.
func onThePeer(do func() error) (err error) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		// The thread ends with the goroutine, so nothing else runs in that namespace.
		runtime.LockOSThread()
		var peer netns.NsHandle
		peer, err = netns.GetFromName("peer")
		if err == nil {
			err = errors.Join(netns.Set(peer), peer.Close())
		}
		if err == nil {
			err = do()
		}
	}()
	<-done
	return err
}

func dialFromThePeer(address string) (conn net.Conn, err error) {
	err = onThePeer(func() (err error) {
		conn, err = net.DialTimeout("tcp", address, 10*time.Second)
		return err
	})
	return conn, err
}

func handOver(t *testing.T, vip string) {
	var n Network
	defer n.Close()
	claim := manifest.Claim{Addresses: []string{vip}, Lease: "lock", Mode: kubevip.ARP, Interface: "eth1"}
	look := func() fact.Address { return n.Addresses(t.Context(), claim.Addresses, claim, fact.Probe{})[0] }
	if address := look(); !address.Unanswered() || address.Link != "eth0" {
		t.Fatalf("a free address is %+v", address)
	}
	ip(t, "address add "+vip+" dev eth1 nodad")
	if address := look(); !address.OnWrongInterface || address.AssignedInterface != "eth1" {
		t.Fatalf("an address on the wrong interface is %+v", address)
	}
	check(t, n.AddTemporaryVIP([]fact.Address{look()}, false))
	check(t, n.UnassignVIP([]fact.Address{look()}))
	if address := look(); !address.Temporary || address.AssignedInterface != "" || !n.HasTemporaryVIP(claim) {
		t.Fatalf("a temporary address is %+v", address)
	}

	// The kernel does not answer for an address on lo, so this new client finds it only through the socket.
	listener, err := net.Listen("tcp", ":0")
	check(t, err)
	defer func() { _ = listener.Close() }()
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	client, err := dialFromThePeer(net.JoinHostPort(vip, port))
	check(t, err)
	served, err := listener.Accept()
	check(t, err)
	defer func() { _ = served.Close() }()

	for _, target := range [][2]string{{"02:00:00:00:00:03", "02:00:00:00:00:03"}, {"", ownHardware}} {
		check(t, n.Announce(map[string]string{vip: target[0]}))
		for deadline := time.Now().Add(10 * time.Second); !strings.Contains(ip(t, "-n peer neighbour show "+vip),
			target[1]); {
			if time.Now().After(deadline) {
				t.Fatalf("the peer's entry does not lead to %s", target[1])
			}
		}
	}

	check(t, n.ReleaseVIP([]fact.Address{look()}))
	check(t, client.SetDeadline(time.Now().Add(10*time.Second)))
	if _, err := io.ReadAll(client); !errors.Is(err, syscall.ECONNRESET) || look().Local() {
		t.Errorf("want the client reset and the address gone, have %v and %+v", err, look())
	}
	ip(t, "-n peer address add "+vip+" dev eth0 nodad")
	address := look()
	if !slices.Equal(address.Responders.Value(), []string{peerHardware}) ||
		!n.Neighbour(t.Context(), "eth0", []string{"192.0.2.2"}).IsPresent() {
		t.Errorf("the peer's address is %+v", address)
	}
	check(t, n.SetNeighbor([]fact.Address{look()}, map[string]string{vip: "02:00:00:00:00:03"}))
	if mac := n.MAC(vip); mac != "02:00:00:00:00:03" {
		t.Errorf("this node's own entry leads to %q", mac)
	}
}
