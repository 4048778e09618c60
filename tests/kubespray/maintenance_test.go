//go:build kubespray

package kubespray

import (
	"flag"
	"testing"

	"vipboot.kubevip/tests/lab"
)

var runs = flag.Int("runs", 1, "how often each shutdown and renewal is measured")

func TestMaintenance(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1, newer)
	c.inTurn(t,
		stage{"renewal", c.renewal}, stage{"etcd", c.restartEtcd},
		stage{"shutdown", func(t *testing.T) { c.MeasureShutdowns(t, *runs) }},
		stage{"engine", c.changeEngine},
	)
}

func TestStackedEtcd(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1, newer)
	c.Vars["etcd_deployment_type"] = "kubeadm"
	c.inTurn(t, stage{"renewal", c.renewal})
}

// Each node leads etcd in its turn, which is the worst case.
func (c *cluster) renewal(t *testing.T) {
	for range *runs {
		c.WaitGreen(t)
		c.Measure(t, 3*lab.Smooth, lab.LongestPause, func() {
			for _, n := range c.Nodes {
				c.MakeEtcdLeader(t, n)
				// The script renews only while its timer has no next firing, as is so when the timer starts it.
				n.Run(t, "sh", "-ec", "systemctl stop $0.timer; systemctl start $0.service; systemctl start $0.timer",
					"k8s-certs-renew")
			}
		})
		for _, n := range c.Nodes {
			n.WantKubeVIPOnNewCertificate(t)
		}
		c.own(t, "status", nil)
	}
}

func (c *cluster) restartEtcd(t *testing.T) {
	started := func() (times string) {
		return c.Nodes[0].Run(t, "systemctl", "show", "--property=MainPID", "etcd")
	}
	before := started()
	c.MakeEtcdLeader(t, c.Holder(t))
	c.Vars["etcd_log_level"] = "warn"
	c.measure(t, lab.Smooth, func() { c.run(t, "cluster.yml", "--tags=etcd").MustSucceed(t) })
	if started() == before {
		t.Error("etcd was not restarted")
	}
	c.WaitGreen(t)
}

// The lab's mounts cannot be deleted, and it has no CRI-O, so the play ends when the node's engine has stopped.
func (c *cluster) changeEngine(t *testing.T) {
	n := c.Holder(t)
	c.measure(t, lab.Smooth, func() {
		c.run(t, "cluster.yml", "--tags=container-engine", "--limit="+n.Name,
			"--extra-vars=container_manager=crio download_retries=1").MustFail(t)
	})
	if _, err := n.Try("systemctl", "is-active", "containerd"); err == nil || c.Holder(t) == n {
		t.Errorf("%s still runs containerd, or has the VIP", n)
	}
}
