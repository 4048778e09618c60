//go:build cluster

package cluster

import (
	"strings"
	"testing"
	"time"

	"vipboot.kubevip/tests/lab"
)

const (
	scopedConf = "/etc/kubernetes/kube-vip-scoped.conf"
	settle     = "vipboot.kubevip.settle"
	status     = "vipboot.kubevip.status"
	handover   = "vipboot.kubevip.handover"
	drill      = "vipboot.kubevip.drill"
	command    = "/var/lib/vipboot.kubevip/kubevip_manifest"
	journal    = "/var/lib/vipboot.kubevip/change.json"
)

type scenario struct {
	name string
	run  func(*testing.T, *lab.Lab)
}

// inTurn runs scenarios that each start from a healthy cluster and leave one, so that any can be run alone.
func inTurn(t *testing.T, l *lab.Lab, scenarios ...scenario) {
	t.Helper()
	for _, next := range scenarios {
		if !t.Run(next.name, func(t *testing.T) { next.run(t, l) }) {
			return
		}
	}
}

func wantMounts(t *testing.T, l *lab.Lab, kubeconfigs ...string) {
	t.Helper()
	lab.WantMounts(t, l.Nodes, kubeconfigs...)
	l.WaitHealthy(t)
}

func kubectl(t *testing.T, n *lab.Node, arguments ...string) string {
	t.Helper()
	out, err := n.Kubectl(lab.AdminConf, arguments...)
	must(t, err)
	return out
}

func containers(t *testing.T, l *lab.Lab) map[string]lab.Container {
	t.Helper()
	all := map[string]lab.Container{}
	for _, n := range l.Nodes {
		var err error
		all[n.Name], err = n.Container(lab.KubeVIP)
		must(t, err)
	}
	return all
}

const smooth = lab.Smooth

func measure(t *testing.T, l *lab.Lab, limit time.Duration, operation func()) {
	t.Helper()
	l.Measure(t, limit, lab.LongestPause, operation)
}

// measured is measure for one play.
func measured(t *testing.T, l *lab.Lab, limit time.Duration, play lab.Play) (result lab.Result) {
	t.Helper()
	measure(t, l, limit, func() { result = l.Ansible(t, play) })
	return result
}

// wantAtRest checks that one node has the VIP, and that no run has left anything behind.
func wantAtRest(t *testing.T, l *lab.Lab) {
	t.Helper()
	if holders := l.Holders(t); len(holders) != 1 {
		t.Errorf("the VIP is on %v", holders)
	}
	for _, n := range l.Nodes {
		left := n.Run(t, "sh", "-c",
			`find /var/lib/vipboot.kubevip -name change.json -o -name 'stage-*'; ip -o address show dynamic`)
		if left != "" {
			t.Errorf("%s still has %s", n, left)
		}
	}
	leases := kubectl(t, l.Holder(t), "--namespace=kube-system", "get", "leases", "--output=name")
	if strings.Contains(leases, "vipboot") {
		t.Errorf("the lock remains:\n%s", leases)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
