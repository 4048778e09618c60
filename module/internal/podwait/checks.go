package podwait

import (
	"slices"
	"time"

	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/report"
	"vipboot.kubevip/module/internal/run"
)

// missing says what the pod has yet to show, or is empty. onTimeout is the outcome if it never does.
func (w *Wait) missing(o run.Observation, isNew bool, vipFault string) (missing string, onTimeout Outcome) {
	self, pod := o.Self(), o.Self().Pod.Value()
	lost, stable := w.lostAdvertisement(o), w.stableTime(o)
	switch {
	case !self.Pod.IsPresent():
		missing = self.Pod.Why()
	case !isNew:
		missing = report.PodNotReported
	case !pod.Runs():
		missing = report.PodIs.With(pod.Describe())
	case vipFault != "":
		missing = vipFault
	case o.Claim().MainLease() != "" && !o.Holder.IsPresent():
		missing = o.Holder.Why()
	case !w.Rollback && !o.Rights.IsPresent() && !o.API.IsAbsent():
		missing = report.RightsNotProven.With(o.Rights.Why())
	case !self.Kubelet.IsPresent():
		missing = self.Kubelet.Why()
	case lost != "":
		return lost, AdvertisementLost
	// A node that had no session need not get one, but the change may be its repair.
	case !w.APIServerDown && o.MayStillConnect():
		missing = o.Advertisements.Why()
	case max(pod.UnchangedFor, processAge(o)) < stable:
		missing = report.PodNotYetStable.With(stable)
	}
	return missing, PodFailed
}

// processAge is how long the reported container is known to have run. The report on it comes a second or two late.
func processAge(o run.Observation) time.Duration {
	reported := o.Self().Pod.Value().Started
	if o.ProcessStarted.Before(o.ModTime) || o.ProcessStarted.Sub(reported).Abs() > 2*time.Second {
		return 0
	}
	return o.Time.Sub(o.ProcessStarted)
}

// stableTime is how long the pod must run without a restart.
func (w *Wait) stableTime(o run.Observation) time.Duration {
	stable := w.Policy.Stable
	if w.Rollback {
		stable = time.Second
	}
	// A route may be left from the pod before. A new pod that cannot serve takes it away at its first check.
	if claim := o.Claim(); claim.Advertises() && claim.Mode.WritesRoutes() {
		stable = max(stable, claim.RouteCheck+2*time.Second)
	}
	// A report that is older than the manifest may be left from its earlier life, while the kubelet puts the pod off.
	if o.Self().Pod.Value().StartedBefore(o.ModTime) {
		stable = max(stable, run.LongestPodDelay)
	}
	return stable
}

// vipFault says how the VIP is worse than it was, or after a repair how it is still down. Otherwise it is empty.
func (w *Wait) vipFault(o run.Observation) string {
	claim := o.Claim()
	// Without an election every node has the VIP, so that an answer proves nothing.
	if claim.Lease == "" {
		return ""
	}
	for _, address := range o.Addresses {
		mustBeServed := w.Strategy == run.AllAtOnce || slices.Contains(o.Baseline.ServedVIPs, address.IP)
		switch {
		case !claim.Has(address.Name):
		case o.Leads() && claim.HeldOnLink() && address.AssignedInterface == "":
			return report.LeadsWithoutVIP.With(address.IP)
		case o.Leads() && address.OnWrongInterface && !w.Rollback:
			return address.DescribeWrongInterface()
		case address.Unanswered() && mustBeServed:
			return address.Serves().Why()
		case !address.Dial.IsPresent() && o.Baseline.MustAnswer(address):
			return report.APIDoesNotAnswer.With(address.IP, address.Dial.Why())
		}
	}
	return ""
}

// lostAdvertisement says which session or route of the journal is not there, or is empty.
func (w *Wait) lostAdvertisement(o run.Observation) string {
	for _, peer := range w.Change.Advertisements {
		switch {
		case !o.Claim().Advertises():
		case !o.Advertisements.IsPresent():
			return o.Advertisements.Why()
		case peer != fact.AnyAdvertisement && !slices.Contains(o.Advertisements.Value(), peer):
			return report.SessionLost.With(peer)
		}
	}
	return ""
}
