package health

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"vipboot.kubevip/module/internal/fact"
)

// IsConclusive reports whether more looks would tell no more.
// Signs of life take two reads, and a kubelet gives one every 10 s.
func IsConclusive(view *fact.View) bool {
	if view.Now > max(20*time.Second, view.Claim().Failover()+time.Second) {
		return true
	}
	awaited := func(node fact.ControlPlane) bool {
		return node.Heartbeat.IsPresent() &&
			(node.Kubelet.IsUnknown() || (node.Pod.IsPresent() && Runs(node).IsUnknown()))
	}
	if (view.Lease.IsPresent() && view.Holder.IsUnknown()) || view.MayHaveStrayAddress() || awaited(view.Self()) {
		return false
	}
	return !successor(view).IsUnknown() || !slices.ContainsFunc(view.Others(), awaited)
}

// oneHolder is whether the lease is held, and the VIP on that node alone.
// Without an election there is no holder to ask for.
func oneHolder(view *fact.View) fact.Flag {
	claim := view.Claim()
	holder, held := view.Holder.Get()
	switch {
	case claim.MainLease() == "":
		return fact.Yes()
	case view.Holder.IsAbsent():
		return fact.No(view.Holder.Why())
	case !held:
		return fact.Maybe(view.Holder.Why())
	case claim.Lease != "" && view.HasVIP() && !view.IsSelf(holder):
		return fact.No("this node carries the VIP, but " + holder + " holds the lease")
	case claim.Lease == "" || claim.DHCP:
		return fact.Yes()
	}
	for _, address := range view.Addresses {
		answers := address.Responders.Value()
		switch {
		case view.IsSelf(holder) && address.AssignedInterface == "":
			return fact.No("this node holds the lease, but does not have " + address.IP)
		case !claim.Mode.OnLink():
		case address.Responders.IsUnknown():
			return fact.Maybe(address.Responders.Why())
		case view.IsSelf(holder) && len(answers) > 0:
			return fact.No(fmt.Sprintf("this node holds the lease, and %s answers for %s too",
				strings.Join(answers, " and "), address.IP))
		case !view.IsSelf(holder) && len(answers) == 0:
			return fact.No(fmt.Sprintf("%s holds the lease, but nobody answers for %s on %s",
				holder, address.IP, address.Link))
		// Without strict ARP, one machine answers from each interface that it has on the link.
		case len(answers) > 1:
			return fact.Maybe(fmt.Sprintf("%s answer for %s", strings.Join(answers, " and "), address.IP))
		}
	}
	return fact.Yes()
}

// serves is whether the API answers on the VIP from outside its holder. The holder's own dial never leaves it, so
// there it counts only together with another control plane's answer on the interface that carries the VIP.
func serves(view *fact.View, neighbour fact.Flag) fact.Flag {
	claim := view.Claim()
	if view.Advertisements.IsAbsent() && view.IsSelf(view.Holder.Value()) && claim.Lease != "" {
		return fact.No("this node holds the lease, but " + view.Advertisements.Why())
	}
	for _, address := range view.Addresses {
		outside := address.Serves()
		switch {
		// Without an election each node that works has the VIP, and one that does not work is judged by its own route.
		case claim.Lease == "" && !address.Local() && view.LostAddresses() == nil:
		case slices.ContainsFunc(view.LostAddresses(), func(lost fact.Address) bool { return lost.IP == address.IP }):
			return fact.No("this node announces " + address.IP + ", but does not have it")
		case address.OnWrongInterface:
			return fact.No(address.DescribeWrongInterface())
		case outside.IsAbsent():
			return fact.No(fmt.Sprintf("from this node the API cannot be reached on %s (%s)",
				address.IP, outside.Why()))
		case outside.IsPresent():
		case !address.Local() || !address.Dial.IsPresent():
			return outside
		case claim.HeldOnLink() && !view.IsOnlyControlPlane() && !neighbour.IsPresent():
			return fact.Maybe("this node has it, so its own answer proves nothing, and " + neighbour.Why())
		}
	}
	return fact.Yes()
}

// verifies is whether a client accepts the certificate on every VIP that answers.
func verifies(view *fact.View) fact.Flag {
	for _, address := range view.Addresses {
		if address.Dial.IsPresent() && !address.Certificate.IsPresent() {
			return address.Certificate
		}
	}
	return fact.Yes()
}

func leads(view *fact.View, node fact.ControlPlane) bool {
	return strings.EqualFold(node.Identity(), cmp.Or(view.Holder.Value(), view.Lease.Value().Holder))
}

func isSuccessor(view *fact.View, node fact.ControlPlane) fact.Flag {
	if leads(view, node) {
		return fact.No("it leads")
	} else if node.Name == view.Node.Value() && view.Rights.IsAbsent() {
		return fact.No("its kubeconfig is denied")
	} else if unmarked := LastHandoverWorked(node); unmarked.IsAbsent() {
		return unmarked
	}
	return CanLead(node, view.Claim())
}

// successor is whether a node besides the holder could lead. Without an election, it is whether two nodes serve.
func successor(view *fact.View) fact.Flag {
	claim := view.Claim()
	if view.IsOnlyControlPlane() {
		if claim.MainLease() == "" && view.Advertisements.IsAbsent() {
			return fact.No(view.Advertisements.Why())
		} else if claim.MainLease() == "" {
			return Runs(view.Self())
		}
		return fact.Yes()
	}
	nodes, known := view.ControlPlanes.Get()
	if !known {
		return fact.Maybe(view.ControlPlanes.Why())
	}
	needed, open := 1, false
	if claim.MainLease() == "" {
		needed = 2
	}
	var lacks []string
	for _, node := range nodes {
		able := isSuccessor(view, node)
		switch {
		case leads(view, node):
		case able.IsPresent():
			needed--
		default:
			lacks, open = append(lacks, "on "+node.Name+" "+able.Why()), open || able.IsUnknown()
		}
	}
	why := cmp.Or(strings.Join(lacks, "; "), "no other control plane is registered")
	switch {
	case needed <= 0:
		return fact.Yes()
	case open:
		return fact.Maybe(why)
	default:
		return fact.No(why)
	}
}
