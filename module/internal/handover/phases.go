package handover

import (
	"slices"
	"strings"
	"time"

	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/manifest"
	"vipboot.kubevip/module/internal/report"
	"vipboot.kubevip/module/internal/run"
)

// transferLeases also goes on where a write has lost the race against a renewal.
func (h *Handover) transferLeases(o run.Observation) run.Decision {
	actions := []run.Action{{Verb: run.TakeLock}}
	unreadable, lost := o.Lock.IsUnknown(), false
	for _, transfer := range h.Transfers {
		lease, read := o.Election(transfer.Lease).Lease.Get()
		switch {
		case !read:
			unreadable = true
		case o.IsSelf(lease.Holder):
			actions = append(actions, run.Action{Verb: run.TransferLease, Transfer: transfer})
		case !strings.EqualFold(lease.Holder, transfer.Identity):
			lost = true
		}
	}
	claim := o.Claim()
	switch {
	case unreadable && o.Waited < claim.Renew:
		return run.WaitFor(report.LeaseUnreadable)
	case unreadable, lost, !o.HoldsLock:
		return h.enter(awaitAnyHolder)
	// A transfer that closely follows a renewal can be taken back until the holder's last attempt to renew.
	case h.cannotOutliveKubeVIP() && h.mainLease(o.View).Version == h.leaseVersion && o.Waited < 2*claim.Retry:
		return run.WaitFor(report.LeaseAboutToBeRenewed)
	}
	h.transferredAt = o.Now
	return h.enter(awaitLeader, actions...)
}

// cannotOutliveKubeVIP is for a node that loses its route, or its only kube-vip, together with the lease.
func (h *Handover) cannotOutliveKubeVIP() bool { return h.routed || h.pod.kubeletDown }

// awaitLeader allows for a candidate, which polls at least every 2.2 retry periods.
func (h *Handover) awaitLeader(o run.Observation) run.Decision {
	claim := o.Claim()
	timeout := claim.Retry * 9 / 2
	if h.cannotOutliveKubeVIP() {
		timeout = min(timeout, max(claim.Retry*23/10, claim.Renew-claim.Retry*6/10))
	}
	unrenewed := func(transfer run.Transfer) bool { return !o.Election(transfer.Lease).Holder.IsPresent() }
	switch {
	case !slices.ContainsFunc(h.Transfers, unrenewed):
		return h.enter(awaitAnswer)
	case o.Waited > timeout:
		return h.takeBack(o, report.LeaseNotTaken, report.ReadTheLog)
	}
	return run.WaitFor(report.LeaseNotYetTaken.With(h.Successor.Name))
}

// awaitAnswer waits for the successor to answer on the link, for each address.
func (h *Handover) awaitAnswer(o run.Observation) run.Decision {
	macs, missing := h.responders(fact.Where(h.moving(o), func(a fact.Address) bool {
		return (a.Service != "" && a.Temporary) || h.claim.Has(a.Name)
	}))
	if missing == nil {
		return h.awaitAccept(o, macs)
	}
	h.unansweredAt = o.Now
	timeout, isIPv6 := run.ARPTimeout, strings.Contains(missing.IP, ":")
	if isIPv6 {
		timeout = run.NDPTimeout
	}
	if missing.Service != "" {
		timeout += run.ServicesTimeout + time.Duration(len(h.addresses))*run.TimeoutPerService
	}
	waitingFor := report.NoAnswerYet.With(h.Successor.Name, missing.IP)
	switch {
	case o.Waited > timeout:
		return h.takeBack(o, report.NoAnswerOnLink(*missing, h.claim), report.CorrectTheInterface)
	// Before v1.0.2 kube-vip never skips duplicate detection, which each announcement of this node makes fail.
	case isIPv6 && o.Waited > 2*run.AnnounceInterval && !h.stoppedAnnouncing:
		h.stoppedAnnouncing = true
		return run.WaitFor(waitingFor, run.Action{Verb: run.StopAnnouncing})
	}
	return run.WaitFor(waitingFor)
}

// awaitAccept sends no client to a successor that would drop it.
func (h *Handover) awaitAccept(o run.Observation, macs map[string]string) run.Decision {
	for _, address := range h.toBeServed(o) {
		accepts := address.Accepts[macs[address.IP]]
		switch {
		case address.Routed || !accepts.IsAbsent() || !o.Baseline.MustAnswerFromOutside(address):
		case min(o.Now-h.unansweredAt, o.Waited) < run.AcceptTimeout:
			return run.WaitFor(report.NodeLacks.With(h.Successor.Name, accepts.Why()))
		default:
			h.attempt.Unreachable = true
			return h.takeBack(o, report.Firewalled.With(accepts.Why()), report.OpenTheFirewall)
		}
	}
	return h.announce(o, macs)
}

// announce sends the clients to the successor, whose own announcement can be 3 s late.
func (h *Handover) announce(o run.Observation, macs map[string]string) run.Decision {
	h.macs, h.announcedAt = macs, o.Now
	return h.enter(awaitOldHolder, run.Action{Verb: run.Announce, MACs: macs})
}

// awaitOldHolder waits for this node's kube-vip to give up the addresses, which it announces until then.
func (h *Handover) awaitOldHolder(o run.Observation) run.Decision {
	claim := o.Claim()
	if h.mayStopOldHolder(o) {
		h.pod.stopped = true
		return run.DoWhileWaiting(run.Action{Verb: run.StopKubeVIP})
	}
	if !h.oldHolderSawTransfer(o) || (!h.oldHolderLetGo(o) && o.Waited < claim.Renew+3*claim.Retry) {
		return h.pod.wait(o, report.OldHolderStillLeads)
	}
	if len(h.macs) == 0 {
		return h.enter(releaseVIP)
	}
	// The first announcement may have failed, or come before the old holder's last.
	return h.enter(releaseVIP, run.Action{Verb: run.Announce, MACs: h.macs})
}

// releaseVIP keeps the temporary copy only of what was not handed over.
func (h *Handover) releaseVIP(o run.Observation) run.Decision {
	moving := h.moving(o)
	unannounced := slices.ContainsFunc(moving, func(a fact.Address) bool {
		return a.Temporary && !a.Routed && a.Announcer != h.macs[a.IP]
	})
	if o.Waited < run.ReleaseDelay || (unannounced && o.Waited < run.AnnounceInterval) {
		return h.pod.wait(o, report.AwaitingAnnouncement.With(h.Successor.Name))
	}
	actions := []run.Action{{Verb: run.ReleaseVIP, Addresses: moving}}
	// The check must reach the successor, and no other machine that has the address.
	if shared := fact.Where(moving, func(a fact.Address) bool { return len(a.Responders.Value()) > 1 }); shared != nil {
		actions = append(actions, run.Action{Verb: run.SetNeighbor, Addresses: shared, MACs: h.macs})
	}
	staying := fact.Where(o.TemporaryAddresses(), func(a fact.Address) bool {
		return !slices.ContainsFunc(moving, func(moved fact.Address) bool { return moved.IP == a.IP })
	})
	if staying != nil {
		actions = append(actions, run.Action{Verb: run.AddTemporaryVIP, Addresses: staying})
	}
	return h.enter(checkSuccessor, actions...)
}

// checkSuccessor runs on a node that no longer has the VIP, and so sees what any client sees.
func (h *Handover) checkSuccessor(o run.Observation) run.Decision {
	cause := Unserved(o, h.claim, h.moving(o))
	if cause == "" {
		h.noteServed(o)
		return h.end()
	}
	timeout, remedy := run.DialTimeout, report.OpenTheFirewall
	if !o.Claim().Mode.OnLink() {
		timeout, remedy = run.RoutedDialTimeout, report.CheckTheRouter
	}
	if o.Waited < timeout {
		h.attempt.Outage = max(h.attempt.Outage, o.Waited)
		return run.WaitFor(cause)
	}
	h.attempt.Unreachable, h.route.down = true, h.routed
	// On a link, clients were sent to the successor well before this check. A route leads there only since the release.
	if !h.routed {
		h.attempt.Outage = o.Now - h.announcedAt
	}
	addresses := h.addresses
	if addresses == nil {
		addresses = fact.Where(h.moving(o), o.Manages)
	}
	return h.takeBack(o, report.TookVIPBut.With(cause), remedy,
		run.Action{Verb: run.AddTemporaryVIP, Addresses: addresses})
}

func (h *Handover) noteServed(o run.Observation) {
	for _, address := range o.Addresses {
		if address.Serves().IsPresent() {
			h.result.ServedVIPs = run.Add(h.result.ServedVIPs, address.IP)
		}
		for _, mac := range address.Responders.Value() {
			if h.isConflicting(address, mac) {
				h.result.Warnings = run.Add(h.result.Warnings, report.AddressConflict.With(mac, address.IP))
			}
		}
	}
}

// Unserved says how a claim's elected VIPs fail a check from this node, which must not have them.
// It is empty if they pass.
func Unserved(o run.Observation, claim manifest.Claim, addresses []fact.Address) string {
	for _, address := range addresses {
		switch {
		case address.Lease == "" || !claim.Has(address.Name):
		case address.Local():
			return report.StillHasVIP.With(o.Host, address.IP)
		case address.Responders.IsAbsent():
			return report.NobodyAnswers.With(address.IP, address.Link)
		case address.Responders.IsUnknown() && !address.Routed && o.Claim().Has(address.Name):
			return report.LinkCannotBeAsked.With(address.IP, address.Responders.Why())
		case !address.Dial.IsPresent() && o.Baseline.MustAnswer(address):
			return report.APIDoesNotAnswer.With(address.IP, address.Dial.Why())
		}
	}
	return ""
}

// isConflicting reports whether the MAC is not the successor's, and answered for the address before the handover.
func (h *Handover) isConflicting(address fact.Address, mac string) bool {
	return mac != h.Successor.MAC && slices.ContainsFunc(h.addresses, func(before fact.Address) bool {
		return before.IP == address.IP && slices.Contains(before.Responders.Value(), mac)
	})
}

// responders says which other MAC answers for each address.
// missing is one for which only a conflicting one does, or none.
func (h *Handover) responders(addresses []fact.Address) (macs map[string]string, missing *fact.Address) {
	macs = map[string]string{}
	for index, address := range slices.Backward(addresses) {
		if address.Routed || (!address.Temporary && address.Responders.IsUnknown()) {
			continue
		}
		responders := address.Responders.Value()
		at := slices.IndexFunc(responders, func(mac string) bool { return !h.isConflicting(address, mac) })
		if at < 0 {
			missing = &addresses[index]
		}
		if len(responders) > 0 {
			macs[address.IP] = responders[max(0, at)]
		}
	}
	return macs, missing
}
