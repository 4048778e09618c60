package health

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"vipboot.kubevip/module/internal/credentials"
	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/history"
	"vipboot.kubevip/module/internal/manifest"
)

// Evidence is a view, and what status knows besides.
type Evidence struct {
	*fact.View
	Name string
	// Neighbour is whether another control plane answers on the interface that carries the VIP here.
	Neighbour fact.Flag
	// Expires is the end of the certificate that kube-vip has loaded.
	// It is zero if there is none, or if that is not known.
	Expires, Now                 time.Time
	StrayDirectories, Duplicates []string
	// BoundByKubeProxy are the VIPs that kube-proxy in IPVS mode has here, for a Service.
	BoundByKubeProxy []string
	// KubeconfigDrift means that the drift is to another kubeconfig,
	// and Renewed that the only drift is a renewed kubeconfig.
	Drift, KubeconfigDrift, Renewed bool
	// Unwired means that the role has managed the node, and that kubespray's own Pod is back.
	Unwired bool
	// Foreign is the file of a kube-vip that has not been taken over, or "".
	Foreign string
	// Refusal is why the settings could not be compared with the node,
	// and RecordFault why the stored ones could not be read.
	Refusal, RecordFault error
	// PeerReports are the reports of the other nodes, which may have seen what this one could not.
	PeerReports []Report
	Units       Units
	References  References
	History     []history.Entry
	// Processes is nil while the kubelet reports on the pod.
	Processes *Processes
}

// Advice that a run gives too.
const (
	LostAddressAdvice = "kube-vip adds it only once, and a network manager that restarts takes it off. " +
		"Keep it there, as with KeepConfiguration=static in systemd-networkd."
	CertificateAdvice = "Add that name to certSANs, and make the certificate anew on each control plane (kubeadm " +
		"init phase certs apiserver). " +
		"kubespray's cluster.yml does both."
)

const runRole = "Run the role (with kubespray: cluster.yml --tags kube-vip)."

// Evaluate makes the report. A known fault is a problem.
// What is unknown is one only where it leaves open whether the VIP works.
func Evaluate(e Evidence) Report {
	pod := e.Self().Pod.Value()
	holder, held := e.Holder.Get()
	elects := e.Claim().MainLease() != ""
	report := Report{
		Node: e.Name, Holder: (held && e.IsSelf(holder)) || (!held && e.Claim().Lease != "" && e.HasVIP()),
		Pod: cmp.Or(pod.State, "Unknown"), Restarts: pod.Restarts, Image: e.Manifest.Image,
		Kubeconfig: e.Manifest.Kubeconfig,
		Problems:   []Problem{}, Notes: []string{},
	}
	report.holderUnknown = elects && e.Holder.IsUnknown() && !report.Holder
	if !e.Self().Kubelet.IsPresent() {
		report.Pod = "Unknown"
	}
	if !e.Rights.IsUnknown() {
		report.MayTakeLease = new(e.Rights.IsPresent())
	}
	if !e.Expires.IsZero() {
		report.DaysToExpiry = new(int(math.Floor(e.Expires.Sub(e.Now).Hours() / 24)))
	}
	// Rights can drift too, which only the API shows.
	if e.Refusal == nil && (e.Drift || !e.API.IsUnknown()) {
		report.Drift = &e.Drift
	}
	e.summarize(&report)
	report.explain(e.History, e.Claim())
	e.checkPod(&report)
	if e.Processes != nil {
		e.Processes.check(&report)
	}
	e.checkAdvertisements(&report)
	e.checkVIP(&report)
	e.checkFiles(&report)
	e.References.check(&report, e.Manifest.Claim.Previous)
	e.Units.checkUnits(&report)
	return report
}

func (e Evidence) checkPod(report *Report) {
	me, kubeconfig := e.Self(), e.Manifest.Kubeconfig
	pod, reported := me.Pod.Get()
	report.problem(!e.HasManifest(), runRole, "There is no valid kube-vip manifest.")
	report.problem(e.API.IsAbsent(), "Start the API server.",
		"The node's API server does not report on kube-vip: %s.", e.API.Why())
	report.problem(e.Node.IsAbsent(), "Join the node, or set its name.",
		"The node is not in the cluster: %s.", e.Node.Why())
	runs := Runs(me)
	switch {
	case me.Kubelet.IsAbsent():
		report.problem(true, "Start the kubelet, and check its log.", "Nothing is known of the pod, as %s.",
			me.Kubelet.Why())
	case reported && crashes(pod):
		report.problem(true, "Read its log in /var/log/pods, correct the settings and run the role.",
			"kube-vip is in a crash loop (restarts: %d; now %s).", pod.Restarts, pod.Describe())
	case reported && awaitsRestart(pod):
		report.note(true, "kube-vip ended after %s, as it does when it gives up the lease, "+
			"and waits for the kubelet to restart it.", pod.Ran)
	case runs.IsAbsent():
		report.problem(e.HasManifest(), "Check the image and the kubelet's log, then run the role.", "The pod is %s.",
			pod.Describe())
	case runs.IsUnknown():
		report.note(e.HasManifest(), "Whether kube-vip runs is unknown: %s.", runs.Why())
	}
	report.problem(e.Rights.IsAbsent(),
		"Run the role, which repairs scoped rights; restore, renew or grant any other kubeconfig yourself.",
		"%s is denied: %s.", kubeconfig, e.Rights.Why())
	report.note(e.HasManifest() && e.Rights.IsUnknown() && !e.API.IsAbsent(),
		"Whether %s may take the lease is unknown: %s.", kubeconfig, e.Rights.Why())
	endsSoon, renewal := !e.Expires.IsZero() && e.Expires.Sub(e.Now) < credentials.WarnBefore, e.nextRenewal()
	report.problem(endsSoon && renewal.IsZero(), credentials.RenewalAdvice(e.Manifest.Kubeconfig),
		"The certificate in %s ends on %s.", kubeconfig, e.Expires.Format(time.DateOnly))
	report.note(endsSoon && !renewal.IsZero(), "The certificate in %s ends on %s. kubespray's timer renews it on %s.",
		kubeconfig, e.Expires.Format(time.DateOnly), renewal.Format(time.DateOnly))
}

// A kube-vip that has led for a while ends when it loses the lease. One that crashes does so at its start.
const shortestLife = 5 * time.Second

func awaitsRestart(pod fact.Pod) bool {
	return (pod.State == fact.Exited || pod.State == fact.BackedOff) && pod.Ran >= shortestLife
}

func crashes(pod fact.Pod) bool {
	return (pod.State == fact.Exited || pod.State == fact.BackedOff) && pod.Ran < shortestLife
}

// checkAdvertisements takes a peer that is down for a fault only if no other is up.
func (e Evidence) checkAdvertisements(report *Report) {
	claim, up := e.Manifest.Claim, slices.Concat(e.Advertisements.Value(), e.PeersWithoutRoute)
	if !claim.Advertises() {
		return
	}
	report.note(e.Advertisements.IsUnknown(), "Whether this node announces the VIP is unknown: %s.",
		e.Advertisements.Why())
	report.problem(e.Advertisements.IsAbsent(), AdvertisementRemedy(claim), "This node cannot announce the VIP: %s.",
		e.Advertisements.Why())
	if !claim.Mode.HasSessions() || e.Advertisements.IsUnknown() {
		return
	}
	var states []string
	for _, peer := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(claim.Peers, up)))) {
		session := Session{Peer: peer, Up: slices.Contains(up, peer)}
		report.Sessions, states = append(report.Sessions, session), append(states, session.String())
	}
	report.note(len(states) > 0, "BGP sessions: %s.", strings.Join(states, ", "))
}

// AdvertisementRemedy says where to look when a node announces nothing.
func AdvertisementRemedy(claim manifest.Claim) string {
	if claim.Check != nil {
		return "Check the peer's address, AS and password, and the health check's URL."
	} else if claim.Mode.HasSessions() {
		return "Check the peer's address, AS and password, and the router's log."
	}
	return "Check the node's API server, and kube-vip's log in /var/log/pods."
}

func (e Evidence) checkVIP(report *Report) {
	if !e.HasManifest() {
		return
	} else if why := e.Claim().Opaque; why != "" {
		report.problem(true, "Give kube-vip manager its settings as env, with an election in Kubernetes.",
			"Whether the VIP works is unknown, as %s.", why)
		return
	}
	for _, stray := range e.StrayAddresses() {
		report.problem(true, "Run the role, which takes it off.", "This node has %s on %s, although %s holds it.",
			stray.IP, stray.AssignedInterface, e.Election(stray.Lease).Holder.Value())
	}
	for _, lost := range e.LostAddresses() {
		report.problem(true, "Run the role, which puts it back. "+LostAddressAdvice, "%s is gone from %s.",
			lost.IP, lost.Interface)
	}
	for _, vip := range e.BoundByKubeProxy {
		report.problem(true, "Give that Service another address. kube-proxy cannot see that, "+
			"so then take the VIP off kube-ipvs0 on each node, and restart kube-proxy there.",
			"A Service shares %s, so kube-proxy in IPVS mode cuts this node off from the API.", vip)
	}
	me := e.Self()
	report.problem(me.Failure.Cause != "" && !report.Holder,
		me.Failure.Remedy+" Then hand the VIP to it, or run a drill.",
		"This node is no standby, as the last handover to it failed: %s.", me.Failure.Cause)
	report.problem(me.Certificate.IsAbsent() && !verifies(e.View).IsAbsent(), CertificateAdvice,
		"Clients would reject this node if it had the VIP: %s.", me.Certificate.Why())
	reachRemedy := "Check the interface, and that the API server listens on all addresses."
	if !e.Claim().Mode.OnLink() {
		reachRemedy = "Check that the holder has the address, and that the router accepts its route."
	}
	confirmed := slices.ContainsFunc(e.PeerReports, func(other Report) bool {
		return other.Works != nil && *other.Works
	})
	works, open := true, false
	for _, question := range []struct {
		answer        fact.Flag
		topic, remedy string
	}{
		{
			oneHolder(e.View), "one node has the VIP",
			"Repair kube-vip on at least one node, and take the address off every other machine.",
		},
		{serves(e.View, e.Neighbour), "the VIP answers", reachRemedy},
		{verifies(e.View), "a client accepts the VIP's certificate", CertificateAdvice},
		{successor(e.View), "another node could take over", "Repair kube-vip on a follower."},
	} {
		answer := question.answer
		works, open = works && !answer.IsAbsent(), open || answer.IsUnknown()
		report.problem(answer.IsAbsent(), question.remedy, "It is not true that %s: %s.", question.topic, answer.Why())
		report.problem(answer.IsUnknown() && !confirmed, "Correct that, or examine another control plane too.",
			"Whether %s is unknown: %s.", question.topic, answer.Why())
		report.note(answer.IsUnknown() && confirmed,
			"From here it is unknown whether %s, which another node has confirmed.", question.topic)
	}
	if !works || !open || confirmed {
		report.Works = &works
	}
	report.note(e.IsOnlyControlPlane(), "This is the only control plane, so there is no failover.")
}

func (e Evidence) checkFiles(report *Report) {
	for _, name := range e.StrayDirectories {
		report.problem(true, runRole, "%s is a stray directory, which breaks kubeadm.", name)
	}
	for _, name := range e.Duplicates {
		report.problem(true, manifest.DuplicateAdvice, "%s is a second manifest for kube-vip.", name)
	}
	report.problem(e.Journal != nil, runRole, "A change to the manifest was never verified.")
	report.problem(e.HasTemporaryVIP(), "If no run is under way, run the role.",
		"A copy of the VIP from an unfinished change is on lo.")
	report.problem(e.RecordFault != nil, runRole, "The stored settings are of no use: %v.", e.RecordFault)
	report.note(e.Lock.IsPresent(), "A run holds the lock: %s.", e.Lock.Value().Owner)
	if e.Foreign != "" {
		report.note(true, "The role does not manage %s yet. "+
			"To take it over, run import, and then the role with the variables that it gives.", e.Foreign)
		return
	}
	report.problem(e.Refusal != nil && e.RecordFault == nil, "Correct the settings.",
		"Drift is unknown, as a run would be refused. %v", e.Refusal)
	if e.Unwired {
		report.problem(true, "Wire that kubespray again, and in every run: ansible-playbook vipboot.kubevip.wire "+
			"cluster.yml -e kubespray_dir=DIR --tags kube-vip.",
			"The node has gone back to kubespray's own Pod, so a kubespray without the wiring has run.")
		return
	}
	report.problem(e.HasManifest() && e.Drift && e.KubeconfigDrift, "Run vipboot.kubevip.settle.",
		"There is drift: kube-vip should mount another kubeconfig.")
	report.problem(e.Renewed,
		"Run vipboot.kubevip.settle, or on the node kubevip_manifest settle, which restart it safely.",
		"In %s the certificate was renewed and kube-vip still uses the old one.", e.Manifest.Kubeconfig)
	report.problem(e.HasManifest() && e.Drift && !e.KubeconfigDrift && !e.Renewed,
		runRole+" Add --check --diff to see how.",
		"There is drift: kube-vip differs from what the settings call for.")
}
