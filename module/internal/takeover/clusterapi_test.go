package takeover

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const embeddedPod = `          apiVersion: v1
          kind: Pod
          metadata: {name: kube-vip, namespace: kube-system}
          spec:
            hostNetwork: true
            containers:
              - name: kube-vip
                image: ${REGISTRY:=ghcr.io}/kube-vip/kube-vip:${KUBE_VIP_VERSION}
                args: [manager]
                env:
                  - {name: vip_arp, value: "true"}
                  - {name: cp_enable, value: "true"}
                  - {name: vip_leaderelection, value: "true"}
                  - {name: address, value: ${VIP}}
                  - {name: vip_interface, value: ${INTERFACE:=""}}
                  - {name: vip_leaseduration, value: "${DURATION}"}
                  - {name: vip_renewdeadline, value: "3"}
                  - {name: vip_retryperiod, value: "1"}
                  - {name: vip_arpRate, value: '{{ ds.meta_data.rate }}'}
                volumeMounts:
                  - {name: kubeconfig, mountPath: /etc/kubernetes/admin.conf}
                  - {name: hosts, mountPath: /etc/hosts}
            volumes:
              - {name: kubeconfig, hostPath: {path: /etc/kubernetes/admin.conf}}
              - {name: hosts, hostPath: {path: /etc/vip.hosts}}
`

const controlPlane = `kind: Cluster
spec: {pods: [${PODS}]}
---
kind: KubeadmControlPlane
spec:
  kubeadmConfigSpec:
    files:
      - {path: /etc/motd, content: "${GREETING}"}
      - {path: /etc/vip.hosts, content: 127.0.0.1 kubernetes}
      - {path: /opt/swap.sh, content: sed -i s/admin.conf/super-admin.conf/ kube-vip.yaml}
      - path: /etc/kubernetes/manifests/kube-vip.yaml
        content: |
` + embeddedPod + `    preKubeadmCommands: [/opt/swap.sh, hostname ${NAME}]
    postKubeadmCommands: [sed -i s/super-admin.conf/admin.conf/ kube-vip.yaml]
`

const replacement = `# These replace the same keys in kubeadmConfigSpec.
# No longer needed: the hosts file, /etc/vip.hosts.
# No longer needed: the script for super-admin.conf, /opt/swap.sh.
# No longer needed: the Pod, /etc/kubernetes/manifests/kube-vip.yaml.
# No longer needed: command 1 of preKubeadmCommands.
# No longer needed: command 1 of postKubeadmCommands.
files:
  - {path: /etc/motd, content: "${GREETING}"}
  - path: /etc/kube-vip.yml
    owner: root:root
    permissions: "0600"
    content: |
      kube_vip_address: ${VIP}
      kube_vip_interface: ${INTERFACE:=""}
      kube_vip_controlplane_enabled: true
      kube_vip_arp_enabled: true
      kube_vip_leaseduration: "${DURATION}"
      kube_vip_image_repo: "${REGISTRY:=ghcr.io}/kube-vip/kube-vip"
      kube_vip_image_tag: "${KUBE_VIP_VERSION}"
      kube_vip_extra_env:
        vip_arpRate: '{{ ds.meta_data.rate }}'
preKubeadmCommands:
  - hostname ${NAME}
  - kubevip_manifest apply --vars /etc/kube-vip.yml
postKubeadmCommands:
  - kubevip_manifest settle
`

func TestWhatReplacesKubeVIPInAControlPlane(t *testing.T) {
	for _, text := range []string{controlPlane, "\ufeff" + strings.ReplaceAll(controlPlane, "\n", "\r\n")} {
		have, err := ImportControlPlane([]byte(text))
		if err != nil || have == nil {
			t.Fatal(have, err)
		}
		if diff := cmp.Diff(replacement, have.Document); diff != "" {
			t.Error(diff)
		}
	}
}

func TestWhatAControlPlaneWouldLoseIsNamed(t *testing.T) {
	for want, text := range map[string]string{
		`the mount "/etc/hosts"`:      strings.Replace(controlPlane, "127.0.0.1 kubernetes", "192.0.2.9 kubernetes", 1),
		"which shows no tag":          strings.Replace(controlPlane, ":${KUBE_VIP_VERSION}", "${TAG}", 1),
		"kube-vip.yaml; sync":         strings.Replace(controlPlane, "kube-vip.yaml]", "kube-vip.yaml; sync]", 1),
		"/opt/swap.sh, which is kept": strings.Replace(controlPlane, "kube-vip.yaml}", "kube-vip.yaml; sync}", 1),
		"Check command 2 of preK":     strings.Replace(controlPlane, "hostname ${NAME}", "sed -i 1d /etc/vip.hosts", 1),
		"embeds kube-vip 2 times":     controlPlane + "---\n" + controlPlane,
		"for a ClusterClass":          "spec:\n  topology:\n    variables:\n      - value: |\n" + embeddedPod,
	} {
		have, err := ImportControlPlane([]byte(text))
		if err != nil {
			have = &Replacement{Document: err.Error()}
		}
		if have == nil || !strings.Contains(have.Document, want) {
			t.Errorf("want %q, have %v", want, have)
		}
	}
}
