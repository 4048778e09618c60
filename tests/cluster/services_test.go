//go:build cluster

package cluster

import (
	"fmt"
	"testing"
	"time"

	"vipboot.kubevip/tests/lab"
)

const serviceAddress = "192.0.2.150"

func TestServices(t *testing.T) {
	t.Parallel()
	for name, each := range map[string]bool{"one_lease": false, "a_lease_for_each": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := lab.New(t, lab.Options{Nodes: 3})
			l.Vars["kube_vip_services_enabled"], l.Vars["kube_vip_enableServicesElection"] = true, each
			l.Up(t)
			wantAddress(t, l, "web", serviceAddress)
			inTurn(t, l,
				scenario{"rollout", repeated(func(t *testing.T, l *lab.Lab) {
					mark := nextSettings(l)
					keepsTheService(t, l, func() { l.Ansible(t, lab.Play{}).MustSucceed(t) })
					wantMark(t, l, mark)
				})},
				scenario{"handover", repeated(func(t *testing.T, l *lab.Lab) {
					old := serviceHolder(t, l)
					keepsTheService(t, l, func() { byPlaybook(t, l, old) })
					if serviceHolder(t, l) == old || l.Holder(t) == old {
						t.Errorf("%s still holds something", old)
					}
				})},
			)
		})
	}
}

func serviceHolder(t *testing.T, l *lab.Lab) *lab.Node {
	t.Helper()
	var holders []*lab.Node
	lab.Eventually(t, func() error {
		holders = l.HoldersOf(t, serviceAddress)
		if len(holders) != 1 {
			return fmt.Errorf("the Service's address is on %v", holders)
		}
		return l.ReadyAt(serviceAddress)
	})
	return holders[0]
}

func keepsTheService(t *testing.T, l *lab.Lab, operation func()) {
	t.Helper()
	serviceHolder(t, l)
	stop := l.ProbeAt(t, serviceAddress)
	// The Services may need a handover of their own.
	measure(t, l, 2*smooth, operation)
	outage, holders := stop(), l.HoldersOf(t, serviceAddress)
	t.Logf("the Service: %s", outage)
	if outage.Total > time.Second || len(holders) != 1 {
		t.Errorf("its address is on %v; the first failure was: %v", holders, outage.First)
	}
	wantAtRest(t, l)
}
