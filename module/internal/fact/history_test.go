package fact

import (
	"testing"
	"time"

	"vipboot.kubevip/module/internal/manifest"
)

func TestAStampIsEvidenceOnlyByItsWritersClock(t *testing.T) {
	const ahead = time.Hour
	now := time.Unix(1e9, 0)
	for name, test := range map[string]struct {
		age              time.Duration
		clock            Fact[time.Duration]
		offered, kubelet bool
		holder           bool
	}{
		"fresh":                 {time.Second, Present(ahead), false, true, true},
		"a renewal is overdue":  {3 * time.Second, Present(ahead), false, true, false},
		"a heartbeat is too":    {12 * time.Second, Present(ahead), false, false, false},
		"from the future":       {-time.Second, Present(ahead), false, false, false},
		"its clock is unknown":  {ahead + time.Second, Unknown[time.Duration]("firewall"), false, false, false},
		"a handover stamped it": {time.Second, Present(ahead), true, true, false},
	} {
		beat := Lease{Holder: "cp2", Version: "1", Renewed: now.Add(ahead - test.age)}
		lease := beat
		if test.offered {
			lease.Acquired = lease.Renewed
		}
		view := View{Time: now, Lease: Present(lease)}
		view.Desired.Claim = manifest.Claim{Lease: "lock", Renew: 10 * time.Second, Retry: time.Second}
		view.ControlPlanes = Present([]ControlPlane{{Name: "cp2", Heartbeat: Present(beat), ClockAhead: test.clock}})
		new(History).Complete(&view)
		kubelet := view.ControlPlane("cp2").Kubelet
		if view.Holder.IsPresent() != test.holder || kubelet.IsPresent() != test.kubelet ||
			view.Holder.IsAbsent() || kubelet.IsAbsent() {
			t.Errorf("%s: the holder is %v, and the kubelet %v", name, view.Holder, kubelet)
		}
	}
}
