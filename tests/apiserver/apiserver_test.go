package apiserver

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestGoldenPodsAreAccepted(t *testing.T) {
	t.Parallel()
	goldens, err := filepath.Glob("../../testdata/manifests/*/want.yml")
	check(t, err)
	if len(goldens) == 0 {
		t.Fatal("there are no golden Pods")
	}
	s := Start(t)
	submit := func(path string) error {
		_, err := s.Kubectl(s.superuser(), "create", "--dry-run=server", "--validate=strict", "--filename", path)
		return err
	}
	for _, golden := range goldens {
		t.Run(filepath.Base(filepath.Dir(golden)), func(t *testing.T) { check(t, submit(golden)) })
	}

	t.Run("but not with a misspelt field", func(t *testing.T) {
		text, err := os.ReadFile(goldens[0])
		check(t, err)
		path := filepath.Join(t.TempDir(), "misspelt.yml")
		check(t, os.WriteFile(path, []byte(strings.ReplaceAll(string(text), "hostNetwork", "hostNetwerk")), 0o600))
		if err := submit(path); err == nil || !strings.Contains(err.Error(), "hostNetwerk") {
			t.Errorf("want the field refused by name, have %v", err)
		}
	})
}

func TestOnlySuperAdminGetsTheLeaseBeforeTheBinding(t *testing.T) {
	t.Parallel()
	s := Start(t)
	if s.superuser() == AdminConf {
		t.Skip("before Kubernetes 1.29 admin.conf needs no binding")
	}
	lease := filepath.Join(t.TempDir(), "lease.json")
	check(t, os.WriteFile(lease, []byte(`{"apiVersion": "coordination.k8s.io/v1", "kind": "Lease",
		"metadata": {"namespace": "kube-system", "name": "plndr-cp-lock"}}`), 0o600))

	// The three requests of a leader election.
	const leases = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases"
	election := [][]string{
		{"create", "--raw", leases, "--filename", lease},
		{"get", "--raw", leases + "/plndr-cp-lock"},
		{"replace", "--filename", lease},
	}
	granted := func(kubeconfig string) {
		t.Helper()
		for _, request := range append(election, []string{"delete", "--filename", lease}) {
			if _, err := s.Kubectl(kubeconfig, request...); err != nil {
				t.Errorf("%s: %v", kubeconfig, err)
			}
		}
	}

	for _, request := range election {
		const denial = `is forbidden: User "kubernetes-admin"`
		if _, err := s.Kubectl(AdminConf, request...); err == nil || !strings.Contains(err.Error(), denial) {
			t.Errorf("%s: want %s denied, have %v", AdminConf, request[0], err)
		}
	}
	granted(SuperAdminConf)
	s.BindAdmins(t)
	granted(AdminConf)
}
