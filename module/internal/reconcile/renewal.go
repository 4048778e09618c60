package reconcile

import (
	"context"
	"errors"

	"vipboot.kubevip/module/internal/clock"
	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/report"
	"vipboot.kubevip/module/internal/run"
)

// A renewal is a Handover that keeps the lock, then the restart of the node's control plane, and then EndRenewal.

// renewalID is the same in each call, since those are separate processes.
func (r *Reconciler) renewalID() string { return "renewal-" + r.Host }

// EndRenewal lets the next node begin, once this one's API server is ready. Otherwise the lock is left to run out.
func (r *Reconciler) EndRenewal(ctx context.Context) error {
	var ready fact.Flag
	isReady := func() bool {
		ready = r.API.Cluster(ctx, r.Files.Manifest().Summary).API
		return ready.IsPresent()
	}
	if !clock.Poll(ctx, run.PollInterval, run.APIServerTimeout, isReady) {
		return errors.New(report.NotBackAfterRenewal.With(r.Host, ready.Why()))
	}
	r.ReleaseRenewalLock(ctx)
	return nil
}

// ReleaseRenewalLock leaves any other run's lock alone.
func (r *Reconciler) ReleaseRenewalLock(ctx context.Context) {
	if lock, held := r.API.Lock(ctx).Get(); held && lock.Run == r.renewalID() && !r.Policy.Check {
		_ = r.API.Unlock(ctx, lock.Version) // It runs out by itself.
	}
}
