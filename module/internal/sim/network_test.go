package sim

import (
	"context"
	"time"

	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/manifest"
)

func (p *process) look(election *election, claim manifest.Claim, ask bool) fact.Address {
	s := election.candidateOf(p.on)
	address := fact.Address{
		Name: election.ip, IP: election.ip, Link: "eth0", Interface: "eth0", InSubnet: claim.Mode.OnLink(),
		Routed: !claim.Mode.OnLink(), Temporary: p.hasTemporary(s),
	}
	if p.isAssigned(s) {
		address.AssignedInterface, address.OnWrongInterface = "eth0", claim.Mode.OnLink() && !p.answers(election, p.on)
		if address.OnWrongInterface {
			address.AssignedInterface = "eth1"
		}
	}
	if s.announcer != nil {
		address.Announcer = s.announcer.name
	}
	var answers []string
	for _, n := range p.nodes {
		if n != p.on && p.answers(election, n) {
			answers = append(answers, n.name)
		}
	}
	ask = ask && claim.Mode.OnLink()
	if ask && answers == nil {
		address.Responders = fact.Absent[[]string]("silence")
	} else if ask {
		address.Responders = fact.Present(answers)
	}
	return address
}

func (p *process) Addresses(_ context.Context, vips []string, claim manifest.Claim, probe fact.Probe) []fact.Address {
	time.Sleep(100 * time.Millisecond)
	p.step()
	if len(vips) == 0 {
		return nil
	}
	address := p.look(&p.election, claim, true)
	address.Lease = claim.Lease
	if probe.Dial {
		address.Dial, address.Certificate = whether(p.dial(), "timeout"), fact.Yes()
	}
	if probe.Outside {
		address.Accepts = p.connectFromOutside(address)
	}
	return []fact.Address{address}
}

func (p *process) connectFromOutside(address fact.Address) map[string]fact.Flag {
	accepts := map[string]fact.Flag{}
	for _, name := range address.Responders.Value() {
		accepts[name] = whether(p.accepts(&p.election, p.node(name)), "no answer")
	}
	if routed := p.resolve(&p.election); address.Routed && routed != p.on {
		accepts[fact.Router] = whether(routed != nil, "no answer")
	}
	return accepts
}

func (p *process) AssignVIP(addresses []fact.Address, _ manifest.Claim) error {
	return p.onCandidates("puts %s back on its interface", addresses, func(s *candidate) {
		s.assigned, s.lost = &p.on.value, false
	})
}

func (p *process) ServiceAddresses(
	_ context.Context, services []fact.Service, claim manifest.Claim, ask bool,
) []fact.Address {
	if address := p.look(&p.service, claim, ask); services != nil && address.Local() {
		address.Service, address.Lease = services[0].Name, services[0].Lease
		return []fact.Address{address}
	}
	return nil
}

func (p *process) Advertisements(context.Context, manifest.Claim) fact.Fact[[]string] {
	p.step()
	switch {
	case !p.on.running:
		return fact.Unknown[[]string]("no process is found")
	case !p.hasSession(p.on):
		return fact.Absent[[]string]("no BGP session is up")
	}
	return fact.Present([]string{peer})
}

func (p *process) CheckAPI(context.Context, manifest.APICheck) fact.Flag {
	return whether(p.on.value.flaw != failsCheck, "a wrong certificate")
}

func (p *process) Neighbour(_ context.Context, link string, _ []string) fact.Flag {
	if link != "eth0" {
		return fact.Maybe("silence")
	}
	return fact.Yes()
}

func (p *process) HasAddress(context.Context, ...string) bool {
	return p.on.assigned != nil || p.hasTemporary(&p.on.candidate)
}

func (p *process) HasTemporaryVIP(manifest.Claim) bool { return p.hasTemporary(&p.on.candidate) }

func (p *process) KubeVIPStarted(manifest.Claim) (started time.Time) {
	if p.on.running {
		started = p.epoch.Add(p.on.startedAt + p.on.skew)
	}
	return started
}

func (p *process) StopKubeVIP(manifest.Claim) {
	if p.effect() == nil && p.on.running {
		p.require(3, p.hasTemporary(&p.on.candidate), "%s is stopped without a temporary VIP", p.on.name)
		p.did("stops its kube-vip")
		p.stop(p.on, true)
	}
}

func (p *process) MAC(ip string) string { return ip }

// onCandidates is one effect on this node's candidate for each address.
func (p *process) onCandidates(deed string, addresses []fact.Address, change func(*candidate)) error {
	if err := p.effect(); err != nil {
		return err
	}
	for _, address := range addresses {
		p.did(deed, p.electionOf(address.IP))
		change(p.electionOf(address.IP).candidateOf(p.on))
	}
	return nil
}

func (p *process) AddTemporaryVIP(addresses []fact.Address, longLived bool) error {
	return p.onCandidates("holds a temporary copy of %s", addresses, func(s *candidate) {
		s.keeper, p.play.longLived[s] = p, longLived && s == &p.on.candidate
	})
}

func (p *process) Announce(macs map[string]string) error { return p.announce(macs, false) }

func (p *process) StopAnnouncing() error { return p.announce(nil, true) }

func (p *process) announce(macs map[string]string, quiet bool) error {
	if err := p.effect(); err != nil {
		return err
	}
	for _, election := range p.elections() {
		s := election.candidateOf(p.on)
		switch {
		case s.keeper == nil || p.mode > arp6:
		case quiet:
			p.did("stops announcing %s", election)
			s.announced = nil
		default:
			s.announced = p.on
			if macs[election.ip] != "" {
				s.announced = p.node(macs[election.ip])
			}
			p.did("announces that %s is on %s", election, s.announced.name)
			election.cached, election.confirmed = s.announced, p.now
		}
	}
	return nil
}

func (p *process) SetNeighbor(_ []fact.Address, macs map[string]string) error {
	if name := macs[p.ip]; name != "" {
		p.neighbor = p.node(name)
	}
	return nil
}

func (p *process) UnassignVIP(addresses []fact.Address) error {
	return p.onCandidates("takes %s off its interface", addresses, func(s *candidate) { s.assigned = nil })
}

func (p *process) RemoveTemporaryVIP(addresses []fact.Address) error {
	return p.remove(addresses, false)
}

func (p *process) ReleaseVIP(addresses []fact.Address) error { return p.remove(addresses, true) }

func (p *process) remove(addresses []fact.Address, release bool) error {
	deed := "drops its temporary copy of %s"
	if release {
		deed = "resets the connections on %s, and gives the address up"
	}
	err := p.onCandidates(deed, addresses, func(s *candidate) {
		s.keeper, s.announced, s.announcer, s.temporaryUntil = nil, nil, nil, 0
		if release {
			s.assigned = nil
		}
	})
	if err == nil {
		p.stopKeeping()
	}
	return err
}

// stopKeeping leaves each temporary VIP of this process to its lifetime.
func (p *process) stopKeeping() {
	for _, election := range p.elections() {
		if s := election.candidateOf(p.on); s.keeper == p {
			s.keeper, s.announced, s.announcer, s.temporaryUntil = nil, nil, nil, p.now+40*second
			if p.play.longLived[s] {
				s.temporaryUntil = p.now + time.Hour
			}
		}
	}
}
