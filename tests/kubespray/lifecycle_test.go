//go:build kubespray

package kubespray

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"vipboot.kubevip/tests/lab"
)

const (
	older, newer = "1.33.4", "1.34.3"
	state        = "/var/lib/vipboot.kubevip"
)

var unwired = flag.Bool("unwired", false, "also measure the upgrade with kubespray's own tasks")

type cluster struct {
	*lab.Lab
	checkout string
	// members are the control planes, in the inventory's order.
	members []*lab.Node
}

func newCluster(t *testing.T) *cluster {
	c := &cluster{checkout: lab.RequireKubespray(t)}
	c.Lab = lab.New(t, lab.Options{Nodes: 3, Hosts: 1, Kubespray: []string{older, newer}})
	c.members = c.Nodes
	return c
}

func (c *cluster) run(t *testing.T, playbook string, args ...string) lab.Result {
	t.Helper()
	play := lab.KubesprayPlay(t, c.checkout, playbook, args...)
	play.ControlPlanes, play.Workers = c.members, c.Hosts
	// It says when each task began.
	play.Env = append(play.Env, "ANSIBLE_CALLBACKS_ENABLED=ansible.posix.profile_tasks")
	result := c.Ansible(t, play)
	t.Logf("%s took %.0f s", playbook, result.Took.Seconds())
	// The whole is in the lab's logs.
	result.Output = result.Output[max(0, len(result.Output)-12000):]
	return result
}

func (c *cluster) own(t *testing.T, playbook string, vars lab.Vars) {
	t.Helper()
	c.Ansible(t, lab.Play{
		Playbook: "vipboot.kubevip." + playbook, ControlPlanes: c.members, Workers: c.Hosts, Vars: vars,
	}).MustSucceed(t)
}

func (c *cluster) kubectl(t *testing.T, arguments ...string) string {
	t.Helper()
	out, err := c.members[0].Kubectl(lab.AdminConf, arguments...)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

func (c *cluster) measure(t *testing.T, limit time.Duration, operation func()) {
	t.Helper()
	stopProbe, stopWatch := c.Probe(t), c.Watch(t)
	operation()
	time.Sleep(4 * time.Second)
	outage, pause := stopProbe(), stopWatch()
	t.Logf("%s; the watch paused for at most %.1f s\n%s", outage, pause.Seconds(), strings.Join(outage.Gaps, "\n"))
	if outage.Total > limit {
		t.Errorf("want at most %s", limit)
	}
}

func (c *cluster) kubeVIPs(t *testing.T) (ids []string) {
	t.Helper()
	for _, n := range c.Nodes {
		container, err := n.Container(lab.KubeVIP)
		if err != nil {
			t.Fatal(err)
		}
		ids = append(ids, container.ID)
	}
	return ids
}

func (c *cluster) wantNothingOn(t *testing.T, n *lab.Node) {
	t.Helper()
	if slices.Contains(c.Holders(t), n) || n.Exists(state) || n.Exists(lab.Manifest) {
		t.Errorf("%s still has the VIP, the state or the manifest", n)
	}
}

func TestLifeCycle(t *testing.T) {
	c := newCluster(t)
	c.Wire(t, c.checkout).MustSucceed(t)
	for _, stage := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"install", c.install}, {"reorder", c.reorder}, {"repair", c.repair}, {"refusal", c.refusal},
		{"upgrade", c.upgrade},
		{"remove", c.remove}, {"add", c.add}, {"reset", c.reset}, {"reinstall", c.install},
	} {
		if !t.Run(stage.name, stage.run) {
			return
		}
	}
}

func TestUpgradeUnwired(t *testing.T) {
	if !*unwired {
		t.Skip("this only measures; give FLAGS=-unwired")
	}
	c := newCluster(t)
	c.run(t, "cluster.yml").MustSucceed(t)
	c.UseAdminConf(t, c.members[0])
	c.Vars["kube_version"] = newer
	c.measure(t, time.Hour, func() { c.run(t, "upgrade-cluster.yml").MustSucceed(t) })
}

func (c *cluster) install(t *testing.T) {
	c.run(t, "cluster.yml").MustSucceed(t)
	c.UseAdminConf(t, c.members[0])
	for _, n := range c.members {
		if n.MountedKubeconfig(t) == lab.SuperAdminConf {
			t.Errorf("%s is left on super-admin.conf", n)
		}
	}
	c.own(t, "status", nil)
	c.own(t, "drill", nil)
}

func (c *cluster) reorder(t *testing.T) {
	before := c.kubeVIPs(t)
	c.members = slices.Concat(c.members[1:], c.members[:1])
	c.measure(t, 200*time.Millisecond, func() { c.run(t, "cluster.yml").MustSucceed(t) })
	if !slices.Equal(before, c.kubeVIPs(t)) {
		t.Error("a kube-vip was restarted")
	}
}

func (c *cluster) repair(t *testing.T) {
	n := c.Others(c.Holder(t))[0]
	n.Run(t, "systemctl", "stop", "kubelet")
	n.Run(t, "kubeadm", "certs", "renew", "admin.conf")
	c.measure(t, time.Second, func() { c.run(t, "cluster.yml", "--tags=node,control-plane").MustSucceed(t) })
	c.WaitHealthy(t)
	c.own(t, "status", nil)
}

// The last node has the refused setting, so that no node is upgraded before its turn comes.
func (c *cluster) refusal(t *testing.T) {
	refused := fmt.Sprintf(`{"kube_version": %q, "kube_vip_renewdeadline": "{{ 9 if inventory_hostname == '%s' `+
		`else 3 }}"}`, newer, c.members[2])
	c.run(t, "upgrade-cluster.yml", "--extra-vars", refused).MustFail(t).MustSay(t, "kube_vip_renewdeadline")
	nodes := c.kubectl(t, "get", "nodes")
	if strings.Contains(nodes, "SchedulingDisabled") || strings.Contains(nodes, newer) {
		t.Error(nodes)
	}
}

func (c *cluster) upgrade(t *testing.T) {
	c.Vars["kube_version"] = newer
	c.measure(t, time.Second, func() { c.run(t, "upgrade-cluster.yml").MustSucceed(t) })
	nodes := c.kubectl(t, "get", "nodes")
	if strings.Contains(nodes, "SchedulingDisabled") || strings.Contains(nodes, older) {
		t.Error(nodes)
	}
	c.own(t, "status", nil)
}

func (c *cluster) remove(t *testing.T) {
	// Up to here kube-vip has mounted admin.conf, which an upgrade renews.
	// From here it has RBAC, which must go with its node.
	c.Vars["kube_vip_credentials"] = "scoped"
	c.own(t, "settle", nil)
	// kubespray cannot remove the first.
	last := c.members[2]
	c.own(t, "handover", lab.Vars{"kube_vip_handover_to": last.Name})
	c.measure(t, time.Second, func() { c.run(t, "remove-node.yml", "--extra-vars=node="+last.Name).MustSucceed(t) })
	c.wantNothingOn(t, last)
	roles := c.kubectl(t, "get", "roles,rolebindings", "--namespace=kube-system", "--output=name")
	if strings.Contains(roles, last.Name) || !strings.Contains(roles, c.members[0].Name) {
		t.Error(roles)
	}
}

func (c *cluster) add(t *testing.T) {
	c.run(t, "cluster.yml").MustSucceed(t)
	c.own(t, "status", nil)
	c.own(t, "drill", nil)
}

func (c *cluster) reset(t *testing.T) {
	c.run(t, "reset.yml").MustSucceed(t)
	for _, n := range c.members {
		c.wantNothingOn(t, n)
	}
}
