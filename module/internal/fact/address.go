package fact

import "slices"

// Address is one VIP as this node sees it.
type Address struct {
	// Name is how the Pod spells it.
	Name, IP string
	// Service names its Service, and is "" for a VIP of the API. Lease is the one whose holder should have it, or "".
	Service, Lease string
	// Routed means that clients find it by a route and not on a link. Table is where kube-vip puts that route, or 0.
	Routed bool
	Table  int
	// BalancerPort is that of kube-vip's IPVS service on it, or 0.
	BalancerPort uint16
	// Link is the interface on which the VIP's neighbours look for it. InSubnet means that its subnet is there.
	Link     string
	InSubnet bool
	// Interface is the one that kube-vip is set to use, and AssignedInterface the one that has the address here, or "".
	Interface, AssignedInterface string
	// OnWrongInterface means that the kernel would not answer for the assigned address on Link.
	OnWrongInterface bool
	Temporary        bool
	// Responders lists the hardware addresses of the other machines that answer for it on Link.
	Responders Fact[[]string]
	// Announcer is the machine that was last heard to announce it.
	Announcer string
	// Dial is whether an API server answers on it. From a node that has the address, a dial never leaves.
	Dial Flag
	// Certificate is whether a client would accept the certificate that the dial met.
	Certificate Flag
	// Accepts is whether a connection that does leave this node is accepted,
	// by the machine that it was sent to or by Router.
	Accepts map[string]Flag
}

// Router stands for the machine that a routed VIP is reached through.
const Router = ""

// Probe says what a look at the VIPs tries, besides asking their link.
type Probe struct {
	// Dial fills in Dial and Certificate, and Outside fills in Accepts.
	Dial, Outside bool
	// MAC is a hardware address that is expected to answer, or "".
	MAC string
}

// Local reports whether this node has the address in any way.
func (a Address) Local() bool { return a.AssignedInterface != "" || a.Temporary }

// IsTemporary reports whether a run keeps a copy of the address on this node.
func (a Address) IsTemporary() bool { return a.Temporary }

// AssignedByKubeVIP reports whether a kube-vip may have put it here.
// An operator puts it on lo or tunl0 for IPVS to forward to.
func (a Address) AssignedByKubeVIP() bool {
	return a.AssignedInterface != "" &&
		(a.AssignedInterface == a.Interface || (a.AssignedInterface != "lo" && a.AssignedInterface != "tunl0"))
}

// Unanswered reports whether no machine has the address on the link of its subnet.
func (a Address) Unanswered() bool { return a.InSubnet && !a.Local() && a.Responders.IsAbsent() }

// DescribeWrongInterface describes an address that is OnWrongInterface.
func (a Address) DescribeWrongInterface() string {
	return a.IP + " is on the interface " + a.AssignedInterface + ", where its neighbours on " + a.Link +
		" cannot find it"
}

// Serves is whether the API answers on the address, as seen from outside its holder.
// A dial alone is not enough, because it may follow a neighbour entry that new clients lack.
func (a Address) Serves() Flag {
	switch {
	case a.Unanswered():
		return No("nobody answers for " + a.IP + " on " + a.Link)
	case !a.Dial.IsPresent():
		return a.Dial
	case a.Local():
		return Maybe("this node has " + a.IP + " itself")
	case a.InSubnet && a.Responders.IsUnknown():
		return Maybe(a.Responders.Why())
	}
	return Yes()
}

// AllAddresses lists the VIPs, and then the Services' addresses.
func (v *View) AllAddresses() []Address { return slices.Concat(v.Addresses, v.ServiceAddresses) }

// TemporaryAddresses lists those of which a run keeps a copy on this node.
func (v *View) TemporaryAddresses() []Address { return Where(v.AllAddresses(), Address.IsTemporary) }

// Manages reports whether the address is one that this node's kube-vip may hold.
func (v *View) Manages(a Address) bool { return a.Service != "" || v.Claim().Has(a.Name) }

// StrayAddresses are the addresses that this node has, although another leads for them and,
// on a link, answers for them.
func (v *View) StrayAddresses() []Address {
	return Where(v.AllAddresses(), func(a Address) bool {
		holder, held := v.Election(a.Lease).Holder.Get()
		return a.AssignedByKubeVIP() && !a.Temporary && v.Manages(a) && !v.Claim().DHCP && held && !v.IsSelf(holder) &&
			(a.Routed || a.Responders.IsPresent())
	})
}

// MayHaveStrayAddress reports whether more looks could show an address to be a stray.
func (v *View) MayHaveStrayAddress() bool {
	return slices.ContainsFunc(v.AllAddresses(), func(a Address) bool {
		election := v.Election(a.Lease)
		named := election.Lease.Value().Holder
		return a.AssignedByKubeVIP() && election.Holder.IsUnknown() && named != "" && !v.IsSelf(named)
	})
}

// LostAddresses are the VIPs that this node announces by BGP and no longer has. kube-vip adds those only once,
// and a network manager that restarts takes them off.
func (v *View) LostAddresses() []Address {
	announces := v.Claim().Anycast() || v.Leads()
	return Where(v.Addresses, func(a Address) bool { return announces && v.Advertisements.IsPresent() && v.mayLose(a) })
}

// MayHaveLostAddress reports whether more looks could show an address to be lost.
func (v *View) MayHaveLostAddress() bool {
	return v.Holder.IsUnknown() && v.Lease.IsPresent() && v.IsSelf(v.Lease.Value().Holder) &&
		slices.ContainsFunc(v.Addresses, v.mayLose)
}

// mayLose is false for a DNS name, whose address kube-vip adds again and again.
func (v *View) mayLose(a Address) bool {
	return v.Manifest.Claim.Mode.HasSessions() && v.Manages(a) && a.Name == a.IP && !a.Local()
}

// Where picks some of the addresses.
func Where(addresses []Address, matches func(Address) bool) (picked []Address) {
	for _, address := range addresses {
		if matches(address) {
			picked = append(picked, address)
		}
	}
	return picked
}
