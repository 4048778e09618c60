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

var unwired = flag.Bool("unwired", false, "also measure the upgrade with kubespray's own tasks")

func TestLifeCycle(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 2, older, newer)
	c.inTurn(t,
		stage{"reorder", c.reorder}, stage{"repair", c.repair}, stage{"refusal", c.refusal},
		stage{"upgrade", c.upgrade}, stage{"remove", c.remove}, stage{"replace", c.replace}, stage{"scale", c.scale},
		stage{"reset", c.reset}, stage{"reinstall", c.install},
	)
}

func TestUpgradeUnwired(t *testing.T) {
	if !*unwired {
		t.Skip("this only measures; give FLAGS=-unwired")
	}
	c := newCluster(t, 1, older, newer)
	c.run(t, "cluster.yml").MustSucceed(t)
	c.UseAdminConf(t, c.members[0])
	c.Vars["kube_version"] = newer
	c.measure(t, time.Hour, func() { c.run(t, "upgrade-cluster.yml").MustSucceed(t) })
}

func (c *cluster) reorder(t *testing.T) {
	c.members = slices.Concat(c.members[1:], c.members[:1])
	c.rerun(t)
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
	stop := c.RebootWhenAsked(t)
	c.measure(t, time.Second, func() {
		c.run(t, "upgrade-cluster.yml", `--extra-vars={"system_upgrade": true, "system_upgrade_reboot": "always"}`).
			MustSucceed(t)
	})
	if reboots := stop(); reboots != len(c.members)+len(c.workers) {
		t.Errorf("%d nodes were rebooted", reboots)
	}
	c.wantPodsServed(t)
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
	// This node ran kubeadm init. kubespray can remove it since it was put last.
	last := c.members[2]
	c.own(t, "handover", lab.Vars{"kube_vip_handover_to": last.Name})
	c.measure(t, time.Second, func() { c.run(t, "remove-node.yml", "--extra-vars=node="+last.Name).MustSucceed(t) })
	c.wantNothingOn(t, last)
	roles := c.kubectl(t, "get", "roles,rolebindings", "--namespace=kube-system", "--output=name")
	if strings.Contains(roles, last.Name) || !strings.Contains(roles, c.members[0].Name) {
		t.Error(roles)
	}
}

func (c *cluster) replace(t *testing.T) {
	c.members[2].Replace(t)
	c.measure(t, time.Second, func() { c.run(t, "cluster.yml").MustSucceed(t) })
	c.own(t, "status", nil)
	c.own(t, "drill", nil)
}

func (c *cluster) scale(t *testing.T) {
	before := c.kubeVIPs(t)
	c.workers = c.Hosts
	c.measure(t, lab.Smooth, func() { c.run(t, "scale.yml").MustSucceed(t) })
	c.wantPodsServed(t)
	if !slices.Equal(before, c.kubeVIPs(t)) {
		t.Error("a kube-vip was restarted")
	}
}

func (c *cluster) reset(t *testing.T) {
	c.run(t, "reset.yml").MustSucceed(t)
	for _, n := range c.members {
		c.wantNothingOn(t, n)
	}
}
