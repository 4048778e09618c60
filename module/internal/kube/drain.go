package kube

import (
	"context"
	"errors"
	"net/http"
	"net/url"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"vipboot.kubevip/module/internal/kubevip"
)

// serverSideApply creates or updates an object.
type serverSideApply map[string]any

// OwnNode reads this node's.
func (s *Session) OwnNode(ctx context.Context) (node corev1.Node, err error) {
	name := s.Local(ctx).Node
	err = s.ask(func(client *Client) error { return client.get(ctx, "/api/v1/nodes/"+url.PathEscape(name), &node) })
	return node, err
}

func deploymentPath(name string) string {
	return "/apis/apps/v1/namespaces/" + kubevip.Namespace + "/deployments/" + url.PathEscape(name)
}

// ApplyDeployment reports whether that has changed it, or with dryRun whether it would.
func (s *Session) ApplyDeployment(
	ctx context.Context, name string, object map[string]any, dryRun bool,
) (changed bool, err error) {
	query := "?force=true&fieldManager=" + eventSource
	if dryRun {
		query += "&dryRun=All"
	}
	err = s.ask(func(client *Client) error {
		before, err := find[metav1.PartialObjectMetadata](ctx, client, deploymentPath(name))
		if err != nil {
			return err
		}
		var after metav1.PartialObjectMetadata
		err = client.call(ctx, http.MethodPatch, deploymentPath(name)+query, serverSideApply(object), &after)
		changed = err == nil && (before == nil || before.Generation != after.Generation)
		return err
	})
	return changed, err
}

// DeleteDeployment succeeds if there is none.
func (s *Session) DeleteDeployment(ctx context.Context, name string) error {
	return s.ask(func(client *Client) error {
		if err := client.call(ctx, http.MethodDelete, deploymentPath(name), nil, nil); !errors.Is(err, ErrNotFound) {
			return err
		}
		return nil
	})
}
