package endpoint

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Workload is what a DaemonSet and a Deployment have in common, and what each says of its rollout.
type Workload struct {
	Kind     string            `json:"kind"`
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		Template       corev1.PodTemplateSpec `json:"template"`
		Replicas       int                    `json:"replicas"`
		UpdateStrategy struct {
			Type string `json:"type"`
		} `json:"updateStrategy"`
	} `json:"spec"`
	Status struct {
		ObservedGeneration     int64 `json:"observedGeneration"`
		DesiredNumberScheduled int   `json:"desiredNumberScheduled"`
		UpdatedNumberScheduled int   `json:"updatedNumberScheduled"`
		NumberAvailable        int   `json:"numberAvailable"`
		Replicas               int   `json:"replicas"`
		UpdatedReplicas        int   `json:"updatedReplicas"`
		AvailableReplicas      int   `json:"availableReplicas"`
	} `json:"status"`
}

// Place names it.
func (w Workload) Place() string { return Place(w.Kind, w.Metadata) }

func (w Workload) containers() []corev1.Container {
	return slices.Concat(w.Spec.Template.Spec.InitContainers, w.Spec.Template.Spec.Containers)
}

func inContainer(container corev1.Container) Endpoint {
	variables := map[string]string{}
	for _, entry := range container.Env {
		variables[entry.Name] = entry.Value
	}
	return fromVariables(variables)
}

// References lists the endpoints in its containers' variables, which is where Cilium has its k8sServiceHost.
// A controller may be meant for another cluster.
func (w Workload) References() (references []Reference) {
	for _, container := range w.containers() {
		found := Reference{
			Place: w.Place(), Endpoint: inContainer(container), Owner: owner(w.Metadata),
		}
		// On port 443 it may well mean the Service kubernetes.
		found.OfThisCluster = w.Kind == "DaemonSet" && w.Spec.Template.Spec.HostNetwork &&
			found.Endpoint.Port() != "443"
		if found.Endpoint != "" && !slices.Contains(references, found) {
			references = append(references, found)
		}
	}
	return references
}

// Reads reports whether its pods get a ConfigMap when they start.
func (w Workload) Reads(configMap string) bool {
	var names []string
	for _, volume := range w.Spec.Template.Spec.Volumes {
		if volume.ConfigMap != nil {
			names = append(names, volume.ConfigMap.Name)
		}
	}
	for _, container := range w.containers() {
		for _, source := range container.EnvFrom {
			if source.ConfigMapRef != nil {
				names = append(names, source.ConfigMapRef.Name)
			}
		}
		for _, entry := range container.Env {
			if entry.ValueFrom != nil && entry.ValueFrom.ConfigMapKeyRef != nil {
				names = append(names, entry.ValueFrom.ConfigMapKeyRef.Name)
			}
		}
	}
	_, namespace, name := SplitPlace(configMap)
	return namespace == w.Metadata.Namespace && slices.Contains(names, name)
}

// RestartsByItself is false for a DaemonSet whose pods must be deleted by hand.
func (w Workload) RestartsByItself() bool { return w.Spec.UpdateStrategy.Type != "OnDelete" }

// Progress counts the pods that are new and available, and says whether the rollout has ended.
func (w Workload) Progress() (done, wanted int, ended bool) {
	s := w.Status
	done, wanted = min(s.UpdatedNumberScheduled, s.NumberAvailable), s.DesiredNumberScheduled
	if w.Kind != "DaemonSet" {
		done, wanted = min(s.UpdatedReplicas, s.AvailableReplicas), max(w.Spec.Replicas, s.Replicas)
	}
	return done, wanted, s.ObservedGeneration >= w.Metadata.Generation && done >= wanted
}

// RestartPatch is a strategic merge patch that rewrites the variables, and replaces the pods once for each mark.
func (m Move) RestartPatch(w Workload, mark string) map[string]any {
	type object = map[string]any
	spec, pod := object{}, w.Spec.Template.Spec
	for key, containers := range map[string][]corev1.Container{
		"initContainers": pod.InitContainers, "containers": pod.Containers,
	} {
		var patches []object
		for _, container := range containers {
			if m.Leaves(inContainer(container)) && owner(w.Metadata) == "" {
				patches = append(patches, object{"name": container.Name, "env": []object{
					{"name": hostVariable, "value": m.To.Host()},
					{"name": portVariable, "value": m.To.Port(), "valueFrom": nil},
				}})
			}
		}
		if patches != nil {
			spec[key] = patches
		}
	}
	return object{"spec": object{"template": object{
		"metadata": object{"annotations": object{"vipboot.kubevip/migration": mark}}, "spec": spec,
	}}}
}
