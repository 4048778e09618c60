package health

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"vipboot.kubevip/module/internal/english"
	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/history"
	"vipboot.kubevip/module/internal/manifest"
)

// Incident is a move or a restart, with its cause.
type Incident struct {
	Time    time.Time `json:"time"`
	Node    string    `json:"node"`
	Planned *bool     `json:"planned"`
	What    string    `json:"what"`
}

func (r *Report) explain(entries []history.Entry, claim manifest.Claim) {
	incidents := history.Explain(entries, claim)
	r.History, r.LeaseAdvice = []Incident{}, history.Advice(incidents, claim)
	for _, incident := range incidents {
		r.History = append(r.History, Incident{
			incident.Time.UTC().Truncate(time.Second), incident.Node, incident.Planned(), incident.Describe(),
		})
	}
}

// Join tells the history of all nodes, under the summary of the one that has seen most.
func Join(reports []Report, entries []history.Entry, claim manifest.Claim) (joined Report) {
	best := -1
	for _, report := range reports {
		score, works := 0, report.Works != nil && *report.Works
		for _, quality := range []bool{works, !report.HolderSince.IsZero(), report.Holder} {
			score = 2*score + int(oneIf(quality))
		}
		if score > best && report.Summary != "" {
			joined.Summary, best = report.Summary, score
		}
	}
	joined.explain(entries, claim)
	return joined
}

// Overview is what status begins with: where the VIP is, and what has lately happened to it.
func (r Report) Overview() []string {
	const most = 20
	lines := []string{cmp.Or(r.Summary, "No control plane that was examined has kube-vip."), ""}
	if len(r.History) == 0 {
		return append(lines, "No move and no restart is known from the last week.", "")
	}
	rows := [][]string{{"TIME (UTC)", "NODE", "PLANNED", "WHAT HAPPENED"}}
	for _, incident := range r.History[max(0, len(r.History)-most):] {
		rows = append(rows,
			[]string{incident.Time.Format(time.DateTime), incident.Node, yesNo(incident.Planned), incident.What})
	}
	lines = append(lines, english.Table(rows)...)
	if left := len(r.History) - most; left > 0 {
		lines = append(lines, fmt.Sprintf("A report for a bug has the %d before those too.", left))
	}
	if r.LeaseAdvice != "" {
		lines = append(lines, r.LeaseAdvice)
	}
	return append(lines, "")
}

// summarize says where the VIP is, as far as this node can tell.
func (e Evidence) summarize(report *Report) {
	claim := e.Claim()
	subject := "The VIP " + english.And(claim.Addresses)
	if claim.Addresses == nil {
		subject = "The lease of the Services"
	}
	holder, held := e.Holder.Get()
	since := ""
	if acquired := e.Lease.Value().Acquired; held && !acquired.IsZero() {
		report.HolderSince = acquired.UTC().Truncate(time.Second)
		since = ", since " + report.HolderSince.Format(time.DateTime) + " UTC"
	}
	switch {
	case !e.HasManifest():
		return
	case held:
		report.Summary = subject + " is on " + holder + since + "."
	case claim.MainLease() == "":
		report.Summary = "kube-vip elects no holder, so each node that works announces " +
			cmp.Or(english.And(claim.Addresses), "the Services") + "."
	case e.Holder.IsAbsent():
		report.Summary = subject + " has no holder." + e.whoHasTheAddress()
	default:
		report.Summary = subject + " has no holder that this node can confirm." + e.whoHasTheAddress()
	}
	if slices.ContainsFunc(e.Addresses, func(address fact.Address) bool { return address.Dial.IsAbsent() }) {
		report.Summary = "The API is down, as " + e.Name + " sees it. " + report.Summary
	}
}

// whoHasTheAddress needs no API.
func (e Evidence) whoHasTheAddress() string {
	for _, address := range e.Addresses {
		switch {
		case address.AssignedInterface != "":
			return fmt.Sprintf(" %s has the address on %s.", e.Name, address.AssignedInterface)
		case address.Responders.IsPresent():
			return fmt.Sprintf(" The machine %s answers for it on %s.",
				strings.Join(address.Responders.Value(), " and "), address.Link)
		case address.Unanswered():
			return " No machine answers for it on " + address.Link + "."
		}
	}
	return ""
}

// Processes is what the node shows without the API. A time is zero for a program that does not run.
type Processes struct {
	KubeVIP, Kubelet, APIServer, Etcd time.Time
	// Log is the latest fault that a running kube-vip has logged.
	Log string
}

func (p Processes) check(report *Report) {
	var states []string
	for index, started := range []time.Time{p.KubeVIP, p.Kubelet, p.APIServer, p.Etcd} {
		name := []string{"kube-vip", "the kubelet", "the API server", "etcd"}[index]
		if !started.IsZero() {
			states = append(states, name+" has run since "+started.UTC().Format(time.DateTime))
		} else if name != "etcd" {
			states = append(states, name+" does not run")
		}
	}
	report.note(true, "By the node's processes, %s.", english.And(states))
	report.note(p.Log != "", "kube-vip's log says: %.600s", p.Log)
}
