package plan

import (
	"slices"
	"strings"

	"vipboot.kubevip/module/internal/fact"
)

// Survey is what a member saw at its first turn.
type Survey struct {
	// Sight is "" until then.
	Sight    Sight  `json:"sight,omitempty"`
	Node     string `json:"node,omitempty"`
	Identity string `json:"identity,omitempty"`
	// Holds means that it has the VIP or is named in the main lease, and Leads that any lease names it.
	Holds bool `json:"holds,omitempty"`
	Leads bool `json:"leads,omitempty"`
	// Movable means that its Pod can be proven by a handover, and Bare that it has no manifest.
	Movable bool `json:"movable,omitempty"`
	Bare    bool `json:"bare,omitempty"`
	// Dialled lists the VIPs on which the API answers when this node asks, be it its own.
	Dialled []string `json:"dialled,omitempty"`
	// Ready means that its API server is, and Idle that it is not or that the node has no Node. Such a node cannot lead.
	Ready bool `json:"ready,omitempty"`
	Idle  bool `json:"idle,omitempty"`
	// Stalled means that it serves nothing and that its kubelet is down, so that no new pod can start.
	Stalled bool `json:"stalled,omitempty"`
	// Broken means that its kube-vip does not work. Denied says why, if that is for its kubeconfig.
	Broken bool   `json:"broken,omitempty"`
	Denied string `json:"denied,omitempty"`
	// Blind says why it cannot read the lock.
	Blind string `json:"blind,omitempty"`
	// Unfinished means that it has the journal of an earlier run.
	Unfinished bool     `json:"unfinished,omitempty"`
	Objections []string `json:"objections,omitempty"`
}

// Sight is what one node can say of the VIP.
type Sight string

// The sights.
const (
	// Up: the API answers on the VIP, and this node does not have it.
	Up Sight = "up"
	// Down: for as long as a failover takes, nobody renewed the lease or nobody had the address.
	Down Sight = "down"
	// Dark: this node does not work and gets no answer. Other nodes may know better.
	Dark Sight = "dark"
	// Unsure: there is no evidence that the VIP is down.
	Unsure Sight = "unsure"
)

// unsurveyed is a member that has yet to look, this node first.
func (t *turn) unsurveyed() *Member {
	if t.me.Sight == "" {
		return t.me
	}
	return t.find(func(m *Member) bool { return m.Sight == "" && m.Lost == "" })
}

func (t *turn) survey() Decision {
	if next := t.unsurveyed(); next != nil {
		return t.at(next, t.surveyHere)
	}
	if t.Approach = Guarded; t.mustRepair() || t.forced() {
		t.Approach = Repair
	} else if objections := t.objections(); len(objections) > 0 {
		return t.stop("%s", strings.Join(objections, " "))
	}
	if t.policy.Check {
		return t.end()
	}
	return t.act("every node is surveyed")
}

// mustRepair needs more than one node in the dark, which says nothing of the others. Neither does a host that was lost.
func (l *Ledger) mustRepair() bool {
	saw := func(sight Sight) bool { return l.find(func(m *Member) bool { return m.Sight == sight }) != nil }
	return !saw(Up) && (saw(Down) || (!saw(Unsure) && !saw("")))
}

func (t *turn) objections() (all []string) {
	for _, member := range t.Members {
		for _, objection := range member.Objections {
			all = add(all, objection)
		}
	}
	return all
}

func (t *turn) surveyHere() Decision {
	view, me := t.view, t.me
	if me.State != Pending && me.Stamp != "" && me.Stamp != view.Stamp() {
		return t.stop("Another run has changed %s since this one looked at it. Run again.", me.Host)
	}
	sight, missing := t.sight()
	if sight == "" && !t.overdue() {
		return wait("%s", missing)
	} else if view.MayStray() && !t.policy.Check && !t.overdue() {
		return wait("this node has an address whose lease names another")
	} else if view.MayHaveLostAnAddress() && !t.policy.Check && !t.overdue() {
		return wait("the lease names this node, which does not have the VIP")
	} else if me.State == Pending && view.Me().Kubelet.IsUnknown() && !view.Me().Listens.IsPresent() && view.Me().Heartbeat.IsPresent() && !t.overdue() {
		return wait("its kubelet does not answer")
	} else if sight == "" {
		sight = Unsure
	}
	me.Survey = Survey{
		Sight: sight, Node: view.Node.Value(), Identity: view.Identity(), Bare: !view.HasManifest(),
		Holds:   view.Carries() || (view.Lease.IsPresent() && view.IsMe(view.Lease.Value().Holder)),
		Leads:   slices.ContainsFunc(view.Elections, func(e fact.Election) bool { return e.Lease.IsPresent() && view.IsMe(e.Lease.Value().Holder) }),
		Movable: view.Claim().Movable() && (!view.Differs || view.Wanted.Claim.Movable()),
		Ready:   view.API.IsPresent(), Idle: view.API.IsAbsent() || view.Node.IsAbsent(),
		Broken: t.stopped() || view.Rights.IsAbsent() || view.Paths.IsAbsent(), Unfinished: view.Journal != nil,
	}
	me.Leads = me.Leads || me.Holds
	me.Stalled = t.kubeletIsDown() && (!me.Leads || sight == Down)
	if view.Rights.IsAbsent() {
		me.Denied = "its kubeconfig does not work: " + view.Rights.Why()
	}
	if view.Lock.IsUnknown() {
		me.Blind = view.Lock.Why()
	}
	if me.State == Pending && view.Differs {
		me.Objections = view.Objections
	}
	for _, address := range view.Addresses {
		if address.Dial.IsPresent() && (!address.Local() || !view.Paths.IsAbsent()) {
			me.Dialled = add(me.Dialled, address.IP)
		}
		if address.Serves().IsPresent() {
			t.Answered = add(t.Answered, address.IP)
		}
	}
	return t.act("surveyed " + me.Host)
}

// takeUp goes by the node's files where they are ahead of the ledger, after a run or a connection has died.
func (t *turn) takeUp() {
	switch view, me := t.view, t.me; {
	case me.State != Pending || view.Differs:
	case view.Wanted.Workload == "" && (view.Manifest.Shape != me.Shape || view.Journal != nil):
		t.fail("The change of %s was withdrawn, by a later run or by its own failure. Run again.", me.Host)
	case view.Journal == nil:
		me.State, me.Stamp = Done, view.Stamp()
	default:
		t.adopt(*view.Journal)
	}
}

// adopt puts the node's journal into the ledger. Its digests stay behind, since they are made from passwords too.
func (t *turn) adopt(journal fact.Journal) {
	journal.Digest, journal.Replaces = "", ""
	t.me.State, t.me.Touched, t.me.Change, t.me.Stamp = Written, true, journal, t.view.Stamp()
}

// sight is "" while more looks could tell more.
func (t *turn) sight() (sight Sight, missing string) {
	view := t.view
	elects := view.Claim().MainLease() != ""
	every := func(holds func(fact.Address) bool) bool {
		return !slices.ContainsFunc(view.Addresses, func(a fact.Address) bool { return view.Claim().Has(a.Name) && !holds(a) })
	}
	refused := every(func(a fact.Address) bool { return a.Dial.IsAbsent() })
	silent := len(view.Claim().Addresses) > 0 && every(fact.Address.Silent)
	unheard := !refused && view.Paths.IsAbsent() && view.Carries() && (view.Claim().Everywhere() || view.IsMe(view.Lease.Value().Holder))
	unreported := view.Node.IsAbsent() || view.Me().Kubelet.IsAbsent()
	switch {
	case slices.ContainsFunc(view.Addresses, func(a fact.Address) bool { return a.Dial.IsPresent() && !a.Local() }):
		return Up, ""
	// A node that announces nothing still gets an answer from itself.
	case unheard && t.waited() <= sessionPatience:
		return "", view.Paths.Why()
	case unheard && view.Claim().Everywhere():
		return Dark, ""
	case unheard && view.Holder.IsPresent():
		return Down, ""
	case !refused:
		return Unsure, ""
	case elects && view.Holder.IsAbsent(), silent && t.waited() > view.Claim().Failover():
		return Down, ""
	case view.API.IsAbsent(), t.stopped(), !elects && unreported:
		return Dark, ""
	case silent:
		return "", "nobody has the VIP, which may be a failover"
	case elects && view.Holder.IsUnknown():
		return "", view.Holder.Why()
	case !elects && view.Me().Kubelet.IsUnknown():
		return "", view.Me().Kubelet.Why()
	}
	return Unsure, ""
}

// kubeletIsDown needs the closed port too, since no kubelet can report while the VIP is down.
func (t *turn) kubeletIsDown() bool {
	return t.view.Me().Kubelet.IsAbsent() && t.view.Me().Listens.IsAbsent()
}

// stopped reports whether this node is known to run no kube-vip.
func (t *turn) stopped() bool {
	pod, reported := t.view.Me().Pod.Get()
	return !t.view.HasManifest() || (reported && !pod.Runs())
}
