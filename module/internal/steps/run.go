// Package steps leads from a request to its outcome. What a node should run is the job of spec, and how it gets there that of agent.
package steps

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"vipboot.kubevip/module/internal/adopt"
	"vipboot.kubevip/module/internal/credentials"
	"vipboot.kubevip/module/internal/health"
	"vipboot.kubevip/module/internal/manifest"
	"vipboot.kubevip/module/internal/network"
	"vipboot.kubevip/module/internal/node"
	"vipboot.kubevip/module/internal/plan"
	"vipboot.kubevip/module/internal/settings"
	"vipboot.kubevip/module/internal/spec"
)

// Request is one call, from Ansible or from the command line.
type Request struct {
	spec.Source
	Diff bool
	// Metrics makes status give those too, and give up soon on an API server that hangs.
	Metrics bool
	// Progress, if set, is told what the call waits for.
	Progress func(string)
}

// Outcome is what a call did. It is filled in as far as the call got, also on failure.
type Outcome struct {
	Changed         bool
	Notes, Warnings []string
	Dest            string
	Manifest        []byte
	Before, After   string
	First           bool
	Decision        credentials.Decision
	// Next names the role's tasks that must run before this node is done, if any.
	Next string
	Rank *int
	// Backup holds the manifest that a guarded change replaced.
	Backup            string
	Verified, VIPLost bool
	Status            *health.Report
	Metrics           string

	// These are for the role to relay.
	Ticket *plan.Ticket
	Ledger *plan.Ledger
	Route  []string
	Claim  *Peer
	// Imported is one node's variables, and Documents those of all. Both hold passwords.
	Imported  *adopt.Imported
	Documents *adopt.Documents
	// Report tells the story of a handover or a drill that has ended.
	Report []string
}

// Peer is what a control plane tells one that joins it.
type Peer struct {
	manifest.Claim
	// Fresh means that kubeadm has not run there.
	Fresh bool `json:"fresh,omitempty"`
}

// The values of Outcome.Next.
const (
	// NextInventory is answered by the action plugin, with the same call and the addresses of all hosts.
	NextInventory = "inventory"
	NextPeers     = "peers"
	NextJoin      = "join"
	NextRollout   = "rollout"
	NextForecast  = "forecast"
	NextWitness   = "witness"
)

// relay is the option of that name.
type relay struct {
	// Hosts are the control planes that the play can still call, and Batch those that have just planned.
	Hosts   []string      `json:"hosts"`
	Batch   []string      `json:"batch"`
	Tickets []plan.Ticket `json:"tickets"`
	Ledger  *plan.Ledger  `json:"ledger"`
	// Lost says, by host, why a call for this turn has failed.
	Lost map[string]string `json:"lost"`
	// Ticket is the host's own, and Ledgers those of the runs that may have had it.
	Ticket  plan.Ticket     `json:"ticket"`
	Ledgers []plan.Ledger   `json:"ledgers"`
	Claims  map[string]Peer `json:"claims"`
	Reports []health.Report `json:"reports"`
	// Inventory has the addresses of every host, and Others counts those that are no control planes.
	Inventory map[string][]string       `json:"inventory"`
	Others    int                       `json:"others"`
	Imports   map[string]adopt.Imported `json:"imports"`
	// Leaving names the nodes whose RBAC is to be deleted.
	Leaving []string `json:"leaving"`
	// Opening starts a handover or a drill from the hosts' surveys. Unreached says, by host, why there is none.
	Opening struct {
		Goal      plan.GoalKind     `json:"goal"`
		Surveys   []plan.Ledger     `json:"surveys"`
		Unreached map[string]string `json:"unreached"`
	} `json:"opening"`
}

// call is one pass through a step, with the node locked.
type call struct {
	Request
	*spec.Host
	relay relay
	// stage is the one that the call's options come from, if any.
	stage   *node.Stage
	network network.Network
	teller  plan.Teller
	out     Outcome
	// pause is set while another run has the lock. It is spent with the node unlocked, as that run needs it too.
	pause time.Duration
}

// Run does what the options ask.
func Run(request Request) (Outcome, error) {
	var waiting *plan.Ledger
	for {
		c := call{Request: request}
		err := c.run(waiting)
		time.Sleep(c.pause)
		// The role carries the ledger from one turn to the next. On its own, a node takes them all.
		if c.pause == 0 || c.out.Route != nil {
			return c.out, err
		}
		waiting = c.out.Ledger
	}
}

func (c *call) run(waiting *plan.Ledger) (err error) {
	given := settings.Parse(c.Input).Options
	encoded, _ := json.Marshal(given.Relay)
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	if decoder.UseNumber(); decoder.Decode(&c.relay) != nil {
		return settings.Refusal{"relay is for the role alone. Unset it."}
	}
	if waiting != nil {
		c.relay.Ledger = waiting
	}
	if given.Step == "turn" || given.Step == "finish" {
		if err := c.takeStagedOptions(given); err != nil {
			return err
		}
	}
	c.Host, err = spec.Open(c.Source)
	if c.Addresses = c.relay.Inventory; c.API != nil {
		c.network.Trust = c.API.Trust
	}
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("internal error, please report it: %s", c.Dest.Scrub(fmt.Sprint(fault)))
		}
		c.conclude(given, err)
	}()
	switch {
	case err != nil:
		return err
	case given.Step == "turn":
		c.turn()
	case given.Step == "finish":
		return c.finish()
	case given.Step == "status":
		c.status()
	case given.Step == "claim":
		c.Warnings, c.out.Claim = nil, &Peer{Claim: c.Dest.Found.Claim(), Fresh: !c.KubeadmRan}
	case given.Step == "forecast":
		c.Warnings = nil
		_, c.out.Report = plan.Forecast(given.InventoryHostname, c.relay.Hosts, c.relay.Ledgers)
	case given.Step == "import":
		return c.importRunning()
	case given.Step == "merge":
		documents, summary := adopt.Merge(c.relay.Imports, len(c.relay.Imports) >= len(c.relay.Hosts))
		c.Warnings, c.out.Documents, c.out.Report = nil, &documents, summary
	case given.Step == "survey":
		c.surveyForGoal()
	case given.Step == "forget":
		c.forget()
	case given.Step == "handover":
		return c.handOver()
	case c.Settings.State == "absent":
		return c.remove()
	case given.Step == "restore":
		return c.restore()
	default:
		return c.converge()
	}
	return nil
}

func (c *call) conclude(given settings.Options, err error) {
	c.network.Close()
	c.Close()
	out := &c.out
	out.Dest, out.Changed = c.Dest.Path, out.Changed || len(c.Changes.Notes) > 0
	out.Notes, out.Warnings = unique(c.Changes.Notes, out.Notes), unique(c.Warnings, out.Warnings)
	if out.Ticket == nil && (given.Step == "plan" || given.Step == "finish") {
		out.Ticket = new(c.ticket())
		out.Ticket.Refused = err != nil && given.Step == "plan"
	}
}

func (c *call) warn(format string, values ...any) {
	c.out.Warnings = append(c.out.Warnings, fmt.Sprintf(format, values...))
}

func unique(lists ...[]string) (all []string) {
	for _, item := range slices.Concat(lists...) {
		if !slices.Contains(all, item) {
			all = append(all, item)
		}
	}
	return all
}
