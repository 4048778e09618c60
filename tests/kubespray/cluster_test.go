//go:build kubespray

package kubespray

import (
	"slices"
	"testing"
	"time"

	"vipboot.kubevip/tests/lab"
)

const (
	older, newer = "1.33.4", "1.34.3"
	state        = "/var/lib/vipboot.kubevip"
)

type cluster struct {
	*lab.Lab
	checkout string
	// members are the control planes, in the inventory's order.
	members, workers []*lab.Node
}

// newCluster has three control planes. The first of the other hosts is a worker.
func newCluster(t *testing.T, hosts int, releases ...string) *cluster {
	c := &cluster{checkout: lab.RequireKubespray(t)}
	c.Lab = lab.New(t, lab.Options{Nodes: 3, Hosts: hosts, Kubespray: releases})
	c.members, c.workers = c.Nodes, c.Hosts[:1]
	return c
}

type stage struct {
	name string
	run  func(*testing.T)
}

// inTurn wires the checkout, installs the cluster, and runs the stages until one fails.
func (c *cluster) inTurn(t *testing.T, stages ...stage) {
	c.Wire(t, c.checkout).MustSucceed(t)
	for _, next := range append([]stage{{"install", c.install}}, stages...) {
		if !t.Run(next.name, next.run) {
			return
		}
	}
}

func (c *cluster) run(t *testing.T, playbook string, args ...string) lab.Result {
	t.Helper()
	play := lab.KubesprayPlay(t, c.checkout, playbook, args...)
	play.ControlPlanes, play.Workers = c.members, c.workers
	// It says when each task began.
	play.Env = append(play.Env, "ANSIBLE_CALLBACKS_ENABLED=ansible.posix.profile_tasks")
	result := c.Ansible(t, play)
	t.Logf("%s took %.0f s", playbook, result.Took.Seconds())
	// The whole is in the lab's logs.
	result.Output = result.Output[max(0, len(result.Output)-12000):]
	return result
}

func (c *cluster) own(t *testing.T, playbook string, vars lab.Vars) lab.Result {
	t.Helper()
	return c.Ansible(t, lab.Play{
		Playbook: "vipboot.kubevip." + playbook, ControlPlanes: c.members, Workers: c.workers, Vars: vars,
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

// measure leaves the watch unjudged, as a play of kubespray's takes all the CPU that it can get.
func (c *cluster) measure(t *testing.T, limit time.Duration, operation func()) {
	t.Helper()
	c.Measure(t, limit, time.Hour, operation)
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
	if left := n.Run(t, "find", "/etc/systemd", "/usr/local", "-name", "kubevip*"); left != "" {
		t.Errorf("%s still has %s", n, left)
	}
}

func (c *cluster) install(t *testing.T) {
	c.run(t, "cluster.yml").MustSucceed(t)
	c.UseAdminConf(t, c.members[0])
	for _, n := range c.members {
		if n.MountedKubeconfig(t) == lab.SuperAdminConf {
			t.Errorf("%s is left on super-admin.conf", n)
		}
	}
	c.own(t, "status", nil).MustSay(t, "shutdown,renewal")
	c.own(t, "drill", nil)
	c.members[0].WriteFile(t, "/root/client.yml", clients)
	c.kubectl(t, "apply", "--filename=/root/client.yml")
	c.wantPodsServed(t)
}

// Each worker gets a pod that stands for a client.
const clients = `{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: client}, spec: {
  selector: {matchLabels: {app: client}},
  template: {metadata: {labels: {app: client}},
    spec: {terminationGracePeriodSeconds: 1, containers: [{name: client, image: lab.invalid/pause}]}}}}`

// wantPodsServed asks from each worker's pod, through kube-proxy and through the VIP.
func (c *cluster) wantPodsServed(t *testing.T) {
	t.Helper()
	for _, n := range c.workers {
		lab.Eventually(t, func() error {
			_, err := n.Try("sh", "-ec", `for server in 10.233.0.1 $0; do
				nsenter --net=$(ls /run/netns/cni-*) curl -sSfk --max-time 3 https://$server/readyz
			done`, c.Endpoint())
			return err
		})
	}
}
