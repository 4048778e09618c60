package migration

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"vipboot.kubevip/module/internal/endpoint"
	"vipboot.kubevip/module/internal/english"
	"vipboot.kubevip/module/internal/manifest"
	"vipboot.kubevip/module/internal/settings"
)

// readSurveys needs every control plane, since each must have the certificate before any serves the new address.
func (p *planner) readSurveys() *Plan {
	fail := func(cause string) *Plan { return p.fail(strings.TrimSpace(sentence(p.Failure) + " " + cause)) }
	var cluster *Cluster
	for _, host := range p.ControlPlanes {
		at := slices.IndexFunc(p.Nodes, func(node Node) bool { return node.Host == host })
		if at < 0 {
			return fail(controlPlaneMissing.With(host, cmp.Or(p.Unreached[host], notInPlay)))
		}
		own := p.Nodes[at].ControlPlane
		if own == nil {
			p.notJoined = append(p.notJoined, host)
			continue
		} else if own.Cluster == nil {
			return fail(controlPlaneMissing.With(host, own.Fault))
		}
		p.controlPlanes, cluster = append(p.controlPlanes, p.Nodes[at]), cmp.Or(cluster, own.Cluster)
	}
	if cluster == nil {
		return fail(noControlPlanes)
	}
	p.cluster, p.inventory = *cluster, p.controlPlanes[0].ControlPlane.Inventory
	p.record = *cmp.Or(cluster.Record, &Record{})
	if len(p.inventory.Addresses) == 0 {
		return fail(cmp.Or(strings.Join(p.controlPlanes[0].ControlPlane.Refusals, " "), noAddress))
	}
	p.nodes = slices.Clone(p.controlPlanes)
	for _, node := range p.Nodes {
		isMember := slices.ContainsFunc(cluster.Members, func(member Member) bool { return member.Name == node.Name })
		if node.ControlPlane == nil && isMember {
			p.nodes = append(p.nodes, node)
		}
	}
	return nil
}

// unsurveyed lists the Nodes whose files are not known.
func (p *planner) unsurveyed() (members []Member) {
	for _, member := range p.cluster.Members {
		if !slices.ContainsFunc(p.nodes, func(node Node) bool { return node.Name == member.Name }) {
			members = append(members, member)
		}
	}
	return members
}

func (p *planner) refuseWhatCannotWork() *Plan {
	problems := slices.Concat(p.checkCluster(), p.checkPorts(), p.checkCertificates(), p.checkKeepalived(),
		p.checkNodes())
	if len(problems) == 0 {
		return nil
	}
	return p.fail(strings.Join(slices.Compact(problems), " "))
}

func (p *planner) checkCluster() (problems []string) {
	if _, found := p.cluster.Endpoint(endpoint.KubeadmConfig); !found {
		problems = append(problems, notKubeadm)
	}
	if p.record.Format > RecordFormat {
		problems = append(problems, recordIsNewer)
	}
	// Without the answer, a name that stands for the VIP would be taken for another machine's, and replaced.
	if first := p.controlPlanes[0]; first.ControlPlane.LookupFault != "" {
		problems = append(problems, endpointIsUnknown.With(first.Host, first.ControlPlane.LookupFault))
	}
	for _, member := range p.cluster.Members {
		isMember := func(node Node) bool { return node.Name == member.Name }
		if member.ControlPlane && !slices.ContainsFunc(p.controlPlanes, isMember) {
			problems = append(problems, controlPlaneNotInInventory.With(member.Name))
		}
	}
	for _, stated := range []string{p.inventory.Address, p.inventory.Name} {
		if settings.IsVIP(stated, p.target.Previous) {
			problems = append(problems, endpointIsOldAddress.With(stated))
		}
	}
	for _, node := range p.controlPlanes {
		if !reflect.DeepEqual(node.ControlPlane.Inventory, p.inventory) {
			problems = append(problems, inventoriesDiffer.With(node.Host, p.controlPlanes[0].Host))
		}
		for _, refusal := range node.ControlPlane.Refusals {
			if !slices.Contains(problems, refusal) {
				problems = append(problems, refusal)
			}
		}
	}
	return problems
}

// checkPorts is about HAProxy. kube-vip only holds the address, and any control plane may become its holder.
func (p *planner) checkPorts() []string {
	needed := []endpoint.Endpoint{p.target.To}
	if p.inventory.MapsPorts {
		needed = nil
	}
	for _, old := range p.target.From {
		hosts := []string{old.Host()}
		if present, _ := p.cluster.Endpoint(endpoint.ClusterInfo); old.Host() == present.Host() {
			hosts = append(hosts, p.controlPlanes[0].ControlPlane.EndpointAddresses...)
		}
		for _, address := range among(hosts, p.target.Adopted) {
			needed = append(needed, endpoint.New(address, old.Port()))
		}
	}
	for _, node := range p.controlPlanes {
		own := node.ControlPlane
		switch {
		case own.APIServer.Port() != p.inventory.APIServerPort:
			return []string{wrongAPIServerPort.With(node.Host, own.APIServer.Port(), p.inventory.APIServerPort)}
		// A cluster that has kube-vip already may have a proxy on the VIP.
		case own.BindAddress != "" && (own.Addresses == nil || !slices.Contains(own.Ports, p.target.To.Port())):
			return []string{apiServerIsBound.With(node.Host, own.BindAddress, own.APIServer.Port())}
		}
		for _, wanted := range needed {
			isVIP := settings.IsVIP(wanted.Host(), p.target.Addresses) ||
				(wanted.IsName() && settings.IsVIP(p.target.NameAddress, p.target.Addresses))
			if isVIP && !slices.Contains(own.Ports, wanted.Port()) {
				return []string{nothingListens.With(node.Host, wanted, own.APIServer.Port())}
			}
		}
	}
	return nil
}

// Obstacle says why a rollout from one Pod to the next would take an old endpoint away, or is empty.
func Obstacle(old, next manifest.Claim) string {
	mapsPort := old.BalancerPort != 0 && fmt.Sprint(old.BalancerPort) != old.Port
	switch {
	case mapsPort && next.BalancerPort != old.BalancerPort:
		return balancerPortChanges.With(old.BalancerPort)
	case next.Previous != nil && old.Addresses != nil && (old.Interface != next.Interface || old.Mode != next.Mode):
		return linkChanges
	}
	return ""
}

func (p *planner) checkCertificates() (problems []string) {
	for _, node := range p.controlPlanes {
		if own := node.ControlPlane; p.isMoving() && own.MissingNames != nil && own.CannotSign != "" {
			problems = append(problems, haveItSigned.With(node.Host, english.And(own.MissingNames), own.CannotSign,
				strings.Join(slices.Concat(own.CertificateNames, own.MissingNames), ", ")))
		}
	}
	return problems
}

func (p *planner) checkNodes() (problems []string) {
	var unresolved []string
	proxied := map[string][]string{}
	for _, node := range p.nodes {
		if p.target.To.IsName() && node.Resolved == nil {
			unresolved = append(unresolved, node.Host)
		}
		if node.Proxy != "" && p.stale(node.References, false) != nil {
			proxied[node.Proxy] = append(proxied[node.Proxy], node.Host)
		}
	}
	if unresolved != nil {
		problems = append(problems, nameDoesNotResolve.With(p.target.To.Host(), english.AtMost(mostNamed, unresolved)))
	}
	for program, hosts := range proxied {
		problems = append(problems, goesToProxy.With(program, english.AtMost(mostNamed, hosts), p.target.To.Host()))
	}
	slices.Sort(problems)
	return problems
}
