package manifest

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"vipboot.kubevip/module/internal/kubevip"
)

// kubeconfigMount finds the container that mounts a kubeconfig where kube-vip looks, and the mount's source.
func (m Manifest) kubeconfigMount() (corev1.Container, *corev1.HostPathVolumeSource) {
	if m.Pod == nil || len(m.Pod.Spec.Containers) == 0 {
		return corev1.Container{}, nil
	}
	for _, container := range m.Pod.Spec.Containers {
		for _, mount := range container.VolumeMounts {
			for _, volume := range m.Pod.Spec.Volumes {
				if mount.MountPath == kubevip.KubeconfigPath && mount.Name == volume.Name {
					return container, volume.HostPath
				}
			}
		}
	}
	return m.Pod.Spec.Containers[0], nil
}

// Container is the one that runs kube-vip.
func (m Manifest) Container() corev1.Container {
	container, _ := m.kubeconfigMount()
	return container
}

// Kubeconfig is the file on the node that kube-vip is given, or "".
func (m Manifest) Kubeconfig() string {
	if _, source := m.kubeconfigMount(); source != nil {
		return source.Path
	}
	return ""
}

// Env is the environment as the kubelet passes it on.
func (m Manifest) Env() map[string]string {
	env := map[string]string{}
	for _, entry := range m.Container().Env {
		env[entry.Name] = strings.ReplaceAll(entry.Value, "$$", "$")
	}
	return env
}

// SameWorkload compares what the API server's defaults leave alone, so one side may be a mirror pod.
func (m Manifest) SameWorkload(other Manifest) bool {
	return m.Pod != nil && other.Pod != nil && m.Container().Image == other.Container().Image &&
		slices.Equal(m.Container().Args, other.Container().Args) && maps.Equal(m.Env(), other.Env()) &&
		m.Kubeconfig() == other.Kubeconfig() && m.ReloadMark() == other.ReloadMark()
}

// Claim is what a kube-vip holds. Pods with different claims do not take turns.
type Claim struct {
	// Addresses are the control plane's VIPs.
	Addresses []string
	// Lease guards those addresses, and ServicesLease all Services. Each is "" where there is none.
	Lease, ServicesLease string
	Services             bool
	// OnLink means that the holder carries the VIP on Interface and answers ARP for it.
	OnLink    bool
	Interface string
	// Port is where the API answers on the VIP.
	Port string
}

// Claim reads the claim from the pod's environment, whoever wrote it.
func (m Manifest) Claim() Claim {
	env := m.Env()
	on := func(name string) bool {
		flag, _ := strconv.ParseBool(env[name])
		return flag
	}
	claim := Claim{Services: on("svc_enable"), OnLink: on("vip_arp") && !on("bgp_enable"), Interface: env["vip_interface"], Port: cmp.Or(env["port"], "6443")}
	if on("cp_enable") {
		claim.Addresses = strings.FieldsFunc(cmp.Or(env["address"], env["vip_address"]), func(r rune) bool { return r == ',' || r == ' ' })
		if claim.OnLink || (on("bgp_enable") && on("vip_leaderelection")) {
			claim.Lease = cmp.Or(env["vip_leasename"], kubevip.DefaultLease)
		}
	}
	if claim.Services && !on("svc_election") && claim.OnLink {
		claim.ServicesLease = cmp.Or(env["svc_leasename"], kubevip.DefaultServicesLease)
	}
	return claim
}

// MainLease is the lease whose holder is changed last, or "".
func (c Claim) MainLease() string { return cmp.Or(c.Lease, c.ServicesLease) }
