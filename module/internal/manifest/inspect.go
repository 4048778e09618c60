package manifest

import (
	"crypto/sha256"
	"fmt"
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

// MountsUntyped reports whether the kubeconfig is mounted as kubespray's template does it, with no type.
func (m Manifest) MountsUntyped() bool {
	_, source := m.kubeconfigMount()
	return source != nil && (source.Type == nil || *source.Type == corev1.HostPathUnset)
}

// Env is the environment as the kubelet passes it on.
func (m Manifest) Env() map[string]string {
	env := map[string]string{}
	for _, entry := range m.Container().Env {
		env[entry.Name] = strings.ReplaceAll(entry.Value, "$$", "$")
	}
	return env
}

// Summary is all that a rollout needs to know of a Pod. It is zero where there is none.
type Summary struct {
	Claim             Claim
	Image, Kubeconfig string
	// Workload digests what the API server's defaults leave alone, so a manifest and its mirror pod have the same.
	Workload string
	// Shape leaves out of that the passwords and what only names the node. Pods of one shape lead alike.
	Shape string
}

// Summary sums the Pod up.
func (m Manifest) Summary() Summary {
	if m.Pod == nil {
		return Summary{}
	}
	own := m.Container()
	bare := Manifest{Pod: m.Pod.DeepCopy()}
	eachSecret(bare.Pod, func(string, string) string { return hidden })
	shared := bare.Env()
	for _, name := range []string{"vip_nodename", "bgp_routerid", "bgp_sourceip"} {
		delete(shared, name)
	}
	return Summary{
		Claim: m.Claim(), Image: own.Image, Kubeconfig: m.Kubeconfig(),
		Workload: Digest(fmt.Appendf(nil, "%q %q %q %q %q", own.Image, own.Args, m.Env(), m.Kubeconfig(), m.ReloadMark())),
		Shape:    Digest(fmt.Appendf(nil, "%q %q %q", own.Image, bare.Container().Args, shared)),
	}
}

// Digest is a short name for a text.
func Digest(text []byte) string { return fmt.Sprintf("%.8x", sha256.Sum256(text)) }
