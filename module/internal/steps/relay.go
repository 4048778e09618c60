package steps

import (
	"cmp"
	"fmt"
	"slices"

	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/manifest"
	"vipboot.kubevip/module/internal/node"
	"vipboot.kubevip/module/internal/plan"
	"vipboot.kubevip/module/internal/settings"
	"vipboot.kubevip/module/internal/spec"
)

// The values of Outcome.Rank, for a playbook that orders the nodes itself.
const (
	rankWritten = iota
	rankFollower
	rankHolder
)

func rankOf(member plan.Member) *int {
	if member.Leads {
		return new(rankHolder)
	}
	return new(rankFollower)
}

func (c *call) ticket() plan.Ticket {
	return plan.Ticket{
		Host: c.Settings.InventoryHostname, Stamp: fact.Files{Written: c.Dest.File.Modified}.Stamp(),
		Dest: c.Dest.Path, Port: c.Settings.APIServerPort,
	}
}

// planRollout freezes the options on the node. No other host sees this one's role defaults, and a variable may differ at each use.
func (c *call) planRollout(wanted spec.Spec, second bool) error {
	survey, err := c.survey(wanted)
	if err != nil {
		return err
	}
	ticket := c.ticket()
	ticket.Shape, ticket.Force = wanted.Pod.Summary().Shape, wanted.Settings.Force
	if ticket.Stage, err = c.Node.StoreStage(node.Stage{Input: c.Settings.Frozen(), Before: c.Dest.Found.Text, Second: second}); err != nil {
		return err
	}
	c.out.Next, c.out.Ticket = NextRollout, &ticket
	if c.out.Rank = rankOf(survey.Members[0]); !wanted.Differs {
		c.out.Rank = new(rankWritten)
	}
	return c.removeStrayDirectories()
}

// takeStagedOptions replaces the call's options by those that the host has frozen. A host without a stage only helps,
// and needs no more than to find its manifest and its API server.
func (c *call) takeStagedOptions(given settings.Options) (err error) {
	ticket := c.relay.Ticket
	if given.Step == "turn" {
		if c.relay.Ledger == nil {
			c.relay.Ledger = new(c.startRun(given.InventoryHostname))
		}
		member := c.relay.Ledger.Member(given.InventoryHostname)
		if member == nil {
			return settings.Refusal{given.InventoryHostname + " has no part in this rollout. Leave the step turn to the role."}
		}
		ticket = member.Ticket
		for _, other := range c.relay.Ledger.Members {
			ticket.Dest, ticket.Port = cmp.Or(ticket.Dest, other.Dest), cmp.Or(ticket.Port, other.Port)
		}
	}
	if c.stage, err = (node.Node{Root: given.NodeRoot}).LoadStage(ticket.Stage); c.stage != nil {
		c.Input = c.stage.Input
		return nil
	}
	c.Input = settings.Input{Values: map[string]any{
		"inventory_hostname": given.InventoryHostname, "node_root": given.NodeRoot, "reuse_settings": true,
	}}
	c.Fallbacks = map[string]any{"dest": ticket.Dest, "apiserver_port": fmt.Sprint(ticket.Port), "init_node": false}
	return err
}

func (c *call) startRun(host string) plan.Ledger {
	owner := "a play that began on " + host
	if opening := c.relay.Opening; opening.Goal != "" {
		ledger := newLedger(owner, nil, nil)
		return plan.Join(ledger.Run, ledger.Owner, opening.Goal, opening.Surveys, opening.Unreached)
	}
	// A host that is not in the batch has its ticket from earlier. That counts only if it says why the host has left the play.
	tickets := slices.DeleteFunc(c.relay.Tickets, func(t plan.Ticket) bool {
		return !slices.Contains(c.relay.Batch, t.Host) && (!t.Refused || slices.Contains(c.relay.Hosts, t.Host))
	})
	ledger := newLedger(owner, c.relay.Hosts, tickets)
	ledger.Story.Leader = host
	return ledger
}

// turn is one node's part of the role's rollout, up to where another node must go on.
func (c *call) turn() {
	ledger, loop := *c.relay.Ledger, c.agent()
	ledger.Arrive(loop.Host, c.relay.Lost)
	if me := ledger.Member(loop.Host); c.stage != nil && me.State == plan.Pending {
		if wanted, err := c.Spec(); err != nil {
			ledger.Stop(fmt.Sprintf("On %s the change is no longer possible. %v", loop.Host, err))
		} else {
			loop = c.agentFor(wanted)
		}
	}
	loop.Policy.Check = c.Changes.Check
	decision, ledger := loop.Turn(ledger)
	c.pause, c.out.Ledger, c.out.Route = decision.Pause, &ledger, []string{}
	if decision.Kind == plan.Pass {
		c.out.Route = ledger.Route(decision.Host)
	}
	if c.Warnings, c.out.Notes = nil, []string{c.teller.End(&ledger, decision)}; ledger.Goal.Kind != "" {
		c.tellGoal(ledger)
		return
	}
	me := ledger.Member(loop.Host)
	if me.Sight != "" {
		// An older stage is that of a dead run, or of one that has lost the race for the lock and must look again.
		c.Node.RemoveStages(slices.DeleteFunc(c.Node.Stages(), func(name string) bool { return name >= me.Stage })...)
	}
	// What the host has to say, it says in its own finish.
	me.Notes, c.Changes.Notes = unique(me.Notes, c.Changes.Notes), nil
}

// finish reports the rollout as this host's own result, and tidies up if it worked.
func (c *call) finish() error {
	ticket := c.relay.Ticket
	var ledger plan.Ledger
	for _, candidate := range c.relay.Ledgers {
		if member := candidate.Member(ticket.Host); member != nil && member.Stage == ticket.Stage {
			ledger = candidate
		}
	}
	if ledger.Members == nil {
		ledger = plan.NewLedger("", "", []string{ticket.Host}, []plan.Ticket{ticket})
	}
	if c.stage == nil && !ledger.Member(ticket.Host).Touched && ledger.Failure == "" {
		// The leader knows nothing of this.
		ledger.Failure, ledger.Story.Leader = "A later run has withdrawn the change of "+ticket.Host+". Run again.", ""
	}
	before := c.Dest.Found.Text
	if c.stage != nil {
		before = c.stage.Before
	} else {
		c.Warnings = nil
	}
	err := c.report(ledger, before)
	c.Node.RemoveStages(ticket.Stage)
	c.out.Report = []string{ledger.Summary(manifest.Found(before).Changes(c.Dest.Found))}
	if ledger.Failure != "" || !ledger.Ended {
		c.out.Report = []string{"The rollout was not finished."}
	}
	if err != nil && ledger.Blocked && ledger.Ended && c.Settings.BestEffort && ledger.Member(ticket.Host).State != plan.Done {
		c.warn("kube-vip on %s stays as it was for now. %s", ticket.Host, ledger.Failure)
		return nil
	} else if ledger.Blocked && ledger.Ended && c.Settings.BestEffort {
		err = nil
	}
	if err != nil || c.stage == nil || ledger.Member(ticket.Host).Stamp != c.ticket().Stamp {
		return err
	}
	wanted, err := c.spec()
	switch {
	case err != nil:
		return err
	// A node that went back to the bootstrap rule may now have proof for one more move.
	case wanted.Differs && !c.stage.Second:
		return c.planRollout(wanted, true)
	case wanted.Differs:
		return nil
	}
	return c.tidy(wanted)
}
