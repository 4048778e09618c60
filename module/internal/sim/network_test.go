package sim

import (
	"context"
	"time"

	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/manifest"
)

func (p *process) look(post *post, claim manifest.Claim, ask bool) fact.Address {
	s := post.seatOf(p.on)
	address := fact.Address{Name: post.ip, IP: post.ip, Link: "eth0", Interface: "eth0", InSubnet: claim.Mode.OnLink(), Routed: !claim.Mode.OnLink(), Temporary: p.bridged(s)}
	if p.carries(s) {
		if address.AssignedInterface, address.OnWrongInterface = "eth0", claim.Mode.OnLink() && !p.answers(post, p.on); address.OnWrongInterface {
			address.AssignedInterface = "eth1"
		}
	}
	if s.announcer != nil {
		address.Announcer = s.announcer.name
	}
	var answers []string
	for _, n := range p.nodes {
		if n != p.on && p.answers(post, n) {
			answers = append(answers, n.name)
		}
	}
	if ask = ask && claim.Mode.OnLink(); ask && answers == nil {
		address.Responders = fact.Absent[[]string]("silence")
	} else if ask {
		address.Responders = fact.Present(answers)
	}
	return address
}

func (p *process) Addresses(_ context.Context, vips []string, claim manifest.Claim, probe fact.Probe) []fact.Address {
	time.Sleep(100 * time.Millisecond)
	if p.step(); len(vips) == 0 {
		return nil
	}
	address := p.look(&p.post, claim, true)
	if address.Lease = claim.Lease; probe.Dial {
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
		accepts[name] = whether(p.accepts(&p.post, p.node(name)), "no answer")
	}
	if routed := p.resolve(&p.post); address.Routed && routed != p.on {
		accepts[fact.Router] = whether(routed != nil, "no answer")
	}
	return accepts
}

func (p *process) AssignVIP(addresses []fact.Address, _ manifest.Claim) error {
	return p.onSeats("puts %s back on its interface", addresses, func(s *seat) { s.carried, s.lost = &p.on.value, false })
}

func (p *process) ServiceAddresses(_ context.Context, services []fact.Service, claim manifest.Claim, ask bool) []fact.Address {
	if address := p.look(&p.service, claim, ask); services != nil && address.Local() {
		address.Service, address.Lease = services[0].Name, services[0].Lease
		return []fact.Address{address}
	}
	return nil
}

func (p *process) Advertisements(context.Context, manifest.Claim) fact.Fact[[]string] {
	switch p.step(); {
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
	return p.on.carried != nil || p.bridged(&p.on.seat)
}

func (p *process) HasTemporaryVIP(manifest.Claim) bool { return p.bridged(&p.on.seat) }

func (p *process) RunsKubeVIP(manifest.Claim) bool { return p.on.running }

func (p *process) MAC(ip string) string { return ip }

// onSeats is one effect on this node's seat for each address.
func (p *process) onSeats(deed string, addresses []fact.Address, change func(*seat)) error {
	if err := p.effect(); err != nil {
		return err
	}
	for _, address := range addresses {
		p.did(deed, p.postOf(address.IP))
		change(p.postOf(address.IP).seatOf(p.on))
	}
	return nil
}

func (p *process) AddTemporaryVIP(addresses []fact.Address, lasting bool) error {
	return p.onSeats("holds a temporary copy of %s", addresses, func(s *seat) { s.bridger, p.play.lasting[s] = p, lasting && s == &p.on.seat })
}

func (p *process) Announce(macs map[string]string) error { return p.announce(macs, false) }

func (p *process) StopAnnouncing() error { return p.announce(nil, true) }

func (p *process) announce(machines map[string]string, quiet bool) error {
	if err := p.effect(); err != nil {
		return err
	}
	for _, post := range p.posts() {
		switch s := post.seatOf(p.on); {
		case s.bridger == nil || p.mode > arp6:
		case quiet:
			p.did("stops announcing %s", post)
			s.pointed = nil
		default:
			if s.pointed = p.on; machines[post.ip] != "" {
				s.pointed = p.node(machines[post.ip])
			}
			p.did("announces that %s is on %s", post, s.pointed.name)
			post.cached, post.confirmed = s.pointed, p.now
		}
	}
	return nil
}

func (p *process) SetNeighbor(_ []fact.Address, machines map[string]string) error {
	if name := machines[p.ip]; name != "" {
		p.aimed = p.node(name)
	}
	return nil
}

func (p *process) UnassignVIP(addresses []fact.Address) error {
	return p.onSeats("takes %s off its interface", addresses, func(s *seat) { s.carried = nil })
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
	err := p.onSeats(deed, addresses, func(s *seat) {
		if s.bridger, s.pointed, s.announcer, s.bridgeUntil = nil, nil, nil, 0; release {
			s.carried = nil
		}
	})
	if err == nil {
		p.fallSilent()
	}
	return err
}

// fallSilent leaves each bridge of this process to its lifetime.
func (p *process) fallSilent() {
	for _, post := range p.posts() {
		if s := post.seatOf(p.on); s.bridger == p {
			if s.bridger, s.pointed, s.announcer, s.bridgeUntil = nil, nil, nil, p.now+40*second; p.play.lasting[s] {
				s.bridgeUntil = p.now + time.Hour
			}
		}
	}
}
