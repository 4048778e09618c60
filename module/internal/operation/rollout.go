package operation

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"vipboot.kubevip/module/internal/manifest"
	"vipboot.kubevip/module/internal/node"
	"vipboot.kubevip/module/internal/planner"
	"vipboot.kubevip/module/internal/reconcile"
	"vipboot.kubevip/module/internal/report"
	"vipboot.kubevip/module/internal/run"
	"vipboot.kubevip/module/internal/settings"
)

// prepare is each host's first call in the role, and for an unchanged host its only one.
func (c *call) prepare(ctx context.Context) error {
	if move := c.Relay.Migration.Rollout; move != nil && slices.Contains(move.Skipped, c.Settings.InventoryHostname) {
		return nil
	}
	before := c.Dest.Found
	change, err := c.preflight(ctx)
	if err != nil || c.out.Relay.Next != "" {
		return err
	}
	result, err := c.reconciler().Prepare(ctx, change, c.request())
	if err != nil || result.State == nil {
		return c.endChange(ctx, before, result, err)
	}
	c.out.Relay.Next, c.out.Relay.State = NextRollouts, result.State
	if c.isLastRollout() {
		c.out.Relay.Next = NextRollout
	}
	if c.Changes.Check {
		return nil
	}
	return c.removeStrayDirectories()
}

// isLastRollout is false if the node may have proof for its final kubeconfig only once this rollout is done.
func (c *call) isLastRollout() bool { return c.lastPass || c.spec.Final }

func (c *call) emptyPart() *run.State {
	return new(planner.Part(run.Rollout, c.reconciler().Request(c.request())))
}

// Stage implements reconcile.Config, as do the next two.
func (c *call) Stage() (string, error) {
	return c.Node.StoreStage(node.Stage{
		Input: c.Settings.Frozen(), Before: c.Dest.Found.Text, LastPass: c.isLastRollout(),
		Previous: c.Previous,
	})
}

func (c *call) Stages() []string { return c.Node.Stages() }

func (c *call) RemoveStages(names ...string) { c.Node.RemoveStages(names...) }

func (c *call) loadForTurn() error {
	host := settings.Parse(c.Input).InventoryHostname
	if c.Relay.State == nil {
		c.Relay.State = new(reconcile.Begin(c.Relay.Opening, host, c.User))
	}
	self := c.Relay.State.Node(host)
	if self == nil {
		return settings.Refusal{host + " has no part in this run. Leave the turns to the role."}
	}
	request := self.Request
	for _, other := range c.Relay.State.Nodes {
		request.Dest, request.Port = cmp.Or(request.Dest, other.Dest), cmp.Or(request.Port, other.Port)
	}
	return c.loadStage(request)
}

func (c *call) loadForFinish() error {
	part := c.Relay.State
	switch {
	case part == nil || len(part.Nodes) != 1:
		return settings.Refusal{"This host has not prepared a rollout. Leave its finish to the role."}
	case c.Check:
		// Check mode has stored no options, so the role sends the variables again.
		return nil
	default:
		return c.loadStage(part.Nodes[0].Request)
	}
}

// loadStage takes the options that the host has frozen. A host without any only helps, and needs no more than to find
// its manifest and its API server.
func (c *call) loadStage(request run.Request) (err error) {
	given := settings.Parse(c.Input)
	c.stage, err = node.Node{Root: given.NodeRoot}.LoadStage(request.Stage)
	if c.stage != nil {
		c.Input, c.Source.Previous, c.lastPass = c.stage.Input, c.stage.Previous, c.stage.LastPass
		return nil
	}
	c.Input = settings.Input{Values: map[string]any{
		"inventory_hostname": given.InventoryHostname, "node_root": given.NodeRoot, "reuse_settings": true,
	}}
	c.Fallbacks = map[string]any{"dest": request.Dest, "apiserver_port": fmt.Sprint(request.Port), "init_node": false}
	return err
}

// turn never fails, since that could end the play with a node half changed. The failure is in the run's state.
func (c *call) turn(ctx context.Context) error {
	result := c.reconciler().Turn(ctx, *c.Relay.State, c.stage != nil, c.Relay.Lost)
	c.add(result)
	state := result.State
	// What the host has to say of itself, it says in its own finish.
	state.Node(c.Settings.InventoryHostname).Note(c.Changes.Notes...)
	c.Changes.Notes, c.out.Pod, c.pause = nil, PodResult{}, result.Pause
	c.out.Relay = RelayOut{
		State: state, NextHosts: result.NextHosts, Ended: state.Ended, Failure: report.Failures(*state),
	}
	return nil
}

// finish reports the rollout as this host's own result.
func (c *call) finish(ctx context.Context) error {
	staged, before := c.stage != nil || c.Check, c.Dest.Found
	if c.stage != nil {
		before = manifest.Found(c.stage.Before)
	} else if !staged {
		c.Warnings = nil
	}
	state := reconcile.RunOf(*c.Relay.State, c.Relay.Ended, staged)
	result, again, err := c.reconciler().Finish(ctx, state, staged, c.Settings.BestEffort)
	if err == nil {
		result.Report = report.Rollout(state)
	}
	if again {
		c.Name = prepareStep
		c.passAgain()
	}
	return c.endChange(ctx, before, result, err)
}

// claim tells a node that joins what this one holds.
func (c *call) claim(context.Context) error {
	c.out.Relay.Claim = &Peer{Claim: c.Dest.Found.Claim(), Fresh: !c.KubeadmRan}
	return nil
}
