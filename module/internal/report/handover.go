package report

import (
	"fmt"
	"slices"
	"strings"

	"vipboot.kubevip/module/internal/english"
	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/manifest"
	"vipboot.kubevip/module/internal/run"
)

// Guarded names what a lease guards.
func Guarded(claim manifest.Claim, lease string) string {
	switch lease {
	case claim.Lease:
		return "the VIP " + strings.Join(claim.Addresses, ",")
	case claim.ServicesLease:
		return "the Services"
	}
	return "its Services"
}

// Command names a run that one node makes alone, for whoever finds its lock.
func Command(maintenance run.Maintenance) string {
	switch {
	case maintenance.Shutdown:
		return "a shutdown"
	case maintenance.Drain:
		return "a drain"
	case maintenance.Renewal:
		return "a renewal of the certificates"
	}
	return "a command"
}

// Purpose names a run for the history.
func Purpose(state run.State) string {
	switch {
	case state.Maintenance.Shutdown, state.Maintenance.Drain, state.Maintenance.Renewal:
		return Command(state.Maintenance)
	case state.Workflow == run.Vacate:
		return "a handover for maintenance"
	}
	return "a " + string(state.Workflow)
}

// Origin adds who has begun a run, if that is known.
func Origin(purpose, user string) string {
	if user == "" {
		return purpose
	}
	return fmt.Sprintf("%s by %.100s", purpose, user)
}

// Transfers says what goes to whom.
func Transfers(claim manifest.Claim, transfers []run.Transfer) string {
	var identities, parts []string
	things := map[string][]string{}
	for _, transfer := range slices.Backward(transfers) {
		identities = run.Add(identities, transfer.Identity)
		things[transfer.Identity] = run.Add(things[transfer.Identity], Guarded(claim, transfer.Lease))
	}
	for _, identity := range identities {
		parts = append(parts, strings.Join(things[identity], " and ")+" to "+identity)
	}
	return strings.Join(parts, ", and ")
}

// NoAnswerOnLink is the cause for a successor that leads, and that no neighbour finds.
func NoAnswerOnLink(address fact.Address, successor manifest.Claim) string {
	subject, name := address.IP, successor.Interface
	if address.Service != "" {
		subject, name = address.IP+" of the Service "+address.Service, successor.ServicesInterface
	}
	uses := "the interface " + name
	if name == "" {
		uses = "the default route's interface"
	}
	return fmt.Sprintf("it took the lease, but does not answer for %s on the link of %s; its kube-vip uses %s",
		subject, address.Link, uses)
}

// FailedAttempt gives the cause, the cost and the remedy.
func FailedAttempt(attempt run.Attempt) string {
	return fmt.Sprintf("%s. The API was down for %.1f s. %s", attempt.Cause, attempt.Outage.Seconds(), attempt.Remedy)
}

// Maintenance tells of a handover, a vacate or a drill that has ended.
func Maintenance(state run.State, check bool) (lines, warnings []string) {
	if state.Maintenance.FirstHolder != "" && !check {
		lines = english.Table(drillRows(state))
	}
	for _, attempt := range state.Maintenance.Attempts {
		if state.Workflow != run.Drill && attempt.Failed() && !state.HasFailed() {
			warnings = append(warnings, CouldNotTakeVIP.With(attempt.Node, attempt.Cause+". "+attempt.Remedy))
		}
	}
	for _, node := range state.Nodes {
		lines, warnings = append(lines, node.Notes...), append(warnings, node.Warnings...)
	}
	return append(lines, state.Summary.Lines...), warnings
}

func drillRows(state run.State) [][]string {
	rows := [][]string{{"NODE", "SERVED", "LONGEST GAP", "CAUSE AND REMEDY"}}
	for _, node := range state.Nodes {
		rows = append(rows, drillRow(node.Host, state.LastAttempt(node.Name())))
	}
	for _, attempt := range state.Maintenance.Attempts {
		if !state.Any(func(n *run.Node) bool { return n.Name() == attempt.Node }) {
			rows = append(rows, drillRow(attempt.Node, &attempt))
		}
	}
	return rows
}

func drillRow(host string, attempt *run.Attempt) []string {
	if attempt == nil {
		return []string{host, "?", "-", "It was not tried."}
	}
	outage := fmt.Sprintf("%.1f s", attempt.Outage.Seconds())
	if !attempt.Failed() {
		return []string{host, "yes", outage, "-"}
	}
	return []string{host, "no", outage, strings.ToUpper(attempt.Cause[:1]) + attempt.Cause[1:] + ". " + attempt.Remedy}
}
