package migration

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"vipboot.kubevip/module/internal/endpoint"
	"vipboot.kubevip/module/internal/manifest"
	"vipboot.kubevip/module/internal/settings"
)

// Target is where the cluster is going, and what it leaves.
type Target struct {
	endpoint.Move
	// Addresses are the inventory's VIPs, and Previous those that kube-vip serves besides.
	Addresses []string `json:"addresses,omitempty"`
	Previous  []string `json:"previous,omitempty"`
	// Adopted are the VIPs that keepalived has held so far.
	Adopted []string `json:"adopted,omitempty"`
	// NameAddress is where a name in To should lead. It is empty if only DNS can tell.
	NameAddress string `json:"name_address,omitempty"`
	// Watched are the old endpoints whose clients can be told from those of the Service kubernetes.
	Watched []endpoint.Endpoint `json:"watched,omitempty"`
}

// Digest tells a survey for this target from one for another.
func (t Target) Digest() string { return manifest.Digest(fmt.Append(nil, t)) }

// CertificateNames are those that every API server needs.
func (t Target) CertificateNames() []string {
	return distinct(slices.Concat([]string{t.To.Host(), t.NameAddress}, t.Addresses, t.Previous))
}

// KeptHosts are those on which a client may stay.
func (t Target) KeptHosts() []string {
	return append(t.keptVIPs(), cmp.Or(t.NameAddress, t.To.Host()))
}

// isServed reports whether an endpoint is as good as To.
func (t Target) isServed(other endpoint.Endpoint) bool {
	return other.Port() == t.To.Port() && settings.IsVIP(other.Host(), t.keptVIPs())
}

// keptVIPs are none if the cluster moves to an address that kube-vip does not hold, as before remove.
func (t Target) keptVIPs() []string {
	if host := cmp.Or(t.NameAddress, t.To.Host()); isAddress(host) && !settings.IsVIP(host, t.Addresses) {
		return nil
	}
	return slices.Clone(t.Addresses)
}

// StaleAddresses are those of the target's name that do not lead to the new endpoint.
func (t Target) StaleAddresses(resolved []string) []string {
	isRight := func(address string) bool {
		return address == t.NameAddress || t.isServed(endpoint.New(address, t.To.Port()))
	}
	return slices.DeleteFunc(slices.Clone(resolved), func(address string) bool {
		// A name may also have other ways in, such as one for IPv6.
		return t.NameAddress == "" || isRight(address) ||
			(slices.ContainsFunc(resolved, isRight) && !settings.IsVIP(address, t.Previous))
	})
}

func distinct[T ~string](values []T) []T {
	values = slices.DeleteFunc(slices.Clone(values), func(value T) bool { return value == "" })
	return slices.Compact(slices.Sorted(slices.Values(values)))
}

func isAddress(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil
}

// findTarget takes the old from the cluster and its nodes, and only the new from the inventory.
func (p *planner) findTarget() Target {
	inventory := p.inventory
	target := Target{Addresses: inventory.Addresses}
	for _, node := range p.controlPlanes {
		for _, address := range node.ControlPlane.Addresses {
			if !settings.IsVIP(address, target.Addresses) {
				target.Previous = append(target.Previous, address)
			}
		}
		if own := node.ControlPlane.Keepalived; own.Runs || own.Enabled || own.Stopped {
			target.Adopted = append(target.Adopted, among(own.Addresses, target.Addresses)...)
		}
	}
	target.Previous, target.Adopted = distinct(target.Previous), distinct(target.Adopted)
	target.To = endpoint.New(p.endpointHost(target), inventory.Port)
	if wanted := cmp.Or(inventory.Address, inventory.Addresses[0]); target.To.IsName() && isAddress(wanted) {
		target.NameAddress = wanted
	}

	target.From = append(slices.Clone(p.record.From), p.record.To)
	for _, reference := range p.allReferences() {
		// A network plugin may have a way of its own that goes on working.
		works := reference.Endpoint.IsLoopback() || target.isServed(reference.Endpoint)
		if reference.OfThisCluster && (reference.IsKubeadms() || !works) {
			target.From = append(target.From, reference.Endpoint)
		}
	}
	// Once the name has moved, only the record tells where its clients may still be connected.
	for _, node := range p.nodes {
		for _, address := range target.StaleAddresses(node.Resolved) {
			if node.ResolvedName == target.To.Host() {
				target.From = append(target.From, endpoint.New(address, target.To.Port()))
			}
		}
	}
	for _, address := range target.Previous {
		target.From = append(target.From, endpoint.New(address, inventory.APIServerPort))
	}
	target.From = slices.DeleteFunc(distinct(target.From), func(old endpoint.Endpoint) bool {
		return old == target.To || (old.IsLoopback() && inventory.KeepsLocalhost)
	})
	target.Watched = slices.DeleteFunc(slices.Clone(target.From), func(old endpoint.Endpoint) bool {
		return old.IsLoopback() || target.isServed(old) || slices.ContainsFunc(p.controlPlanes, func(node Node) bool {
			return node.ControlPlane.APIServer == old
		})
	})
	return target
}

// endpointHost keeps a name that stands for the VIP, since clients outside the cluster go by it.
func (p *planner) endpointHost(target Target) string {
	inventory := p.inventory
	present, _ := p.cluster.Endpoint(endpoint.ClusterInfo)
	vips := slices.Concat(target.Addresses, target.Previous, []string{inventory.Address})
	standsForVIP := among(p.controlPlanes[0].ControlPlane.EndpointAddresses, vips) != nil
	switch {
	case inventory.Name != "":
		return inventory.Name
	case inventory.Address != "" && !isAddress(inventory.Address):
		return inventory.Address
	case inventory.Address == "" && settings.IsVIP(present.Host(), target.Addresses):
		return present.Host()
	case present.IsName() && !settings.IsVIP(present.Host(), target.Previous) &&
		(standsForVIP || present.Host() == settings.KubesprayEndpointName):
		return present.Host()
	}
	return cmp.Or(inventory.Address, inventory.Addresses[0])
}

// among picks the hosts that are one of the VIPs.
func among(hosts, vips []string) (picked []string) {
	for _, host := range hosts {
		if settings.IsVIP(host, vips) {
			picked = append(picked, host)
		}
	}
	return picked
}

func (p *planner) allReferences() []endpoint.Reference {
	references := slices.Clone(p.cluster.References)
	for _, node := range p.nodes {
		references = append(references, node.References...)
	}
	return references
}

// stale picks the references to an old endpoint that are another's to change, or those that are not.
func (p *planner) stale(references []endpoint.Reference, owned bool) (picked []endpoint.Reference) {
	for _, reference := range references {
		isOld := reference.Endpoint == "" || p.target.Leaves(reference.Endpoint)
		if isOld && owned == (reference.Owner != "") && (!owned || !p.target.isServed(reference.Endpoint)) {
			picked = append(picked, reference)
		}
	}
	return picked
}

func places(references []endpoint.Reference) (names []string) {
	for _, reference := range references {
		names = append(names, reference.Place)
	}
	return distinct(names)
}

// hasStaleName reports whether the target's name still leads a node to an old address.
func (p *planner) hasStaleName(node Node) bool {
	return len(p.target.StaleAddresses(node.Resolved)) > 0
}
