package kube

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"vipboot.kubevip/module/internal/credentials"
	"vipboot.kubevip/module/internal/fact"
)

func TestAFailureIsStoredOnItsNode(t *testing.T) {
	var patched corev1.Node
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPatch || r.URL.Path != "/api/v1/nodes/cp2" ||
			json.NewDecoder(r.Body).Decode(&patched) != nil {
			w.WriteHeader(http.StatusBadRequest)
		}
	}))
	defer server.Close()
	var s Session
	s.clients.Store([2]string{"", credentials.AdminConf}, &Client{server: server.URL, http: server.Client()})
	for _, failure := range []fact.HandoverFailure{{Cause: `a "wall"`, Remedy: "Open it."}, {}} {
		if err := s.SetFailure(t.Context(), "cp2", failure); err != nil || failureOf(patched) != failure {
			t.Errorf("%v, and %+v is read as %+v", err, failure, failureOf(patched))
		}
	}
}
