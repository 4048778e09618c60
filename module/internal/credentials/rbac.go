package credentials

import (
	"bytes"
	"maps"
	"reflect"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/yaml"

	"vipboot.kubevip/module/internal/manifest"
	"vipboot.kubevip/templates"
)

const (
	namePrefix = "vipboot:kube-vip:"
	ownerLabel = "app.kubernetes.io/managed-by"
	owner      = "vipboot.kubevip"
	// Only an object with this label may be deleted because its Node is gone.
	followsNodeLabel = "vipboot.kubevip/follows-node"

	// Selector finds the RBAC of all nodes.
	Selector = ownerLabel + "=" + owner
)

// Object is a Role, a ClusterRole or a binding of one.
type Object struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Rules             []rbacv1.PolicyRule `json:"rules,omitempty"`
	RoleRef           rbacv1.RoleRef      `json:"roleRef,omitzero"`
	Subjects          []rbacv1.Subject    `json:"subjects,omitempty"`
}

// Node is the node whose identity the object serves. Each node has its own, so that
// taking a right from one never takes it from another that still needs it.
func (o Object) Node() string { return strings.TrimPrefix(o.Name, namePrefix) }

// FollowsNode reports whether the object is obsolete once its Node is.
func (o Object) FollowsNode() bool {
	return strings.HasPrefix(o.Name, namePrefix) && o.Labels[followsNodeLabel] == "true"
}

func (o Object) isPlaceOf(other Object) bool {
	return o.Kind == other.Kind && o.Namespace == other.Namespace
}

// RBAC renders the objects that grant user the rights. registered says that node is the name of a Node.
func RBAC(node string, registered bool, user string, rights []Right) ([]Object, error) {
	labels := map[string]string{ownerLabel: owner}
	if registered {
		labels[followsNodeLabel] = "true"
	}
	byNamespace := map[string][]Right{}
	for _, right := range rights {
		byNamespace[right.Namespace] = append(byNamespace[right.Namespace], right)
	}
	text, err := manifest.Render(templates.RBAC,
		map[string]any{"Name": namePrefix + node, "User": user, "Labels": labels, "Rights": byNamespace})
	if err != nil {
		return nil, err
	}
	documents := bytes.Split(text, []byte("\n---\n"))[1:]
	objects := make([]Object, len(documents))
	for index, document := range documents {
		if err := yaml.UnmarshalStrict(document, &objects[index]); err != nil {
			return nil, err
		}
	}
	return objects, nil
}

// Changes is what to write to the cluster, in this order.
type Changes struct{ Put, Delete []Object }

// Any reports whether there is something to do.
func (c Changes) Any() bool { return len(c.Put)+len(c.Delete) > 0 }

// Reconcile turns one node's objects into the wanted ones. With keep it only adds,
// because the pod that still runs may need the old rights under its old name.
func Reconcile(have, want []Object, keep bool) Changes {
	var changes Changes
	for _, wanted := range want {
		var found Object
		if at := slices.IndexFunc(have, wanted.isPlaceOf); at >= 0 {
			found = have[at]
		}
		if keep && found.RoleRef == wanted.RoleRef {
			wanted.Rules, wanted.Subjects = union(found.Rules, wanted.Rules), union(found.Subjects, wanted.Subjects)
		}
		labels := map[string]string{}
		maps.Copy(labels, found.Labels)
		maps.Copy(labels, wanted.Labels)
		wanted.Labels, wanted.Annotations = labels, found.Annotations
		if found.RoleRef != wanted.RoleRef || !maps.Equal(found.Labels, labels) ||
			!reflect.DeepEqual(found.Rules, wanted.Rules) || !reflect.DeepEqual(found.Subjects, wanted.Subjects) {
			changes.Put = append(changes.Put, wanted)
		}
	}
	for _, found := range have {
		if !keep && !slices.ContainsFunc(want, found.isPlaceOf) {
			changes.Delete = append(changes.Delete, found)
		}
	}
	return changes
}

func union[T any](have, want []T) []T {
	all := slices.Clone(have)
	for _, item := range want {
		if !slices.ContainsFunc(all, func(other T) bool { return reflect.DeepEqual(item, other) }) {
			all = append(all, item)
		}
	}
	return all
}
