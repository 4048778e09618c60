package history

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/kubevip"
	"vipboot.kubevip/module/internal/manifest"
)

var claim = manifest.Claim{
	Lease: "plndr-cp-lock", Duration: 5 * time.Second, Renew: 3 * time.Second, Retry: time.Second,
}

func at(seconds float64) time.Time {
	return time.Unix(1e9, 0).Add(time.Duration(seconds * float64(time.Second)))
}

var spellings = strings.NewReplacer(
	"ASKS", "I0101 le.go:1] attempting to acquire leader lease kube-system/plndr-cp-lock...",
	"SEES ", "INFO New leader leader=",
	"TIMEOUT", `E0101 le.go:1] Failed to update lock optimistically: Put "https://k": context deadline exceeded`,
	"REFUSED", `E0101 le.go:1] error retrieving resource lock kube-system/plndr-cp-lock: connection refused`,
	"CONFLICT", "E0101 le.go:1] Failed to update lock optimistically: Operation cannot be fulfilled on leases",
	"GIVES_UP", "I0101 le.go:1] failed to renew lease kube-system/plndr-cp-lock: context deadline exceeded",
	"EXITS", "ERROR lost leadership, restarting kube-vip",
	"SIGTERM", "INFO Received termination, signaling cluster shutdown",
	"LATE_RENEWAL", `E0101 t.go:1] "Post-timeout activity" method="PUT" path="/a/leases/plndr-cp-lock"`,
	"LATE_OTHER", `E0101 t.go:1] "Post-timeout activity" method="GET" path="/a/leases/kube-scheduler"`,
)

// lines reads "SECONDS TEXT; SECONDS TEXT".
func lines(text string) (all []kubevip.LogLine) {
	for line := range strings.SplitSeq(text, "; ") {
		var seconds float64
		if _, err := fmt.Sscan(line, &seconds); err == nil {
			_, rest, _ := strings.Cut(line, " ")
			all = append(all, kubevip.LogLine{Time: at(seconds), Text: spellings.Replace(rest)})
		}
	}
	return all
}

type node struct {
	// first is the number of the first of the logs.
	first     int32
	logs      []string
	apiServer string
	exit      fact.Exit
	ended     bool
	booted    float64
}

func (n node) entries(name string, known ...Entry) []Entry {
	source := Source{
		Node: name, Claim: claim, Runs: !n.ended, Booted: at(n.booted),
		APIServerLog: func() []kubevip.LogLine { return lines(n.apiServer) },
	}
	for index, log := range n.logs {
		source.Logs = append(source.Logs, Log{"uid", n.first + int32(index), lines(log)})
	}
	if n.exit.Reason != "" {
		source.Pod = fact.Pod{UID: "uid", LastExit: n.exit, Ended: at(100)}
	}
	return Merge(known, source.Read(), source.Unlogged(known))
}

func told(entries ...[]Entry) (rows []string) {
	for _, incident := range Explain(Merge(entries...), claim) {
		planned := "?"
		if incident.Planned() != nil {
			planned = fmt.Sprint(*incident.Planned())
		}
		rows = append(rows, incident.Node+" "+planned+" "+incident.Describe())
	}
	return rows
}

const (
	leads    = "1 SEES cp1; "
	timesOut = leads + "100 TIMEOUT; 100 GIVES_UP; "
	standby  = "120 ASKS; 120.1 SEES cp1"
)

func TestWhyAContainerHasEnded(t *testing.T) {
	for want, n := range map[string]node{
		"false .. no answer for 4 to 6 s.":    {logs: []string{timesOut + "101.5 EXITS", standby}},
		"false .. no answer for at least 6 s": {logs: []string{timesOut + "103 TIMEOUT; 103 EXITS", standby}},
		"false .. no answer for 9 to 10 s.":   {logs: []string{timesOut + "100 EXITS", "101 ASKS; 106 SEES cp1"}},
		"false .. no answer for at least 11 s": {
			logs:      []string{timesOut + "100 EXITS", standby},
			apiServer: "100 LATE_RENEWAL; 104 LATE_OTHER; 108 LATE_OTHER; 118 LATE_OTHER",
		},
		"false .. no answer for at least 7 s": {
			first: 1, logs: []string{standby}, apiServer: "100 LATE_RENEWAL; 104 LATE_OTHER",
		},
		"false .. requests failed: connection refused": {
			logs: []string{leads + "97 REFUSED; 100 TIMEOUT; 100 GIVES_UP", standby},
		},
		"false .. no answer for at least 3 s": {ended: true, logs: []string{leads +
			`100 E0101 le.go:1] "Error retrieving lease lock" err="context deadline exceeded" lock="a/b"; ` +
			`100 I0101 le.go:1] "Failed to renew lease" lock="a/b"`}},
		"false .. lack of memory": {logs: []string{leads, standby}, exit: fact.Exit{Code: 137, Reason: "OOMKilled"}},
		"false .. SIGKILL":        {logs: []string{leads, standby}, exit: fact.Exit{Code: 137, Reason: "Error"}},
		"false .. runtime, went":  {logs: []string{leads, standby}, exit: fact.Exit{Code: 255, Reason: "Unknown"}},
		"false .. went down":      {logs: []string{leads, standby}, booted: 110},
		"false .. says: ERROR eth0 is not up": {
			ended: true, logs: []string{"1 INFO starting; 1 ERROR eth0 is not up; 1 INFO server started"},
		},
		"? .. SIGTERM":               {logs: []string{leads + "100 SIGTERM; 100 EXITS", standby}},
		"? .. ended. Why is unknown": {logs: []string{leads + "50 TIMEOUT", standby}},
		"? .. stopped with SIGTERM": {
			logs: []string{leads + "9 GIVES_UP; 100 INFO Received kube-vip termination; 100 panic: oh", standby},
		},
		"? .. logs are gone: 2.": {first: 2, logs: []string{standby}},
		"? .. given to another node": {
			ended: true, logs: []string{leads + "97 CONFLICT; 97 SEES cp2; 100 GIVES_UP; 100 EXITS"},
		},
	} {
		planned, cause, _ := strings.Cut(want, " .. ")
		rows := told(n.entries("cp1"))
		if len(rows) != 1 || !strings.HasPrefix(rows[0], "cp1 "+planned) || !strings.Contains(rows[0], cause) {
			t.Errorf("want %q, have %q", want, rows)
		}
	}
}

func TestWhatARunHasDoneIsNoFault(t *testing.T) {
	handover := Entry{Time: at(96.5), Kind: Handover, Node: "cp1", To: "cp2", Detail: "the VIP", By: "a drill by me"}
	old := node{logs: []string{leads + "97 SEES cp2; 98 SIGTERM; 98 EXITS", "99 SEES cp2"}}
	next := node{logs: []string{"1 SEES cp1; 98 SEES cp2"}}
	want := []string{"cp1 true Handed the VIP to cp2, in a drill by me."}
	if diff := cmp.Diff(want, told(old.entries("cp1", handover), next.entries("cp2"), []Entry{handover})); diff != "" {
		t.Error(diff)
	}

	// The kubelet has deleted the log of the container that the handover ended.
	handover.Ends, old = "uid/0", node{first: 1, logs: old.logs[1:]}
	if diff := cmp.Diff(want, told(old.entries("cp1", handover))); diff != "" {
		t.Error(diff)
	}

	shutdown := Entry{Time: at(90), Kind: Shutdown, Node: "cp1", By: "a shutdown"}
	stopped := node{logs: []string{timesOut, standby}}
	if rows := told(stopped.entries("cp1", shutdown)); len(rows) != 1 || !strings.Contains(rows[0], "true") {
		t.Error(rows)
	}
	longOff := node{logs: []string{leads, "9000 SEES cp1"}, booted: 8000}
	if rows := told(longOff.entries("cp1", shutdown)); len(rows) != 1 || !strings.Contains(rows[0], "true") {
		t.Error(rows)
	}
	if rows := told([]Entry{shutdown}); rows != nil {
		t.Errorf("a shutdown that has ended nothing is told: %q", rows)
	}
}

func TestAFaultJustAfterAHandoverIsOne(t *testing.T) {
	handover := Entry{Time: at(96.5), Kind: Handover, Node: "cp1", To: "cp2"}
	killed := node{logs: []string{leads, standby}, exit: fact.Exit{Code: 137, Reason: "OOMKilled"}}
	incidents := Explain(killed.entries("cp1", handover), claim)
	if UnplannedRestarts(incidents, at(0)) != 1 || UnplannedRestarts(incidents, at(101)) != 0 {
		t.Error(incidents)
	}
}

func TestWhyTheVIPHasMoved(t *testing.T) {
	next := node{logs: []string{"1 SEES cp1; 104 SEES cp2"}}.entries("cp2")
	witness := node{logs: []string{"1 SEES cp1; 105 SEES cp2"}}.entries("cp3")
	for want, old := range map[string][]Entry{
		"cp1 ? The VIP moved to cp2. Why is unknown": nil,
		"cp1 false The node went away":               {{Time: at(92), Kind: Silence, Node: "cp1"}},
		"cp1 false The node, or its": node{
			logs: []string{leads, "900 SEES cp2"}, booted: 800,
		}.entries("cp1"),
		"was cut off": node{
			logs: []string{timesOut, "101 ASKS; 111 TIMEOUT; 115 SEES cp2"},
		}.entries("cp1"),
		"no answer for 4 to 6 s. The VIP moved to cp2.": node{
			logs: []string{timesOut + "101.5 EXITS", "110 SEES cp2"},
		}.entries("cp1"),
	} {
		if rows := told(old, next, witness); len(rows) != 1 || !strings.Contains(rows[0], want) {
			t.Errorf("want %q, have %q", want, rows)
		}
	}
}

func TestLeaseTimesThatWouldHaveHeld(t *testing.T) {
	slow := func(least, most float64) Incident {
		return Incident{Entry: Entry{Kind: SlowAPI, Stall: Stall{at(0), at(least).Sub(at(0)), at(most).Sub(at(0))}}}
	}
	cutOff := slow(30, 0)
	cutOff.MovedTo, cutOff.movedAt = "cp2", at(6)
	for want, incidents := range map[string][]Incident{
		"leaseduration: 11 with kube_vip_renewdeadline: 9 would have held. The failover from a lost node would " +
			"then take about 12 s, in place of 6 s.": {slow(4, 5), slow(6, 9), cutOff},
		"renewdeadline: 7 would have held for as long as was seen.": {slow(6, 90)},
		"No sensible lease times":                                   {slow(300, 0)},
		"":                                                          {cutOff, slow(2, 3)},
	} {
		if have := Advice(incidents, claim); !strings.Contains(have, want) || (want == "") != (have == "") {
			t.Errorf("want %q, have %q", want, have)
		}
	}
}

func TestOnlyNewsIsStored(t *testing.T) {
	killed := Entry{Time: at(100), Kind: Killed, Node: "cp1", Container: "uid/0", Reported: true}
	guessed := Entry{Time: at(1), Kind: Crashed, Node: "cp1", Container: "uid/0"}
	unknown := Entry{Time: at(1), Kind: Ended, Node: "cp1", Container: "uid/0"}
	if news := News([]Entry{killed}, []Entry{unknown, killed, guessed}); len(news) > 0 {
		t.Error(news)
	}
	if diff := cmp.Diff([]Entry{killed}, News([]Entry{unknown}, []Entry{killed})); diff != "" {
		t.Error(diff)
	}
}
