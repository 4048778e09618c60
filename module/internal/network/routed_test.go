package network

import (
	"bufio"
	"io"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/kubevip"
	"vipboot.kubevip/module/internal/manifest"
)

const routedVIP = "198.51.100.100"

// As "PROGRAM manager PEER...", the test stands in for kube-vip: it connects to each peer, and hangs up when that does.
func TestMain(m *testing.M) {
	if len(os.Args) < 2 || os.Args[1] != "manager" {
		m.Run()
		return
	}
	for _, peer := range os.Args[2:] {
		if conn, err := net.Dial("tcp", peer+":179"); err == nil {
			go func() { _, _ = io.Copy(io.Discard, conn); _ = conn.Close() }()
		}
	}
	_, _ = os.Stdout.WriteString("connected\n")
	_, _ = io.Copy(io.Discard, os.Stdin)
}

func startSpeaker(t *testing.T, address string, peers ...string) {
	startKubeVIP(t, []string{"address=" + address}, peers...)
}

func startKubeVIP(t *testing.T, env []string, peers ...string) {
	speaker := exec.Command(os.Args[0], append([]string{"manager"}, peers...)...)
	speaker.Env = env
	stdin, err := speaker.StdinPipe()
	check(t, err)
	stdout, err := speaker.StdoutPipe()
	check(t, err)
	check(t, speaker.Start())
	t.Cleanup(func() { _ = stdin.Close(); _ = speaker.Wait() })
	_, err = bufio.NewReader(stdout).ReadString('\n')
	check(t, err)
}

func onlyALastingSessionOfKubeVIPCounts(t *testing.T) {
	const up, silent, refusing, calicos = "127.0.0.2", "127.0.0.3", "127.0.0.4", "127.0.0.5"
	router, err := net.Listen("tcp", ":179")
	check(t, err)
	defer func() { _ = router.Close() }()
	greeted := make(chan net.Conn, 4)
	go func() {
		for conn, err := router.Accept(); err == nil; conn, err = router.Accept() {
			peer, _, _ := net.SplitHostPort(conn.LocalAddr().String())
			if peer != silent {
				_, _ = conn.Write([]byte("OPEN"))
			}
			if peer == refusing {
				time.AfterFunc(refusalTime/4, func() { _ = conn.Close() })
			}
			greeted <- conn
		}
	}()
	var n Network
	claim := manifest.Claim{Addresses: []string{routedVIP}, Mode: kubevip.BGP, Peers: []string{up}}
	if advertised := n.Advertisements(t.Context(), claim); !advertised.IsUnknown() || Runs(claim) {
		t.Errorf("with no process the advertisements are %+v", advertised)
	}
	startSpeaker(t, "198.51.100.7", calicos)
	startSpeaker(t, routedVIP, up, silent, refusing)
	conns := []net.Conn{<-greeted, <-greeted, <-greeted, <-greeted}
	advertised := n.Advertisements(t.Context(), claim)
	if !slices.Equal(advertised.Value(), []string{up}) || !Runs(claim) {
		t.Errorf("the advertisements are %+v", advertised)
	}
	for _, conn := range conns {
		_ = conn.Close()
	}
	if advertised := new(Network).Advertisements(t.Context(), claim); !advertised.IsAbsent() ||
		!strings.Contains(advertised.Why(), up) {
		t.Errorf("with no session the advertisements are %+v", advertised)
	}
	Kill(t.Context(), claim, manifest.Manifest{})
	if Runs(claim) || !Runs(manifest.Claim{Addresses: []string{"198.51.100.7"}}) {
		t.Error("want the one kube-vip ended, and the other left")
	}
	aKubeVIPForServicesIsToldByItsSettings(t)
}

func aKubeVIPForServicesIsToldByItsSettings(t *testing.T) {
	pod := func(lease string) manifest.Manifest {
		return manifest.Found([]byte(`{"apiVersion": "v1", "kind": "Pod", "spec": {"containers": [{"args": ["manager"],
			"env": [{"name": "svc_enable", "value": "true"}, {"name": "svc_leasename", "value": "` + lease + `"}]}]}}`))
	}
	claim := manifest.Claim{Services: true}
	startKubeVIP(t, []string{"svc_enable=true", "svc_leasename=ours"})
	Kill(t.Context(), claim, pod("theirs"))
	if !Runs(claim) {
		t.Error("another's kube-vip was ended")
	}
	Kill(t.Context(), claim, pod("ours"))
	if Runs(claim) {
		t.Error("the kube-vip for Services still runs")
	}
}

func aRoutedVIPIsKeptBesideLoAndReleasedWithItsRoute(t *testing.T) {
	var n Network
	defer n.Close()
	claim := manifest.Claim{Addresses: []string{routedVIP}, Lease: "lock", Interface: "lo", Table: 198}
	look := func() []fact.Address { return n.Addresses(t.Context(), claim.Addresses, claim, fact.Probe{}) }
	ip(t, "route add "+routedVIP+" via 192.0.2.2 table 198 metric 32")
	if advertised := n.Advertisements(t.Context(), claim); !advertised.IsAbsent() {
		t.Errorf("another node's route gives %+v", advertised)
	}
	ip(t, "route add "+routedVIP+" dev lo table 198 proto 248")
	advertised, routed := n.Advertisements(t.Context(), claim), Routed(claim.Addresses, 198)
	if !advertised.IsAbsent() || len(routed) != 1 {
		t.Errorf("a route with no address gives %+v and %v", advertised, routed)
	}
	ip(t, "address add "+routedVIP+" dev lo")
	check(t, n.AddTemporaryVIP(look(), false))
	address := look()[0]
	if !address.Temporary || address.AssignedInterface != "lo" || !n.Advertisements(t.Context(), claim).IsPresent() {
		t.Errorf("the address is %+v, and the advertisements %+v", address, n.Advertisements(t.Context(), claim))
	}
	check(t, n.ReleaseVIP(look()))
	routes := ip(t, "route show table 198")
	if look()[0].Local() || !n.Advertisements(t.Context(), claim).IsAbsent() || !strings.Contains(routes, "via") {
		t.Errorf("the address is %+v, and the table has: %s", look()[0], routes)
	}
}

func kubeProxyKeepsItsCopyOfAService(t *testing.T) {
	var n Network
	defer n.Close()
	services := []fact.Service{
		{Name: "a", IPs: []string{"192.0.2.150"}}, {Name: "b", IPs: []string{"192.0.2.150", "192.0.2.151"}},
	}
	claim := manifest.Claim{Mode: kubevip.ARP, ServicesInterface: "auto"}
	ip(t, "link add kube-ipvs0 type veth peer name unused")
	ip(t, "address add 192.0.2.150 dev kube-ipvs0")
	ip(t, "address add 192.0.2.151 dev kube-ipvs0")
	if bound := BoundByKubeProxy([]string{"192.0.2.151", "192.0.2.152"}); len(bound) != 1 {
		t.Errorf("kube-proxy has %v", bound)
	}
	ip(t, "address add 192.0.2.150 dev eth0")
	carried := n.ServiceAddresses(t.Context(), services, claim, true)
	if len(carried) != 1 || carried[0].AssignedInterface != "eth0" || carried[0].Link != "eth0" ||
		!carried[0].Responders.IsAbsent() {
		t.Fatalf("the node carries %+v", carried)
	}
	check(t, n.ReleaseVIP(carried))
	left := ip(t, "-o address show to 192.0.2.150")
	if !strings.Contains(left, "kube-ipvs0") || strings.Contains(left, "eth0") {
		t.Errorf("the node has: %s", left)
	}
}
