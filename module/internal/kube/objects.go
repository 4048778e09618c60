package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"vipboot.kubevip/module/internal/credentials"
	"vipboot.kubevip/module/internal/kubevip"
	"vipboot.kubevip/module/internal/manifest"
)

type nameList struct {
	Items []metav1.PartialObjectMetadata `json:"items"`
}

// find returns nil, and no error, for an object that does not exist.
func find[T any](ctx context.Context, c *Client, path string) (*T, error) {
	var object T
	if err := c.get(ctx, path, &object); errors.Is(err, ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return &object, nil
}

// each goes through a list page by page, which keeps a large cluster out of memory. The path ends in "?" or "&".
func each[T any](ctx context.Context, c *Client, path string, visit func(T)) error {
	for next := ""; ; {
		var page struct {
			Metadata metav1.ListMeta `json:"metadata"`
			Items    []T             `json:"items"`
		}
		if err := c.get(ctx, path+"limit=250&continue="+url.QueryEscape(next), &page); err != nil {
			return err
		}
		for _, item := range page.Items {
			visit(item)
		}
		next = page.Metadata.Continue
		if next == "" {
			return nil
		}
	}
}

const pods = "/api/v1/namespaces/" + kubevip.Namespace + "/pods"

func podPath(namespace, name string) string {
	return "/api/v1/namespaces/" + url.PathEscape(namespace) + "/pods/" + url.PathEscape(name)
}

// mirrorPod is the kubelet's report on a node's kube-vip, or nil. It is most likely named like the one that runs here.
func (c *Client) mirrorPod(ctx context.Context, node string, like manifest.Summary) (*corev1.Pod, error) {
	mirror, err := find[corev1.Pod](ctx, c,
		podPath(cmp.Or(like.Namespace, kubevip.Namespace), cmp.Or(like.Name, manifest.PodName)+"-"+node))
	if mirror != nil || err != nil || node == "" {
		return mirror, err
	}
	// During a takeover the old and the new Pod may have different names.
	// Older API servers cannot select by hostNetwork.
	err = each(ctx, c, "/api/v1/pods?fieldSelector="+url.QueryEscape("spec.nodeName="+node)+"&", func(pod corev1.Pod) {
		found := manifest.Manifest{Pod: &pod}
		if pod.Spec.HostNetwork && pod.Annotations[corev1.MirrorPodAnnotationKey] != "" && found.IsKubeVIP() &&
			found.Claim().Overlaps(like.Claim) {
			mirror = &pod
		}
	})
	return mirror, err
}

// LacksNamespace reports whether the namespace is known not to exist.
func (c *Client) LacksNamespace(ctx context.Context, name string) bool {
	found, err := find[metav1.PartialObjectMetadata](ctx, c, "/api/v1/namespaces/"+url.PathEscape(name))
	return found == nil && err == nil
}

// HasNode reports whether a Node of that name is registered.
func (c *Client) HasNode(ctx context.Context, name string) (bool, error) {
	node, err := find[metav1.PartialObjectMetadata](ctx, c, "/api/v1/nodes/"+url.PathEscape(name))
	return node != nil, err
}

// controlPlanes lists the Nodes that kubeadm has marked as control planes. If the own Node is not among them, the
// marks prove nothing, and those that have a kube-vip are added.
func (c *Client) controlPlanes(ctx context.Context, own, podName string) ([]corev1.Node, error) {
	var marked corev1.NodeList
	err := c.get(ctx, "/api/v1/nodes?labelSelector=node-role.kubernetes.io%2Fcontrol-plane", &marked)
	nodes := marked.Items
	has := func(name string) bool {
		return slices.ContainsFunc(nodes, func(n corev1.Node) bool { return n.Name == name })
	}
	if err != nil || own == "" || has(own) {
		return nodes, err
	}
	var all nameList
	if err := c.get(ctx, pods, &all); err != nil {
		return nil, err
	}
	names := []string{own}
	for _, pod := range all.Items {
		for _, prefix := range slices.Compact([]string{manifest.PodName, podName}) {
			name, found := strings.CutPrefix(pod.Name, prefix+"-")
			if found && pod.Annotations[corev1.MirrorPodAnnotationKey] != "" {
				names = append(names, name)
			}
		}
	}
	for _, name := range names {
		if node, err := find[corev1.Node](ctx, c, "/api/v1/nodes/"+url.PathEscape(name)); err != nil {
			return nil, err
		} else if node != nil && !has(name) {
			nodes = append(nodes, *node)
		}
	}
	return nodes, nil
}

// ControlPlaneNames lists the Nodes that kubeadm has marked as control planes.
func (c *Client) ControlPlaneNames(ctx context.Context) ([]string, error) {
	var list nameList
	err := c.get(ctx, "/api/v1/nodes?resourceVersion=0&labelSelector=node-role.kubernetes.io%2Fcontrol-plane", &list)
	var names []string
	for _, node := range list.Items {
		names = append(names, node.Name)
	}
	return names, err
}

// rbacPath with no namespace is that of a cluster's objects, or of those in all namespaces.
func rbacPath(kind, namespace string) string {
	if namespace != "" {
		namespace = "namespaces/" + url.PathEscape(namespace) + "/"
	}
	return "/apis/rbac.authorization.k8s.io/v1/" + namespace + strings.ToLower(kind) + "s"
}

// RBAC lists the objects of all nodes' scoped identities.
func (c *Client) RBAC(ctx context.Context) ([]credentials.Object, error) {
	kinds := []string{"RoleBinding", "ClusterRoleBinding", "Role", "ClusterRole"}
	found, failures := make([][]credentials.Object, len(kinds)), make([]error, len(kinds))
	var group sync.WaitGroup
	for index, kind := range kinds {
		group.Go(func() {
			var list struct {
				Items []credentials.Object `json:"items"`
			}
			failures[index] = c.get(ctx,
				rbacPath(kind, "")+"?labelSelector="+url.QueryEscape(credentials.Selector), &list)
			for _, object := range list.Items {
				object.Kind = kind
				found[index] = append(found[index], object)
			}
		})
	}
	group.Wait()
	return slices.Concat(found...), cmp.Or(failures...)
}

// Apply writes the changes.
func (c *Client) Apply(ctx context.Context, changes credentials.Changes) error {
	for _, object := range changes.Put {
		path := rbacPath(object.Kind, object.Namespace) + "/" + url.PathEscape(object.Name)
		// For RBAC, PUT also creates. Only a binding's roleRef cannot be replaced in place.
		err := c.call(ctx, http.MethodPut, path, object, nil)
		if errors.Is(err, StatusError(http.StatusUnprocessableEntity)) && object.RoleRef.Name != "" {
			err = cmp.Or(c.call(ctx, http.MethodDelete, path, nil, nil), c.call(ctx, http.MethodPut, path, object, nil))
		}
		if err != nil {
			return fmt.Errorf("cannot write %s %s: %w", object.Kind, object.Name, err)
		}
	}
	for _, object := range changes.Delete {
		err := c.call(ctx, http.MethodDelete,
			rbacPath(object.Kind, object.Namespace)+"/"+url.PathEscape(object.Name), nil, nil)
		if err != nil && !errors.Is(err, ErrNotFound) {
			return fmt.Errorf("cannot delete %s %s: %w", object.Kind, object.Name, err)
		}
	}
	return nil
}
