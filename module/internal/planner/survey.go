package planner

import (
	"slices"
	"strings"

	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/report"
	"vipboot.kubevip/module/internal/run"
)

// resumeChange goes by the node's files where they are ahead of the state, after a run or a connection has died.
func (p *Planner) resumeChange() run.Decision {
	view, self := p.view, p.self
	switch {
	case self.Status != run.Pending || view.Differs:
	// In check mode only the host's own call knows the desired Pod, and that has surveyed it.
	case p.Policy.Check && self.VIP != "":
	case view.Desired.PodHash == "" && (view.Manifest.PodTemplateHash != self.PodTemplateHash || view.Journal != nil):
		p.Fail(run.Aborted, report.ChangeWithdrawn.With(self.Host))
		return p.follow(rollback, epilogue)
	case view.Journal == nil:
		self.Status, self.Finished, self.Revision = run.UpToDate, true, view.Revision()
	default:
		p.takeOverJournal()
	}
	return proceed
}

// takeOverJournal leaves the digests on the node, since they are made from passwords too.
func (p *Planner) takeOverJournal() {
	self := p.self
	self.Status, self.Touched, self.Change, self.Revision = run.Written, true, *p.view.Journal, p.view.Revision()
	self.Change.Digest, self.Change.Replaces = "", ""
}

func (p *Planner) forgetSurveys() {
	for index := range p.Nodes {
		p.Nodes[index].VIP = ""
	}
	p.Strategy, p.ServedVIPs = "", nil
}

// surveyNodes has each node look at the VIP and at itself, this one first.
func (p *Planner) surveyNodes() run.Decision {
	if p.self.VIP == "" {
		return p.surveySelf()
	}
	return p.on(p.Find(func(n *run.Node) bool { return n.VIP == "" && n.Reachable() }), nil)
}

func (p *Planner) surveySelf() run.Decision {
	view, self := p.view, p.self
	if self.Status != run.Pending && self.Revision != "" && self.Revision != view.Revision() {
		return p.fail(run.Aborted, report.ChangedByOther.With(self.Host))
	}
	status, missing := vipStatus(p.observation())
	if missing == "" {
		missing = p.openQuestion()
	}
	if missing != "" && !p.overdue() {
		return run.WaitFor(missing)
	}
	self.Findings = findings(view, status)
	if self.Status == run.Pending && view.Differs {
		self.Blockers, self.Changes = view.Blockers, view.Changes
	}
	for _, address := range view.Addresses {
		if address.Dial.IsPresent() && (!address.Local() || !view.Advertisements.IsAbsent()) {
			self.DialedVIPs = run.Add(self.DialedVIPs, address.IP)
		}
		if address.Serves().IsPresent() {
			p.ServedVIPs = run.Add(p.ServedVIPs, address.IP)
		}
	}
	return run.Do()
}

// openQuestion is what more looks could tell of this node, or is empty.
func (p *Planner) openQuestion() string {
	view, node := p.view, p.view.Self()
	switch {
	case !p.Policy.Check && view.MayHaveStrayAddress():
		return report.MayHaveStrayVIP
	case !p.Policy.Check && view.MayHaveLostAddress():
		return report.MayHaveLostVIP
	case p.self.Status == run.Pending && node.Kubelet.IsUnknown() && !node.KubeletPort.IsPresent() &&
		node.Heartbeat.IsPresent():
		return report.KubeletIsSilent
	}
	return ""
}

func findings(view *fact.View, status run.VIPStatus) run.Findings {
	namesSelf := func(e fact.Election) bool { return e.Lease.IsPresent() && view.IsSelf(e.Lease.Value().Holder) }
	found := run.Findings{
		VIP: status, NodeName: view.Node.Value(), Identity: view.Identity(),
		HoldsVIP:    view.HasVIP() || namesSelf(fact.Election{Lease: view.Lease}),
		CanHandOver: view.Claim().CanHandOver() && (!view.Differs || view.Desired.Claim.CanHandOver()),
		NoManifest:  !view.HasManifest(), OpenJournal: view.Journal != nil,
		APIServerReady: view.API.IsPresent(), APIServerDown: view.API.IsAbsent() || view.Node.IsAbsent(),
		Broken: runsNoKubeVIP(view) || view.Rights.IsAbsent() || view.Advertisements.IsAbsent(),
	}
	found.HoldsLease = found.HoldsVIP || slices.ContainsFunc(view.Elections, namesSelf)
	// The closed port is needed too, since no kubelet can report while the VIP is down.
	kubeletDown := view.Self().Kubelet.IsAbsent() && view.Self().KubeletPort.IsAbsent()
	found.KubeletDown = kubeletDown && (!found.HoldsLease || status == run.VIPDown)
	if view.Rights.IsAbsent() {
		found.Denied = report.KubeconfigDenied.With(view.Rights.Why())
	}
	if view.Lock.IsUnknown() {
		found.APIUnreachable = view.Lock.Why()
	}
	return found
}

func runsNoKubeVIP(view *fact.View) bool {
	pod, reported := view.Self().Pod.Get()
	return !view.HasManifest() || (reported && !pod.Runs())
}

// vipStatus also says what is missing, while more looks could tell more.
func vipStatus(o run.Observation) (status run.VIPStatus, missing string) {
	unadvertised := o.Advertisements.IsAbsent() && o.HasVIP() &&
		(o.Claim().Anycast() || o.IsSelf(o.Lease.Value().Holder))
	switch {
	case slices.ContainsFunc(o.Addresses, func(a fact.Address) bool { return a.Dial.IsPresent() && !a.Local() }):
		return run.VIPUp, ""
	case everyVIP(o.View, func(a fact.Address) bool { return a.Dial.IsAbsent() }):
		return statusWithoutAnswer(o)
	// A node that advertises nothing still gets an answer from itself.
	case unadvertised && o.Waited <= run.SessionTimeout:
		return run.VIPUnknown, o.Advertisements.Why()
	case unadvertised && o.Claim().Anycast():
		return run.VIPUnreachable, ""
	case unadvertised && o.Holder.IsPresent():
		return run.VIPDown, ""
	}
	return run.VIPUnknown, ""
}

// statusWithoutAnswer tells a VIP that is down from a node that is, and from a failover.
func statusWithoutAnswer(o run.Observation) (status run.VIPStatus, missing string) {
	elects, kubelet := o.Claim().MainLease() != "", o.Self().Kubelet
	unanswered := len(o.Claim().Addresses) > 0 && everyVIP(o.View, fact.Address.Unanswered)
	switch {
	case elects && o.Holder.IsAbsent(), unanswered && o.Waited > o.Claim().Failover():
		return run.VIPDown, ""
	case o.API.IsAbsent(), runsNoKubeVIP(o.View), !elects && (o.Node.IsAbsent() || kubelet.IsAbsent()):
		return run.VIPUnreachable, ""
	case unanswered:
		missing = report.MayBeAFailover
	case elects && o.Holder.IsUnknown():
		missing = o.Holder.Why()
	case !elects && kubelet.IsUnknown():
		missing = kubelet.Why()
	}
	return run.VIPUnknown, missing
}

func everyVIP(view *fact.View, holds func(fact.Address) bool) bool {
	return !slices.ContainsFunc(view.Addresses, func(a fact.Address) bool {
		return view.Claim().Has(a.Name) && !holds(a)
	})
}

// chooseStrategy refuses a change that is unsafe while kube-vip serves. That does not stand in the way of a repair.
func (p *Planner) chooseStrategy() run.Decision {
	if p.Strategy != "" {
		return proceed
	}
	if p.isVIPDown() || p.isForced() {
		p.Strategy = run.AllAtOnce
		return run.Do()
	}
	p.Strategy = run.OneByOne
	var blockers []string
	for _, node := range p.Nodes {
		blockers = run.Add(blockers, node.Blockers...)
	}
	if blockers != nil {
		return p.fail(run.Aborted, strings.Join(blockers, " "))
	}
	return run.Do()
}

// isVIPDown needs evidence, or else every node to be cut off.
// One that is, or a host that was lost, says nothing of the rest.
func (p *Planner) isVIPDown() bool {
	saw := func(status run.VIPStatus) bool { return p.Any(func(n *run.Node) bool { return n.VIP == status }) }
	return !saw(run.VIPUp) && (saw(run.VIPDown) || (!saw(run.VIPUnknown) && !saw("")))
}

// isForced reports whether every host with a change has turned the safeguards off.
// One cannot decide that for the others.
func (p *Planner) isForced() bool {
	return p.Any(func(n *run.Node) bool { return n.Force }) &&
		!p.Any(func(n *run.Node) bool { return n.Stage != "" && !n.Force })
}
