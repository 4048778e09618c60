package sim

import (
	"fmt"
	"time"

	"vipboot.kubevip/module/internal/kubevip"
	"vipboot.kubevip/module/internal/manifest"
	"vipboot.kubevip/module/internal/reconcile"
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
	// noSession has the wrong BGP password.
	noSession
	// wrongServiceLink raises only the Service's address where no neighbour finds it.
	wrongServiceLink
	// failsCheck has its BGP session, and a health check that never passes.
	failsCheck
	flaws
)

func (f flaw) String() string {
	return []string{
		"sound", "absent image", "exits", "never leads", "wrong link", "black hole", "no session",
		"wrong link for Services", "fails its check",
	}[f]
}

type mode int

const (
	arp4 mode = iota
	arp6
	// elected is BGP with an election, and unelected without.
	elected
	unelected
)

// serviceMode is how the one LoadBalancer Service is elected, if there is one.
type serviceMode int

const (
	noServices serviceMode = iota
	sharedLease
	ownLease
)

const (
	secret    = "s3cret"
	peer      = "192.0.2.1"
	serviceIP = "192.0.2.150"
)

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
func (w *world) render(v value, host string) reconcile.Manifest {
	claim := manifest.Claim{
		Addresses: []string{w.mode.vip()}, Lease: "lock", Mode: kubevip.ARP, Interface: "eth0", Mask: v.mask,
		Identity: host,
		Duration: 5 * time.Second, Renew: 3 * time.Second, Retry: time.Second,
	}
	if v.flaw == wrongLink {
		claim.Interface = "eth1"
	}
	if w.mode == unelected {
		claim.Lease = ""
	}
	if w.mode > arp6 {
		claim.Mode, claim.Peers = kubevip.BGP, []string{peer}
	}
	if v.flaw == failsCheck {
		claim.Check = &manifest.APICheck{}
	}
	claim.Services, claim.LeasePerService = w.services != noServices, w.services == ownLease
	if w.services == sharedLease {
		claim.ServicesLease = w.service.name
	}
	digest := fmt.Sprint(secret, v.name, host)
	w.values[digest] = v
	return reconcile.Manifest{
		Text: []byte(digest), Digest: digest,
		Summary: manifest.Summary{Claim: claim, PodHash: digest, PodTemplateHash: v.name, Kubeconfig: "admin.conf"},
	}
}
