//go:build cluster

package cluster

import (
	"os"
	"runtime"
	"strings"
	"testing"

	"vipboot.kubevip/tests/lab"
)

// These are the steps of docs/without-ansible.md.
func TestKubeadmWithoutAnsible(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{Nodes: 1})
	only := l.Nodes[0]
	binary, err := os.ReadFile("../../bin/kubevip_manifest-linux-" + runtime.GOARCH)
	must(t, err)
	only.WriteFile(t, "/usr/local/bin/kubevip_manifest", string(binary))
	only.Run(t, "chmod", "+x", "/usr/local/bin/kubevip_manifest")
	only.WriteFile(t, "/root/kube-vip.yml", "kube_vip_controlplane_enabled: yes\nkube_vip_arp_enabled: yes\nkube_vip_address: "+l.VIP+
		"\nkube_vip_image_repo: "+lab.ImageRepo+"\nkube_vip_version: "+l.KubeVIPVersion)

	only.Run(t, "kubevip_manifest", "apply", "--vars", "/root/kube-vip.yml", "--init", "--kube-version", l.KubeVersion)
	must(t, only.Init())
	t.Log(only.Run(t, "kubevip_manifest", "settle"))
	must(t, l.Ready())
	wantMounts(t, l, lab.AdminConf)
	if report := only.Run(t, "kubevip_manifest", "status", "--json"); !strings.Contains(report, `"holder":true`) {
		t.Errorf("the status is %s", report)
	}
}
