package health

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"vipboot.kubevip/module/internal/credentials"
	"vipboot.kubevip/module/internal/english"
	"vipboot.kubevip/module/internal/units"
)

// Report is the status of one node. A null means that it is not known.
type Report struct {
	Node string `json:"node"`
	// Summary says where the VIP is, and HolderSince since when.
	Summary      string    `json:"summary"`
	HolderSince  time.Time `json:"holder_since,omitzero"`
	Holder       bool      `json:"holder"`
	Pod          string    `json:"pod"`
	Restarts     int32     `json:"restarts"`
	Image        string    `json:"image"`
	Kubeconfig   string    `json:"kubeconfig"`
	MayTakeLease *bool     `json:"may_take_lease"`
	DaysToExpiry *int      `json:"days_to_expiry"`
	Drift        *bool     `json:"drift"`
	// Works is whether one node has the VIP, it answers from outside that node, and another could take it over.
	Works *bool `json:"vip_works"`
	// Sessions is left out unless kube-vip speaks BGP, and they could be seen.
	Sessions []Session `json:"bgp_sessions,omitempty"`
	// Units says, for each feature, whether that is off, missing, broken, unknown or ready.
	Units    map[string]UnitStatus `json:"units"`
	Problems []Problem             `json:"problems"`
	// Notes tell what could not be seen, and what is no fault but worth knowing.
	Notes []string `json:"notes"`
	// History has the last week's moves and restarts, as far as this node knows them.
	History     []Incident `json:"history"`
	LeaseAdvice string     `json:"lease_advice,omitempty"`

	holderUnknown bool
}

// Session is the state of one BGP peer.
type Session struct {
	Peer string `json:"peer"`
	Up   bool   `json:"up"`
}

func (s Session) String() string {
	if s.Up {
		return s.Peer + " is up"
	}
	return s.Peer + " is down"
}

// Problem always comes with its remedy.
type Problem struct {
	Problem string `json:"problem"`
	Remedy  string `json:"remedy"`
}

// Headings names the cells of Row.
var Headings = []string{
	"NODE", "HOLDER", "POD", "RESTARTS", "IMAGE", "KUBECONFIG", "MAY LEASE", "DAYS LEFT", "DRIFT", "UNITS",
}

func yesNo(flag *bool) string {
	if flag == nil {
		return "?"
	}
	return map[bool]string{true: "yes", false: "no"}[*flag]
}

// Lines is the report as the command prints it.
func (r Report) Lines() []string {
	lines := append(r.Overview(), english.Table([][]string{Headings, r.Row()})...)
	for _, problem := range r.Problems {
		lines = append(lines, problem.Problem+" "+problem.Remedy)
	}
	return append(lines, r.Notes...)
}

// Row is the report's line in a table.
func (r Report) Row() []string {
	days, holder := "-", &r.Holder
	if r.DaysToExpiry != nil {
		days = strconv.Itoa(*r.DaysToExpiry)
	}
	if r.holderUnknown {
		holder = nil
	}
	return []string{
		r.Node, yesNo(holder), r.Pod, fmt.Sprint(r.Restarts), cmp.Or(r.Image, "-"),
		cmp.Or(strings.TrimPrefix(r.Kubeconfig, credentials.Directory+"/"), "-"), yesNo(r.MayTakeLease), days,
		yesNo(r.Drift), cmp.Or(strings.Join(r.readyUnits(), ","), "-"),
	}
}

func (r Report) readyUnits() []string {
	return slices.DeleteFunc([]string{units.Shutdown, units.Drain, units.Renewal, units.Metrics},
		func(name string) bool { return r.Units[name] != UnitsReady })
}

func (r *Report) problem(found bool, remedy, format string, values ...any) {
	if found {
		r.Problems = append(r.Problems, Problem{fmt.Sprintf(format, values...), remedy})
	}
}

func (r *Report) note(found bool, format string, values ...any) {
	if found {
		r.Notes = append(r.Notes, fmt.Sprintf(format, values...))
	}
}
