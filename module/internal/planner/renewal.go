package planner

import (
	"vipboot.kubevip/module/internal/english"
	"vipboot.kubevip/module/internal/report"
	"vipboot.kubevip/module/internal/run"
)

// A renewal restarts the node's control plane, so these phases are also for a node that holds nothing.

func (p *Planner) lockForRenewal() run.Decision {
	if p.Maintenance.Renewal {
		return p.requireLock()
	}
	return proceed
}

// requireSpareNode keeps a renewal from making an outage of a fault.
// A cluster that is whole passes, even one too small to spare a node, as waiting would not help it.
func (p *Planner) requireSpareNode() run.Decision {
	if !p.Maintenance.Renewal || p.self.EtcdSeenTo {
		return proceed
	}
	others, kubelet, needed := p.view.Others(), p.view.Self().Kubelet, 1
	if p.Maintenance.StackedEtcd {
		needed = (len(others)+1)/2 + 1
	}
	var notReady []string
	for _, other := range others {
		if !other.API.IsPresent() {
			notReady = append(notReady, other.Name)
		}
	}
	switch {
	case !p.view.ControlPlanes.IsPresent():
		return p.await(report.ControlPlanesUnknown.With(p.view.ControlPlanes.Why()))
	case kubelet.IsUnknown():
		return p.await(kubelet.Why())
	case kubelet.IsAbsent():
		return p.fail(run.Degraded, report.NoKubeletForRenewal.With(p.self.Host, kubelet.Why()))
	case notReady == nil || len(others)-len(notReady) >= needed:
		return proceed
	case p.waited() < run.HeartbeatTimeout:
		return run.WaitFor(report.NoAPIServerOn.With(english.AtMost(5, notReady)))
	}
	return p.fail(run.Degraded, report.NoSpareNode.With(p.self.Host, english.AtMost(5, notReady)))
}
