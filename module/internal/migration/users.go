package migration

import (
	"cmp"
	"slices"

	"vipboot.kubevip/module/internal/english"
)

// waitForOperator ends the run with all addresses served, unless it was told to finish and nothing uses an old one.
// A move that drops no address needs no telling.
func (p *planner) waitForOperator() *Plan {
	if !p.isMoving() {
		return nil
	}
	undone, others := p.undone(), slices.Concat(p.ownedReferences(), p.connections())
	users, drops := slices.Concat(undone, others), len(p.target.Previous) > 0
	plan := &Plan{Ended: true, Report: users}
	switch {
	case len(users) == 0 && (p.inventory.Finish || !drops):
		return nil
	case p.inventory.Finish:
		plan.Failure = cannotFinish.With(p.old())
	case undone != nil:
		plan.Failure = notAllMoved.With(p.old())
	case !drops:
		plan.Report = append(plan.Report, runAgainLater.With(p.target.To, p.old()))
	case p.Check:
		plan.Report = append(plan.Report, wouldServeBoth.With(p.old()))
	default:
		plan.Report = append(plan.Report, finishLater.With(p.target.To, p.old()))
	}
	return plan
}

func (p *planner) old() string {
	if len(p.target.Previous) > 0 {
		return english.And(p.target.Previous)
	}
	return cmp.Or(english.And(texts(p.target.From)), "the old address")
}

func texts[T ~string](values []T) (all []string) {
	for _, value := range values {
		all = append(all, string(value))
	}
	return all
}

// undone lists what this run should have moved, and could not.
func (p *planner) undone() (lines []string) {
	var absent []string
	for _, member := range p.unsurveyed() {
		if cause := p.Unreached[member.Name]; cause != "" {
			lines = append(lines, nodeUnreached.With(member.Name, cause))
		} else {
			absent = append(absent, member.Name)
		}
	}
	if absent != nil {
		lines = append(lines, nodesNotInPlay.With(english.AtMost(mostNamed, absent)))
	}
	for _, place := range p.wantedRecord().Restart {
		if why := p.whyNoRestart(place); why != "" && why != waitsForDNS {
			lines = append(lines, notRestarted.With(place, why))
		}
	}
	return lines
}

// ownedReferences lists what only the operator can change.
func (p *planner) ownedReferences() (lines []string) {
	for _, reference := range p.stale(p.cluster.References, true) {
		lines = append(lines,
			changeItThere.With(reference.Place, reference.Endpoint, reference.Owner, p.target.To))
	}
	var inDNS []string
	for _, node := range p.nodes {
		for _, reference := range p.stale(node.References, true) {
			lines = append(lines, changeItThere.With(reference.Place+" on "+node.Host, reference.Endpoint,
				reference.Owner, p.target.To))
		}
		if !node.InHostsFile {
			inDNS = append(inDNS, p.target.StaleAddresses(node.Resolved)...)
		}
	}
	if len(inDNS) > 0 {
		lines = append(lines, changeDNS.With(p.target.To.Host(), english.And(distinct(inDNS)), p.target.NameAddress))
	}
	return lines
}

// connections names a client by its program where its node has been surveyed, and else by its address.
func (p *planner) connections() (lines []string) {
	// Those of the nodes have yet to move.
	if p.Check && p.repointNodes() != nil {
		return nil
	}
	for _, old := range distinct(p.connectedEndpoints()) {
		var clients []string
		for _, node := range p.nodes {
			for _, connection := range node.Connections {
				if string(connection.Endpoint) == old {
					clients = append(clients, p.client(node, connection))
				}
			}
		}
		lines = append(lines, stillConnected.With(old, english.AtMost(mostClients, distinct(clients))))
	}
	return lines
}

func (p *planner) connectedEndpoints() (all []string) {
	for _, node := range p.nodes {
		for _, connection := range node.Connections {
			all = append(all, string(connection.Endpoint))
		}
	}
	return all
}

func (p *planner) client(seenOn Node, connection Connection) string {
	if connection.Program != "" {
		return connection.Program + " on " + seenOn.Host
	}
	for _, member := range p.cluster.Members {
		if slices.Contains(member.Addresses, connection.Address) {
			return connection.Address + " (" + member.Name + ")"
		}
	}
	return connection.Address
}

func (p *planner) summary() string {
	if p.Last.Changed {
		return moved.With(p.target.To)
	}
	return nothingToMove.With(p.target.To)
}

// Describe says from where to where a move goes.
func Describe(record Record) string {
	if len(record.From) == 0 {
		return "to " + string(record.To)
	}
	return "from " + english.And(texts(record.From)) + " to " + string(record.To)
}
