package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/health"
)

func (t *turn) memberOn(node string) *Member {
	return t.find(func(m *Member) bool { return m.Node == node })
}

// paths adds to the log's evidence what the node itself has told this run.
func (t *turn) paths(node fact.ControlPlane) fact.Fact[[]string] {
	switch member := t.memberOn(node.Name); {
	case member == nil || !node.Paths.IsUnknown():
	case member.Announces:
		return fact.Present([]string{fact.AnyPath})
	case member.Mute != "":
		return fact.Absent[[]string](member.Mute)
	}
	return node.Paths
}

// able adds to the API's evidence what the node itself has told this run.
func (t *turn) able(node fact.ControlPlane) fact.Flag {
	if member := t.memberOn(node.Name); member != nil {
		watched := member.Touched && !member.Unverified && (member.State == Running || member.State == Done)
		switch {
		case member.Denied != "" && !watched:
			return fact.No(member.Denied)
		case watched && node.Kubelet.IsUnknown():
			node.Kubelet = fact.Yes()
		}
		// A firewall may stand between two control planes.
		if member.Ready {
			node.API = fact.Yes()
		}
	}
	if cause := t.Task.Tried[node.Name]; cause != "" {
		return fact.No(cause)
	}
	// No node is a worse place for the VIP than one that announces nothing.
	node = health.Presumed(node)
	if node.Paths = t.paths(node); t.view.Paths.IsAbsent() {
		node.Paths = fact.Present([]string{fact.AnyPath})
	}
	// Nor is any certificate worse than one that clients already reject.
	if t.view.Me().Certificate.IsAbsent() {
		node.Certificate = fact.Yes()
	}
	return health.Able(node, t.view.Claim())
}

// merit orders the able nodes. One that holds nothing loses nothing if the VIP must be taken back.
func (t *turn) merit(node fact.ControlPlane) (merit int) {
	member := t.memberOn(node.Name)
	raisesAll := !slices.ContainsFunc(t.view.ServiceAddresses, func(a fact.Address) bool { return t.view.Drops(node.Name, node.Pod.Value().Claim, a) })
	for _, quality := range []bool{node.Failure.Cause == "", t.paths(node).IsPresent(), raisesAll, member != nil && member.State == Done, t.view.Holds(node.Identity()).IsAbsent()} {
		if merit *= 2; quality {
			merit++
		}
	}
	return merit
}

// successor is the best of the candidates. If none is able, it says what each lacks.
func (t *turn) successor(candidates []fact.ControlPlane) (best fact.ControlPlane, lacks string) {
	unmarked := slices.DeleteFunc(slices.Clone(candidates), func(node fact.ControlPlane) bool { return node.Failure.Cause != "" })
	// On a link another try costs nothing, so a node that has failed is the last resort. With a route it costs the API.
	mayRetry := t.Goal.To != "" || (t.view.Claim().OnLink && !t.mayBecomeAble(unmarked))
	var faults []string
	for _, node := range candidates {
		able := t.able(node)
		if able.IsPresent() && !mayRetry {
			able = health.Unmarked(node)
		}
		if !able.IsPresent() {
			faults = append(faults, fmt.Sprintf("on %s %s", node.Name, able.Why()))
		} else if best.Name == "" || t.merit(node) > t.merit(best) {
			best = node
		}
	}
	switch {
	case best.Name != "":
		return best, ""
	case t.view.ControlPlanes.IsPresent():
		return best, cmp.Or(strings.Join(faults, "; "), "there is no other control plane")
	}
	return best, "the control planes are not known: " + t.view.ControlPlanes.Why()
}

// mayBecomeAble reports whether it is worth waiting for one of the candidates.
func (t *turn) mayBecomeAble(candidates []fact.ControlPlane) bool {
	return !t.overdue() && (t.view.ControlPlanes.IsUnknown() || slices.ContainsFunc(candidates, func(node fact.ControlPlane) bool {
		return t.Task.Tried[node.Name] == "" && (t.able(node).IsUnknown() || health.Starts(node.Pod.Value()))
	}))
}

// Offering is one lease, and the identity that it is to go to.
type Offering struct{ Lease, Identity string }

// offers gives each lease of this node to the successor, or else to another node that stands for it. One that none stands for stays.
func (t *turn) offers(successor fact.ControlPlane) (offers []Offering) {
	for _, lease := range t.view.Holds(t.view.Identity()).Value() {
		node := successor
		if !t.view.StandsFor(node, lease) {
			node, _ = t.successor(slices.DeleteFunc(t.candidates(), func(other fact.ControlPlane) bool { return !t.view.StandsFor(other, lease) }))
		}
		if node.Name != "" {
			offers = append(offers, Offering{lease, node.Identity()})
		}
	}
	return offers
}

// candidates are the other control planes, less those that the run is to vacate.
func (t *turn) candidates() []fact.ControlPlane {
	return slices.DeleteFunc(t.view.Others(), func(node fact.ControlPlane) bool {
		return slices.ContainsFunc(t.Goal.From, func(name string) bool { return t.nodeName(name) == node.Name })
	})
}
