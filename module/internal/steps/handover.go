package steps

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"vipboot.kubevip/module/internal/plan"
	"vipboot.kubevip/module/internal/settings"
)

// surveyForGoal is a host's look before a handover or a drill. All hosts take it side by side, which saves a turn on each.
func (c *call) surveyForGoal() {
	loop, s := c.agent(), c.Settings
	loop.Policy.Check = true
	_, ledger := loop.Turn(c.ledgerAlone(plan.Ticket{Dest: c.Dest.Path, Port: s.APIServerPort}))
	if ledger.Goal.To, ledger.Goal.BestEffort = s.HandoverTo, s.BestEffort; s.HandoverFrom != "" {
		ledger.Goal.From = []string{s.HandoverFrom}
	}
	c.Warnings, c.out.Ledger, c.out.Rank = nil, &ledger, rankOf(ledger.Members[0])
}

// handOver moves what this node holds, and calls no other.
func (c *call) handOver() error {
	loop, ledger, s := c.agent(), c.ledgerAlone(plan.Ticket{}), c.Settings
	loop.Policy.Check, c.Warnings = c.Changes.Check, nil
	ledger.Goal = plan.Goal{Kind: plan.Handover, From: []string{cmp.Or(s.HandoverFrom, loop.Host)}, To: s.HandoverTo, BestEffort: s.BestEffort}
	decision, ledger := loop.Turn(ledger)
	if c.pause = decision.Pause; c.pause > 0 {
		c.out.Ledger = &ledger
		return nil
	}
	c.tellGoal(ledger)
	switch c.out.Notes = c.out.Report; {
	case ledger.Failure == "":
		return nil
	case !c.out.Changed:
		return settings.Refusal{ledger.Failure}
	}
	return failure{"handover", ledger.Failure}
}

// tellGoal words a handover or a drill that has ended.
func (c *call) tellGoal(ledger plan.Ledger) {
	if !ledger.Ended {
		return
	}
	goal, out := ledger.Goal, &c.out
	if goal.Kind == plan.Drill && goal.First != "" && !c.Changes.Check {
		out.Report = Columns(ledger.DrillTable())
	}
	for _, trial := range goal.Trials {
		if goal.Kind == plan.Handover && trial.Cause != "" && ledger.Failure == "" {
			c.warn("%s could not take the VIP: %s. %s", trial.Node, trial.Cause, trial.Remedy)
		}
	}
	out.Changed = goal.Moves > 0
	for _, member := range ledger.Members {
		out.Changed = out.Changed || member.Cleared
		out.Report, out.Warnings = append(out.Report, member.Notes...), append(out.Warnings, member.Warnings...)
	}
	out.Report = slices.Concat(out.Report, goal.Story)
}

// Columns lays a table out as lines.
func Columns(table [][]string) []string {
	var text strings.Builder
	writer := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range table {
		// Nothing fails that goes to memory.
		_, _ = fmt.Fprintln(writer, strings.Join(row, "\t"))
	}
	_ = writer.Flush()
	return strings.Split(strings.TrimSuffix(text.String(), "\n"), "\n")
}
