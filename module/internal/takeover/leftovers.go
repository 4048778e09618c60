package takeover

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"vipboot.kubevip/module/internal/manifest"
)

// Leftovers names the parts of a Pod that no variable holds, and that the next Pod lacks.
// It quotes no value that may be secret.
func Leftovers(old, next manifest.Manifest) (parts []string) {
	note := func(lost bool, format string, values ...any) {
		if lost {
			parts = append(parts, fmt.Sprintf(format, values...))
		}
	}
	was, is := old.Summary(), next.Summary()
	note(was.Name != is.Name || was.Namespace != is.Namespace, "the Pod's name %.100q", was.Namespace+"/"+was.Name)
	for _, name := range slices.Sorted(maps.Keys(old.Pod.Labels)) {
		note(old.Pod.Labels[name] != next.Pod.Labels[name], "the label %.100q", name)
	}
	for _, name := range slices.Sorted(maps.Keys(old.Pod.Annotations)) {
		note(old.Pod.Annotations[name] != next.Pod.Annotations[name] && !strings.HasPrefix(name, "vipboot.kubevip/"),
			"the annotation %.100q", name)
	}
	for _, name := range changedFields(&old.Pod.Spec, &next.Pod.Spec, "containers", "volumes", "hostAliases") {
		note(true, "spec.%s", name)
	}
	for _, alias := range old.Pod.Spec.HostAliases {
		for _, name := range alias.Hostnames {
			note(next.Aliases()[name] != alias.IP, "the host alias %.100q for %.100q", name, alias.IP)
		}
	}
	before, after := old.Container(), next.Container()
	for _, other := range old.Pod.Spec.Containers {
		kept := slices.ContainsFunc(next.Pod.Spec.Containers, func(c corev1.Container) bool {
			return c.Name == other.Name
		})
		note(other.Name != before.Name && !kept, "the container %.100q", other.Name)
	}
	compared := []string{
		"name", "image", "imagePullPolicy", "command", "args", "env", "resources", "volumeMounts", "securityContext",
	}
	for _, name := range changedFields(&before, &after, compared...) {
		note(true, "the container's %s", name)
	}
	for _, mount := range before.VolumeMounts {
		kept := slices.ContainsFunc(after.VolumeMounts, func(m corev1.VolumeMount) bool {
			return m.MountPath == mount.MountPath
		})
		note(!kept, "the mount %.100q", mount.MountPath)
	}
	for _, right := range privileges(before) {
		note(!slices.Contains(privileges(after), right) && !slices.Contains(privileges(after), privileged),
			"the right %.100q", right)
	}
	return parts
}

// changedFields lists the fields that are set in the first value, and not the same in the second.
func changedFields(old, next any, but ...string) (names []string) {
	// A typed object always converts.
	before, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(old)
	after, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(next)
	for _, name := range slices.Sorted(maps.Keys(before)) {
		if !slices.Contains(but, name) && !reflect.DeepEqual(before[name], after[name]) {
			names = append(names, name)
		}
	}
	return names
}

const privileged = "privileged"

func privileges(container corev1.Container) (all []string) {
	context := container.SecurityContext
	if context == nil {
		return nil
	}
	if context.Privileged != nil && *context.Privileged {
		all = append(all, privileged)
	}
	if context.Capabilities != nil {
		for _, capability := range context.Capabilities.Add {
			all = append(all, string(capability))
		}
	}
	return all
}
