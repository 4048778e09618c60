package fact

import (
	"cmp"
	"fmt"
	"strings"
	"time"
)

// History turns single reads into evidence of life: a thing is alive if it changes between two of them,
// or if its stamp is fresh by the clock that has made it. So the nodes' clocks need not agree.
type History struct {
	leases map[string]*renewals
	nodes  map[string]*nodeHistory
}

type nodeHistory struct {
	kubelet renewals
	pod     Pod
	since   time.Duration
}

type renewals struct {
	last Lease
	// since is when last was first read, and beat whether its holder was seen to renew it.
	since   time.Duration
	renewed bool
}

func (p *renewals) see(lease Lease, now time.Duration) {
	if lease.Version != p.last.Version {
		*p = renewals{
			last: lease, since: now,
			renewed: p.last.Version != "" && lease.Holder != "" && lease.Holder == p.last.Holder,
		}
	}
}

// seeStamp saves the wait for a renewal, if the last one is not overdue.
func (p *renewals) seeStamp(view *View, writer ControlPlane, interval time.Duration) {
	// A kubelet tells its time in whole seconds.
	const slack = 1500 * time.Millisecond
	ahead, known := writer.ClockAhead.Get()
	age := view.Time.Add(ahead).Sub(p.last.Renewed)
	if known && !p.renewed && age >= 0 && age <= interval+slack && !p.last.Renewed.Equal(p.last.Acquired) {
		p.since, p.renewed = view.Now-age, true
	}
}

// Wrote notes the observer's own write to kube-vip's lease, which is no sign of its holder's life.
func (m *History) Wrote(name string, lease Lease, now time.Duration) {
	*m.renewalsOf(name) = renewals{last: lease, since: now}
}

func (m *History) renewalsOf(name string) *renewals {
	if m.leases == nil {
		m.leases = map[string]*renewals{}
	}
	if m.leases[name] == nil {
		m.leases[name] = &renewals{}
	}
	return m.leases[name]
}

// Complete fills in each lease's Holder, and each control plane's Kubelet and its pod's UnchangedFor.
func (m *History) Complete(view *View) {
	view.Holder = m.holder(view, view.Claim().MainLease(), view.Lease)
	for index, election := range view.Elections {
		view.Elections[index].Holder = m.holder(view, election.Name, election.Lease)
	}
	nodes := view.ControlPlanes.Value()
	for index := range nodes {
		m.completeNode(view, &nodes[index])
	}
}

func (m *History) holder(view *View, name string, read Fact[Lease]) Fact[string] {
	claim, known := view.Claim(), m.renewalsOf(name)
	lease, found := read.Get()
	if read.IsAbsent() {
		return Absent[string](read.Why())
	} else if !found {
		return Unknown[string]("the lease " + name + " cannot be read: " + read.Why())
	}
	known.see(lease, view.Now)
	for _, node := range view.ControlPlanes.Value() {
		if strings.EqualFold(node.Identity(), lease.Holder) {
			known.seeStamp(view, node, claim.Retry)
		}
	}
	still := view.Now - known.since
	switch {
	case known.renewed && still <= claim.Renew:
		return Present(lease.Holder)
	case still > max(claim.Failover(), 2*lease.Duration):
		return Absent[string]("no node holds the lease " + name)
	}
	return Unknown[string]("the lease " + name + " has not been seen to be renewed")
}

func (m *History) completeNode(view *View, node *ControlPlane) {
	if m.nodes == nil {
		m.nodes = map[string]*nodeHistory{}
	}
	known := m.nodes[node.Name]
	if known == nil {
		known = &nodeHistory{}
		m.nodes[node.Name] = known
	}
	heartbeat, found := node.Heartbeat.Get()
	// A kubelet renews four times in its lease's duration.
	now, interval := view.Now, cmp.Or(heartbeat.Duration, 40*time.Second)/4
	if found {
		known.kubelet.see(heartbeat, now)
		known.kubelet.seeStamp(view, *node, interval)
	}
	if pod, reported := node.Pod.Get(); reported {
		if old := known.pod; old.UID != pod.UID || old.State != pod.State || !old.Started.Equal(pod.Started) {
			// Only a living kubelet changes its report.
			if old.State != "" {
				known.kubelet.since, known.kubelet.renewed = now, true
			}
			known.pod, known.since = pod, now
		}
		pod.UnchangedFor = now - known.since
		node.Pod = Present(pod)
	}
	patience := interval * 8 / 5
	switch {
	case known.kubelet.renewed && now-known.kubelet.since <= patience:
		node.Kubelet = Yes()
	case node.Heartbeat.IsAbsent():
		node.Kubelet = No("its kubelet has never reported")
	case !found:
		node.Kubelet = Maybe("its Node's lease cannot be read: " + node.Heartbeat.Why())
	case now-known.kubelet.since > patience:
		node.Kubelet = No(fmt.Sprintf("its kubelet has not reported for at least %s", patience))
	default:
		node.Kubelet = Maybe("its kubelet has not been seen to report")
	}
}
