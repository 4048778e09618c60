package kube

import (
	"context"
	"net/http"
	"net/url"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/kubevip"
	"vipboot.kubevip/module/internal/run"
)

const (
	// lockName is the Lease in kube-system that exists while a run acts.
	lockName        = "vipboot-kubevip-run"
	ownerAnnotation = "vipboot.kubevip/owner"
)

func leasesPath(namespace string) string {
	return "/apis/coordination.k8s.io/v1/namespaces/" + url.PathEscape(namespace) + "/leases"
}

func leasePath(lease string) string {
	namespace, name := kubevip.SplitLease(lease)
	return leasesPath(namespace) + "/" + url.PathEscape(name)
}

func (c *Client) lease(ctx context.Context, name string) (*coordinationv1.Lease, error) {
	return find[coordinationv1.Lease](ctx, c, leasePath(name))
}

func (s *Session) lease(ctx context.Context, name string) (lease *coordinationv1.Lease, err error) {
	err = s.ask(func(client *Client) (err error) {
		lease, err = client.lease(ctx, name)
		return err
	})
	return lease, err
}

func leaseFact(lease *coordinationv1.Lease, err error) fact.Fact[fact.Lease] {
	if err != nil {
		return fact.Unknown[fact.Lease](err)
	} else if lease == nil {
		return fact.Absent[fact.Lease]("no node has ever held the lease")
	}
	return fact.Present(fact.Lease{
		Holder: ptr.Deref(lease.Spec.HolderIdentity, ""), Version: lease.ResourceVersion,
		Duration:    time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0)) * time.Second,
		Acquired:    ptr.Deref(lease.Spec.AcquireTime, metav1.MicroTime{}).Time,
		Renewed:     ptr.Deref(lease.Spec.RenewTime, metav1.MicroTime{}).Time,
		Transitions: ptr.Deref(lease.Spec.LeaseTransitions, 0),
	})
}

// Leases reads some of kube-vip's. There may be one for each Service, so several come from one list.
func (s *Session) Leases(ctx context.Context, names []string) (leases []fact.Fact[fact.Lease]) {
	if len(names) == 1 {
		return append(leases, leaseFact(s.lease(ctx, names[0])))
	}
	found := map[string]*coordinationv1.Lease{}
	err := s.ask(func(client *Client) error {
		const path = "/apis/coordination.k8s.io/v1/leases?fieldSelector=metadata.namespace!%3D" +
			corev1.NamespaceNodeLease + "&"
		return each(ctx, client, path, func(lease coordinationv1.Lease) {
			found[leasePath(lease.Namespace+"/"+lease.Name)] = &lease
		})
	})
	for _, name := range names {
		leases = append(leases, leaseFact(found[leasePath(name)], err))
	}
	return leases
}

// TransferLease names another holder, who has the duration to find that out before any other may take the lease.
func (s *Session) TransferLease(
	ctx context.Context, transfer run.Transfer, version string, duration time.Duration,
) (fact.Lease, error) {
	now := metav1.NowMicro()
	patch := map[string]any{
		"metadata": map[string]string{"resourceVersion": version},
		"spec": coordinationv1.LeaseSpec{
			HolderIdentity: &transfer.Identity, AcquireTime: &now, RenewTime: &now,
			LeaseDurationSeconds: new(int32(duration.Seconds())),
		},
	}
	var written coordinationv1.Lease
	err := s.ask(func(client *Client) error {
		return client.call(ctx, http.MethodPatch, leasePath(transfer.Lease), patch, &written)
	})
	return leaseFact(&written, err).Value(), err
}

// Lock reads the run's lock.
func (s *Session) Lock(ctx context.Context) fact.Fact[fact.Lock] {
	lease, err := s.lease(ctx, lockName)
	if err != nil {
		return fact.Unknown[fact.Lock](err)
	} else if lease == nil {
		return fact.Absent[fact.Lock]("no run is under way")
	}
	return fact.Present(fact.Lock{
		Run: ptr.Deref(lease.Spec.HolderIdentity, ""), Owner: lease.Annotations[ownerAnnotation],
		Version: lease.ResourceVersion, Duration: leaseFact(lease, nil).Value().Duration,
	})
}

// SetLock creates the lock if it has no version, and else replaces that version.
func (s *Session) SetLock(ctx context.Context, lock fact.Lock) error {
	lease := coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{
			Name: lockName, ResourceVersion: lock.Version, Annotations: map[string]string{ownerAnnotation: lock.Owner},
		},
		Spec: coordinationv1.LeaseSpec{
			HolderIdentity: &lock.Run, RenewTime: new(metav1.NowMicro()),
			LeaseDurationSeconds: new(int32(lock.Duration.Seconds())),
		},
	}
	// Unlike PUT, PATCH never creates a Lease that was deleted meanwhile.
	method, path := http.MethodPatch, leasePath(lockName)
	if lock.Version == "" {
		method, path = http.MethodPost, leasesPath(kubevip.Namespace)
	}
	return s.ask(func(client *Client) error { return client.call(ctx, method, path, lease, nil) })
}

// Unlock deletes that version of the lock.
func (s *Session) Unlock(ctx context.Context, version string) error {
	options := metav1.DeleteOptions{Preconditions: &metav1.Preconditions{ResourceVersion: &version}}
	return s.ask(func(client *Client) error {
		return client.call(ctx, http.MethodDelete, leasePath(lockName), options, nil)
	})
}
