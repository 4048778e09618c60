package units

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"vipboot.kubevip/module/internal/manifest"
)

// DrainName is that of a node's Deployment. A Node's name may be longer than a label's value.
func DrainName(node string) string { return "kubevip-drain-" + manifest.Digest([]byte(node)) }

// DrainDeployment keeps one pod on the node that a drain evicts and waits for. A drain leaves static pods and
// DaemonSets alone, and kubectl refuses a pod without an owner. The Deployment goes when its Node does.
func DrainDeployment(node corev1.Node, kubeVIP corev1.Container) map[string]any {
	spec := manifest.Found(handoverPod(kubeVIP)).Pod.Spec
	spec.Containers[0].Command[1] = DelayDrain
	spec.AutomountServiceAccountToken, spec.PriorityClassName = new(false), "system-node-critical"
	spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
			NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchFields: []corev1.NodeSelectorRequirement{
				{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{node.Name}},
			}}},
		},
	}}
	spec.Tolerations = tolerations(node)
	name := DrainName(node.Name)
	labels := map[string]string{"k8s-app": "kubevip-drain", "vipboot.kubevip/deployment": name}
	return map[string]any{
		"apiVersion": "apps/v1", "kind": "Deployment",
		"metadata": metav1.ObjectMeta{
			Name: name, Labels: labels,
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Node", Name: node.Name, UID: node.UID}},
		},
		"spec": map[string]any{
			"selector": metav1.LabelSelector{MatchLabels: labels},
			"template": corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: spec},
		},
	}
}

// tolerations are for all but the cordon, or the pod would come back while the drain goes on.
func tolerations(node corev1.Node) []corev1.Toleration {
	keys := []string{
		"node-role.kubernetes.io/control-plane", corev1.TaintNodeNotReady, corev1.TaintNodeNetworkUnavailable,
		"node.cloudprovider.kubernetes.io/uninitialized", "node.cluster.x-k8s.io/uninitialized",
	}
	for _, taint := range node.Spec.Taints {
		if !slices.Contains(keys, taint.Key) && !strings.HasPrefix(taint.Key, "node.") {
			keys = append(keys, taint.Key)
		}
	}
	all := []corev1.Toleration{{Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute}}
	for _, key := range keys {
		all = append(all, corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists})
	}
	return all
}
