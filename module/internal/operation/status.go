package operation

import (
	"context"
	"slices"
	"time"

	"vipboot.kubevip/module/internal/health"
	"vipboot.kubevip/module/internal/history"
	"vipboot.kubevip/module/internal/kubevip"
	"vipboot.kubevip/module/internal/network"
	"vipboot.kubevip/module/internal/node"
	"vipboot.kubevip/module/internal/process"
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
	source := c.historySource(evidence.Self().Pod.Value())
	evidence.History = c.examineHistory(ctx, evidence.View, source)
	if evidence.HasManifest() && !evidence.Self().Kubelet.IsPresent() && c.Node.Root == "" {
		evidence.Processes = examineProcesses(source)
	}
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
	if c.Inventory {
		c.out.Relay.History = evidence.History
	}
	if c.Relay.BugReport {
		c.out.Relay.BugReport = c.bugReport(report, source)
	}
	if report.Works == nil && c.Relay.Reports == nil && c.Inventory {
		c.out.Relay.Next = NextReports
	}
	return interrupted(ctx)
}

func examineProcesses(source history.Source) *health.Processes {
	started := func(program string) (first time.Time) {
		if found := process.Find(process.Named(program)); found != nil {
			return found[0].Started()
		}
		return first
	}
	found := &health.Processes{
		KubeVIP: network.Started(source.Claim), Kubelet: started("kubelet"), APIServer: started("kube-apiserver"),
		Etcd: started("etcd"),
	}
	// The history says why one has ended.
	if source.Running() != "" {
		lines := source.Logs[len(source.Logs)-1].Lines
		recent := slices.DeleteFunc(slices.Clone(lines), func(line kubevip.LogLine) bool {
			return !line.IsFault() || time.Since(line.Time) > time.Minute
		})
		found.Log = kubevip.Cause(kubevip.Texts(recent[max(0, len(recent)-1):]))
	}
	return found
}
