//go:build cluster

package cluster

import (
	"maps"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/version"

	"vipboot.kubevip/tests/lab"
)

const routerPassword = "s3cret"

func bgpLab(t *testing.T, nodes int, password string) *lab.Lab {
	l := lab.New(t, lab.Options{Nodes: nodes, VIP: lab.RoutedVIP})
	useBGP(t, l, password)
	return l
}

func useBGP(t *testing.T, l *lab.Lab, password string) {
	l.StartRouter(t, password)
	maps.Copy(l.Vars, lab.Vars{
		"kube_vip_arp_enabled":     false,
		"kube_vip_bgp_enabled":     true,
		"kube_vip_interface":       "lo",
		"kube_vip_bgp_routerid":    "{{ ip }}",
		"kube_vip_local_as":        lab.NodeAS,
		"kube_vip_bgp_peeraddress": lab.HubAddress,
		"kube_vip_bgp_peeras":      lab.RouterAS,
		"kube_vip_bgp_peerpass":    password,
	})
}

func TestBGPWithElection(t *testing.T) {
	t.Parallel()
	l := bgpLab(t, 3, routerPassword)
	l.Vars["kube_vip_leader_election_enabled"] = true
	// Nothing answers on this one.
	l.Vars["kube_vip_bgppeers"] = []string{"192.0.2.2:64502"}
	l.Up(t)
	l.WaitForSessions(t)
	inTurn(t, l,
		scenario{"status", func(t *testing.T, l *lab.Lab) {
			l.Ansible(t, lab.Play{Playbook: status}).MustSucceed(t).MustSay(t,
				"cp1: BGP sessions: "+lab.HubAddress+" is up, 192.0.2.2 is down.")
		}},
		scenario{"ordinary", repeated(func(t *testing.T, l *lab.Lab) {
			mark := nextSettings(l)
			measured(t, l, time.Second, lab.Play{}).MustSucceed(t)
			wantMark(t, l, mark)
		})},
		// The handover after it shows that kube-vip takes that address off again.
		scenario{"lost_address", aLostAddressIsPutBack},
		scenario{"handover", func(t *testing.T, l *lab.Lab) {
			old := l.Holder(t)
			measure(t, l, time.Second, func() { byCommand(t, l, old) })
			if l.Holder(t) == old {
				t.Errorf("%s still has the VIP", old)
			}
		}},
		scenario{"drill", func(t *testing.T, l *lab.Lab) { everyNodeServes(t, l, time.Second) }},
		scenario{"filtered_route", repeated(aFilteredRouteIsFoundInTime)},
		scenario{
			"peer_as", repeated(func(t *testing.T, l *lab.Lab) {
				reachesOneNode(t, l, "kube_vip_bgp_peeras", lab.RouterAS+9)
			}),
		},
	)
}

func TestBGPWithoutElection(t *testing.T) {
	t.Parallel()
	l := bgpLab(t, 3, routerPassword)
	l.Up(t)
	l.WaitForSessions(t)
	inTurn(t, l,
		scenario{"nothing_to_hand_over", thereIsNothingToHandOver},
		scenario{"lost_address", aLostAddressIsPutBack},
		scenario{
			"password", repeated(func(t *testing.T, l *lab.Lab) {
				reachesOneNode(t, l, "kube_vip_bgp_peerpass", "mistyped")
			}),
		},
		scenario{"health_check", aHealthCheckMustPass},
		scenario{"repair", oneRunRepairsEverySession},
		scenario{"remove", wantRemoval},
	)
}

func thereIsNothingToHandOver(t *testing.T, l *lab.Lab) {
	result := l.Ansible(t, lab.Play{Playbook: handover})
	result.MustSay(t, "There is nothing to hand over").MustChangeNothing(t)
}

func reachesOneNode(t *testing.T, l *lab.Lab, variable string, value any) {
	before, touched := manifests(t, l), 0
	made := containers(t, l)
	result := measured(t, l, time.Second,
		lab.Play{Vars: lab.Vars{variable: value, "kube_vip_rollout_timeout": 25}}).MustFail(t).
		MustSay(t, "BGP session", lab.HubAddress, "keeps its previous manifest")
	for name, container := range containers(t, l) {
		if container.ID != made[name].ID {
			touched++
		}
	}
	if touched != 1 || strings.Contains(result.Output, "mistyped") || strings.Contains(result.Output, routerPassword) {
		t.Errorf("%d nodes were restarted, or a password shows:\n%s", touched, result.Output)
	}
	wantManifests(t, l, before)
	l.WaitForSessions(t)
}

func aHealthCheckMustPass(t *testing.T, l *lab.Lab) {
	if version.MustParseGeneric(l.KubeVIPVersion).LessThan(version.MajorMinor(1, 2)) {
		t.Skip("kube-vip has the health check from v1.2.0")
	}
	const variable = "kube_vip_control_plane_health_check_address"
	// kubeadm's certificate does not name this address.
	measured(t, l, time.Second, lab.Play{
		Vars: lab.Vars{variable: "https://127.0.0.1:6443/readyz", "kube_vip_rollout_timeout": 30},
	}).MustFail(t).
		MustSay(t, "its health check fails", "not 127.0.0.1", "keeps its previous manifest")
	measured(t, l, time.Second, lab.Play{Vars: lab.Vars{variable: "https://kubernetes:6443/readyz"}}).MustSucceed(t)
}

func oneRunRepairsEverySession(t *testing.T, l *lab.Lab) {
	wrong := lab.Vars{"kube_vip_bgp_peerpass": "mistyped"}
	writeAllAtOnce(t, l, wrong)
	for _, n := range l.Nodes {
		lab.Eventually(t, func() error {
			_, err := n.Try("sh", "-c", "grep -qs mistyped /proc/$(pgrep -x kube-vip)/environ")
			return err
		})
	}
	l.Ansible(t, lab.Play{Playbook: status, Vars: wrong}).MustFail(t).MustSay(t,
		"no BGP session is up with "+lab.HubAddress)
	l.Ansible(t, lab.Play{}).MustSucceed(t)
	must(t, l.Ready())
	l.Ansible(t, lab.Play{Playbook: status}).MustSucceed(t)
}

func TestRoutingTable(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{Nodes: 3, VIP: lab.RoutedVIP})
	l.StartRouter(t, routerPassword)
	l.StartRoutingDaemons(t, routerPassword)
	// A kube-vip that starts before its API server checks that on this address.
	l.CertSANs = []string{"127.0.0.1"}
	maps.Copy(l.Vars, lab.Vars{
		"kube_vip_arp_enabled": false, "kube_vip_table_enabled": true, "kube_vip_interface": "lo",
	})
	l.Up(t)
	inTurn(t, l,
		scenario{"nothing_to_hand_over", thereIsNothingToHandOver},
		scenario{"ordinary", func(t *testing.T, l *lab.Lab) {
			nextSettings(l)
			measured(t, l, time.Second, lab.Play{}).MustSucceed(t)
			l.Ansible(t, lab.Play{Playbook: status}).MustSucceed(t)
		}},
		scenario{"no_route", func(t *testing.T, l *lab.Lab) {
			// The first check would come after an hour, so the new table stays empty.
			l.Ansible(t, lab.Play{Vars: lab.Vars{
				"kube_vip_extra_env":       lab.Vars{"vip_routingtableid": 199, "backend_health_check_interval": 3600},
				"kube_vip_rollout_timeout": 20,
			}}).MustFail(t).MustSay(t, "the routing table 199 has no route to "+l.VIP, "keeps its previous manifest")
		}},
		scenario{"remove", func(t *testing.T, l *lab.Lab) {
			wantRemoval(t, l)
			for _, n := range l.Nodes {
				if routes := n.Run(t, "ip", "route", "show", "table", "all"); strings.Contains(routes, l.VIP) {
					t.Errorf("%s still has:\n%s", n, routes)
				}
			}
		}},
	)
}
