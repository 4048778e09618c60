// Package status turns what was seen on one node into a table row and a list of problems.
package status

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"vipboot.kubevip/module/internal/credentials"
	"vipboot.kubevip/module/internal/manifest"
	"vipboot.kubevip/module/internal/rollout"
)

// Findings is what was seen.
type Findings struct {
	Node     string
	Manifest manifest.Manifest
	Sight    rollout.Sight
	// CarriesVIP means that an elected VIP is on one of the node's interfaces.
	CarriesVIP bool
	Proof      credentials.Proof
	// Denial says why Proof is not Allowed, and APIFault why the node is not watched.
	Denial, APIFault error
	// Expires is zero if the mounted kubeconfig has no certificate.
	Expires, Now             time.Time
	Scars, Rivals            []string
	Drift, Unverified, Moves bool
	// Refusal is why the settings could not be compared with the node.
	Refusal error
}

// Report is the status of one node. A null means that it is not known.
type Report struct {
	Node         string    `json:"node"`
	Holder       bool      `json:"holder"`
	Pod          string    `json:"pod"`
	Restarts     int32     `json:"restarts"`
	Image        string    `json:"image"`
	Kubeconfig   string    `json:"kubeconfig"`
	MayTakeLease *bool     `json:"may_take_lease"`
	DaysToExpiry *int      `json:"days_to_expiry"`
	Drift        *bool     `json:"drift"`
	Problems     []Problem `json:"problems"`
}

// Problem always comes with its remedy.
type Problem struct {
	Problem string `json:"problem"`
	Remedy  string `json:"remedy"`
}

// Headings names the cells of Row.
var Headings = []string{"NODE", "HOLDER", "POD", "RESTARTS", "IMAGE", "KUBECONFIG", "MAY LEASE", "DAYS LEFT", "DRIFT"}

// Row is the report's line in a table.
func (r Report) Row() []string {
	yesNo := func(flag *bool) string {
		if flag == nil {
			return "?"
		}
		return map[bool]string{true: "yes", false: "no"}[*flag]
	}
	days := "-"
	if r.DaysToExpiry != nil {
		days = strconv.Itoa(*r.DaysToExpiry)
	}
	return []string{
		r.Node, yesNo(&r.Holder), r.Pod, fmt.Sprint(r.Restarts), cmp.Or(r.Image, "-"),
		cmp.Or(strings.TrimPrefix(r.Kubeconfig, credentials.Directory+"/"), "-"), yesNo(r.MayTakeLease), days, yesNo(r.Drift),
	}
}

// Judge makes the report.
func Judge(f Findings) Report {
	pod := f.Sight.Pod
	report := Report{
		Node: f.Node, Holder: f.Sight.Holds, Pod: cmp.Or(pod.State, "Unknown"), Restarts: pod.Restarts,
		Image: f.Manifest.Container().Image, Kubeconfig: f.Manifest.Kubeconfig(), Problems: []Problem{},
	}
	if f.Proof != credentials.Unknown {
		report.MayTakeLease = new(f.Proof == credentials.Allowed)
	}
	if !f.Expires.IsZero() {
		report.DaysToExpiry = new(int(math.Floor(f.Expires.Sub(f.Now).Hours() / 24)))
	}
	if f.Refusal == nil {
		report.Drift = &f.Drift
	}
	add := func(found bool, remedy, format string, values ...any) {
		if found {
			report.Problems = append(report.Problems, Problem{fmt.Sprintf(format, values...), remedy})
		}
	}
	const runRole = "Run the role (with kubespray: cluster.yml --tags kube-vip)."
	hasPod, claim := f.Manifest.Pod != nil, f.Manifest.Claim()
	add(!hasPod, runRole, "There is no valid kube-vip manifest.")
	add(!f.Sight.Watching, "Start the API server, and check admin.conf.", "The node's API server does not report on kube-vip: %v.", f.APIFault)
	// The first crash is not yet a restart, and between two the pod is reported as running.
	crashes := (pod.Restarts > 0 || !pod.Ended.IsZero() || pod.State == "CrashLoopBackOff") && !pod.StartedBefore(f.Now.Add(-3*time.Second))
	add(hasPod && f.Sight.Watching && !pod.Running && !crashes, "Check the image and the kubelet's log, then run the role.", "The pod is %s.", pod.Describe())
	add(crashes, "Read its log in /var/log/pods, correct the settings and run the role.", "kube-vip is in a crash loop (restarts: %d; now %s).", pod.Restarts, pod.Describe())
	add(hasPod && f.Proof == credentials.Denied, "Run the role, which repairs scoped rights; grant a kubeconfig of your own its rights yourself.", "%s is denied: %v.", report.Kubeconfig, f.Denial)
	add(hasPod && f.Proof == credentials.Unknown && f.Sight.Watching, "Restore or renew the file, then run the role.", "%s cannot be used: %v.", report.Kubeconfig, f.Denial)
	add(!f.Expires.IsZero() && f.Expires.Sub(f.Now) < credentials.WarnBefore, RenewalAdvice, "The certificate in %s ends on %s.", report.Kubeconfig, f.Expires.Format(time.DateOnly))
	add(f.Sight.Watching && f.Sight.Elects && f.Sight.Holder == "", "Repair kube-vip on at least one node.", "No node holds the lease %s.", claim.MainLease())
	add(f.Sight.Holds && claim.Lease != "" && !f.Sight.VIPAnswers, "Check the interface, and that the API server listens on all addresses.", "This node holds the VIP, but the API does not answer on it.")
	add(f.CarriesVIP && f.Sight.Holder != "" && !strings.EqualFold(f.Sight.Holder, cmp.Or(f.Manifest.Env()["vip_nodename"], f.Node)),
		"Restart kube-vip here, or take the address off.", "This node carries the VIP, but %s holds the lease.", f.Sight.Holder)
	for _, scar := range f.Scars {
		add(true, runRole, "%s is a stray directory, which breaks kubeadm.", scar)
	}
	for _, rival := range f.Rivals {
		add(true, "Move it out of that directory.", "%s is a second manifest for the kube-vip pod.", rival)
	}
	add(f.Unverified, runRole, "A change to the manifest was never verified.")
	add(f.Refusal != nil, "Correct the settings.", "The settings would be refused. %v", f.Refusal)
	add(hasPod && f.Drift && f.Moves, "Run vipboot.kubevip.settle.", "There is drift: kube-vip should mount another kubeconfig.")
	add(hasPod && f.Drift && !f.Moves, runRole+" Add --check --diff to see how.", "There is drift: kube-vip differs from what the settings call for.")
	return report
}

// RenewalAdvice is the remedy for a certificate near its end.
const RenewalAdvice = "Renew it (kubeadm certs renew all), then run the role, which restarts kube-vip."
