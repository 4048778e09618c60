//go:build cluster

package cluster

import (
	"os/exec"
	"strings"
	"testing"

	"vipboot.kubevip/tests/lab"
)

func TestTakeover(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{Nodes: 3})
	l.Group = "masters"
	l.Vars = lab.Vars{"kube_vip_group": "masters"}
	l.Manifest = "/etc/kubernetes/manifests/kube-vip.yaml"
	generated, err := exec.Command("kube-vip", "manifest", "pod", "--interface=eth0", "--address="+l.VIP,
		"--controlplane", "--services", "--arp", "--leaderElection",
		"--leaseName=api", "--leaseDuration=6", "--leaseRenewDuration=3", "--leaseRetry=1",
		"--image="+lab.ImageRepo).Output()
	must(t, err)
	theirs := string(generated)
	plant := func(n *lab.Node, text string) {
		n.Run(t, "mkdir", "-p", "/etc/kubernetes/manifests")
		n.WriteFile(t, l.Manifest, text)
	}
	// As kube-vip's users do, the first node bootstraps with super-admin.conf.
	plant(l.Nodes[0], strings.Replace(theirs, "path: "+lab.AdminConf, "path: "+lab.SuperAdminConf, 1))
	must(t, l.Nodes[0].Init())
	must(t, l.Join(l.Nodes[1:]...))
	for _, n := range l.Nodes[1:] {
		plant(n, theirs)
	}
	l.WaitHealthy(t)
	waitForNewPods(t, l)
	wantAddress(t, l, "web", serviceAddress)
	before := manifests(t, l)

	report := l.Ansible(t, lab.Play{Playbook: status}).MustSucceed(t).MustSay(t, "does not manage "+l.Manifest,
		"run import").Output
	if strings.Contains(report, "second manifest") || strings.Contains(report, "drift:") {
		t.Error(report)
	}
	old := l.Holder(t)
	measure(t, l, smooth, func() { byPlaybook(t, l, old) })
	if l.Holder(t) == old {
		t.Errorf("%s still has the VIP", old)
	}
	bare := lab.Vars{"kube_vip_address": l.VIP, "kube_vip_arp_enabled": true, "kube_vip_controlplane_enabled": true}
	l.Ansible(t, lab.Play{Vars: bare}).MustFail(t).MustSay(t, "kube_vip_leasename (api, would be plndr-cp-lock)",
		"kube_vip_image_repo")

	folder := t.TempDir()
	l.Ansible(t, lab.Play{Playbook: "vipboot.kubevip.import", Vars: lab.Vars{"kube_vip_import_dir": folder}}).
		MustSucceed(t)
	imported := []string{"--inventory", folder + "/kube-vip-import"}
	measured(t, l, smooth, lab.Play{
		Args: append(imported, `--extra-vars={"kube_vip_image_tag": "v1.9.9", "k8s_image_pull_policy": "Never"}`),
	}).
		MustFail(t).MustSay(t, "ErrImageNeverPull", "is back and runs")
	wantManifests(t, l, before)

	wantSmoothRollout(t, l, lab.Play{Playbook: "vipboot.kubevip.apply", Args: imported})
	wantMounts(t, l, lab.AdminConf)
	for _, n := range l.Nodes {
		files, text := n.Run(t, "sh", "-c", "ls /etc/kubernetes/manifests | grep vip"), n.ReadFile(t, l.Manifest)
		kept := strings.Contains(text, `"vip_leasename", value: "api"`) &&
			strings.Contains(text, `"vip_leaseduration", value: "6"`)
		backups := n.Run(t, "sh", "-c", "cat /var/lib/vipboot.kubevip/backups/*")
		if files != "kube-vip.yaml\n" || !kept || !strings.Contains(backups, "fieldRef") {
			t.Errorf("%s has %s, no backup, or:\n%s", n, files, text)
		}
	}
	l.Ansible(t, lab.Play{Args: imported}).MustChangeNothing(t)
	l.Ansible(t, lab.Play{Playbook: status, Args: imported}).MustSucceed(t)

	before = manifests(t, l)
	for _, playbook := range []string{"", "vipboot.kubevip.apply"} {
		keepsTheService(t, l, func() {
			l.Ansible(t, lab.Play{Playbook: playbook, Vars: bare}).MustFail(t).
				MustSay(t, "came from the takeover", "kube_vip_services_enabled (true", "kube_vip_interface (eth0",
					"kube_vip_leaseduration (6", "kube_vip_image_repo")
		})
	}
	wantManifests(t, l, before)
}
