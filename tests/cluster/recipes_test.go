//go:build cluster

package cluster

import (
	"os"
	"strings"
	"testing"

	"vipboot.kubevip/tests/lab"
)

func installRecipe(t *testing.T, n *lab.Node, name, directory string) {
	t.Helper()
	text, err := os.ReadFile("../../roles/kube_vip/files/" + name)
	must(t, err)
	n.WriteFile(t, directory+"/"+name, string(text))
}

func theRecipeForRenewalRestartsKubeVIP(t *testing.T, l *lab.Lab) {
	old := l.Holder(t)
	old.Run(t, "kubeadm", "certs", "renew", "admin.conf")
	l.Ansible(t, lab.Play{Playbook: status}).MustFail(t).MustSay(t,
		"the certificate was renewed and kube-vip still uses the old one")
	installRecipe(t, old, "after-certs-renew", "/root")
	measure(t, l, smooth, func() { t.Log(old.Run(t, "sh", "/root/after-certs-renew")) })
	if l.Holder(t) == old {
		t.Errorf("%s still has the VIP", old)
	}
	l.Ansible(t, lab.Play{Playbook: status}).MustSucceed(t)
}

func theUnitHandsOverAtShutdown(t *testing.T, l *lab.Lab) {
	old := l.Holder(t)
	installRecipe(t, old, "kubevip-handover.service", "/root/units")
	old.WriteFile(t, "/root/units/kubelet.service",
		"[Service]\nType=oneshot\nRemainAfterExit=yes\nExecStop=sh -c 'ip address >/root/at-the-end'\n")
	measure(t, l, smooth, func() {
		old.BootAndShutDown(t, "kubevip-handover.service", "kubelet.service")
		addresses := old.ReadFile(t, "/root/at-the-end")
		if !strings.Contains(addresses, old.Address) || strings.Contains(addresses, l.VIP) {
			t.Errorf("when the kubelet was stopped, the node had:\n%s", addresses)
		}
		old.PowerOff(t)
	})
	old.PowerOn(t)
	l.WaitHealthy(t)
}
