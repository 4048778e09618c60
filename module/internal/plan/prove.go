package plan

import (
	"slices"
	"strings"

	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/manifest"
)

// prove finds out whether a pod that runs can also serve. Only leading shows that.
func (t *turn) prove(changed *Member) Decision {
	holder := t.find(func(m *Member) bool { return t.leads(m) && m.Lost == "" })
	switch {
	case t.view.Holder.IsAbsent():
		t.VIPLost = true
		return t.stop("kube-vip runs on %s, but %s.", changed.Host, t.view.Holder.Why())
	case changed.Proofs > 0:
		return t.proveServices(changed)
	case holder == changed:
		return t.witness(changed)
	case len(t.Answered) > 0 && t.leaderHasShape(changed.Shape, holder):
		return t.proven(changed)
	case holder == nil || holder.Blind != "":
		return t.unproven(changed, "the holder, "+t.view.Holder.Value()+", is not in this run")
	case changed.Idle:
		return t.unproven(changed, "its API server is down")
	case changed.Mute != "":
		return t.unproven(changed, changed.Mute)
	case !holder.Movable:
		return t.unproven(changed, "the holder cannot hand the VIP over")
	}
	return t.try(holder, changed)
}

func (t *turn) try(holder, changed *Member) Decision {
	return t.at(holder, func() Decision {
		node := t.view.ControlPlane(changed.Node)
		if able := t.able(node); !able.IsPresent() {
			return t.await(changed.Host + " cannot be given the VIP: " + able.Why())
		}
		return t.handOver(node, true)
	})
}

// proveServices follows the first handover with a second, where the Services are on another node than the VIP was.
func (t *turn) proveServices(changed *Member) Decision {
	view, node := t.view, t.view.ControlPlane(changed.Node)
	isNew := func(lease string) bool { return lease != view.Claim().Lease && view.StandsFor(node, lease) }
	if changed.Proofs > 1 || !view.Claim().ElectsServices() || slices.ContainsFunc(view.Holds(changed.Identity).Value(), isNew) {
		return t.proven(changed)
	} else if !node.Pod.IsPresent() {
		return t.await(node.Pod.Why())
	}
	for index := range t.Members {
		member := &t.Members[index]
		if held := view.Holds(member.Identity); held.IsUnknown() {
			return t.await(held.Why())
		} else if member.Lost == "" && member.Blind == "" && slices.ContainsFunc(held.Value(), isNew) {
			return t.try(member, changed)
		}
	}
	return t.proven(changed)
}

// leaderHasShape reports whether a Pod of that shape serves already, on a node that this run does not restart.
func (t *turn) leaderHasShape(shape string, holder *Member) bool {
	return (holder == nil || holder.State == "" || holder.State == Done) &&
		slices.ContainsFunc(t.view.ControlPlanes.Value(), func(node fact.ControlPlane) bool {
			return strings.EqualFold(node.Identity(), t.view.Holder.Value()) && node.Pod.Value().Shape == shape
		})
}

// witness checks from another node a pod that has come to lead without a handover.
func (t *turn) witness(changed *Member) Decision {
	if changed != t.me {
		cause := t.unserved(t.view.Claim(), t.view.Addresses)
		if cause == "" {
			return t.proven(changed)
		} else if t.waited() <= t.view.Claim().Failover() {
			return wait("%s", cause)
		}
		return t.stop("kube-vip on %s holds the lease, but %s.", changed.Host, cause)
	}
	if other := t.find(func(m *Member) bool { return m != changed && m.Movable && m.Lost == "" && m.Blind == "" }); other != nil {
		return t.at(other, nil)
	}
	if t.view.Alone() {
		return t.proven(changed)
	}
	return t.unproven(changed, "no other node is in this run")
}

// unserved says how the claim's elected VIPs fail a check from this node, which must not have them. It is "" if they pass.
func (t *turn) unserved(claim manifest.Claim, addresses []fact.Address) string {
	for _, address := range addresses {
		switch {
		case address.Lease == "" || !claim.Has(address.Name):
		case address.Local():
			return t.me.Host + " still has " + address.IP
		case address.Answers.IsAbsent():
			return "nobody answers for " + address.IP + " on " + address.Link
		case address.Answers.IsUnknown() && !address.Routed && t.view.Claim().Has(address.Name):
			return "the link cannot be asked for " + address.IP + ": " + address.Answers.Why()
		case !address.Dial.IsPresent() && t.mustDial(address):
			return "the API does not answer on " + address.IP + ": " + address.Dial.Why()
		}
	}
	return ""
}

// mustDial asks no more than worked before. If only the holder could dial, that counts unless another node tried in vain.
func (t *turn) mustDial(address fact.Address) bool {
	return t.mustReachFromOutside(address) || (address.Local() && slices.Contains(t.me.Dialled, address.IP))
}

func (t *turn) mustReachFromOutside(address fact.Address) bool {
	walledOff := len(t.Answered) == 0 && t.find(func(m *Member) bool { return m.Sight == Unsure && m.Dialled == nil && !m.Holds }) != nil
	return slices.Contains(t.me.Dialled, address.IP) && !walledOff
}

func (t *turn) proven(changed *Member) Decision {
	t.Proven = add(t.Proven, changed.Shape)
	changed.State = Proven
	return t.act("the pod of " + changed.Host + " is proven")
}

func (t *turn) unproven(changed *Member, why string) Decision {
	changed.State = Proven
	changed.Warnings = add(changed.Warnings, "The new pod on "+changed.Host+" runs, but has not been seen to serve the VIP, because "+why+".")
	return t.act("the pod of " + changed.Host + " cannot be proven")
}
