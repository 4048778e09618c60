package plan

import (
	"cmp"

	"vipboot.kubevip/module/internal/fact"
)

// forced reports whether every host with a change has turned the safeguards off. One host cannot decide that for the others.
func (l *Ledger) forced() bool {
	return l.find(func(m *Member) bool { return m.Force }) != nil && l.find(func(m *Member) bool { return m.Stage != "" && !m.Force }) == nil
}

// forceWitness is the member that has yet to see the VIP after a forced change, by preference one that does not hold it.
// There is none where no API server ran or the new Pod has no VIP, as then none can answer.
func (t *turn) forceWitness() *Member {
	if !t.forced() || t.Witnessed || (t.me.Force && len(t.view.Claim().Addresses) == 0) {
		return nil
	}
	fits := func(m *Member) bool { return m.Force && m.Ready && m.Lost == "" }
	witness := cmp.Or(t.Member(t.Witness), t.find(func(m *Member) bool { return fits(m) && !t.leads(m) }), t.find(fits))
	if witness != nil {
		t.Witness = witness.Host
	}
	return witness
}

func (t *turn) awaitVIP() Decision {
	for _, address := range fact.Where(t.view.Addresses, t.view.Claims) {
		switch serves := address.Serves(); {
		case serves.IsPresent(), serves.IsUnknown() && address.Dial.IsPresent():
		case t.waited() <= t.policy.Timeout:
			return wait("the API does not answer on %s: %s", address.IP, serves.Why())
		default:
			t.VIPLost = true
			return t.stop("The forced change is written, but after %s the API does not answer %s on %s: %s. "+
				"Correct the settings, and run again on all control planes together.",
				t.policy.Timeout, t.me.Host, address.IP, serves.Why())
		}
	}
	t.Witnessed = true
	return t.act("the VIP answers")
}
