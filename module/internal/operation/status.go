package operation

import (
	"context"
	"time"

	"vipboot.kubevip/module/internal/health"
	"vipboot.kubevip/module/internal/network"
	"vipboot.kubevip/module/internal/node"
)

// Two waits of this length, one for the API server and one for the VIP, stay well under 2 s.
const metricsTimeout = 700 * time.Millisecond

// status is the loop's first half. It finds drift by working out the Pod as a run would.
func (c *call) status(ctx context.Context) error {
	if c.Metrics {
		network.SetTimeout(metricsTimeout)
		c.API.SetTimeout(ctx, metricsTimeout)
	}
	evidence := health.Evidence{
		Name: c.Settings.Node, Now: time.Now(), Expires: c.LoadedCertificateEnd(ctx), PeerReports: c.Relay.Reports,
		StrayDirectories: c.Node.StrayDirectories(node.EmptyDirectory), Duplicates: c.Dest.Duplicates(),
		BoundByKubeProxy: network.BoundByKubeProxy(c.Dest.Found.Claim().Addresses),
	}
	spec, err := c.Build(ctx)
	if err == nil && len(spec.Faults) > 0 {
		err = spec.Faults
	}
	_, evidence.RecordFault = c.Record()
	if c.IsForeign() {
		evidence.Foreign = c.Dest.Source
	}
	evidence.Refusal = err
	if err == nil {
		evidence.Drift = spec.Differs || spec.Identity.Drifts(ctx)
		evidence.Renewed = spec.Reloads
		evidence.Unwired = c.Node.KindOf(node.RecordFile) != node.Missing && c.Dest.Found.MountsUntyped() &&
			!spec.Pod.MountsUntyped()
		evidence.KubeconfigDrift = spec.Kubeconfig != c.Dest.Found.Kubeconfig()
	}
	evidence.View, evidence.Neighbour = c.reconciler().Examine(ctx, c.Metrics)
	evidence.Units = c.examineUnits(ctx)
	// The search is too much for every minute.
	if !c.Metrics {
		evidence.References = c.examineReferences(ctx, true)
	}
	if c.Inventory && evidence.API.IsPresent() {
		c.out.Relay.SilentWorkers = c.silentWorkers(ctx)
	}
	report := health.Evaluate(evidence)
	c.out.Status = &report
	if c.Metrics {
		c.out.Metrics = health.Metrics(evidence, report)
	}
	if report.Works == nil && c.Relay.Reports == nil && c.Inventory {
		c.out.Relay.Next = NextReports
	}
	return interrupted(ctx)
}
