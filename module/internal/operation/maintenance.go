package operation

import (
	"context"

	"vipboot.kubevip/module/internal/reconcile"
	"vipboot.kubevip/module/internal/run"
)

func (c *call) maintenance() run.Maintenance {
	request := run.Maintenance{To: c.Settings.HandoverTo, BestEffort: c.Settings.BestEffort}
	if from := c.Settings.HandoverFrom; from != "" {
		request.From = []string{from}
	}
	return request
}

// survey is each host's first call in a handover, a vacate or a drill by the role.
func (c *call) survey(ctx context.Context) error {
	result, err := c.reconciler().Survey(ctx, c.request(), c.maintenance())
	c.out.Relay.State, c.out.Relay.NextHosts = result.State, result.NextHosts
	return err
}

// handover moves what this node holds, and calls no other.
func (c *call) handover(ctx context.Context) error {
	_, err := c.handOver(ctx, c.maintenance())
	return err
}

// beforeShutdown is for a node that is going down. Its caller has made sure of that, and has set the deadline.
func (c *call) beforeShutdown(ctx context.Context) error {
	request := run.Maintenance{Shutdown: true}
	c.recordMaintenance(request)
	_, err := c.handOver(ctx, request)
	return err
}

func (c *call) handOver(ctx context.Context, request run.Maintenance) (reconcile.Result, error) {
	result, err := c.reconciler().Handover(ctx, request, c.Relay.State)
	if !c.waitsForLock(result) {
		c.add(result)
	}
	return result, err
}
