package kube

import (
	"errors"
	"fmt"
	"path"
	"testing"
	"time"

	"vipboot.kubevip/module/internal/credentials"
	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/node"
	"vipboot.kubevip/module/internal/run"
	"vipboot.kubevip/tests/apiserver"
)

// Only a real API server refuses a version that is stale.
func TestWritesToLeasesAreCompareAndSwap(t *testing.T) {
	server, ctx := apiserver.Start(t), t.Context()
	server.BindAdmins(t)
	s := &Session{Host: "127.0.0.1", Port: fmt.Sprint(
		server.Port), Kubeconfig: func(name string) (credentials.Kubeconfig, error) {
		return node.Node{}.Kubeconfig(path.Join(server.Dir, path.Base(name)))
	}}
	want := func(what string, err, want error) {
		t.Helper()
		if !errors.Is(err, want) {
			t.Fatalf("%s gives %v, want %v", what, err, want)
		}
	}

	take := func(holder, version string) error {
		return s.SetLock(ctx, fact.Lock{Run: holder, Version: version, Duration: run.LockDuration})
	}
	want("taking a free lock", take("first", ""), nil)
	want("taking it as if it were still free", take("second", ""), ErrConflict)
	stale := s.Lock(ctx).Value()
	want("taking it over", take("second", stale.Version), nil)
	want("renewing the lock that was lost", s.SetLock(ctx, stale), ErrConflict)
	want("releasing it", s.Unlock(ctx, stale.Version), ErrConflict)

	// The lock stands in for one of kube-vip's leases.
	transfer := func(version string) error {
		_, err := s.TransferLease(ctx, run.Transfer{Lease: lockName, Identity: "cp2"}, version, 5*time.Second)
		return err
	}
	want("transferring a lease that has changed", transfer(stale.Version), ErrConflict)
	want("transferring one that has not", transfer(s.Lock(ctx).Value().Version), nil)

	current := s.Lock(ctx).Value()
	want("releasing the lock", s.Unlock(ctx, current.Version), nil)
	want("renewing it afterwards", s.SetLock(ctx, current), ErrNotFound)
}
