package sim

import (
	"fmt"
	"time"

	"vipboot.kubevip/module/internal/agent"
	"vipboot.kubevip/module/internal/manifest"
)

// flaw is how a Pod fails although the module accepts it.
type flaw int

const (
	sound flaw = iota
	absentImage
	exits
	neverLeads
	// wrongLink raises the VIP where no neighbour finds it.
	wrongLink
	// blackHole answers for the VIP, and drops what is sent to it.
	blackHole
	flaws
)

func (f flaw) String() string {
	return []string{"sound", "absent image", "exits", "never leads", "wrong link", "black hole"}[f]
}

type mode int

const (
	arp4 mode = iota
	arp6
	// elected is BGP with an election, and unelected without.
	elected
	unelected
)

const secret = "s3cret"

// value is one set of settings.
type value struct {
	name string
	flaw flaw
	mask string
}

func (m mode) vip() string {
	if m == arp6 {
		return "2001:db8::100"
	}
	return "192.0.2.100"
}

// render puts the secret wherever the real thing is made from passwords.
func (w *world) render(v value, host string) agent.Manifest {
	claim := manifest.Claim{
		Addresses: []string{w.mode.vip()}, Lease: "lock", OnLink: w.mode <= arp6, Interface: "eth0", Mask: v.mask, Identity: host,
		Duration: 5 * time.Second, Renew: 3 * time.Second, Retry: time.Second,
	}
	if v.flaw == wrongLink {
		claim.Interface = "eth1"
	}
	if w.mode == unelected {
		claim.Lease = ""
	}
	digest := fmt.Sprint(secret, v.name, host)
	w.values[digest] = v
	return agent.Manifest{Text: []byte(digest), Digest: digest, Summary: manifest.Summary{Claim: claim, Workload: digest, Shape: v.name, Kubeconfig: "admin.conf"}}
}
