//go:build cluster

package cluster

import (
	"errors"
	"strings"
	"testing"
	"time"

	"vipboot.kubevip/tests/lab"
)

func TestRolloutOfTheWrongInterface(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{Nodes: 3})
	l.AddSecondNetwork(t)
	l.Up(t)
	wrong := lab.Vars{"kube_vip_interface": "eth1"}
	before := manifests(t, l)
	inTurn(t, l,
		scenario{"guarded", repeated(func(t *testing.T, l *lab.Lab) {
			measured(t, l, time.Second, lab.Play{Vars: wrong}).MustFail(t).MustSay(t, "did not serve the VIP",
				"the interface eth1")
			wantManifests(t, l, before)
			wantAtRest(t, l)
		})},
		scenario{"forced", repeated(func(t *testing.T, l *lab.Lab) {
			l.Ansible(t, lab.Play{
				Vars: wrong, Args: []string{
					"--extra-vars=kube_vip_force=true", "--extra-vars=kube_vip_rollout_timeout=25",
				},
			}).
				MustFail(t).MustSay(t, "the safeguards are off", "A forced change is not rolled back")
			lab.Eventually(t, func() error {
				holders := l.Holders(t)
				if len(holders) != 1 || !strings.Contains(holders[0].Run(t, "ip", "address", "show", "eth1"), l.VIP) {
					return errors.New("the VIP is not yet on eth1")
				}
				return nil
			})
			l.Ansible(t, lab.Play{Playbook: status, Vars: wrong}).MustFail(t).MustSay(t,
				"nobody answers for "+l.VIP+" on eth0", "is on the interface eth1")
			t.Logf("the repair took %s", l.Ansible(t, lab.Play{}).MustSucceed(t).Took.Round(time.Second))
			must(t, l.Ready())
			wantManifests(t, l, before)
			wantAtRest(t, l)
		})},
	)
}

func TestRolloutOnABrokenCluster(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{Nodes: 3})
	l.Up(t)
	inTurn(t, l,
		scenario{"followers_crash", theOnlyWorkingNodeIsLeftAlone},
		scenario{"api_server_down", aNodeThatCannotLeadGetsOnlyWhatIsProven},
		scenario{"kubelet_stopped", statusSeesAStoppedKubelet},
		scenario{"expired", anExpiredCertificateIsRefused},
		scenario{"node_name", aNameThatNoNodeHasIsRefused},
	)
}

// crashLoop gives the node's kube-vip a flag that it does not know.
func crashLoop(t *testing.T, n *lab.Node) {
	t.Helper()
	pod := n.Pod(t)
	pod.Spec.Containers[0].Args = append(pod.Spec.Containers[0].Args, "--no-such-flag")
	n.WritePod(t, pod)
}

func theOnlyWorkingNodeIsLeftAlone(t *testing.T, l *lab.Lab) {
	sound, holder := manifests(t, l), l.Holder(t)
	for _, n := range l.Others(holder) {
		crashLoop(t, n)
	}
	for _, n := range l.Others(holder) {
		n.WaitForLog(t, lab.KubeVIP, "unknown flag")
	}
	before := containers(t, l)[holder.Name]
	measured(t, l, smooth, lab.Play{Vars: absentImage, Args: []string{"--limit", holder.Name}}).MustFail(t).
		MustSay(t, "Nothing was changed", "no other node could take over")
	if containers(t, l)[holder.Name] != before {
		t.Error("the holder was restarted")
	}
	measured(t, l, smooth, lab.Play{}).MustSucceed(t)
	wantManifests(t, l, sound)
}

func aNodeThatCannotLeadGetsOnlyWhatIsProven(t *testing.T, l *lab.Lab) {
	before, down := manifests(t, l), l.Others(l.Holder(t))[0]
	start := down.StopPod(t, lab.APIServer)
	measured(t, l, smooth, lab.Play{Vars: absentImage}).MustFail(t).MustSay(t, "ErrImageNeverPull")
	if down.ReadFile(t, lab.Manifest) != before[down.Name] {
		t.Errorf("%s has the bad image", down)
	}
	mark := nextSettings(l)
	measured(t, l, smooth, lab.Play{}).MustSucceed(t).MustSay(t, "The new pod on "+down.Name+" was not verified")
	start()
	wantMark(t, l, mark)
}

func statusSeesAStoppedKubelet(t *testing.T, l *lab.Lab) {
	stopped := l.Others(l.Holder(t))[0]
	stopped.Run(t, "systemctl", "stop", "kubelet")
	measured(t, l, smooth, lab.Play{Playbook: status}).MustFail(t).MustSay(t,
		stopped.Name+": Nothing is known of the pod, as its kubelet has not reported")
	stopped.Run(t, "systemctl", "start", "kubelet")
	l.Ansible(t, lab.Play{Playbook: status}).MustSucceed(t)
}

func anExpiredCertificateIsRefused(t *testing.T, l *lab.Lab) {
	before, valid := manifests(t, l), map[*lab.Node]string{}
	for _, n := range l.Others(l.Holder(t)) {
		valid[n] = n.ReadFile(t, lab.AdminConf)
		expireAdminConf(t, n, time.Now().Add(-time.Minute))
	}
	mark := nextSettings(l)
	result := measured(t, l, smooth, lab.Play{}).MustFail(t).MustSay(t, "admin.conf has expired",
		"The run was refused on")
	t.Logf("the refusal took %.1f s", result.Took.Seconds())
	wantManifests(t, l, before)
	for n, text := range valid {
		n.WriteFile(t, lab.AdminConf, text)
	}
	l.Ansible(t, lab.Play{}).MustSucceed(t)
	wantMark(t, l, mark)
}

func aNameThatNoNodeHasIsRefused(t *testing.T, l *lab.Lab) {
	before := manifests(t, l)
	l.Ansible(t, lab.Play{HostVars: map[string]lab.Vars{"cp2": {"kube_override_hostname": "nobody"}}}).MustFail(t).
		MustSay(t, "No Node is named nobody")
	wantManifests(t, l, before)
}
