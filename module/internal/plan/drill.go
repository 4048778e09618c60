package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"vipboot.kubevip/module/internal/fact"
)

// drill gives the VIP to each member in turn, and last to the one that had it.
func (t *turn) drill() Decision {
	view := t.view
	holder := t.find(t.leads)
	switch {
	case view.Holder.IsUnknown():
		return t.await(view.Holder.Why())
	case view.Holder.IsAbsent():
		return t.stop("A drill needs a VIP that works, and %s. Run status, and repair kube-vip.", view.Holder.Why())
	case holder == nil:
		return t.stop("%s holds the VIP, and only that node can hand it over. Include it in the play.", view.Holder.Value())
	case t.Goal.First == "":
		t.Goal.First = holder.Host
	}
	first := t.Member(t.Goal.First)
	next := t.find(func(m *Member) bool { return m != first && m != holder && t.trialOf(m) == nil })
	if trial := t.trialOf(first); next == nil && holder != first && (trial == nil || trial.Cause == "") {
		next = first
	}
	switch {
	case next == nil:
		return t.endDrill(holder, first)
	case t.policy.Check:
		return t.rehearse(first)
	}
	return t.at(holder, func() Decision {
		return t.locked(func() Decision {
			node := view.ControlPlane(next.Node)
			able := t.able(node)
			if able.IsPresent() {
				return t.handOver(node, false)
			} else if t.mayBecomeAble([]fact.ControlPlane{node}) {
				return wait("%s cannot be given the VIP: %s", next.Host, able.Why())
			}
			trial := Trial{Node: nameOf(next), Cause: able.Why(), Remedy: "Run status, and repair it."}
			t.Goal.Trials = append(slices.Clip(t.Goal.Trials), trial)
			return t.act(next.Host + " is left out")
		})
	})
}

func nameOf(member *Member) string { return cmp.Or(member.Node, member.Host) }

// trialOf is the member's latest, or nil.
func (l *Ledger) trialOf(member *Member) *Trial {
	for index, trial := range slices.Backward(l.Goal.Trials) {
		if trial.Node == nameOf(member) {
			return &l.Goal.Trials[index]
		}
	}
	return nil
}

func (t *turn) rehearse(first *Member) Decision {
	var order []string
	for _, member := range t.Members {
		if member.Host != first.Host {
			order = append(order, member.Host)
		}
	}
	t.Goal.Moves++
	t.tell("The VIP would go from %s to %s, and back to %s.", first.Host, strings.Join(order, ", then "), first.Host)
	return t.end()
}

func (t *turn) endDrill(holder, first *Member) Decision {
	// The first holder has had no trial if no other node could serve. What the survey saw stands for one.
	if t.trialOf(first) == nil {
		trial := Trial{Node: nameOf(first)}
		if t.view.Claim().Lease != "" && len(t.Answered) == 0 && (len(t.Members) > 1 || first.Dialled == nil) {
			trial.Cause, trial.Remedy = "it holds the lease, but the API was not seen to answer on the VIP", "Run status, and repair it."
		}
		t.Goal.Trials = append(slices.Clip(t.Goal.Trials), trial)
	}
	if t.view.Alone() {
		t.tell("This is the only control plane, so there is no failover.")
	}
	for _, node := range t.view.Others() {
		if t.memberOn(node.Name) == nil && !slices.ContainsFunc(t.Goal.Trials, func(trial Trial) bool { return trial.Node == node.Name }) {
			t.tell("%s is not in this play, and was not tried.", node.Name)
		}
	}
	t.tell("%s holds the VIP.", holder.Host)
	var failed []string
	for _, row := range t.DrillTable()[1:] {
		if row[1] != "yes" {
			failed = append(failed, row[0])
		}
	}
	if failed != nil {
		return t.stop("%s could not serve the VIP. The table gives the cause and the remedy.", strings.Join(failed, " and "))
	}
	return t.end()
}

// DrillTable has headings, and a row for each node that the drill was to try.
func (l *Ledger) DrillTable() [][]string {
	table := [][]string{{"NODE", "SERVED", "LONGEST GAP", "CAUSE AND REMEDY"}}
	row := func(host string, trial *Trial) {
		switch {
		case trial == nil:
			table = append(table, []string{host, "?", "-", "It was not tried."})
		case trial.Cause == "":
			table = append(table, []string{host, "yes", fmt.Sprintf("%.1f s", trial.Gap.Seconds()), "-"})
		default:
			cause := strings.ToUpper(trial.Cause[:1]) + trial.Cause[1:]
			table = append(table, []string{host, "no", fmt.Sprintf("%.1f s", trial.Gap.Seconds()), cause + ". " + trial.Remedy})
		}
	}
	for index, member := range l.Members {
		row(member.Host, l.trialOf(&l.Members[index]))
	}
	for _, trial := range l.Goal.Trials {
		if l.find(func(m *Member) bool { return nameOf(m) == trial.Node }) == nil {
			row(trial.Node, &trial)
		}
	}
	return table
}
