package planner

import (
	"slices"
	"strings"

	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/handover"
	"vipboot.kubevip/module/internal/report"
	"vipboot.kubevip/module/internal/run"
)

// writeNextNode begins the next node's change, once the one before has ended.
func (p *Planner) writeNextNode() run.Decision {
	inFlight := func(n *run.Node) bool {
		return n.Reachable() && (n.Status.Is(run.Written, run.Running) || hasOpenJournal(n))
	}
	if p.Any(inFlight) || p.First(run.Pending) == nil {
		return proceed
	}
	if decision := p.follow(beforeRisk); !decision.Proceeds() {
		return decision
	}
	next := nextToWrite(p.Nodes, p.self, func(n *run.Node) bool { return !p.view.LeasesOf(n.Identity).IsAbsent() })
	if next != p.self && next.APIUnreachable != "" {
		return p.fail(run.Blocked, report.CannotChangeSafely.With(next.Host, next.APIUnreachable))
	}
	return p.on(next, func() run.Decision { return p.follow(writeSelf) })
}

// beforeRisk is the evidence that a write and a handover both need.
var beforeRisk = []phase{
	{run: (*Planner).requireClusterAccess},
	{run: (*Planner).requireLock},
	{run: (*Planner).requireKnownHolder},
}

var writeSelf = []phase{
	{run: (*Planner).requireKnownAdvertisements},
	{run: (*Planner).handOverBeforeWrite},
	{run: (*Planner).grantRights},
	{run: (*Planner).writeManifest},
}

// requireClusterAccess leaves the decisions to a node that can read the cluster, and knows who holds what.
func (p *Planner) requireClusterAccess() run.Decision {
	other := p.Find((*run.Node).HasAPIAccess)
	if other != nil && p.self.APIUnreachable != "" && p.view.Lock.IsUnknown() {
		return passTo(other)
	}
	if held := p.view.LeasesOf(p.view.Identity()); p.view.HasTemporaryVIP() && held.IsUnknown() {
		return p.await(held.Why())
	}
	return proceed
}

func (p *Planner) requireKnownHolder() run.Decision {
	if p.view.Claim().MainLease() != "" && p.view.Holder.IsUnknown() {
		return p.await(p.view.Holder.Why())
	}
	return proceed
}

func (p *Planner) leads(node *run.Node) bool {
	return p.view.Holder.IsPresent() && strings.EqualFold(p.view.Holder.Value(), node.Identity)
}

// The order of a rollout: what costs least goes first.
const (
	rankOpenJournal = iota
	rankBroken
	rankFollower
	rankHolder
	// A node that cannot lead goes last, so that it gets only a Pod that the others have verified.
	rankCannotLead
	rankAPIUnreachable
)

func rank(node *run.Node, mayHold bool) int {
	switch {
	case node.APIUnreachable != "":
		return rankAPIUnreachable
	case node.APIServerDown, node.KubeletDown:
		return rankCannotLead
	case mayHold:
		return rankHolder
	case node.OpenJournal:
		return rankOpenJournal
	case node.Broken:
		return rankBroken
	}
	return rankFollower
}

// nextToWrite is nil if no node is pending. Among equals it prefers the one that has the turn, which saves a call.
func nextToWrite(nodes []run.Node, hasTurn *run.Node, mayHold func(*run.Node) bool) (next *run.Node) {
	best := 0
	for index := range nodes {
		node := &nodes[index]
		if node.Status != run.Pending {
			continue
		}
		if own := rank(node, mayHold(node)); next == nil || own < best || (own == best && node.Host == hasTurn.Host) {
			next, best = node, own
		}
	}
	return next
}

// requireKnownAdvertisements finds out which sessions are up, since the new pod must have them too.
func (p *Planner) requireKnownAdvertisements() run.Decision {
	advertisements := p.view.Advertisements
	switch {
	case p.view.Claim().Advertises() && advertisements.IsUnknown():
		return p.await(advertisements.Why())
	case p.self.AdvertisedBefore == nil && p.observation().MayStillConnect() && !p.overdue():
		return run.WaitFor(advertisements.Why())
	}
	return proceed
}

// handOverBeforeWrite restarts a node that serves only if another can take its place.
func (p *Planner) handOverBeforeWrite() run.Decision {
	view, claim := p.view, p.view.Claim()
	held := view.LeasesOf(view.Identity())
	// Without an election each working node serves, and the last one is as good as a holder.
	serves := held.IsPresent() || ((claim.Anycast() || !claim.Elects()) && !p.self.Broken && !p.self.APIServerDown)
	if held.IsUnknown() {
		return p.await(held.Why())
	} else if !serves || view.IsOnlyControlPlane() {
		return proceed
	}
	successor, lacks := p.bestSuccessor(view.Others())
	switch {
	case lacks != "" && p.overdue():
		return p.fail(run.Blocked, report.NoSuccessorToChange.With(p.self.Host, lacks))
	case lacks != "":
		return run.WaitFor(report.NoSuccessorYet.With(lacks))
	case p.transfersTo(successor) != nil && !claim.DHCP:
		return p.startHandover(successor, "")
	}
	return proceed
}

func (p *Planner) grantRights() run.Decision {
	if p.grantedRights {
		return proceed
	}
	p.grantedRights = true
	return fenced(run.Action{Verb: run.GrantRights})
}

func (p *Planner) writeManifest() run.Decision {
	view, claim := p.view, p.view.Claim()
	actions := handover.KeepThroughRestart(view)
	if actions != nil {
		p.self.Note(report.KeptVIPInPlace)
	} else if view.IsOnlyControlPlane() && len(claim.Addresses) > 0 && !claim.HeldOnLink() {
		p.self.Warn(report.OnlyNodeRestarts)
	}
	journal := fact.Journal{CanRollBack: true, Advertisements: advertisementsToKeep(view, p.self.AdvertisedBefore)}
	return fenced(append(actions, p.write(journal))...)
}

func (p *Planner) write(journal fact.Journal) run.Action {
	p.self.Status, p.self.Touched = run.Written, true
	p.Summary.Written = run.Add(p.Summary.Written, p.self.Host)
	return run.Action{Verb: run.WriteManifest, Journal: journal}
}

// advertisementsToKeep lists what the desired Pod must have: the sessions that were up,
// less those that the change drops.
func advertisementsToKeep(view *fact.View, before []string) (kept []string) {
	old, next := view.Claim(), view.Desired.Claim
	for _, peer := range before {
		dropped := slices.Contains(old.Peers, peer) && !slices.Contains(next.Peers, peer)
		if old.Mode.HasSessions() && next.Mode.HasSessions() && !dropped {
			kept = append(kept, peer)
		}
	}
	switch {
	case !next.Advertises(), before == nil && peersAreDown(view), view.API.IsAbsent() && !next.Mode.HasSessions():
		return nil
	case kept == nil:
		return []string{fact.AnyAdvertisement}
	}
	return kept
}

// peersAreDown can be shown only by a kube-vip that runs, and not by one whose own change may be the cause.
func peersAreDown(view *fact.View) bool {
	unverified := view.Journal != nil && view.Journal.CanRollBack && view.Journal.Advertisements != nil
	return view.Advertisements.IsAbsent() && !unverified && (view.Self().Pod.Value().Runs() || !view.HasManifest())
}

func hasOpenJournal(node *run.Node) bool {
	return node.Status.Is(run.Verified, run.Unverified) && !node.Finished && node.Reachable()
}

func (p *Planner) closeJournal() run.Decision { return p.on(p.Find(hasOpenJournal), p.finishSelf) }

func (p *Planner) finishSelf() run.Decision {
	p.self.Finished = true
	return run.Do(run.Action{Verb: run.CloseJournal})
}

// plannedOrder makes the choices of writeNextNode ahead of time, from the surveys.
func (p *Planner) plannedOrder() (order []*run.Node) {
	nodes, hasTurn := slices.Clone(p.Nodes), p.Node(p.Summary.Initiator)
	// A real run surveys every node, and so ends up on the last one.
	for index, node := range nodes {
		if node.Host != p.Summary.Initiator {
			hasTurn = &nodes[index]
		}
	}
	holderInRun, moved := p.Any(func(n *run.Node) bool { return n.HoldsVIP }), false
	for {
		hasTurn = nextToWrite(nodes, hasTurn, func(n *run.Node) bool { return n.HoldsLease && !moved })
		if hasTurn == nil {
			return order
		}
		hasTurn.Status, order = run.Written, append(order, hasTurn)
		moved = holderInRun && order[0].CanHandOver
	}
}

func (p *Planner) describeOrder() run.Decision {
	if order := p.plannedOrder(); order != nil {
		p.tell(report.WouldRestart.With(strings.Join(hostsOf(order), ", then ")))
	} else {
		p.tell(report.WouldRestartNone)
	}
	return proceed
}

func hostsOf(nodes []*run.Node) (hosts []string) {
	for _, node := range nodes {
		hosts = append(hosts, node.Host)
	}
	return hosts
}
