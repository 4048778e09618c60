// Package history says when the VIP moved or kube-vip restarted, and why. It does no I/O.
//
// Its evidence is kube-vip's logs, the kubelet's report, and what the runs of this collection have noted. Each node
// turns its own into entries, and Explain joins those of one node or of all.
package history

import (
	"slices"
	"time"
)

// Kind is what has happened.
type Kind string

// What a run does.
const (
	// Handover gives a lease To another node, and TakeBack gets it back from that one.
	Handover Kind = "handover"
	TakeBack Kind = "take-back"
	// NewPod replaces the pod, for the reason in Detail.
	NewPod   Kind = "new-pod"
	Rollback Kind = "rollback"
	// Shutdown and Renewal may end kube-vip, and are told only if they do.
	Shutdown Kind = "shutdown"
	Renewal  Kind = "renewal"
)

// How a container ends.
const (
	// Displaced means that the lease was written over while it could still renew it.
	Displaced Kind = "displaced"
	// SlowAPI and FailedAPI mean that it could not renew the lease, for lack of an answer or for the error in Detail.
	SlowAPI   Kind = "slow-api"
	FailedAPI Kind = "failed-api"
	OOMKilled Kind = "oom-killed"
	Killed    Kind = "killed"
	Stopped   Kind = "stopped"
	Crashed   Kind = "crashed"
	NodeDown  Kind = "node-down"
	Ended     Kind = "ended"
)

// What is seen of other nodes.
const (
	// Move is a change of the holder, from Node To another.
	Move Kind = "move"
	// Silence begins with the last heartbeat of a kubelet that no longer reports.
	Silence Kind = "silence"
)

// Entry is one thing that one node knows. It is stored, so every later release must read it.
type Entry struct {
	Time time.Time `json:"time"`
	Kind Kind      `json:"kind"`
	Node string    `json:"node"`
	To   string    `json:"to,omitempty"`
	// By is the run, and who began it.
	By     string `json:"by,omitempty"`
	Detail string `json:"detail,omitempty"`
	// Container is the one that has ended, as its pod's UID and its number. Count is set if it stands for several.
	Container string `json:"container,omitempty"`
	Count     int    `json:"count,omitempty"`
	// Reported means that the kubelet has told how it ended.
	Reported bool `json:"reported,omitempty"`
	// After is the last sign of life of a container whose node went down. Time is then when that was back.
	After time.Time `json:"after,omitzero"`
	// Ends is the container that ran when a run acted.
	Ends string `json:"ends,omitempty"`
	// Witness is the node whose log has a Move.
	Witness string `json:"witness,omitempty"`
	Stall   Stall  `json:"stall,omitzero"`
}

// IsPlanned reports whether a run has done it.
func (e Entry) IsPlanned() bool {
	return slices.Contains([]Kind{Handover, TakeBack, NewPod, Rollback, Shutdown, Renewal}, e.Kind)
}

func (e Entry) isExit() bool { return e.Container != "" }

func (e Entry) key() string {
	if e.isExit() {
		return e.Node + " " + e.Container
	}
	return e.Node + " " + string(e.Kind) + " " + e.Witness + " " + e.Time.UTC().Format(time.RFC3339Nano)
}

func (e Entry) knowsLessThan(other Entry) bool {
	return e.Kind == Ended || (other.Reported && !e.Reported && e.Kind != other.Kind)
}

// Merge orders the entries by time, each once. Of two for one container the later wins, unless it knows less.
func Merge(lists ...[]Entry) (merged []Entry) {
	at := map[string]int{}
	for _, entry := range slices.Concat(lists...) {
		if index, known := at[entry.key()]; !known {
			at[entry.key()], merged = len(merged), append(merged, entry)
		} else if !entry.knowsLessThan(merged[index]) {
			merged[index] = entry
		}
	}
	slices.SortStableFunc(merged, func(a, b Entry) int { return a.Time.Compare(b.Time) })
	return merged
}

// News picks the entries that the stored ones lack, or have in a form that knows less.
func News(stored, found []Entry) []Entry {
	known := map[string]Entry{}
	for _, entry := range stored {
		known[entry.key()] = entry
	}
	return slices.DeleteFunc(Merge(stored, found), func(entry Entry) bool {
		old, isKnown := known[entry.key()]
		return isKnown && old.Kind == entry.Kind && old.Stall.AtLeast == entry.Stall.AtLeast &&
			old.Stall.AtMost == entry.Stall.AtMost
	})
}

// Recent picks the last week's, and of those no more than a call's arguments can carry from each node.
func Recent(entries []Entry, now time.Time) []Entry {
	const week, most = 7 * 24 * time.Hour, 150
	entries = slices.DeleteFunc(entries, func(entry Entry) bool { return now.Sub(entry.Time) > week })
	return entries[max(0, len(entries)-most):]
}
