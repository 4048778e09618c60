//go:build cluster

package cluster

import (
	"strings"
	"testing"

	"vipboot.kubevip/tests/lab"
)

// The steps of the guides to uninstalling and taking over, with the Pod that kubespray itself renders.
// It runs alone, since kubespray keeps two cores busy.
func TestKubesprayGoingBackAndAdopting(t *testing.T) {
	checkout := lab.RequireKubespray(t)
	l := lab.New(t, lab.Options{Nodes: 3})
	l.Vars["kube_vip_version"] = strings.TrimPrefix(l.KubeVIPVersion, "v")
	l.Up(t)
	for range *runs {
		goBack(t, l, checkout)
		l.Wire(t, checkout).MustSucceed(t)
		theirs := manifests(t, l)
		l.Ansible(t, lab.ClusterPlay(t, checkout, "--check", "--diff")).MustSucceed(t).MustSay(t, "+ type: File")
		wantManifests(t, l, theirs)

		wantSmoothRollout(t, l, lab.ClusterPlay(t, checkout))
		wantMounts(t, l, lab.AdminConf)
		l.Ansible(t, lab.ClusterPlay(t, checkout)).MustChangeNothing(t)
	}
}

func goBack(t *testing.T, l *lab.Lab, checkout string) {
	l.Wire(t, checkout, "--extra-vars=unwire=true").MustSucceed(t)
	stop := l.Probe(t)
	l.Ansible(t, lab.ClusterPlay(t, checkout)).MustSucceed(t)
	waitForNewPods(t, l)
	t.Logf("kubespray's own tasks: %s", stop())
	for _, n := range l.Nodes {
		if lab.KubeconfigVolume(t, n.Pod(t)).Type != nil {
			t.Fatalf("%s does not have kubespray's Pod", n)
		}
		n.Run(t, "rm", "-r", "/var/lib/vipboot.kubevip")
	}
}
