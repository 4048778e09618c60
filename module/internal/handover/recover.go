package handover

import (
	"cmp"
	"slices"

	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/report"
	"vipboot.kubevip/module/internal/run"
)

// takeBack records the successor's failure, and calls the clients back to this node.
func (h *Handover) takeBack(o run.Observation, cause, remedy string, first ...run.Action) run.Decision {
	if h.attempt.Failed() {
		// The node that took over from the failed successor has failed too.
		return h.abandon(o, cause)
	}
	h.attempt.Cause, h.attempt.Remedy = cause, remedy
	if !h.pod.recreated && h.wouldNeverCampaign(o.View) {
		h.pod.mustRecreate = true
	}
	return h.enter(awaitAnyHolder, append(first, run.Action{Verb: run.Announce})...)
}

// awaitAnyHolder keeps the temporary VIP until a kube-vip serves.
func (h *Handover) awaitAnyHolder(o run.Observation) run.Decision {
	own, others, unserved := sortTemporary(o.View)
	reclaims, deadEnds := h.mustReclaim(o), h.deadEnds(o, unserved)
	transfers := h.reclaimLeases(o)
	switch {
	case others == nil && unserved == nil && (!reclaims || h.isBack(o, own)):
		return h.end(run.Action{Verb: run.RemoveTemporaryVIP, Addresses: own})
	case deadEnds != nil:
		return h.giveUp(o, deadEnds)
	case reclaims && h.hasDroppedAService(o):
		return h.recreatePod(o)
	case reclaims && transfers != nil:
		h.reclaimedAt = o.Now
		return run.DoWhileWaiting(transfers...)
	case !reclaims && unserved == nil:
		return h.follow(o, others)
	case o.Waited > run.RestartTimeout+2*o.Claim().Failover():
		return h.abandon(o, report.NobodyTookOver)
	}
	return h.pod.wait(o, report.NoHolderYet)
}

// deadEnds are the temporary VIPs that draw clients to an API server that has died, while another node has the address.
// This node cannot read who leads, since its own requests to the VIP end here too.
func (h *Handover) deadEnds(o run.Observation, unserved []fact.Address) []fact.Address {
	dead := fact.Where(unserved, func(a fact.Address) bool { return a.Dial.IsAbsent() && a.Responders.IsPresent() })
	if _, missing := h.responders(dead); dead == nil || missing != nil {
		h.noDeadEndAt = o.Now
	}
	if min(o.Waited, o.Now-h.noDeadEndAt) <= o.Claim().Renew {
		return nil
	}
	return dead
}

// giveUp does not blame the successor for a lease that this node could not read.
func (h *Handover) giveUp(o run.Observation, deadEnds []fact.Address) run.Decision {
	if !h.attempt.Unreachable {
		h.attempt = run.Attempt{}
	}
	h.result.Warnings = run.Add(h.result.Warnings, report.APIServerDied.With(o.Host))
	macs, _ := h.responders(deadEnds)
	return h.end(run.Action{Verb: run.Announce, MACs: macs}, run.Action{Verb: run.ReleaseVIP, Addresses: deadEnds})
}

// mustReclaim holds after a successor has failed. Only this node's pod is known to work then,
// so the leases are kept for it while it restarts.
func (h *Handover) mustReclaim(o run.Observation) bool {
	serves := !slices.ContainsFunc(o.Addresses, func(a fact.Address) bool { return a.Temporary && a.Dial.IsAbsent() })
	canReturn := !h.pod.kubeletDown || !h.oldHolderLetGo(o)
	return h.attempt.Failed() && serves && canReturn && o.Waited < run.RestartTimeout
}

// reclaimLeases writes this node's name into the leases, often enough that none runs out.
func (h *Handover) reclaimLeases(o run.Observation) (actions []run.Action) {
	for _, transfer := range h.Transfers {
		election := o.Election(transfer.Lease)
		stale := !election.Holder.IsPresent() && o.Now-h.reclaimedAt > 2*o.Claim().Retry
		if lease, read := election.Lease.Get(); read && (!o.IsSelf(lease.Holder) || stale) {
			transfer.Identity = o.Identity()
			actions = append(actions, run.Action{Verb: run.TransferLease, Transfer: transfer})
		}
	}
	return actions
}

// isBack reports whether this node's kube-vip renews all the leases again, and is the only one that clients find.
func (h *Handover) isBack(o run.Observation, own []fact.Address) bool {
	notRenewed := slices.ContainsFunc(h.Transfers, func(transfer run.Transfer) bool {
		election := o.Election(transfer.Lease)
		return !o.IsSelf(election.Lease.Value().Holder) || !election.Holder.IsPresent()
	})
	// A kube-vip that has restarted leads before its BGP session is up.
	noRoute := h.routeFault(o) != "" && o.Waited <= run.SessionTimeout
	// The failed successor announces the address until it lets go. The temporary VIP corrects that each time.
	contested := o.Waited <= o.Claim().Failover() &&
		slices.ContainsFunc(own, func(a fact.Address) bool { return !a.Routed && !a.Responders.IsAbsent() })
	return !notRenewed && !noRoute && !contested
}

// follow hands the clients to whichever nodes have won the addresses.
func (h *Handover) follow(o run.Observation, addresses []fact.Address) run.Decision {
	h.Transfers = nil
	for _, address := range addresses {
		h.Transfers = append(h.Transfers,
			run.Transfer{Lease: address.Lease, Identity: o.Election(address.Lease).Holder.Value()})
	}
	h.result.Elected = h.result.Elected || !h.attempt.Failed()
	h.Successor.Name = cmp.Or(h.Successor.Name, h.Transfers[0].Identity)
	h.attempt.Node, h.claim = h.Successor.Name, o.Claim()
	macs, _ := h.responders(addresses)
	return h.announce(o, macs)
}

// abandon leaves the temporary VIP for as long as it can, since nothing else serves.
func (h *Handover) abandon(o run.Observation, cause string) run.Decision {
	kept := o.TemporaryAddresses()
	if kept == nil {
		kept = fact.Where(h.moving(o), o.Manages)
	}
	h.phase, h.result.Abandoned = awaitAnyHolder, cause
	return h.end(run.Action{Verb: run.AddTemporaryVIP, Addresses: kept, LongLived: true},
		run.Action{Verb: run.Announce})
}

// sortTemporary parts the temporary addresses by whose kube-vip has made them needless: this node's,
// another's, or none yet.
func sortTemporary(view *fact.View) (own, others, unserved []fact.Address) {
	for _, address := range view.TemporaryAddresses() {
		assigned := address.AssignedInterface != "" && !address.OnWrongInterface
		holder, held := view.Election(address.Lease).Holder.Get()
		switch {
		case address.Lease == "" || !view.Manages(address), held && view.IsSelf(holder) && (address.Routed || assigned):
			own = append(own, address)
		case held && !view.IsSelf(holder) && (address.Routed || address.Responders.IsPresent()):
			others = append(others, address)
		default:
			unserved = append(unserved, address)
		}
	}
	return own, others, unserved
}
