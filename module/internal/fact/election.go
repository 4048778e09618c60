package fact

import (
	"slices"
	"strings"

	"vipboot.kubevip/module/internal/manifest"
)

// Election is one of kube-vip's leases as last read.
// Holder is who renews it, and absent once nobody has for a failover.
type Election struct {
	Name   string
	Lease  Fact[Lease]
	Holder Fact[string]
}

// Service is a LoadBalancer Service whose addresses go with a lease.
type Service struct {
	Name, Lease string
	IPs         []string
	// Interface is "" unless the Service names its own.
	Interface string
	// Local is its traffic policy. Nodes has an entry for each ready endpoint.
	Local bool
	Nodes []string
}

// ServedBy reports whether a node's kube-vip would raise the Service's addresses if it led.
func (s Service) ServedBy(node string, claim manifest.Claim) bool {
	if s.Local && (claim.LeasePerService || claim.NeedsEndpoints) {
		return slices.Contains(s.Nodes, node)
	}
	return !claim.NeedsEndpoints || len(s.Nodes) > 0
}

// LacksEndpoints reports whether the address is that of a Service which a node's kube-vip would not raise.
func (v *View) LacksEndpoints(node string, claim manifest.Claim, address Address) bool {
	return slices.ContainsFunc(v.Services.Value(), func(s Service) bool {
		return s.Name == address.Service && !s.ServedBy(node, claim)
	})
}

// Election finds a lease by its name. All of it is unknown if kube-vip has no such lease.
func (v *View) Election(name string) Election {
	if name != "" && name == v.Claim().MainLease() {
		return Election{name, v.Lease, v.Holder}
	}
	for _, election := range v.Elections {
		if election.Name == name {
			return election
		}
	}
	return Election{Name: name}
}

// LeasesOf lists the leases that a node renews, the main one last. It is absent if there is none.
func (v *View) LeasesOf(identity string) Fact[[]string] {
	claim, elections := v.Claim(), v.Elections
	if claim.LeasePerService && !v.Services.IsPresent() {
		return Unknown[[]string](v.Services.Why())
	} else if main := claim.MainLease(); main != "" {
		elections = append(slices.Clip(elections), v.Election(main))
	}
	var held []string
	for _, election := range elections {
		lease, read := election.Lease.Get()
		switch {
		case election.Holder.IsPresent() && strings.EqualFold(election.Holder.Value(), identity):
			held = append(held, election.Name)
		case election.Holder.IsUnknown() && (!read || strings.EqualFold(lease.Holder, identity)):
			return Unknown[[]string](election.Holder.Why())
		}
	}
	if held == nil {
		return Absent[[]string]("it holds no lease")
	}
	return Present(held)
}

// IsCandidate reports whether a node's kube-vip campaigns for one of this node's leases.
func (v *View) IsCandidate(node ControlPlane, lease string) bool {
	theirs := node.Pod.Value().Claim
	if v.Claim().ExitsWithLease(lease) {
		return theirs.ExitsWithLease(lease)
	}
	return theirs.LeasePerService && !slices.ContainsFunc(v.Services.Value(), func(service Service) bool {
		return service.Lease == lease && !service.ServedBy(node.Name, theirs)
	})
}
