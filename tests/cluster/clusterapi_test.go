//go:build cluster

package cluster

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"vipboot.kubevip/tests/lab"
)

const bootstrapped = "/run/cluster-api/bootstrap-success.complete"

// machines is a lab whose Nodes are those in the cluster. Its one Host is for the machine that replaces the next.
type machines struct {
	*lab.Lab
	joins map[*lab.Node]string
}

func TestClusterAPI(t *testing.T) {
	t.Parallel()
	m := machines{Lab: lab.New(t, lab.Options{Nodes: 4, Systemd: true, CloudInit: true})}
	var first string
	// Its API server ends with this step.
	if !t.Run("bootstrap_data", func(t *testing.T) { first, m.joins = bootstrapData(t, m.Lab) }) {
		return
	}
	m.Nodes, m.Hosts = m.Nodes[:3], m.Nodes[3:]
	inTurn(t, m.Lab, stage("up", func(t *testing.T) {
		out := m.boot(t, m.Nodes[0], first)
		lab.Result{Output: out}.MustSay(t, "kube-vip mounts "+lab.SuperAdminConf, "kube-vip mounts "+lab.AdminConf)
		for _, n := range m.Nodes[1:] {
			m.boot(t, n, m.joins[n])
		}
		wantMounts(t, m.Lab, lab.AdminConf)
		m.waitReady(t)
	}), stage("another_lease", m.anotherLeaseIsRefused), stage("replace", func(t *testing.T) {
		for _, old := range slices.Clone(m.Nodes) {
			m.replace(t, old)
		}
		t.Log(m.Nodes[0].Run(t, command, "status"))
	}))
}

func (m *machines) boot(t *testing.T, n *lab.Node, userData string) string {
	t.Helper()
	installCommand(t, n)
	out := n.CloudInit(t, userData)
	if !n.Exists(bootstrapped) || strings.Contains(out, "\nerror: ") {
		t.Fatal(out)
	}
	return out
}

func (m *machines) waitReady(t *testing.T) {
	m.WaitGreen(t)
	for _, n := range m.Nodes {
		lab.Eventually(t, func() error {
			_, err := n.Try("sh", "-c", command+" status | grep shutdown,drain")
			return err
		})
	}
}

func (m *machines) anotherLeaseIsRefused(t *testing.T) {
	n, line := m.Hosts[0], "kube_vip_arp_enabled: true\n"
	installCommand(t, n)
	userData := strings.Replace(m.joins[n], line, line+"      kube_vip_leasename: another\n", 1)
	lab.Result{Output: n.CloudInit(t, userData)}.MustSay(t, "the two would hold side by side")
	if n.Exists(bootstrapped) || n.Exists(lab.Manifest) || n.Exists(lab.AdminConf) {
		t.Error("it has joined, or has a kube-vip")
	}
	n.Replace(t)
}

// replace does as KubeadmControlPlane does: the new machine joins, and the old one is drained, taken out of etcd,
// and switched off without a shutdown. The old one holds the VIP, which is the worst case.
func (m *machines) replace(t *testing.T, old *lab.Node) {
	if holder := m.Holder(t); holder != old {
		holder.Run(t, command, "handover", "--to", old.Name)
	}
	next, stays := m.Hosts[0], m.Others(old)[0]
	m.Measure(t, smooth, lab.LongestPause, func() {
		m.boot(t, next, m.joins[next])
		m.Nodes = append(slices.Clip(m.Nodes), next)
		m.waitReady(t)
		if m.Holder(t) != old {
			t.Errorf("the VIP has left %s while %s joined", old, next)
		}
		kubectl(t, stays, "drain", old.Name, "--ignore-daemonsets")
		m.MakeEtcdLeader(t, stays)
		old.RemoveEtcdMember(t, stays)
		time.Sleep(5 * time.Second)
		old.PowerOff(t)
		kubectl(t, stays, "delete", "node", old.Name)
		m.Nodes, m.Hosts = m.Others(old), []*lab.Node{old}
	})
	old.Replace(t)
	m.waitReady(t)
	lab.Eventually(t, func() error {
		all := kubectl(t, stays, "--namespace=kube-system", "get", "deployments", "--output=name")
		if strings.Count(all, "\n") != len(m.Nodes) {
			return errors.New("want one Deployment for each Node, have " + all)
		}
		return nil
	})
}
