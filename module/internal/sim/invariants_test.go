package sim

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/planner"
	"vipboot.kubevip/module/internal/reconcile"
	"vipboot.kubevip/module/internal/report"
	"vipboot.kubevip/module/internal/run"
)

var invariants = map[int]string{
	1:  "at most one working node is in flight",
	2:  "turning a fact into unknown never makes the planner bolder",
	3:  "the holder is touched only with an able successor, or as the only node, hasTemporary",
	4:  "before a second node changes, a changed one has served, wherever that can be observed",
	5:  "a kill leaves the last good manifest, and a rerun converges",
	6:  "a run leaves the VIP served if it was, and costs no more than its change must",
	7:  "at rest one node has an elected VIP, and no temporary VIP, journal, stage or lock remains",
	8:  "rights cover every pod that runs or may be restored",
	9:  "every run ends within its budget, and a second run, check mode and status write nothing",
	10: "no wall clock changes a decision, and verified and healthy agree with the truth",
	11: "no secret and no badly formatted message is in a state or a report",
	12: "a node's status changes only as run.Transitions allows",
}

func (w *world) require(invariant int, holds bool, format string, values ...any) {
	if !holds {
		violation := fmt.Sprintf("invariant %d (%s): %s",
			invariant, invariants[invariant], fmt.Sprintf(format, values...))
		w.tell("VIOLATED %s", violation)
		w.violations = append(w.violations, violation)
	}
}

func (p *process) trace(view *fact.View, decision run.Decision, before, after planner.Planner) {
	p.state, p.play.ended = before.State, after.State
	p.decisions = p.decisions*31 + uint64(view.Now) + uint64(len(decision.WaitingFor)+len(decision.Actions))
	if view.Now > 600*second {
		p.require(9, false, "a call on %s still waits: %s", p.on.name, decision.WaitingFor)
		p.play.dead = true
		panic(killed{})
	}
	for index, node := range before.Nodes {
		from, to := node.Status, after.Nodes[index].Status
		p.require(12, isLegal(from, to), "%s goes from %s to %s", node.Host, from, to)
	}
	// Most decisions are to go on waiting, so a sample of those will do.
	if !bold(decision) && (decision.Kind != run.Wait || p.play.steps%7 == 0) {
		p.checkWithLessEvidence(view, before)
	}
}

// isLegal allows two steps, since a decision may first resume a change or fail the run.
func isLegal(from, to run.Status) bool {
	return from == to || from.CanBecome(to) ||
		slices.ContainsFunc(run.Transitions[from], func(between run.Status) bool { return between.CanBecome(to) })
}

func (p *process) checkWithLessEvidence(view *fact.View, before planner.Planner) {
	name, blanked := blank(*view, p.play.steps/7+p.play.effects)
	original, after := before.Next(view, nil)
	other, otherAfter := before.Next(&blanked, nil)
	// A repair takes the lock where it can be had, and does not wait for an API server that is down.
	excused := name == "Lock" && (before.Strategy == run.AllAtOnce || !bold(other.Decision))
	// This wait is for the node's rank, and has no bearing on what its survey says of the VIP.
	excused = excused || original.Decision.WaitingFor == report.KubeletIsSilent
	concludesMore := boldness(otherAfter.State, view.Host) > max(boldness(after.State, view.Host),
		boldness(before.State, view.Host))
	if !excused && !bold(original.Decision) && !after.HasFailed() && (bold(other.Decision) || concludesMore) {
		p.require(2, false, "without %s, %v becomes %v", name, original.Decision, other.Decision)
	}
}

// bold reports whether a decision puts a working node or the VIP at risk.
func bold(decision run.Decision) bool {
	risky := []run.Verb{
		run.WriteManifest, run.GrantRights, run.ReleaseVIP, run.RemoveTemporaryVIP, run.RecreatePod, run.StopKubeVIP,
	}
	return slices.ContainsFunc(decision.Actions, func(action run.Action) bool {
		return slices.Contains(risky, action.Verb) ||
			(action.Verb == run.TransferLease && decision.Actions[0].Verb == run.TakeLock)
	})
}

// boldness counts the conclusions that let later decisions be bold.
func boldness(state run.State, host string) (count int) {
	if vip := state.Node(host).VIP; vip == run.VIPDown || vip == run.VIPUnreachable {
		count++
	}
	return count + len(state.VerifiedHashes)
}

// blank turns one fact into unknown.
func blank(view fact.View, which int) (string, fact.View) {
	view.Addresses = slices.Clone(view.Addresses)
	nodes := slices.Clone(view.ControlPlanes.Value())
	node, address := &fact.ControlPlane{}, &fact.Address{}
	if len(nodes) > 0 {
		view.ControlPlanes, node = fact.Present(nodes), &nodes[which/14%len(nodes)]
	}
	if len(view.Addresses) > 0 {
		address = &view.Addresses[0]
	}
	var name string
	switch which % 14 {
	case 0:
		name, view.Holder = "Holder", fact.Fact[string]{}
	case 1:
		name, view.Lease, view.Holder = "Lease", fact.Fact[fact.Lease]{}, fact.Fact[string]{}
	case 2:
		name, view.Lock = "Lock", fact.Fact[fact.Lock]{}
	case 3:
		name, view.ControlPlanes = "ControlPlanes", fact.Fact[[]fact.ControlPlane]{}
	case 4:
		name, view.API = "API", fact.Flag{}
	case 5:
		name, view.Rights = "Rights", fact.Flag{}
	case 6:
		name, node.Pod = "a Pod", fact.Fact[fact.Pod]{}
	case 7:
		name, node.Kubelet = "a Kubelet", fact.Flag{}
	case 8:
		name, node.API = "a node's API", fact.Flag{}
	case 9:
		name, address.Responders = "Responders", fact.Fact[[]string]{}
	case 10:
		name, view.Advertisements = "Advertisements", fact.Fact[[]string]{}
	case 11:
		name = "a node's Advertisements and port"
		node.Advertisements = fact.Fact[[]string]{}
		node.KubeletPort = fact.Flag{}
	case 12:
		name, view.Elections = "the Service's lease", slices.Clone(view.Elections)
		if view.Elections != nil {
			view.Elections[0] = fact.Election{Name: view.Elections[0].Name}
		}
	default:
		name, address.Dial = "Dial", fact.Flag{}
	}
	return name, view
}

// seemsAble allows for an expired certificate, which shows only on its own node.
func (p *process) seemsAble(n *node) bool {
	return n != p.on && (n.works() || (n.denied && p.state.Node(n.name) == nil))
}

func (p *process) checkWrite(next reconcile.Manifest) {
	n, r := p.on, p.play
	if p.state.HasFailed() {
		p.require(8, next.Digest == "" || n.granted[p.values[next.Digest].name],
			"%s restores a pod that has lost its rights", n.name)
		r.changed = slices.DeleteFunc(r.changed, func(other *node) bool { return other == n })
		return
	}
	if p.state.Strategy == run.AllAtOnce {
		r.repairs = r.repairs || r.force || !p.accepts(&p.election, p.resolve(&p.election))
		p.require(1, !n.works() || r.repairs || (p.mode > arp6 && !p.peered(n)) || r.sawOutage(p.world),
			"%s is written unguarded while the VIP serves", n.name)
		return
	}
	for _, other := range p.nodes {
		back := other.running && other.pod.Digest == other.manifest.Digest && other.value.flaw != exits
		other.inFlight = other.inFlight && other.apiUp && !back
		p.require(1, other == n || !other.inFlight || !n.works(), "%s is written while %s is in flight",
			n.name, other.name)
	}
	n.inFlight = n.inFlight || (n.works() && !n.unpeered && n.kubeletUp)
	for _, election := range p.elections() {
		if p.leader(election) == n && p.accepts(election, n) && p.mode != unelected {
			alone := len(p.nodes) == 1 && (p.hasTemporary(election.candidateOf(n)) || p.mode == elected)
			p.require(3, alone, "%s is written while it holds %s", n.name, election.name)
		}
	}
	if p.mode == unelected && p.peered(n) && p.accepts(&p.election, n) && len(p.nodes) > 1 {
		serves := func(other *node) bool { return p.seemsAble(other) && p.peered(other) }
		p.require(3, slices.ContainsFunc(p.nodes, serves) || r.sawOutage(p.world),
			"%s is written while no other node serves", n.name)
	}
	holder := p.leader(&p.election)
	observable := p.mode != unelected && r.strategy != commandLine && slices.Contains(r.hosts, holder) &&
		r.gone == nil && len(p.assignees(&p.election)) == 1
	if observable && slices.ContainsFunc(r.changed, func(other *node) bool {
		// A node that had no BGP session cannot show whether the change costs one.
		return other != n && other.apiUp && other.kubeletUp && !other.unpeered && (other.wasGood || p.mode <= arp6) &&
			other.value.name == r.value.name
	}) {
		p.require(4, p.served[r.value.name] || r.sawOutage(p.world),
			"%s is the second to change, and %s has never served", n.name, r.value.name)
	}
	r.changed = append(r.changed, n)
}

// sawOutage excuses a run whose evidence an accident has overtaken.
func (r *play) sawOutage(w *world) bool {
	return w.accidentAt != 0 && w.now >= w.accidentAt || w.startedDown
}

func (p *process) checkOffer(election *election, successor *node) {
	if successor != p.on {
		p.require(3, p.hasTemporary(election.candidateOf(p.on)), "%s gives %s away with no temporary VIP",
			p.on.name, election.name)
		p.require(3, p.seemsAble(successor) || p.play.sawOutage(p.world),
			"%s gives the lease to %s, which does not work", p.on.name, successor.name)
	}
}

// checkLastGoodManifest is for the moment of a kill.
func (w *world) checkLastGoodManifest(n *node) {
	good := func(m reconcile.Manifest) bool { return m.Digest != "" && w.values[m.Digest].flaw == sound }
	w.require(5, good(n.manifest) || !n.wasGood || slices.ContainsFunc(n.backups, good),
		"%s has lost its last good manifest", n.name)
}

func (w *world) checkVerified(r *play, n *node, result reconcile.Result) {
	if !result.Verified || r.check || !slices.Contains(r.changed, n) && !r.repairs || r.sawOutage(w) {
		return
	}
	w.require(10, n.pod.Digest == n.manifest.Digest && n.value.flaw != exits && n.value.flaw != absentImage,
		"%s is verified, and runs %v", n.name, n.value)
	if len(w.nodes) > 1 && len(result.Warnings) == 0 {
		// Only the holder of the Service can show that the others would serve it.
		w.require(10, n.value.flaw == sound || (n.value.flaw == wrongServiceLink && len(r.hosts) < len(w.nodes)),
			"%s passed without a warning, and runs %v", n.name, n.value)
	}
}

func (w *world) checkText(subject any) {
	text, _ := json.Marshal(subject)
	w.require(11, !strings.Contains(string(text), secret) && !strings.Contains(string(text), "%!"), "%s", text)
}

// checkStatus wants green exactly where the VIP works, as far as a node that has not led can show it.
func (w *world) checkStatus(n *node) {
	healthy := func() bool {
		holder := w.leader(&w.election)
		successor := slices.ContainsFunc(w.nodes, func(other *node) bool {
			return other != holder && other.works() && other.kubeletUp && other.reported
		})
		conflicts := slices.ContainsFunc(w.nodes, func(other *node) bool {
			return other != holder && w.answers(&w.election, other)
		})
		return holder != nil && !conflicts && w.answers(&w.election, holder) && w.accepts(&w.election, holder) &&
			(successor || len(w.nodes) == 1)
	}
	w.catchUp()
	before, report := healthy(), w.status(n)
	w.checkText(report)
	works := report.Works != nil && *report.Works
	if before == healthy() && w.mode <= arp6 && w.throttled == 0 && n.manifest.Digest != "" {
		// Only its own node knows that a certificate has ended, and only another that the VIP leads nowhere.
		hidden := slices.ContainsFunc(w.nodes, func(other *node) bool {
			return other.denied || other.assigned != nil && other.assigned.flaw == blackHole
		})
		w.require(10, works == before || hidden, "status on %s says %t: %v", n.name, works, report.Problems)
	}
	w.require(10, !n.unpeered || !n.running || len(report.Problems) > 0,
		"status on %s misses that it has no BGP session", n.name)
	w.require(10, n.kubeletUp || len(report.Problems) > 0, "status on %s misses its stopped kubelet", n.name)
}

func (w *world) checkAtRest(wanted value, unlockMayHaveFailed bool) {
	assignees := 0
	for _, n := range w.nodes {
		w.require(5, n.manifest.Summary.PodTemplateHash == wanted.name && n.pod.Digest == n.manifest.Digest,
			"%s has not converged", n.name)
		w.require(7, n.journal == nil && len(n.stages) == 0 && !w.hasTemporary(&n.candidate) &&
			!w.hasTemporary(&n.service), "%s has a journal, a stage or a temporary VIP", n.name)
		if n.assigned != nil {
			assignees++
			// With no API server left, no run sees the new pod start, which is when it takes a leftover off.
			w.require(7, n.assigned.mask == wanted.mask || w.mode > arp6 || w.accidentAt != 0,
				"%s has the VIP with an old mask", n.name)
		}
	}
	w.require(7, w.lock == nil || unlockMayHaveFailed, "the lock is held")
	w.require(7, (assignees == 1 || w.mode == unelected) && w.isServed(), "%d nodes have the VIP", assignees)
	if w.services != noServices {
		w.require(7, w.accepts(&w.service, w.service.cached), "the Service is down")
	}
}
