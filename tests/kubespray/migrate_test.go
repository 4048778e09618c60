//go:build kubespray

package kubespray

import (
	"slices"
	"testing"

	"vipboot.kubevip/tests/lab"
)

func TestMigrate(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 2, older, newer)
	c.inTurn(t,
		stage{"migrate", c.migrate}, stage{"unfinished", c.rerun}, stage{"finish", c.finishMove},
		stage{"rerun", c.rerun}, stage{"upgrade", c.upgrade}, stage{"remove", c.remove}, stage{"replace", c.replace},
		stage{"scale", c.scale},
	)
}

func (c *cluster) migrate(t *testing.T) {
	old := c.Endpoint()
	c.SetVIP("192.0.2.101")
	c.MeasureMove(t, lab.Smooth, []string{old}, func() { c.own(t, "migrate", nil) })
	c.wantPodsServed(t)
}

func (c *cluster) finishMove(t *testing.T) {
	c.MeasureMove(t, lab.Smooth, []string{c.Endpoint()}, func() {
		c.own(t, "migrate", lab.Vars{"kube_vip_migrate_finish": true})
	})
	c.WantUnused(t, lab.DefaultVIP+":6443", slices.Concat(c.members, c.workers))
}

func (c *cluster) rerun(t *testing.T) {
	before := c.kubeVIPs(t)
	c.measure(t, lab.Smooth, func() { c.run(t, "cluster.yml").MustSucceed(t) })
	if !slices.Equal(before, c.kubeVIPs(t)) {
		t.Error("a kube-vip was restarted")
	}
	c.own(t, "status", nil)
}
