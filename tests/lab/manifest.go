package lab

import (
	"encoding/json"
	"strconv"
	"testing"
	"time"

	"gopkg.in/yaml.v3"
	corev1 "k8s.io/api/core/v1"
)

// Pod decodes the node's kube-vip manifest.
func (n *Node) Pod(t testing.TB) *corev1.Pod {
	t.Helper()
	// By way of JSON, because the Pod type has no YAML tags.
	var document Vars
	check(t, yaml.Unmarshal([]byte(n.ReadFile(t, n.lab.Manifest)), &document))
	var pod corev1.Pod
	check(t, json.Unmarshal(toJSON(document), &pod))
	return &pod
}

// WritePod replaces the node's kube-vip manifest in one step, as another tool
// or an operator might.
func (n *Node) WritePod(t testing.TB, pod *corev1.Pod) {
	t.Helper()
	const draft = "/etc/kubernetes/.lab-draft"
	n.WriteFile(t, draft, string(toJSON(pod)))
	n.Run(t, "chmod", "--reference", Manifest, draft)
	n.Run(t, "mv", draft, Manifest)
}

// MountedKubeconfig is the file of the node that its manifest gives kube-vip.
func (n *Node) MountedKubeconfig(t testing.TB) string {
	t.Helper()
	return KubeconfigVolume(t, n.Pod(t)).Path
}

// KubeconfigVolume points into pod, at the source of kube-vip's kubeconfig.
func KubeconfigVolume(t testing.TB, pod *corev1.Pod) *corev1.HostPathVolumeSource {
	t.Helper()
	for _, mount := range pod.Spec.Containers[0].VolumeMounts {
		for _, volume := range pod.Spec.Volumes {
			// kube-vip looks only there, whichever file is behind it.
			if mount.MountPath == AdminConf && volume.Name == mount.Name && volume.HostPath != nil {
				return volume.HostPath
			}
		}
	}
	t.Fatalf("the Pod mounts no file of the node at %s", AdminConf)
	return nil
}

// WantMounts checks what each node's manifest mounts. The last kubeconfig stands for all further nodes.
func WantMounts(t testing.TB, nodes []*Node, kubeconfigs ...string) {
	t.Helper()
	for index, n := range nodes {
		mounted, want := n.MountedKubeconfig(t), kubeconfigs[min(index, len(kubeconfigs)-1)]
		if mounted != want {
			t.Fatalf("%s mounts %s, want %s", n, mounted, want)
		}
	}
}

// WantKubeVIPOnNewCertificate fails the test unless the node's kubeconfig was written in the last ten minutes,
// and kube-vip has started since.
func (n *Node) WantKubeVIPOnNewCertificate(t testing.TB) {
	t.Helper()
	container, err := n.Container(KubeVIP)
	check(t, err)
	seconds, err := strconv.ParseFloat(n.Run(t, "stat", "--printf=%.3Y", container.Kubeconfig), 64)
	check(t, err)
	written := time.UnixMilli(int64(seconds * 1000))
	if time.Since(written) > 10*time.Minute || container.Created.Before(written) || !container.Running {
		t.Errorf("the kubeconfig on %s is of %s, and kube-vip is %+v", n, written, container)
	}
}
