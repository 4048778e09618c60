package kube

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"

	corev1 "k8s.io/api/core/v1"

	"vipboot.kubevip/module/internal/fact"
)

// failureAnnotation is on the Node, where every other node sees it, and where it ends with that Node.
const failureAnnotation = "vipboot.kubevip/handover-failure"

func failureOf(node corev1.Node) (failure fact.HandoverFailure) {
	// What someone else has written there is no evidence.
	_ = json.Unmarshal([]byte(node.Annotations[failureAnnotation]), &failure)
	return failure
}

// SetFailure stores why a handover to a node has failed. The zero failure takes that back.
func (s *Session) SetFailure(ctx context.Context, node string, failure fact.HandoverFailure) error {
	var value *string
	if failure.Cause != "" {
		text, _ := json.Marshal(failure)
		value = new(string(text))
	}
	patch := map[string]any{"metadata": map[string]any{"annotations": map[string]*string{failureAnnotation: value}}}
	// The next look lists the Nodes anew.
	s.cache.nodes = nil
	return s.ask(func(client *Client) error {
		return client.call(ctx, http.MethodPatch, "/api/v1/nodes/"+url.PathEscape(node), patch, nil)
	})
}
