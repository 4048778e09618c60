package kube

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"vipboot.kubevip/module/internal/manifest"
)

// An API server answers 400 to a field that it cannot select by, as 1.25 does to spec.hostNetwork.
func TestAnOldServerFindsAMirrorPodOfAnotherName(t *testing.T) {
	pod := func(name string, hostNetwork bool) corev1.Pod {
		return corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{
				Name: name, Annotations: map[string]string{corev1.MirrorPodAnnotationKey: "hash"},
			},
			Spec: corev1.PodSpec{HostNetwork: hostNetwork, Containers: []corev1.Container{{
				Name: "kube-vip", Image: "kube-vip:v1.0.3", Args: []string{"manager"},
				Env: []corev1.EnvVar{{Name: "address", Value: "192.0.2.100"}, {Name: "cp_enable", Value: "true"}},
			}}},
		}
	}
	wanted := pod("api-address-cp1", true)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path != "/api/v1/pods":
			w.WriteHeader(http.StatusNotFound)
		case r.URL.Query().Get("fieldSelector") != "spec.nodeName=cp1":
			w.WriteHeader(http.StatusBadRequest)
		default:
			_ = json.NewEncoder(w).Encode(corev1.PodList{
				Items: []corev1.Pod{wanted, pod("in-the-pod-network-cp1", false)},
			})
		}
	}))
	defer server.Close()

	client := &Client{server: server.URL, http: server.Client()}
	found, err := client.mirrorPod(t.Context(), "cp1", manifest.Summary{Claim: manifest.Manifest{Pod: &wanted}.Claim()})
	if err != nil || found == nil || found.Name != wanted.Name {
		t.Errorf("found %v with %v, want %s", found, err, wanted.Name)
	}
}
