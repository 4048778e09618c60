//go:build cluster

package cluster

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"vipboot.kubevip/tests/lab"
)

func TestAddingAVIPToALiveCluster(t *testing.T) {
	t.Parallel()
	// The endpoint is the first control plane.
	l := lab.New(t, lab.Options{Nodes: 2, Hosts: 1, VIP: "192.0.2.11"})
	must(t, l.Nodes[0].Init())
	must(t, l.Join(l.Nodes[1]))
	l.VIP, l.Vars["kube_vip_address"] = lab.DefaultVIP, lab.DefaultVIP
	delete(l.Vars, "loadbalancer_apiserver")
	inTurn(t, l,
		scenario{"stranger", func(t *testing.T, l *lab.Lab) {
			anAddressInUseIsRefused(t, l, l.Hosts[0], "the machine "+l.Hosts[0].MAC)
		}},
		scenario{"keepalived", func(t *testing.T, l *lab.Lab) {
			anAddressInUseIsRefused(t, l, l.Nodes[0], "this node has it on eth0", "the machine "+l.Nodes[0].MAC)
		}},
		scenario{"certificate", theCertificateMustNameTheVIP},
	)
}

func anAddressInUseIsRefused(t *testing.T, l *lab.Lab, owner *lab.Node, words ...string) {
	owner.Run(t, "ip", "address", "add", l.VIP+"/32", "dev", "eth0")
	l.Ansible(t, lab.Play{}).MustFail(t).MustSay(t, words...)
	if l.Nodes[0].Exists(lab.Manifest) || l.Nodes[1].Exists(lab.Manifest) {
		t.Error("a node was written")
	}
	owner.Run(t, "ip", "address", "del", l.VIP+"/32", "dev", "eth0")
}

func theCertificateMustNameTheVIP(t *testing.T, l *lab.Lab) {
	lacks := "certificate does not name " + l.VIP
	addName := func(n *lab.Node) {
		n.Run(t, "sh", "-ec",
			`cd /etc/kubernetes/pki; rm apiserver.crt apiserver.key; kubeadm init phase certs apiserver "$@"`, "-",
			"--kubernetes-version="+l.KubeVersion, "--apiserver-advertise-address="+n.Address,
			"--apiserver-cert-extra-sans="+l.VIP)
		lab.Eventually(t, func() error {
			_, err := n.Kubectl(lab.AdminConf, "--tls-server-name="+l.VIP, "get", "--raw=/readyz")
			return err
		})
	}
	l.Ansible(t, lab.Play{}).MustSucceed(t).MustSay(t, lacks, "certSANs")
	l.Ansible(t, lab.Play{Playbook: status}).MustFail(t).MustSay(t, "not true that a client accepts", lacks)

	holder := l.Holder(t)
	follower := l.Others(holder)[0]
	addName(holder)
	l.Ansible(t, lab.Play{Playbook: status}).MustFail(t).MustSay(t, follower.Name+": Clients would reject this node")
	l.Ansible(t, lab.Play{Playbook: handover}).MustFail(t).MustSay(t, holder.Name+" keeps the VIP", lacks)
	addName(follower)
	l.Ansible(t, lab.Play{Playbook: status}).MustSucceed(t)
}

func TestNetworksThatFilter(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{Nodes: 3})
	l.Up(t)
	inTurn(t, l,
		scenario{"firewall", repeated(aFirewallIsFoundInTime)},
		scenario{"dropped_probes", func(t *testing.T, l *lab.Lab) {
			l.SecurePorts(t)
			l.Ansible(t, lab.Play{Playbook: status}).MustSucceed(t)
			measure(t, l, smooth, func() { byCommand(t, l, l.Holder(t)) })
			anOrdinaryChangeIsSmooth(t, l)
		}},
	)
}

func aFirewallIsFoundInTime(t *testing.T, l *lab.Lab) {
	walled := l.Others(l.Holder(t))[0]
	anUnreachableNodeIsNoStandby(t, l, walled, walled.DropAPI(t), time.Second, "firewall")
}

func aFilteredRouteIsFoundInTime(t *testing.T, l *lab.Lab) {
	filtered := l.Others(l.Holder(t))[0]
	anUnreachableNodeIsNoStandby(t, l, filtered, l.FilterRoutes(t, filtered), 2*time.Second, "filter its route")
}

func anUnreachableNodeIsNoStandby(
	t *testing.T, l *lab.Lab, bad *lab.Node, mend func(), limit time.Duration, cause string,
) {
	// The watch pauses for as long as the API is away, so only the probe is held to the limit.
	costs := func(play lab.Play) lab.Result {
		stop := l.Probe(t)
		result := l.Ansible(t, play)
		time.Sleep(lab.LongestPause)
		outage := stop()
		t.Logf("%s; it says: %s",
			outage, regexp.MustCompile(bad.Name+`( could not take| +no )[^"\n]*`).FindString(result.Output))
		if outage.Total > limit {
			t.Errorf("want at most %s: %s", limit, outage.Gaps)
		}
		waitForKubeVIPs(t, l)
		return result
	}
	toIt := lab.Play{Playbook: handover, Vars: lab.Vars{"kube_vip_handover_to": bad.Name}}
	result := costs(toIt).MustFail(t).MustSay(t, cause, "The API was down for")
	if strings.Contains(result.Output, "no other node") {
		t.Error(result.Output)
	}
	l.Ansible(t, lab.Play{Playbook: status}).MustFail(t).MustSay(t, bad.Name+": This node is no standby", cause)
	costs(lab.Play{Playbook: drill}).MustFail(t).MustSay(t, bad.Name+" no", cause)
	mend()
	l.Ansible(t, toIt).MustSucceed(t)
	l.Ansible(t, lab.Play{Playbook: status}).MustSucceed(t)
	wantAtRest(t, l)
}

// waitForKubeVIPs outlasts the back-off of a successor that has failed, and so exited.
func waitForKubeVIPs(t *testing.T, l *lab.Lab) {
	t.Helper()
	for _, n := range l.Nodes {
		lab.Eventually(t, func() error {
			state := kubectl(t, n, "--namespace=kube-system", "get", "pod", "kube-vip-"+n.Name,
				"--output=jsonpath={.status.containerStatuses[0].state}")
			container, err := n.Container(lab.KubeVIP)
			if err != nil || !container.Running || !strings.Contains(state, "running") {
				return fmt.Errorf("kube-vip on %s is %s: %w", n, state, err)
			}
			return nil
		})
	}
	time.Sleep(3 * time.Second)
}

func aLostAddressIsPutBack(t *testing.T, l *lab.Lab) {
	holders, before := l.Holders(t), containers(t, l)
	lost := holders[0]
	lost.Run(t, "ip", "address", "del", l.VIP+"/32", "dev", "lo")
	result := l.Ansible(t, lab.Play{Playbook: status}).MustFail(t).MustSay(t, lost.Name+": "+l.VIP+" is gone from lo")
	if len(holders) == 1 {
		result.MustSay(t, l.Others(lost)[0].Name+": It is not true that the VIP answers")
	}
	result = l.Ansible(t, lab.Play{}).MustSucceed(t).MustSay(t, "it was put back on lo")
	if result.Changed[lost.Name] == 0 {
		t.Errorf("want a change:\n%s", result.Output)
	}
	must(t, l.Ready())
	if fmt.Sprint(before) != fmt.Sprint(containers(t, l)) {
		t.Error("a kube-vip was restarted")
	}
	l.Ansible(t, lab.Play{Playbook: status}).MustSucceed(t)
}
