//go:build cluster

package cluster

import (
	"testing"

	"vipboot.kubevip/tests/lab"
)

const (
	scopedConf = "/etc/kubernetes/kube-vip-scoped.conf"
	settle     = "vipboot.kubevip.settle"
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

// probed runs a play, and measures the API's outage until the play ends.
func probed(t *testing.T, l *lab.Lab, play lab.Play) (lab.Result, lab.Outage) {
	t.Helper()
	stop := l.Probe(t)
	result := l.Ansible(t, play)
	return result, stop()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
