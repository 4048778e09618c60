package migration

import (
	"slices"
	"strings"
	"testing"

	"vipboot.kubevip/module/internal/endpoint"
	"vipboot.kubevip/module/internal/manifest"
)

const oldVIP, newVIP = "192.0.2.100", "192.0.2.101"

// planFor has two control planes on the old VIP. It changes both, and plans in check mode.
func planFor(change func(*Node, *ControlPlane)) Plan {
	request := Request{ControlPlanes: []string{"cp1", "cp2"}, Check: true}
	for _, name := range request.ControlPlanes {
		node := Node{Host: name, Name: name, ControlPlane: &ControlPlane{
			Inventory: Inventory{Addresses: []string{newVIP}, OnLink: true, Port: "6443", APIServerPort: "6443"},
			APIServer: endpoint.New(name, "6443"), Ports: []string{"6443"}, Addresses: []string{oldVIP},
			Cluster: &Cluster{Members: []Member{{Name: "cp1", ControlPlane: true}, {Name: "cp2", ControlPlane: true}}},
		}}
		for _, place := range []string{endpoint.KubeadmConfig, endpoint.ClusterInfo, "/etc/kubernetes/kubelet.conf"} {
			references := &node.ControlPlane.Cluster.References
			if place[0] == '/' {
				references = &node.References
			}
			*references = append(*references,
				endpoint.Reference{Place: place, Endpoint: oldVIP + ":6443", OfThisCluster: true})
		}
		change(&node, node.ControlPlane)
		request.Nodes = append(request.Nodes, node)
	}
	request.Last = Next(request)
	for index := range request.Nodes {
		request.Nodes[index].Target = request.Last.Target.Digest()
	}
	return Next(request)
}

func withKeepalived(own *ControlPlane, addresses ...string) {
	own.Addresses, own.Inventory.Addresses = nil, []string{oldVIP}
	own.Keepalived = Keepalived{Addresses: append(addresses, oldVIP), Runs: true}
}

func TestRefusals(t *testing.T) {
	for want, change := range map[string]func(*Node, *ControlPlane){
		"could not be examined: no answer": func(_ *Node, c *ControlPlane) { c.Cluster, c.Fault = nil, "no answer" },
		"There is no VIP":                  func(_ *Node, c *ControlPlane) { c.Inventory.Addresses = nil },
		"kubeadm has not made it":          func(_ *Node, c *ControlPlane) { c.Cluster.References = nil },
		"A newer release":                  func(_ *Node, c *ControlPlane) { c.Cluster.Record = &Record{Format: 2} },
		"that the inventory lacks":         func(_ *Node, c *ControlPlane) { c.Cluster.Members[1].Name = "cp3" },
		"endpoint is still " + oldVIP:      func(_ *Node, c *ControlPlane) { c.Inventory.Address = oldVIP },
		"gives cp2 another VIP":            func(n *Node, c *ControlPlane) { c.Inventory.MapsPorts = n.Host == "cp2" },
		"It is in use.":                    func(_ *Node, c *ControlPlane) { c.Refusals = []string{"It is in use."} },
		"endpoint: i/o timeout":            func(_ *Node, c *ControlPlane) { c.LookupFault = "i/o timeout" },
		"listens on port 8443":             func(_ *Node, c *ControlPlane) { c.APIServer = "cp1:8443" },
		"HAProxy off port 6443": func(_ *Node, c *ControlPlane) {
			withKeepalived(c)
			c.BindAddress = "192.0.2.11"
		},
		"nothing would answer on " + newVIP + ":8443": func(_ *Node, c *ControlPlane) { c.Inventory.Port = "8443" },
		"api does not resolve on cp1 and cp2":         func(_ *Node, c *ControlPlane) { c.Inventory.Name = "api" },
		"First add " + newVIP + " to its NO_PROXY":    func(n *Node, _ *ControlPlane) { n.Proxy = "kubelet" },
		"also holds 192.0.2.7": func(_ *Node, c *ControlPlane) {
			withKeepalived(c, "192.0.2.7")
		},
		"also holds " + oldVIP + ":443,": func(_ *Node, c *ControlPlane) {
			withKeepalived(c, oldVIP+":6443", oldVIP+":443")
		},
		"nothing would answer on " + oldVIP + ":8383": func(_ *Node, c *ControlPlane) {
			withKeepalived(c)
			c.Cluster.References[1].Endpoint, c.EndpointAddresses = "api:8383", []string{oldVIP}
		},
		"neither keepalived.service nor a static pod": func(_ *Node, c *ControlPlane) {
			withKeepalived(c)
			c.Keepalived.Unmanaged = true
		},
		"holds is unknown, as it is odd": func(_ *Node, c *ControlPlane) {
			withKeepalived(c)
			c.Keepalived.Fault = "it is odd"
		},
		"Set kube_vip_arp_enabled": func(_ *Node, c *ControlPlane) {
			withKeepalived(c)
			c.Inventory.OnLink = false
		},
	} {
		plan := planFor(change)
		if !strings.Contains(plan.Failure, want) || !strings.HasPrefix(plan.Failure, nothingChanged) || plan.Changed {
			t.Errorf("want %q, have %+v", want, plan)
		}
	}
}

func TestWhichEndpointAMoveGoesTo(t *testing.T) {
	named := func(host string, addresses ...string) func(*ControlPlane) {
		return func(c *ControlPlane) {
			c.Cluster.References[1].Endpoint, c.EndpointAddresses = endpoint.New(host, "6443"), addresses
		}
	}
	for want, change := range map[string]func(*ControlPlane){
		newVIP:                          named("balancer", "198.51.100.7"),
		"api":                           named("api", oldVIP),
		"lb-apiserver.kubernetes.local": named("lb-apiserver.kubernetes.local", "192.0.2.11"),
		"stated": func(c *ControlPlane) {
			c.Inventory.Name, c.Inventory.Address = "stated", newVIP
		},
		"203.0.113.1": func(c *ControlPlane) { c.Inventory.Address = "203.0.113.1" },
		oldVIP: func(c *ControlPlane) {
			c.Inventory.Addresses = []string{"2001:db8::100", oldVIP}
		},
	} {
		if have := planFor(func(_ *Node, c *ControlPlane) { change(c) }).Target.To.Host(); have != want {
			t.Errorf("it goes to %s, want %s", have, want)
		}
	}
}

func TestLocalProxiesStayWhereTheInventoryWantsThem(t *testing.T) {
	for _, keeps := range []bool{false, true} {
		plan := planFor(func(n *Node, c *ControlPlane) {
			n.References[0].Endpoint, c.Inventory.KeepsLocalhost = "localhost:6443", keeps
		})
		if strings.Contains(strings.Join(plan.Report, " "), "kubelet.conf") == keeps {
			t.Errorf("with %t: %q", keeps, plan.Report)
		}
	}
}

func TestARolloutThatWouldDropAnOldEndpoint(t *testing.T) {
	old := manifest.Claim{Addresses: []string{oldVIP}, Port: "6443", BalancerPort: 8443, Interface: "eth0"}
	for want, change := range map[string]func(*manifest.Claim){
		"":                       func(*manifest.Claim) {},
		"clients still use 8443": func(c *manifest.Claim) { c.BalancerPort = 6443 },
		"on one interface":       func(c *manifest.Claim) { c.Interface = "eth1" },
	} {
		next := old
		next.Previous = old.Addresses
		change(&next)
		if have := Obstacle(old, next); !strings.Contains(have, want) || (want == "" && have != "") {
			t.Errorf("want %q, have %q", want, have)
		}
	}
}

func TestANameFollowsTheEndpointOffTheVIP(t *testing.T) {
	target := Target{Move: endpoint.Move{To: "api:6443"}, Addresses: []string{oldVIP}, NameAddress: "198.51.100.7"}
	if len(target.StaleAddresses([]string{oldVIP})) == 0 {
		t.Error("the name may stay on the VIP")
	}
	if kept := target.KeptHosts(); !slices.Equal(kept, []string{target.NameAddress}) {
		t.Errorf("clients may stay on %v", kept)
	}
}

func TestNoNodeIsPointedAtANameThatFails(t *testing.T) {
	p := planner{nodes: []Node{{NameFails: true}}}
	if plan := p.proveEndpoint(); plan == nil || !strings.Contains(plan.Failure, "Change the record") {
		t.Error(plan)
	}
}

// keepalived may be all but dead beside a kube-vip that has served for long.
func TestAKubeVIPThatWasThereBeforeIsNeverTakenAway(t *testing.T) {
	p := planner{target: Target{Adopted: []string{oldVIP}}}
	p.controlPlanes = []Node{{ControlPlane: &ControlPlane{
		Addresses: []string{oldVIP}, Keepalived: Keepalived{Addresses: []string{oldVIP}, Runs: true},
	}}}
	p.record = p.wantedRecord()
	if plan := p.giveUp(serving, "it has failed"); plan.Steps != nil {
		t.Error(plan.Steps)
	}
}
