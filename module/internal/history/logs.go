package history

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/kubevip"
	"vipboot.kubevip/module/internal/manifest"
)

// Log is the end of one container's. The kubelet keeps only those of a pod's last two containers.
type Log struct {
	PodUID string
	// Number is the pod's restart count at the container's start.
	Number int32
	Lines  []kubevip.LogLine
}

// Source is what a node has on its own kube-vip.
type Source struct {
	// Node is the name under which it holds leases.
	Node  string
	Claim manifest.Claim
	// Logs are in their order, and none is empty. Runs means that the last one's container still does.
	Logs []Log
	Runs bool
	// Pod is the kubelet's report, or zero.
	Pod fact.Pod
	// Booted is when the node last started, and Written when its manifest was.
	Booted, Written time.Time
	// APIServerLog is asked only about a lease that was lost, or a restart whose own log is gone.
	APIServerLog func() []kubevip.LogLine
}

// Read finds the moves that the node has seen, and how each of its containers has ended.
func (s Source) Read() (entries []Entry) {
	holder := ""
	for index, log := range s.Logs {
		for _, line := range log.Lines {
			leader := line.Leader()
			if leader != "" && holder != "" && leader != holder {
				entries = append(entries, Entry{Time: line.Time, Kind: Move, Node: holder, To: leader, Witness: s.Node})
			}
			holder = cmp.Or(leader, holder)
		}
		if index+1 < len(s.Logs) {
			entries = append(entries, s.exit(log, s.Logs[index+1].Lines))
		} else if exit := s.exit(log, nil); !s.Runs && exit.Kind != Ended {
			entries = append(entries, exit)
		}
	}
	return entries
}

func container(podUID string, number int32) string { return fmt.Sprint(podUID, "/", number) }

// Running names the container that runs, or is empty.
func (s Source) Running() string {
	if s.Logs == nil || !s.Runs {
		return ""
	}
	last := s.Logs[len(s.Logs)-1]
	return container(last.PodUID, last.Number)
}

// Unlogged tells of the present pod's restarts that neither a log nor a known entry does.
func (s Source) Unlogged(known []Entry) (entries []Entry) {
	if s.Logs == nil {
		return nil
	}
	uid := s.Logs[len(s.Logs)-1].PodUID
	oldest := s.Logs[slices.IndexFunc(s.Logs, func(log Log) bool { return log.PodUID == uid })]
	from, to, count := cmp.Or(s.Pod.Seen, s.Written), oldest.Lines[0].Time, int32(0)
	for ; count < oldest.Number; count++ {
		name := container(uid, oldest.Number-count-1)
		if at := slices.IndexFunc(known, func(e Entry) bool { return e.Container == name || e.Ends == name }); at >= 0 {
			from = known[at].Time.Add(2 * s.Claim.Renew)
			break
		}
	}
	if count == 0 {
		return nil
	}
	stalls := s.stallsOfAPIServer(from, to)
	// Which container had which end does not matter, but the highest number must be known afterwards.
	for number := oldest.Number - 1; number >= oldest.Number-count; number-- {
		entry := Entry{Time: to, Kind: Ended, Node: s.Node, Container: container(uid, number)}
		if len(stalls) == 0 {
			entry.Count = int(number - (oldest.Number - count) + 1)
			return append(entries, entry)
		}
		entry.Kind, entry.Stall, stalls = SlowAPI, stalls[0], stalls[1:]
		entry.Time = entry.Stall.Began.Add(s.Claim.Renew)
		entries = append(entries, entry)
	}
	return entries
}

// exit says how a container has ended. next is the log of the one after it, if there is one.
func (s Source) exit(log Log, next []kubevip.LogLine) Entry {
	lines := log.Lines
	last := lines[len(lines)-1]
	entry := Entry{Time: last.Time, Kind: Ended, Node: s.Node, Container: container(log.PodUID, log.Number)}
	status := s.Pod.LastExit
	if s.Pod.UID != log.PodUID || status.Container != log.Number || s.Pod.Ended.IsZero() {
		status = fact.Exit{}
	} else {
		entry.Time, entry.Reported = s.Pod.Ended, true
	}
	// kube-vip outlives the lease of a single Service, so only the last moments count.
	gaveUp := lastOf(lines, kubevip.LogLine.GivesUpLease)
	lostLease := last.Time.Sub(gaveUp) < 2*s.Claim.Renew+time.Second
	stopped := slices.IndexFunc(lines, kubevip.LogLine.GotSIGTERM)
	switch {
	case status.Reason == "OOMKilled":
		entry.Kind = OOMKilled
	case stopped >= 0 && (!lostLease || !lines[stopped].Time.After(gaveUp)):
		entry.Time, entry.Kind = lines[stopped].Time, Stopped
		if s.wasDisplaced(lines[:stopped], entry.Time) {
			entry.Kind = Displaced
		}
	case lostLease && status.Code != killedBySignal:
		s.explainLostLease(&entry, lines, next)
	case status.Reason == "Unknown", s.Booted.After(last.Time) && next != nil && s.Booted.Before(next[0].Time):
		entry.Kind, entry.After = NodeDown, last.Time
		if next != nil {
			entry.Time = next[0].Time
		}
	case status.Code == killedBySignal:
		entry.Kind = Killed
	case status.Code != 0, endsWithAFault(lines):
		entry.Kind, entry.Detail = Crashed, fmt.Sprintf("%.300s", kubevip.Cause(kubevip.Texts(lines)))
	}
	return entry
}

// endsWithAFault needs no exit code. A standby's last line may be an error from hours before its end.
func endsWithAFault(lines []kubevip.LogLine) bool {
	last := lines[len(lines)-1].Time
	atItsStart := last.Sub(lines[0].Time) < 5*time.Second
	return slices.ContainsFunc(since(lines, last.Add(-time.Second)), func(line kubevip.LogLine) bool {
		return strings.HasPrefix(line.Text, "panic:") || (atItsStart && line.IsFault() && line.LeaseError() == "")
	})
}

// killedBySignal is the exit code after SIGKILL.
const killedBySignal = 137

func lastOf(lines []kubevip.LogLine, matches func(kubevip.LogLine) bool) time.Time {
	for _, line := range slices.Backward(lines) {
		if matches(line) {
			return line.Time
		}
	}
	return time.Time{}
}

func since(lines []kubevip.LogLine, moment time.Time) []kubevip.LogLine {
	return slices.DeleteFunc(slices.Clone(lines), func(line kubevip.LogLine) bool { return line.Time.Before(moment) })
}

// wasDisplaced reports whether it has led until just before the moment, and then read another's name in the lease.
func (s Source) wasDisplaced(lines []kubevip.LogLine, moment time.Time) bool {
	led := lastOf(lines, func(line kubevip.LogLine) bool { return strings.EqualFold(line.Leader(), s.Node) })
	other := lastOf(lines, func(line kubevip.LogLine) bool { return line.Leader() != "" })
	return !led.IsZero() && other.After(led) && moment.Sub(other) <= s.Claim.Renew+s.Claim.Retry
}

func (s Source) explainLostLease(entry *Entry, lines, next []kubevip.LogLine) {
	entry.Time = lastOf(lines, kubevip.LogLine.GivesUpLease)
	// The renewal that has failed began a renew deadline before.
	began := entry.Time.Add(-s.Claim.Renew)
	recent := since(lines, began.Add(-s.Claim.Retry/2))
	failed := slices.IndexFunc(recent, func(line kubevip.LogLine) bool { return line.LeaseError() != "" })
	answered := slices.IndexFunc(recent, func(line kubevip.LogLine) bool { return line.Leader() != "" })
	switch {
	case answered >= 0 && (failed < 0 || answered < failed):
		entry.Kind = Displaced
	case failed >= 0 && !recent[failed].TimesOut():
		entry.Kind, entry.Detail = FailedAPI, fmt.Sprintf("%.300s", recent[failed].LeaseError())
	case failed >= 0:
		entry.Kind, entry.Stall = SlowAPI, s.measureStall(began, recent, next)
	}
}
