package steps

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"vipboot.kubevip/module/internal/agent"
	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/manifest"
	"vipboot.kubevip/module/internal/node"
	"vipboot.kubevip/module/internal/plan"
	"vipboot.kubevip/module/internal/settings"
	"vipboot.kubevip/module/internal/spec"
)

// agent is the loop on this node, with no change of its own to make.
func (c *call) agent() *agent.Agent {
	// The transport turns the collector down for a run of milliseconds. The loop runs for minutes.
	debug.SetGCPercent(25)
	s := c.Settings
	loop := &agent.Agent{
		Host: s.InventoryHostname, Files: c.Dest, API: c.API, Network: &c.network,
		Policy: plan.Policy{Timeout: time.Duration(s.RolloutTimeout) * time.Second, Stable: time.Duration(s.RolloutStableSeconds) * time.Second},
	}
	var told string
	c.teller = plan.Teller{}
	loop.Trace = func(view *fact.View, ledger plan.Ledger, decision plan.Decision) {
		c.teller.See(view, ledger, decision)
		switch {
		case c.Progress == nil || decision.Reason == told:
			return
		case decision.Kind == plan.Wait || decision.Pause > 0:
			c.Progress("Waiting: " + decision.Reason + ".")
		case slices.ContainsFunc(decision.Actions, func(action plan.Action) bool { return action.Addresses != nil || action.Verb == plan.Offer }):
			c.Progress("Now " + decision.Reason + ".")
		default:
			return
		}
		told = decision.Reason
	}
	return loop
}

func (c *call) agentFor(wanted spec.Spec) *agent.Agent {
	loop := c.agent()
	c.Intend(wanted)
	loop.Change = agent.Change{
		Wanted: node.Sum(wanted.Pod), Differs: wanted.Differs, Objections: c.objections(wanted),
		Grant: func() error { return wanted.Identity.Grant(true) },
	}
	return loop
}

func newLedger(owner string, hosts []string, tickets []plan.Ticket) plan.Ledger {
	return plan.NewLedger(strings.ToLower(rand.Text()[:12]), owner+", since "+time.Now().UTC().Format(time.DateTime)+" UTC", hosts, tickets)
}

// ledgerAlone is for a run that can call no other node. It sees them through the API and on the link.
func (c *call) ledgerAlone(ticket plan.Ticket) plan.Ledger {
	ticket.Host = c.Settings.InventoryHostname
	ledger := newLedger(fmt.Sprintf("process %d on %s", os.Getpid(), ticket.Host), []string{ticket.Host}, []plan.Ticket{ticket})
	if waiting := c.relay.Ledger; waiting != nil {
		ledger.Run, ledger.Busy = waiting.Run, waiting.Busy
	}
	return ledger
}

func ticketFor(wanted spec.Spec) plan.Ticket {
	return plan.Ticket{Stage: "none", Shape: wanted.Pod.Summary().Shape, Force: wanted.Settings.Force}
}

// survey is a run's first half, as far as this node can tell. It takes no lock and writes nothing.
func (c *call) survey(wanted spec.Spec) (plan.Ledger, error) {
	loop := c.agentFor(wanted)
	loop.Policy.Check = true
	decision, ledger := loop.Turn(c.ledgerAlone(ticketFor(wanted)))
	if c.teller.End(&ledger, decision); ledger.Failure != "" {
		return ledger, settings.Refusal{ledger.Failure}
	}
	return ledger, nil
}

// rehearse is check mode for a change that would be rolled out. The role joins the hosts' surveys, since the order needs them all.
func (c *call) rehearse(wanted spec.Spec) error {
	ledger, err := c.survey(wanted)
	if err == nil {
		err = c.writeAtOnce(wanted)
	}
	if host := c.Settings.InventoryHostname; err == nil && c.Settings.Step == "plan" && c.Inventory {
		c.out.Next, c.out.Ledger = NextForecast, &ledger
	} else if err == nil {
		_, c.out.Notes = plan.Forecast(host, []string{host}, []plan.Ledger{ledger})
	}
	return err
}

func (c *call) rollOutAlone(wanted spec.Spec) error {
	before := c.Dest.Found
	decision, ledger := c.agentFor(wanted).Turn(c.ledgerAlone(ticketFor(wanted)))
	if c.pause = decision.Pause; c.pause > 0 {
		c.out.Ledger = &ledger
		return nil
	}
	return c.report(ledger, before.Text)
}

// report words what a run has done on this node. before is the manifest that it found.
func (c *call) report(ledger plan.Ledger, before []byte) error {
	me, out := ledger.Member(c.Settings.InventoryHostname), &c.out
	wrote := string(before) != string(c.Dest.Found.Text)
	out.Changed, out.VIPLost = wrote || me.State == plan.Restored || me.Cleared, ledger.VIPLost
	if wrote {
		c.Changes.Notes = append(c.Changes.Notes, "Wrote "+c.Dest.Path+".")
		c.diff(manifest.Found(before), c.Dest.Found)
	}
	out.Notes, out.Warnings = append(out.Notes, me.Notes...), append(out.Warnings, me.Warnings...)
	if me.Change.Guarded {
		out.Backup = me.Change.Backup
	}
	// The old pod's last restart may have made its directory again.
	err := c.removeStrayDirectories()
	speaker := cmp.Or(ledger.Speaker(), me.Host)
	if ledger.Failure != "" && speaker != me.Host {
		ledger.Failure = "The result of " + speaker + " says why."
	}
	switch {
	case !ledger.Ended && speaker != me.Host:
		return errors.New("the rollout was cut off, and the result of " + speaker + " says why; run again to finish")
	case !ledger.Ended:
		return errors.New(strings.TrimSpace("the rollout was cut off, as no control plane could be reached; each node checks a pod that it has begun to change, " +
			"and restores the previous manifest if that fails; run again to finish. " + ledger.Failure))
	case ledger.Failure == "":
		// With the VIP and this API server both down, there is nothing to see and nothing to protect.
		out.Verified = !me.Unverified || (ledger.Approach == plan.Repair && !me.Ready)
		return err
	case !ledger.Touched() && !out.Changed:
		return settings.Refusal{ledger.Failure}
	case me.State == plan.Pending && me.Lost == "":
		return failure{"rollout", ledger.Failure + " The rollout did not touch this node."}
	case me.State == plan.Done && me.Touched && me.Change.Guarded:
		return failure{"rollout", ledger.Failure + " This node keeps its new manifest."}
	}
	return failure{"rollout", ledger.Failure}
}

// failure is a run that stopped after its first change.
type failure struct{ run, cause string }

func (f failure) Error() string { return "The " + f.run + " stopped. " + f.cause }
