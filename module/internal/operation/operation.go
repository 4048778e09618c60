// Package operation leads from a request to its result. What a node should run is the job of package desired,
// and how it gets there that of package reconcile.
package operation

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"vipboot.kubevip/module/internal/clock"
	"vipboot.kubevip/module/internal/desired"
	"vipboot.kubevip/module/internal/kube"
	"vipboot.kubevip/module/internal/manifest"
	"vipboot.kubevip/module/internal/network"
	"vipboot.kubevip/module/internal/node"
	"vipboot.kubevip/module/internal/reconcile"
	"vipboot.kubevip/module/internal/run"
	"vipboot.kubevip/module/internal/settings"
)

// Version is the collection's. A test keeps it equal to that in galaxy.yml.
const Version = "2.0.0"

// Operation is one thing that the program can be asked to do.
type Operation struct {
	do func(*call, context.Context) error
	// ReadOnly takes no lock on the node. LeavesNothing also keeps the action plugin from installing the binary.
	ReadOnly, LeavesNothing bool
	// rendersPod shows the warnings about the settings, which no other operation needs to be sound.
	rendersPod bool
	// loadOptions, if set, replaces the call's options.
	loadOptions func(*call) error
	// returnsPart gives the role this host's part in the next rollout.
	returnsPart bool
}

// Operations has all of them. A name with an underscore is a step of the role's, and may change with any release.
var Operations = map[string]Operation{
	"apply":    {do: (*call).apply, rendersPod: true},
	"render":   {do: (*call).render, rendersPod: true, ReadOnly: true, LeavesNothing: true},
	"status":   {do: (*call).status, ReadOnly: true, LeavesNothing: true},
	"handover": {do: (*call).handover},
	"import":   {do: (*call).importRunning, ReadOnly: true, LeavesNothing: true},
	"remove":   {do: (*call).remove, LeavesNothing: true},
	"renew":    {do: (*call).renew},

	"before-shutdown": {do: (*call).beforeShutdown},
	"before-drain":    {do: (*call).beforeDrain},
	"before-renewal":  {do: (*call).beforeRenewal},
	afterRenewal:      {do: (*call).afterRenewal, rendersPod: true},

	prepareStep: {do: (*call).prepare, rendersPod: true, returnsPart: true},
	"_turn":     {do: (*call).turn, loadOptions: (*call).loadForTurn},
	"_finish":   {do: (*call).finish, rendersPod: true, loadOptions: (*call).loadForFinish, returnsPart: true},
	"_survey":   {do: (*call).survey, ReadOnly: true},
	"_claim":    {do: (*call).claim, ReadOnly: true, LeavesNothing: true},
	"_merge":    {do: (*call).mergeImports, ReadOnly: true, LeavesNothing: true},
	"_forget":   {do: (*call).forget, LeavesNothing: true},

	"_explain":          {do: (*call).explain, ReadOnly: true, LeavesNothing: true},
	"_status_of_worker": {do: (*call).statusOfWorker, ReadOnly: true, LeavesNothing: true},
	"_survey_endpoint":  {do: (*call).surveyEndpoint, ReadOnly: true},
	"_plan_migration":   {do: (*call).planMigration, ReadOnly: true, LeavesNothing: true},
	"_migration_step":   {do: (*call).migrationStep},
	"_tidy_up":          {do: (*call).tidyUp, LeavesNothing: true},
}

const (
	prepareStep  = "_prepare"
	afterRenewal = "after-renewal"
)

// call is one pass through an operation, with the node locked.
type call struct {
	Request
	*desired.Host
	out     *Result
	network network.Network
	// spec is what the node should run, once that is worked out. stage is where the options have come from, or nil.
	spec  desired.Spec
	stage *node.Stage
	// adopted are the VIPs that keepalived may still have.
	adopted []string
	// claims are the other control planes', once they have been asked for. claimsFault is why the API has not told.
	claims      map[string]manifest.Claim
	claimsFault error
	// events are published when the call ends.
	events []kube.Event
	// again is the request for a further pass, which begins after pause and with the node unlocked.
	again *Request
	pause time.Duration
}

// Run does what the request asks.
func Run(ctx context.Context, request Request) (Result, error) {
	var result Result
	for {
		result.Relay = RelayOut{}
		c := call{Request: request, out: &result}
		err := c.run(ctx)
		// After a signal, the next pass or turn says so.
		_ = clock.Sleep(ctx, c.pause)
		if err != nil || c.again == nil {
			return result, err
		}
		request = *c.again
	}
}

func (c *call) run(ctx context.Context) (err error) {
	given := settings.Parse(c.Input).Options
	c.Name = cmp.Or(c.Name, given.Step)
	if given.State == "absent" && (c.Name == "apply" || c.Name == prepareStep) {
		c.Name = "remove"
	}
	operation, known := Operations[c.Name]
	if !known {
		return settings.Refusal{fmt.Sprintf("There is no step %.100q. Install one release of the collection.", c.Name)}
	}
	if operation.loadOptions != nil {
		if err := operation.loadOptions(c); err != nil {
			return err
		}
	}
	source := c.Source
	if rollout := c.Relay.Migration.Rollout; rollout != nil {
		source.Previous, c.adopted = new(append([]string{}, rollout.Previous...)), rollout.Adopted
	}
	source.Check = c.Check || operation.ReadOnly
	source.RenderOnly = c.Name == "render"
	source.ShowsDrift = c.Name == "status"
	source.Urgent = c.Name == "before-shutdown"
	source.Renews = c.Name == afterRenewal && !c.lastPass
	c.Host, err = desired.Open(ctx, source)
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("internal error, please report it: %s", c.Dest.Scrub(fmt.Sprint(fault)))
		}
		c.publish(ctx)
		c.conclude(operation, err)
	}()
	if err != nil {
		return err
	}
	c.network.Trust, c.InventoryAddresses = c.API.Trust, c.Relay.Inventory
	return operation.do(c, ctx)
}

func (c *call) conclude(operation Operation, err error) {
	c.network.Close()
	c.Close()
	out := c.out
	out.Dest, out.Changed = c.Dest.Path, out.Changed || len(c.Changes.Notes) > 0
	out.Notes = run.Add(nil, slices.Concat(c.Changes.Notes, out.Notes)...)
	if operation.rendersPod {
		out.Warnings = slices.Concat(c.Warnings, out.Warnings)
	}
	out.Warnings = run.Add(nil, out.Warnings...)
	if err != nil {
		// Ansible prints the whole result of a failure.
		out.Relay = RelayOut{}
	} else if operation.returnsPart && out.Relay.State == nil {
		out.Relay.State = c.emptyPart()
	}
}

// reconciler is the loop on this node.
func (c *call) reconciler() *reconcile.Reconciler {
	s := c.Settings
	return &reconcile.Reconciler{
		Host: s.InventoryHostname, Files: c.Dest, API: c.API, Network: &c.network, Etcd: c.Etcd(), Config: c,
		History: c, Now: time.Now, User: c.User, Progress: c.Progress,
		Policy: run.Policy{
			Timeout: time.Duration(s.RolloutTimeout) * time.Second,
			Stable:  time.Duration(s.RolloutStableSeconds) * time.Second,
			Check:   c.Changes.Check,
		},
	}
}

// add takes what the loop has done into the result.
func (c *call) add(result reconcile.Result) {
	out := c.out
	out.Changed, out.Verified, out.Report = out.Changed || result.Changed, result.Verified, result.Report
	out.Notes, out.Warnings = append(out.Notes, result.Notes...), append(out.Warnings, result.Warnings...)
}

// waitsForLock arranges the next pass of a run that this node makes alone, while another run has the lock.
func (c *call) waitsForLock(result reconcile.Result) bool {
	if result.Pause > 0 {
		c.again, c.pause = new(c.Request), result.Pause
		c.again.Relay.State = result.State
	}
	return result.Pause > 0
}

func (c *call) warn(format string, values ...any) {
	c.out.Warnings = append(c.out.Warnings, fmt.Sprintf(format, values...))
}

// interrupted keeps what was read after a signal, and so may be incomplete, from being acted on or reported.
func interrupted(ctx context.Context) error {
	if cause := context.Cause(ctx); cause != nil {
		return fmt.Errorf("interrupted: %w; run again", cause)
	}
	return nil
}
