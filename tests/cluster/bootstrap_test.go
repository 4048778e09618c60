//go:build cluster

package cluster

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"vipboot.kubevip/tests/lab"
)

// leaderSeen is in kube-vip's log once it has read the lease.
const leaderSeen = "New leader"

var failovers = flag.Int("failovers", 3, "how many times to power off the VIP's holder")

// The control: it shows that the lab can see the deadlock the role exists to avoid.
func TestBootstrapDeadlocksOnAdminConf(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{Nodes: 1})
	if !l.KubeAtLeast(29) {
		t.Skip("before Kubernetes 1.29 admin.conf needs no binding")
	}
	first := l.Nodes[0]
	l.Ansible(t, lab.Play{Vars: lab.Vars{"kube_vip_admin_conf": "admin.conf"}}).MustSucceed(t)

	stop := l.Probe(t)
	if err := first.InitWithin(20 * time.Second); err == nil {
		t.Fatal("kubeadm init succeeded")
	}
	first.WaitForLog(t, lab.KubeVIP, `is forbidden: User "kubernetes-admin"`)
	if outage := stop(); outage.Failed != outage.Requests {
		t.Errorf("the VIP answered: %s", outage)
	}
	if holders := l.Holders(t); len(holders) > 0 {
		t.Errorf("the VIP is on %v", holders)
	}
}

func TestBootstrapThreeNodes(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{Nodes: 3})
	l.Up(t)
	inTurn(t, l,
		scenario{"fresh", comesUpThroughTheVIP},
		scenario{"watch", aWatchNeedsNoVersion},
		scenario{"command_status", statusIsGreenOnEachNode},
		scenario{"rerun", rerunChangesNothing},
		scenario{"stray_directory", strayDirectoryIsHealed},
		scenario{"reorder", newFirstNodeTakesTheVIP},
		scenario{"failover", vipMovesWhenItsHolderDies},
	)
}

func comesUpThroughTheVIP(t *testing.T, l *lab.Lab) {
	holder := l.Holder(t)
	// admin.conf names the VIP, so this also checks the certificate for it.
	kubectl := []string{"kubectl", "--kubeconfig", lab.AdminConf}
	asker := l.Others(holder)[0]
	if out := asker.Run(t, append(kubectl, "config", "view")...); !strings.Contains(out, l.Endpoint()) {
		t.Errorf("admin.conf does not name the VIP:\n%s", out)
	}
	nodes := asker.Run(t, append(kubectl, "get", "nodes", "--output=name",
		"--selector=node-role.kubernetes.io/control-plane")...)
	if want := "node/cp1\nnode/cp2\nnode/cp3\n"; nodes != want {
		t.Errorf("the control planes are %q, want %q", nodes, want)
	}
	leader := asker.Run(t, append(kubectl, "--namespace=kube-system", "get", "lease", "plndr-cp-lock",
		"--output=jsonpath={.spec.holderIdentity}")...)
	if leader != holder.Name {
		t.Errorf("%s has the VIP, but %s has the lease", holder, leader)
	}
	lab.WantMounts(t, l.Nodes, lab.AdminConf)
}

func rerunChangesNothing(t *testing.T, l *lab.Lab) {
	before := snapshot(t, l)
	stop := l.Probe(t)
	l.Ansible(t, lab.Play{}).MustChangeNothing(t)
	// A kubelet acts on a new manifest within a second or two.
	time.Sleep(3 * time.Second)
	if outage := stop(); outage.Failed > 0 {
		t.Errorf("the API was %s: %v", outage, outage.First)
	}
	if diff := cmp.Diff(before, snapshot(t, l)); diff != "" {
		t.Errorf("the nodes changed (-before +after):\n%s", diff)
	}
}

func strayDirectoryIsHealed(t *testing.T, l *lab.Lab) {
	// What the reorder bug left on a joined node that had become the first.
	order := joinedFollowerFirst(t, l)
	broken := order[0]
	pod := broken.Pod(t)
	volume := lab.KubeconfigVolume(t, pod)
	volume.Path, volume.Type = lab.SuperAdminConf, nil
	broken.WritePod(t, pod)
	broken.WaitForLog(t, lab.KubeVIP, "serviceaccount/token")
	lab.Eventually(t, func() error {
		c, err := broken.Container(lab.KubeVIP)
		if err == nil && (c.Kubeconfig != lab.SuperAdminConf || c.Restarts == 0) {
			err = fmt.Errorf("kube-vip is not in a crash loop: %+v", c)
		}
		return err
	})
	broken.Run(t, "test", "-d", lab.SuperAdminConf)

	result := l.Ansible(t, lab.Play{ControlPlanes: order}).MustSucceed(t)
	for _, n := range l.Nodes {
		if changed := result.Changed[n.Name] > 0; changed != (n == broken) {
			t.Errorf("%s changed: %t, with %s broken:\n%s", n, changed, broken, result.Output)
		}
	}
	if broken.Exists(lab.SuperAdminConf) {
		t.Errorf("%s is still there", lab.SuperAdminConf)
	}
	lab.WantMounts(t, l.Nodes, lab.AdminConf)
	l.WaitHealthy(t)
	broken.WaitForLog(t, lab.KubeVIP, leaderSeen)
}

func newFirstNodeTakesTheVIP(t *testing.T, l *lab.Lab) {
	order := joinedFollowerFirst(t, l)
	first, others := order[0], order[1:]
	// The second policy never asks the API server, so only the files guide it.
	for _, policy := range []string{"admin", "kubespray"} {
		play := lab.Play{ControlPlanes: order, Vars: lab.Vars{"kube_vip_credentials": policy}}
		l.Ansible(t, play).MustChangeNothing(t)
	}
	lab.WantMounts(t, l.Nodes, lab.AdminConf)
	l.WaitHealthy(t)

	for _, n := range others {
		n.PowerOff(t)
	}
	if holder := l.Holder(t); holder != first {
		t.Errorf("%s has the VIP, want %s", holder, first)
	}
	for _, n := range others {
		n.PowerOn(t)
	}
	l.WaitHealthy(t)
}

func vipMovesWhenItsHolderDies(t *testing.T, l *lab.Lab) {
	// A follower polls every 1 to 2.2 s. It may see the last renewal one poll
	// late, waits out the 5 s lease, and acts at its next poll: about 10 s at worst.
	const limit = 13 * time.Second
	for range *failovers {
		old := l.Holder(t)
		stop := l.Probe(t)
		old.PowerOff(t)
		holder := l.Holder(t)
		outage := stop()
		t.Logf("%s to %s: %s", old, holder, outage)
		if outage.Failed == 0 || outage.Longest > limit {
			t.Errorf("want an outage, and one of at most %s", limit)
		}
		old.PowerOn(t)
		l.WaitHealthy(t)
	}
}

// joinedFollowerFirst orders the nodes so that the first neither ran kubeadm
// init nor holds the VIP.
func joinedFollowerFirst(t *testing.T, l *lab.Lab) []*lab.Node {
	t.Helper()
	first := l.Nodes[1]
	if first == l.Holder(t) {
		first = l.Nodes[2]
	}
	return slices.Insert(l.Others(first), 0, first)
}

// snapshot holds each node's manifest file and running containers.
func snapshot(t *testing.T, l *lab.Lab) map[string][]string {
	t.Helper()
	nodes := map[string][]string{}
	for _, n := range l.Nodes {
		nodes[n.Name] = append(n.RunningContainers(t), n.Run(t, "stat", "--format=%i %a %y", lab.Manifest))
	}
	return nodes
}
