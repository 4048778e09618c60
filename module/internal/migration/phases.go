package migration

import (
	"fmt"
	"slices"
	"strings"

	"vipboot.kubevip/module/internal/endpoint"
	"vipboot.kubevip/module/internal/english"
)

// isMoving is false on a cluster that is where the inventory says.
func (p *planner) isMoving() bool {
	return p.cluster.Record != nil || len(p.target.From) > 0 || p.isAdopting() ||
		slices.ContainsFunc(p.nodes, p.hasStaleName) ||
		slices.ContainsFunc(p.controlPlanes, func(node Node) bool { return node.ControlPlane.Addresses == nil })
}

// wantedRecord adds to the stored one what the later steps will hide.
func (p *planner) wantedRecord() Record {
	record := Record{Format: RecordFormat, Move: p.target.Move, Restart: slices.Clone(p.record.Restart)}
	record.Previous = slices.DeleteFunc(distinct(slices.Concat(p.record.Previous, p.target.Previous)),
		func(address string) bool { return slices.Contains(p.target.Addresses, address) })
	record.FromKeepalived = p.record.FromKeepalived || (len(p.withKeepalived(runs)) > 0 &&
		!slices.ContainsFunc(p.controlPlanes, func(node Node) bool { return node.ControlPlane.Addresses != nil }))
	changing := p.stale(p.cluster.References, false)
	// A pod gets its copy of /etc/hosts, and makes its connection, when it starts.
	if slices.ContainsFunc(p.nodes, p.hasStaleName) {
		changing = append(changing, slices.DeleteFunc(slices.Clone(p.cluster.References),
			func(reference endpoint.Reference) bool { return reference.Endpoint != p.target.To })...)
	}
	for _, place := range places(changing) {
		if slices.Contains(endpoint.ConfigMaps, place) {
			record.Restart = append(record.Restart, p.cluster.Readers[place]...)
		} else {
			record.Restart = append(record.Restart, place)
		}
	}
	record.Restart = distinct(record.Restart)
	return record
}

func (p *planner) recordMove() *Plan {
	record := p.wantedRecord()
	if !p.isMoving() || fmt.Sprint(record) == fmt.Sprint(p.record) {
		return nil
	}
	step := p.controlPlanes[0].step(StoreRecord, noteTheMove.With(Describe(record)))
	step.Record = &record
	return steps([]Step{step})
}

func (p *planner) addCertificateNames() *Plan {
	var all []Step
	for _, node := range p.controlPlanes {
		if missing := node.ControlPlane.MissingNames; missing != nil && p.isMoving() {
			all = append(all, node.step(AddNames, addNames.With(english.And(missing), node.Host), missing...))
		}
	}
	return steps(all)
}

func (p *planner) serveAllAddresses() *Plan {
	if !slices.ContainsFunc(p.controlPlanes, func(node Node) bool { return node.ControlPlane.NeedsRollout }) {
		return nil
	}
	served := english.And(slices.Concat(p.target.Addresses, p.target.Previous))
	return &Plan{Rollout: &Rollout{Text: rollOut.With(served), Previous: p.target.Previous, Adopted: p.target.Adopted}}
}

// proveEndpoint needs every node, because each gets the new endpoint for its kube-proxy too.
func (p *planner) proveEndpoint() *Plan {
	var hosts []string
	cause := ""
	for _, node := range p.nodes {
		if node.Unreachable != "" {
			hosts, cause = append(hosts, node.Host), node.Unreachable
		}
	}
	if hosts != nil {
		return &Plan{Failure: cannotBeUsed.With(p.target.To, english.AtMost(mostNamed, hosts), cause)}
	}
	for _, node := range p.nodes {
		if node.NameFails {
			return &Plan{Failure: changeDNS.With(p.target.To.Host(), english.And(node.Resolved), p.target.NameAddress)}
		}
	}
	return nil
}

// repointNodes begins with the workers, where a mistake costs least.
func (p *planner) repointNodes() *Plan {
	var all []Step
	for _, node := range slices.Concat(p.nodes[len(p.controlPlanes):], p.controlPlanes) {
		files := places(p.stale(node.References, false))
		if node.InHostsFile && p.hasStaleName(node) {
			files = append(files, endpoint.HostsFile)
		}
		// The name leads to the new address by now, but a program goes on with the connection that it has.
		lingers := p.target.To.IsName() && !p.hasStaleName(node) &&
			slices.ContainsFunc(node.Connections, func(c Connection) bool {
				return slices.Contains(Programs, c.Program)
			})
		switch {
		case files != nil:
			all = append(all,
				node.step(RepointNode, repointNode.With(node.Host, p.target.To, english.And(files)), files...))
		case node.Unverified || lingers:
			all = append(all, node.step(RepointNode, reconnectNode.With(node.Host, p.target.To)))
		}
	}
	plan := steps(all)
	if plan != nil && p.Check && slices.ContainsFunc(p.controlPlanes, func(node Node) bool {
		return p.stale(node.References, false) != nil
	}) {
		plan.Report = []string{rollOutAgain}
	}
	return plan
}

// Programs are those of a node that read a kubeconfig in /etc/kubernetes once, at their start.
var Programs = []string{"kubelet", "kube-controller-manager", "kube-scheduler"}

func (p *planner) repointConfigMaps() *Plan {
	stale := places(p.stale(p.cluster.References, false))
	// kubeadm adds the endpoint by itself. An old VIP must be there for as long as it is served.
	names := slices.DeleteFunc(p.target.CertificateNames(), func(name string) bool {
		return name == p.target.To.Host() || slices.Contains(p.cluster.CertSANs, name)
	})
	var all []Step
	for _, place := range endpoint.ConfigMaps {
		if slices.Contains(stale, place) || (place == endpoint.KubeadmConfig && len(names) > 0 && p.isMoving()) {
			all = append(all, p.controlPlanes[0].step(RepointConfigMap, repointObject.With(place, p.target.To), place))
		}
	}
	return steps(all)
}

func (p *planner) restartWorkloads() *Plan {
	var all []Step
	for _, place := range p.wantedRecord().Restart {
		if p.whyNoRestart(place) == "" {
			all = append(all, p.controlPlanes[0].step(RestartWorkload, restartWorkload.With(place, p.target.To), place))
		}
	}
	return steps(all)
}

// whyNoRestart is empty if a workload can be restarted now, and would then use the new endpoint.
func (p *planner) whyNoRestart(place string) string {
	var notReady []string
	for _, member := range p.cluster.Members {
		if member.NotReady {
			notReady = append(notReady, member.Name)
		}
	}
	switch {
	case slices.ContainsFunc(p.nodes, func(node Node) bool { return p.hasStaleName(node) && !node.InHostsFile }):
		return waitsForDNS
	// Its pod there would count as unavailable for ever, and so hold all others up.
	case notReady != nil && strings.HasPrefix(place, "DaemonSet"):
		return waitsForNodes.With(english.AtMost(mostNamed, notReady))
	}
	return ""
}

func (p *planner) dropPreviousAddresses() *Plan {
	if len(p.target.Previous) == 0 {
		return nil
	}
	return &Plan{Rollout: &Rollout{Text: dropAddresses.With(english.And(p.target.Previous))}}
}

func (p *planner) releaseLeftovers() *Plan {
	var all []Step
	for _, node := range p.controlPlanes {
		if left := node.ControlPlane.Leftovers; left != nil {
			all = append(all, node.step(ReleaseAddresses, takeOff.With(english.And(left), node.Host), left...))
		}
	}
	return steps(all)
}

func (p *planner) forgetMove() *Plan {
	if p.cluster.Record == nil {
		return nil
	}
	return steps([]Step{p.controlPlanes[0].step(DeleteRecord, endTheMove)})
}
