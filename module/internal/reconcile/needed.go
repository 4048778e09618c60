package reconcile

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/manifest"
	"vipboot.kubevip/module/internal/run"
)

// needsRun is for a node whose manifest is the desired one.
// Nearly every call ends here, so it asks as little as it can.
func (r *Reconciler) needsRun(ctx context.Context) bool {
	claim := r.Files.Manifest().Summary.Claim
	return r.openJournal() != nil || len(r.Config.Stages()) > 0 || r.Network.HasTemporaryVIP(claim) ||
		r.mayHaveStrayVIP(ctx, claim) || r.mayHaveLostVIP(ctx, claim) || r.wasForcedInVain(ctx, claim)
}

// identity is the name under which this node holds leases. It is empty if its API server does not answer.
func (r *Reconciler) identity(ctx context.Context, claim manifest.Claim) string {
	if name, known := r.API.NodeName(ctx).Get(); known {
		return cmp.Or(claim.Identity, name)
	}
	return ""
}

// mayHaveStrayVIP costs the holder one read, and a follower none. Services cost their list.
func (r *Reconciler) mayHaveStrayVIP(ctx context.Context, claim manifest.Claim) bool {
	var leases []string
	if claim.Lease != "" && r.Network.HasAddress(ctx, claim.Addresses...) {
		leases = []string{claim.Lease}
	}
	if (leases == nil && !claim.ElectsServices()) || claim.DHCP || r.identity(ctx, claim) == "" {
		return false
	}
	if claim.ElectsServices() {
		addresses := r.Network.ServiceAddresses(ctx, r.API.Services(ctx, claim).Value(), claim, false)
		for _, address := range fact.Where(addresses, fact.Address.AssignedByKubeVIP) {
			leases = run.Add(leases, address.Lease)
		}
	}
	if leases == nil {
		return false
	}
	for index, lease := range r.API.Leases(ctx, leases) {
		if holder := lease.Value().Holder; holder == "" || strings.EqualFold(holder, r.identity(ctx, claim)) {
			continue
		}
		if leases[index] != claim.Lease ||
			slices.ContainsFunc(r.Network.Addresses(ctx, claim.Addresses, claim, fact.Probe{}),
				fact.Address.AssignedByKubeVIP) {
			return true
		}
	}
	return false
}

// mayHaveLostVIP costs one read under BGP, and none in other modes.
func (r *Reconciler) mayHaveLostVIP(ctx context.Context, claim manifest.Claim) bool {
	lacks := func(vip string) bool { return !r.Network.HasAddress(ctx, vip) }
	switch {
	case !claim.Mode.HasSessions() || !slices.ContainsFunc(claim.Addresses, lacks):
		return false
	case claim.Anycast():
		return !r.Network.KubeVIPStarted(claim).IsZero()
	}
	identity := r.identity(ctx, claim)
	return identity != "" && strings.EqualFold(r.API.Leases(ctx, []string{claim.Lease})[0].Value().Holder, identity)
}

// wasForcedInVain keeps the repeat of a forced run that failed from ending well.
func (r *Reconciler) wasForcedInVain(ctx context.Context, claim manifest.Claim) bool {
	unanswered := func(address fact.Address) bool { return !address.Dial.IsPresent() }
	return r.change.Force && r.identity(ctx, claim) != "" &&
		slices.ContainsFunc(r.Network.Addresses(ctx, claim.Addresses, claim, fact.Probe{Dial: true}), unanswered)
}
