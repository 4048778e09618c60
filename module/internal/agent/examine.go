package agent

import (
	"time"

	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/health"
	"vipboot.kubevip/module/internal/plan"
)

// Examine looks until more looks would tell no more. It does nothing else.
// On a node that has the VIP, neighbour is whether another control plane answers on the interface that carries it.
func (a *Agent) Examine() (view *fact.View, neighbour fact.Flag) {
	for view = a.Observe(plan.Look{}); !health.Settled(view); view = a.Observe(plan.Look{}) {
		time.Sleep(pause)
	}
	var others []string
	for _, other := range view.Others() {
		others = append(others, other.Address)
	}
	for _, address := range view.Addresses {
		if address.Carrier != "" && view.Claim().Movable() && len(others) > 0 {
			if neighbour = a.Network.Neighbour(address.Carrier, others); !neighbour.IsPresent() {
				break
			}
		}
	}
	return view, neighbour
}
