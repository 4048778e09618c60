package plan

import (
	"slices"
	"strings"

	"vipboot.kubevip/module/internal/fact"
)

// vacate moves away all that the goal's nodes hold, one node after another.
func (t *turn) vacate() Decision {
	view, goal := t.view, &t.Goal
	for _, name := range append(slices.Clip(goal.From), goal.To) {
		switch {
		case name == "" || t.nodeName(name) != "" || (name != goal.To && t.named(name) != nil), goal.Vacating && view.ControlPlanes.IsPresent():
		case !view.ControlPlanes.IsPresent():
			return t.await("the control planes are not known: " + view.ControlPlanes.Why())
		default:
			return t.stop("No control plane is named %.100q. Name one of %s.", name, strings.Join(names(view.ControlPlanes.Value()), ", "))
		}
	}
	to := t.nodeName(goal.To)
	switch holder := view.Holder.Value(); {
	case goal.From != nil:
	case view.Claim().MainLease() == "":
		return t.stop("Each Service has a holder of its own. Name the node to move them away from in kube_vip_handover_from.")
	case view.Holder.IsUnknown():
		return t.await(view.Holder.Why())
	case view.Holder.IsAbsent():
		return t.block("There is no holder to take the VIP from, as %s. Run status, and repair kube-vip.", view.Holder.Why())
	case to != "" && to == t.nodeName(holder):
		t.tell("%s holds the VIP already.", goal.To)
		return t.end()
	default:
		goal.From = []string{holder}
	}
	for _, name := range goal.From {
		member := t.named(name)
		switch held := t.heldBy(name, member); {
		case member != nil && member.Vacated:
		case member == nil && goal.Vacating && t.nodeName(name) == "":
			return t.blockOnUnsurveyed(name, "may hold the VIP, since no Node has its name")
		case held.IsUnknown():
			return t.await(held.Why())
		case member == nil && goal.Vacating && held.IsPresent():
			return t.blockOnUnsurveyed(name, "holds "+t.subject(held.Value()[len(held.Value())-1]))
		case held.IsAbsent():
			t.tell("%s holds nothing, so there is nothing to hand over.", name)
		case to != "" && to == t.nodeName(name):
			return t.stop("%s is named both as the node to leave and as the successor. Name another.", name)
		case member == nil || member.Lost != "":
			return t.stop("%s holds %s, and only that node can hand it over. Include it in the play, or run kubevip_manifest handover there.",
				name, t.subject(held.Value()[len(held.Value())-1]))
		case member.Blind != "" && member != t.me:
			return t.block("%s cannot hand over, as no API server answers it: %s. Mend that, and run again.", name, member.Blind)
		default:
			return t.at(member, func() Decision { return t.locked(t.leave) })
		}
	}
	return t.end()
}

func (t *turn) blockOnUnsurveyed(host, holds string) Decision {
	return t.block("%s %s, and could not be examined: %s. Correct that, and run again.", host, holds, strings.TrimSuffix(t.Goal.Unsurveyed[host], "."))
}

func names(nodes []fact.ControlPlane) (names []string) {
	for _, node := range nodes {
		names = append(names, node.Name)
	}
	return names
}

func (t *turn) heldBy(name string, member *Member) fact.Fact[[]string] {
	view := t.view
	switch {
	case member == nil:
		return view.Holds(view.ControlPlane(t.nodeName(name)).Identity())
	// With no API server to ask, a node can still see that it does not have the VIP.
	case member == t.me && view.Lease.IsUnknown() && view.API.IsAbsent() && !view.Claim().ElectsServices() && !view.Carries():
		return fact.Absent[[]string]("it does not have the VIP")
	}
	return view.Holds(member.Identity)
}

// leave is this node's turn to hand over. After a successor has failed, it tries the next.
func (t *turn) leave() Decision {
	candidates := t.candidates()
	if t.Goal.To != "" {
		candidates = slices.DeleteFunc(candidates, func(node fact.ControlPlane) bool { return node.Name != t.nodeName(t.Goal.To) })
	}
	successor, lacks := t.successor(candidates)
	if lacks != "" && t.mayBecomeAble(candidates) {
		return wait("no successor is able: %s", lacks)
	} else if lacks != "" && t.Goal.To != "" {
		return t.block("%s keeps the VIP, as %s cannot take it: %s. Repair that node, or name another.", t.me.Host, t.Goal.To, lacks)
	} else if lacks != "" {
		remedy := "Run status, and repair one of them first."
		if t.view.Alone() {
			remedy = "Add one, to have a failover."
		}
		return t.block("%s keeps the VIP, as no other node can take it: %s. %s", t.me.Host, lacks, remedy)
	}
	offers := t.offers(successor)
	for _, lease := range t.view.Holds(t.view.Identity()).Value() {
		if !slices.ContainsFunc(offers, func(offer Offering) bool { return offer.Lease == lease }) {
			t.me.Warnings = add(t.me.Warnings, "The lease "+lease+" stays on "+t.me.Host+", as no other able node stands for it. "+
				"A Service with the traffic policy Local moves with its pods.")
		}
	}
	if offers != nil && !t.policy.Check {
		return t.handOver(successor, false)
	} else if offers != nil {
		t.Goal.Moves++
		t.tell("%s would hand %s.", t.me.Host, t.describe(offers))
	}
	t.me.Vacated = true
	return t.act(t.me.Host + " has nothing more to hand over")
}
