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
	atOnce = flag.Bool("at-once", false, "also measure the ordinary change with all manifests replaced at once")
)

// Changes that kube-vip survives, or not, although the module accepts each.
var (
	absentImage = lab.Vars{"kube_vip_image_tag": "v1.0.99"}
	exitsAtOnce = lab.Vars{"kube_vip_extra_args": []string{"--no-such-flag"}}
	neverLeads  = lab.Vars{"kube_vip_extra_env": lab.Vars{"kubernetes_addr": "https://127.0.0.1:1"}}
)

// nextSettings makes the inventory differ from the nodes in a harmless way,
// and returns text that marks the new manifest.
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
		scenario{"ordinary", repeated(anOrdinaryChangeIsSmooth)},
		scenario{"status", statusNeedsOnlyItsThreeAnswers},
		scenario{"other_family", repeated(addingTheOtherFamilyIsSmooth)},
		scenario{"adoption", func(t *testing.T, l *lab.Lab) {
			runKubespraysPod(t, l)
			wantSmoothRollout(t, l, lab.Play{})
		}},
		scenario{
			"absent_image", func(t *testing.T, l *lab.Lab) { costsNothing(t, l, absentImage, "ErrImageNeverPull") },
		},
		scenario{
			"exit", func(t *testing.T, l *lab.Lab) { costsNothing(t, l, exitsAtOnce, "unknown flag: --no-such-flag") },
		},
	)
}

func TestRolloutIPv6(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{Nodes: 3, VIP: lab.IPv6VIP})
	l.Up(t)
	repeated(anOrdinaryChangeIsSmooth)(t, l)
}

func TestRolloutOnFewNodes(t *testing.T) {
	t.Parallel()
	for _, nodes := range []int{1, 2} {
		for family, vip := range map[string]string{"IPv4": lab.DefaultVIP, "IPv6": lab.IPv6VIP} {
			t.Run(fmt.Sprint(nodes, "_", family), func(t *testing.T) {
				t.Parallel()
				l := lab.New(t, lab.Options{Nodes: nodes, VIP: vip})
				l.Up(t)
				scenarios := []scenario{{"ordinary", anOrdinaryChangeIsSmooth}}
				if nodes == 1 {
					scenarios = append(scenarios, scenario{"mask", aNewMaskReplacesTheOld})
				}
				if nodes == 1 && vip == lab.DefaultVIP {
					scenarios = append(scenarios, scenario{"absent_image", repeated(func(t *testing.T, l *lab.Lab) {
						costsNothing(t, l, absentImage, "ErrImageNeverPull")
					})})
				}
				inTurn(t, l, append(scenarios, scenario{"other_family", addingTheOtherFamilyIsSmooth})...)
			})
		}
	}
}

func repeated(run func(*testing.T, *lab.Lab)) func(*testing.T, *lab.Lab) {
	return func(t *testing.T, l *lab.Lab) {
		for range *runs {
			run(t, l)
		}
	}
}

func anOrdinaryChangeIsSmooth(t *testing.T, l *lab.Lab) {
	nextSettings(l)
	wantSmoothRollout(t, l, lab.Play{})
	if *atOnce {
		nextSettings(l)
		stop := l.Probe(t)
		writeAllAtOnce(t, l, nil)
		waitForNewPods(t, l)
		t.Logf("all at once: %s", stop())
	}
}

func addingTheOtherFamilyIsSmooth(t *testing.T, l *lab.Lab) {
	const both = lab.DefaultVIP + "," + lab.IPv6VIP
	if l.Vars["kube_vip_address"] == both {
		l.Vars["kube_vip_address"] = l.VIP
		l.Ansible(t, lab.Play{Args: []string{"--extra-vars=kube_vip_force=true"}}).MustSucceed(t)
		waitForNewPods(t, l)
	}
	l.Vars["kube_vip_address"] = both
	wantSmoothRollout(t, l, lab.Play{})
	addresses := l.Holder(t).Run(t, "ip", "-o", "address", "show", "-tentative")
	if !strings.Contains(addresses, lab.DefaultVIP+"/") || !strings.Contains(addresses, lab.IPv6VIP+"/") {
		t.Errorf("the holder has:\n%s", addresses)
	}
}

func aNewMaskReplacesTheOld(t *testing.T, l *lab.Lab) {
	mask := map[string]string{lab.DefaultVIP: "25", lab.IPv6VIP: "112"}[l.VIP]
	measured(t, l, smooth, lab.Play{Vars: lab.Vars{"kube_vip_cidr": mask}}).MustSucceed(t)
	addresses := l.Nodes[0].Run(t, "ip", "-o", "address")
	if strings.Count(addresses, l.VIP+"/") != 1 || !strings.Contains(addresses, l.VIP+"/"+mask) {
		t.Errorf("want the VIP once, with the mask %s:\n%s", mask, addresses)
	}
	l.Ansible(t, lab.Play{}).MustSucceed(t)
}

func wantSmoothRollout(t *testing.T, l *lab.Lab, play lab.Play) {
	t.Helper()
	holder := l.Holder(t)
	output := strings.TrimSpace(measured(t, l, smooth, play).MustSucceed(t).MustSay(t,
		"holds the VIP. The new Pod has served it").Output)
	lines := strings.Count(output, "\n") + 1
	if play.Playbook == "" && play.Workers == nil && len(l.Nodes) == 3 && !strings.Contains(output, "[WARNING]") {
		t.Logf("%d lines:\n%s", lines, output)
		if lines > 40 {
			t.Error("want at most 40 lines")
		}
	}
	wantOneAtATime(t, l, holder)
	wantAtRest(t, l)
}

func costsNothing(t *testing.T, l *lab.Lab, broken lab.Vars, cause string) {
	before := manifests(t, l)
	result := measured(t, l, smooth, lab.Play{Vars: broken}).MustFail(t).MustSay(t, cause, "is back and runs")
	if len(l.Nodes) > 1 {
		result.MustSay(t, "keeps its previous manifest")
	}
	wantManifests(t, l, before)
	wantAtRest(t, l)
}

func writeAllAtOnce(t testing.TB, l *lab.Lab, vars lab.Vars) {
	t.Helper()
	l.Ansible(t, lab.Play{Vars: vars, Args: []string{"--extra-vars=kube_vip_rollout_timeout=0"}}).MustSucceed(t)
}

// waitForNewPods waits until each kubelet has reported a running pod that is newer than its manifest.
func waitForNewPods(t testing.TB, l *lab.Lab) {
	t.Helper()
	for _, n := range l.Nodes {
		written := strings.TrimSpace(n.Run(t, "date", "--utc", "--reference", l.Manifest, "+%FT%TZ"))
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
		volume.Type = nil
		if n == l.Nodes[0] {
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

// wantOneAtATime goes by when containerd made the pods, not by what the play says. holder may be nil.
// A container's age would mislead, since a node that hands the VIP on restarts its container.
func wantOneAtATime(t *testing.T, l *lab.Lab, holder *lab.Node) {
	t.Helper()
	made := map[string]time.Time{}
	for _, n := range l.Nodes {
		made[n.Name] = n.PodCreated(t, lab.KubeVIP)
	}
	order := slices.SortedFunc(maps.Keys(made), func(a, b string) int { return made[a].Compare(made[b]) })
	if holder != nil && len(order) > 1 && (order[0] == holder.Name || l.Holder(t).Name != order[0]) {
		t.Errorf("the order was %v, want a follower first, which takes the VIP from %s", order, holder)
	}
	for index := range order[1:] {
		if gap := made[order[index+1]].Sub(made[order[index]]); gap < 5*time.Second {
			t.Errorf("%s followed %s after %s", order[index+1], order[index], gap)
		}
	}
}

func manifests(t *testing.T, l *lab.Lab) map[string]string {
	t.Helper()
	texts := map[string]string{}
	for _, n := range l.Nodes {
		texts[n.Name] = n.ReadFile(t, l.Manifest)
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
