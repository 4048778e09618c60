//go:build cluster

package cluster

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"vipboot.kubevip/tests/lab"
)

var (
	runs   = flag.Int("runs", 1, "how many times to measure each rollout")
	atOnce = flag.Bool("at-once", false, "also measure each change with all manifests replaced at once")
)

// Changes that kube-vip survives, or not, although the module accepts each.
var (
	absentImage = lab.Vars{"kube_vip_image_tag": "v1.0.99"}
	exitsAtOnce = lab.Vars{"kube_vip_extra_args": []string{"--no-such-flag"}}
	neverLeads  = lab.Vars{"kube_vip_extra_env": lab.Vars{"kubernetes_addr": "https://127.0.0.1:1"}}
)

// nextSettings makes the inventory differ from the nodes in a harmless way, and returns text that marks the new manifest.
func nextSettings(l *lab.Lab) (mark string) {
	env, _ := l.Vars["kube_vip_extra_env"].(lab.Vars)
	last, _ := env["vip_arpRate"].(int)
	rate := max(last, 3000) + 1
	l.Vars["kube_vip_extra_env"] = lab.Vars{"vip_arpRate": rate}
	return fmt.Sprint(rate)
}

func TestRolloutOutage(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{Nodes: 3})
	l.Up(t)
	inTurn(t, l,
		scenario{"ordinary", func(t *testing.T, l *lab.Lab) { costsAtMostTwoSeconds(t, l, func() { nextSettings(l) }) }},
		scenario{"adoption", func(t *testing.T, l *lab.Lab) { costsAtMostTwoSeconds(t, l, func() { runKubespraysPod(t, l) }) }},
		scenario{"absent_image", func(t *testing.T, l *lab.Lab) { costsNothing(t, l, absentImage, "ErrImageNeverPull") }},
		scenario{"exit", func(t *testing.T, l *lab.Lab) { costsNothing(t, l, exitsAtOnce, "unknown flag: --no-such-flag") }},
	)
}

func costsAtMostTwoSeconds(t *testing.T, l *lab.Lab, prepare func()) {
	for range *runs {
		prepare()
		wantSmoothRollout(t, l, lab.Play{})
		if *atOnce {
			prepare()
			stop := l.Probe(t)
			writeAllAtOnce(t, l, nil)
			waitForNewPods(t, l)
			t.Logf("all at once: %s", stop())
		}
	}
}

func wantSmoothRollout(t *testing.T, l *lab.Lab, play lab.Play) {
	t.Helper()
	holder := l.Holder(t)
	result, outage := probed(t, l, play)
	t.Logf("one at a time: %s; the play took %s", outage, result.MustSucceed(t).Took.Round(time.Second))
	wantOneAtATime(t, l, holder)
	// Older kubelets stall on the VIP as it moves, so the bound is for the release that the docs name.
	if outage.Total > 2*time.Second && l.KubeAtLeast(34) {
		t.Error("want at most 2 s of outage")
	}
}

func costsNothing(t *testing.T, l *lab.Lab, broken lab.Vars, cause string) {
	before := manifests(t, l)
	for range *runs {
		result, outage := probed(t, l, lab.Play{Vars: broken})
		t.Logf("one at a time: %s; the play took %s", outage, result.Took.Round(time.Second))
		if result.MustSay(t, cause, "did not touch this node"); result.OK || outage.Failed > 0 {
			t.Errorf("want a failed play and no outage:\n%s", result.Output)
		}
		wantManifests(t, l, before)
		if *atOnce {
			stop := l.Probe(t)
			writeAllAtOnce(t, l, broken)
			time.Sleep(15 * time.Second)
			t.Logf("all at once: %s, and when the probe ends: %v", stop(), l.Ready())
			l.Ansible(t, lab.Play{}).MustSucceed(t)
			wantManifests(t, l, before)
		}
	}
}

func writeAllAtOnce(t *testing.T, l *lab.Lab, vars lab.Vars) {
	t.Helper()
	l.Ansible(t, lab.Play{Vars: vars, Args: []string{"--extra-vars=kube_vip_rollout_timeout=0"}}).MustSucceed(t)
}

// waitForNewPods waits until each kubelet has reported a running pod that is newer than its manifest.
func waitForNewPods(t *testing.T, l *lab.Lab) {
	t.Helper()
	for _, n := range l.Nodes {
		written := strings.TrimSpace(n.Run(t, "date", "--utc", "--reference", lab.Manifest, "+%FT%TZ"))
		lab.Eventually(t, func() error {
			started, err := n.Kubectl(lab.AdminConf, "--namespace=kube-system", "get", "pod", "kube-vip-"+n.Name,
				"--output=jsonpath={.status.containerStatuses[0].state.running.startedAt}")
			if err == nil && started < written {
				err = fmt.Errorf("%s has no new pod yet", n)
			}
			return err
		})
	}
	l.WaitHealthy(t)
}

// runKubespraysPod gives each node the Pod as it differs under kubespray, and takes away this project's state.
func runKubespraysPod(t *testing.T, l *lab.Lab) {
	holder := l.Holder(t)
	for _, n := range append(l.Others(holder), holder) {
		pod := n.Pod(t)
		pod.Spec.Priority, pod.Spec.PriorityClassName, pod.Spec.Containers[0].VolumeMounts[0].ReadOnly = nil, "", false
		for index, entry := range pod.Spec.Containers[0].Env {
			if entry.Name == "vip_arp" {
				pod.Spec.Containers[0].Env[index].Value = "True"
			}
		}
		volume := lab.KubeconfigVolume(t, pod)
		if volume.Type = nil; n == l.Nodes[0] {
			volume.Path = lab.SuperAdminConf
		}
		n.WritePod(t, pod)
		n.Run(t, "rm", "-r", "/var/lib/vipboot.kubevip")
		if n != holder {
			time.Sleep(3 * time.Second)
		}
	}
	waitForNewPods(t, l)
}

// wantOneAtATime goes by when containerd made the containers, not by what the play says.
func wantOneAtATime(t *testing.T, l *lab.Lab, last *lab.Node) {
	t.Helper()
	made := containers(t, l)
	order := slices.SortedFunc(maps.Keys(made), func(a, b string) int { return made[a].Created.Compare(made[b].Created) })
	if order[len(order)-1] != last.Name {
		t.Errorf("the order was %v, want %s last", order, last)
	}
	for index := range order[1:] {
		if gap := made[order[index+1]].Created.Sub(made[order[index]].Created); gap < 5*time.Second {
			t.Errorf("%s followed %s after %s", order[index+1], order[index], gap)
		}
	}
}

func manifests(t *testing.T, l *lab.Lab) map[string]string {
	t.Helper()
	texts := map[string]string{}
	for _, n := range l.Nodes {
		texts[n.Name] = n.ReadFile(t, lab.Manifest)
	}
	return texts
}

func wantManifests(t *testing.T, l *lab.Lab, want map[string]string) {
	t.Helper()
	if diff := cmp.Diff(want, manifests(t, l)); diff != "" {
		t.Fatalf("the manifests differ (-want +have):\n%s", diff)
	}
	l.WaitHealthy(t)
}
