//go:build cluster

package cluster

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"vipboot.kubevip/tests/lab"
)

func statusNeedsOnlyItsThreeAnswers(t *testing.T, l *lab.Lab) {
	follower := l.Others(l.Holder(t))[0]
	l.Ansible(t, lab.Play{Playbook: status, HostVars: map[string]lab.Vars{follower.Name: {"ansible_port": 1}}}).
		MustSucceed(t).
		MustSay(t, follower.Name+": It could not be examined")
}

func statusNamesEachProblem(t *testing.T, l *lab.Lab) {
	status := lab.Play{Playbook: status}
	healthy := l.Ansible(t, status)
	healthy.MustChangeNothing(t)
	holder := l.Holder(t)
	row := regexp.MustCompile(holder.Name + ` +yes +Running +\d+ +\S+kube-vip:v\S+ +admin.conf +yes +36\d +no`)
	if !row.MatchString(healthy.Output) {
		t.Errorf("no row shows the healthy holder:\n%s", healthy.Output)
	}

	crashing, denied := l.Others(holder)[0], l.Others(holder)[1]
	crashLoop(t, crashing)
	pod := denied.Pod(t)
	const nobody = "/etc/kubernetes/nobody.conf"
	denied.WriteFile(t, "/root/cluster.yml", kubectl(t, denied, "--namespace=kube-system", "get", "configmap",
		"kubeadm-config", "--output=jsonpath={.data.ClusterConfiguration}"))
	denied.WriteFile(t, nobody,
		denied.Run(t, "kubeadm", "kubeconfig", "user", "--client-name=nobody", "--config=/root/cluster.yml"))
	lab.KubeconfigVolume(t, pod).Path = nobody
	denied.WritePod(t, pod)
	joined := l.Nodes[2]
	joined.Run(t, "mkdir", lab.SuperAdminConf)
	const rival = "/etc/kubernetes/manifests/kube-vip.yml.bak"
	denied.Run(t, "cp", lab.Manifest, rival)
	lab.Eventually(t, func() error {
		out, _ := crashing.Kubectl(lab.AdminConf, "--namespace=kube-system", "get", "pod", "kube-vip-"+crashing.Name,
			"--output=jsonpath={.spec.containers[0].args[-1]} "+"{.status.containerStatuses[0].state.waiting.reason}")
		if out != "--no-such-flag CrashLoopBackOff" {
			return errors.New("kube-vip has not crashed yet")
		}
		return nil
	})

	before := manifests(t, l)
	status.HostVars = map[string]lab.Vars{holder.Name: {"kube_vip_leaseduration": 6}}
	result := l.Ansible(t, status)
	t.Log(result.Output)
	result.MustSay(t,
		crashing.Name+": kube-vip is in a crash loop",
		joined.Name+": "+lab.SuperAdminConf+" is a stray directory",
		denied.Name+": "+nobody+" is denied",
		denied.Name+": "+rival+" is a second manifest",
		holder.Name+": There is drift")
	if result.OK || fmt.Sprint(before) != fmt.Sprint(manifests(t, l)) || !joined.Exists(lab.SuperAdminConf) {
		t.Error("want a failed play that changes nothing")
	}

	denied.Run(t, "rm", rival)
	l.Ansible(t, lab.Play{}).MustSucceed(t)
	status.HostVars = nil
	l.Ansible(t, status).MustChangeNothing(t)
}

func removeWaitsForTheEndpointToMove(t *testing.T, l *lab.Lab) {
	l.Ansible(t, lab.Play{Vars: lab.Vars{"kube_vip_credentials": "scoped"}}).MustSucceed(t)
	before := manifests(t, l)
	remove := lab.Play{Playbook: "vipboot.kubevip.remove"}
	refused := l.Ansible(t, remove)
	refused.MustSay(t, "endpoint is still the VIP", "cluster-info", "kube_vip_force")
	if refused.OK {
		t.Fatal("kube-vip was removed")
	}
	wantManifests(t, l, before)

	remove.Args = []string{"--extra-vars=kube_vip_force=true"}
	l.Ansible(t, remove).MustSucceed(t)
	for _, n := range l.Nodes {
		for _, path := range []string{lab.Manifest, scopedConf, "/var/lib/vipboot.kubevip"} {
			if n.Exists(path) {
				t.Errorf("%s still has %s", n, path)
			}
		}
	}
	objects := kubectl(t, l.Nodes[0], "get", "roles,rolebindings", "--all-namespaces", "--output=name")
	if strings.Contains(objects, "vipboot") {
		t.Errorf("RBAC remains:\n%s", objects)
	}
	if holders := l.Holders(t); len(holders) > 0 {
		t.Errorf("the VIP is still on %v", holders)
	}
	l.Ansible(t, remove).MustChangeNothing(t)
}
