//go:build cluster

package cluster

import (
	"os"
	"runtime"
	"strings"
	"testing"

	"vipboot.kubevip/tests/lab"
)

func installCommand(t *testing.T, n *lab.Node) {
	t.Helper()
	binary, err := os.ReadFile("../../bin/kubevip_manifest-linux-" + runtime.GOARCH)
	must(t, err)
	n.WriteFile(t, "/usr/local/bin/kubevip_manifest", string(binary))
	n.Run(t, "chmod", "+x", "/usr/local/bin/kubevip_manifest")
}

func statusIsGreenOnEachNode(t *testing.T, l *lab.Lab) {
	// On Kubernetes 1.25 a joined node's kubelet takes about a minute to report the pod.
	for _, n := range l.Nodes {
		lab.Eventually(t, func() error {
			_, err := n.Try("kubectl", "--kubeconfig", lab.AdminConf, "--namespace=kube-system", "wait",
				"--for=condition=Ready", "--timeout=5s", "pod/kube-vip-"+n.Name)
			return err
		})
	}
	for _, n := range l.Nodes {
		report, err := n.Try(command, "status", "--json")
		if err != nil ||
			!strings.Contains(report, `"vip_works":true`) {
			t.Errorf("%v: %s", err, report)
		}
	}
}

// The command is sent the signal of a closed terminal while it hands the VIP over.
func theCommandLineOutlivesItsTerminal(t *testing.T, l *lab.Lab) {
	holder := l.Holder(t)
	measure(t, l, smooth, func() {
		t.Log(holder.Run(t, "sh", "-ec",
			command+` settle --set kube_vip_leaseduration=6 2>&1 & sleep 2; kill -HUP $!; wait $!`))
	})
	if l.Holder(t) == holder || !strings.Contains(holder.ReadFile(t, lab.Manifest), `"vip_leaseduration", value: "6"`) {
		t.Error("want the VIP handed over, and the node changed")
	}
	wantAtRest(t, l)
	l.Ansible(t, lab.Play{}).MustSucceed(t)
}

// These are the steps of docs/reference/command-line.md.
func TestKubeadmWithoutAnsible(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{Nodes: 1})
	only := l.Nodes[0]
	installCommand(t, only)
	only.WriteFile(t, "/root/kube-vip.yml",
		"kube_vip_controlplane_enabled: yes\nkube_vip_arp_enabled: yes\nkube_vip_address: "+l.VIP+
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
