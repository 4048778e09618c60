package steps

import (
	"time"

	"vipboot.kubevip/module/internal/health"
	"vipboot.kubevip/module/internal/network"
	"vipboot.kubevip/module/internal/node"
)

// Two waits of this length, one for the API server and one for the VIP, stay well under 2 s.
const metricsPatience = 700 * time.Millisecond

// status is the loop's first half. It finds drift by working out the Pod as a run would.
func (c *call) status() {
	if c.Metrics {
		network.Hurry(metricsPatience)
		c.API.Hurry(metricsPatience)
	}
	evidence := health.Evidence{
		Name: c.Settings.Node, Now: time.Now(), Expires: c.LoadedCertificateEnd(), Others: c.relay.Reports,
		StrayDirectories: c.Node.StrayDirectories(node.EmptyDirectory), Duplicates: c.Dest.Duplicates(),
	}
	wanted, err := c.Spec()
	if err == nil && len(wanted.Faults) > 0 {
		err = wanted.Faults
	}
	_, evidence.RecordFault = c.Record()
	if c.Foreign() {
		evidence.Foreign = c.Dest.Source
	}
	if evidence.Refusal = err; err == nil {
		evidence.Drift = wanted.Differs || wanted.Identity.Drifts()
		evidence.Renewed = wanted.Reloads
		evidence.Unwired = c.Node.KindOf(node.RecordFile) != node.Missing && c.Dest.Found.MountsUntyped() && !wanted.Pod.MountsUntyped()
		evidence.Moves = wanted.Decision.Kubeconfig != c.Dest.Found.Kubeconfig()
	}
	evidence.View, evidence.Neighbour = c.agent().Examine(c.Metrics)
	report := health.Judge(evidence)
	if c.Warnings, c.out.Status = nil, &report; c.Metrics {
		c.out.Metrics = health.Metrics(evidence, report)
	}
	if report.Works == nil && c.relay.Reports == nil && c.Inventory {
		c.out.Next = NextWitness
	}
}
