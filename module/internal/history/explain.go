package history

import (
	"slices"
	"strings"
	"time"

	"vipboot.kubevip/module/internal/manifest"
)

// Incident is a cause with what has followed from it.
type Incident struct {
	Entry
	// Restarted means that what a run did has ended the node's container. MovedTo is who has the VIP after it, or "".
	Restarted bool
	MovedTo   string
	movedAt   time.Time
}

// The nodes' clocks are taken to agree within skew. That only decides which entries are told together.
const (
	skew = 3 * time.Second
	// longestStop is how long the kubelet may take to miss a manifest, and to end its pod.
	longestStop = 50 * time.Second
	// longestSilence lies between a kubelet's last heartbeat and the loss of its node.
	longestSilence = 11 * time.Second
)

// Explain gives each move and each exit to its cause, where one is known.
func Explain(entries []Entry, claim manifest.Claim) []Incident {
	var incidents []Incident
	entries = Merge(entries)
	for _, entry := range entries {
		if entry.IsPlanned() {
			incidents = append(incidents, Incident{Entry: entry})
		}
	}
	for _, entry := range entries {
		if entry.isExit() && !explainExit(incidents, entry, claim) {
			incidents = append(incidents, Incident{Entry: entry})
		}
	}
	incidents = slices.DeleteFunc(incidents, func(i Incident) bool {
		return (i.Kind == Shutdown || i.Kind == Renewal) && !i.Restarted
	})
	for _, move := range moves(entries) {
		if cause := causeOf(incidents, move, claim); cause != nil {
			cause.MovedTo, cause.movedAt = move.To, move.Time
		} else {
			incidents = append(incidents, unexplained(entries, move, claim))
		}
	}
	slices.SortStableFunc(incidents, func(a, b Incident) int { return a.Time.Compare(b.Time) })
	return incidents
}

func within(moment, from time.Time, length time.Duration) bool {
	return !moment.Before(from.Add(-skew)) && !moment.After(from.Add(length+skew))
}

// explainExit marks the run that has caused it, if there is one.
func explainExit(incidents []Incident, exit Entry, claim manifest.Claim) bool {
	for index := range slices.Backward(incidents) {
		if cause := &incidents[index]; cause.IsPlanned() && !cause.Restarted && cause.accountsFor(exit, claim) {
			cause.Restarted = true
			return true
		}
	}
	return false
}

func (e Entry) accountsFor(exit Entry, claim manifest.Claim) bool {
	node, length, kinds := e.Node, 2*claim.Renew+5*claim.Retry, []Kind{Displaced, Stopped, Ended}
	switch e.Kind {
	case TakeBack:
		node = e.To
	case NewPod, Rollback:
		length = longestStop
	case Shutdown, Renewal:
		length, kinds = 3*time.Minute, append(kinds, SlowAPI, FailedAPI, Killed)
	}
	// However long the node has stayed off.
	if e.Kind == Shutdown && exit.Kind == NodeDown && strings.EqualFold(exit.Node, node) {
		return e.Time.After(exit.After.Add(-length)) && e.Time.Before(exit.Time)
	}
	return exit.Count == 0 && strings.EqualFold(exit.Node, node) && within(exit.Time, e.Time, length) &&
		slices.Contains(kinds, exit.Kind)
}

// moves has each once, by preference as its new holder has logged it.
func moves(entries []Entry) (all []Entry) {
	// A kube-vip that starts learns of a move only then.
	const late = 30 * time.Second
	for _, move := range entries {
		isBetter := func(other Entry) bool {
			return other.Kind == Move && other.To == move.To && strings.EqualFold(other.Witness, other.To) &&
				other.Time.Sub(move.Time).Abs() < late
		}
		switch {
		case move.Kind != Move:
		case !strings.EqualFold(move.Witness, move.To) && slices.ContainsFunc(entries, isBetter):
		case len(all) == 0:
			all = append(all, move)
		case all[len(all)-1].To != move.To || strings.EqualFold(move.Witness, move.To):
			all = append(all, move)
		}
	}
	return all
}

// causeOf is nil if nothing is known to have taken the lease from its holder.
func causeOf(incidents []Incident, move Entry, claim manifest.Claim) (cause *Incident) {
	for index := range incidents {
		candidate := &incidents[index]
		gets := map[Kind]string{Handover: candidate.To, TakeBack: candidate.Node}[candidate.Kind]
		switch {
		case strings.EqualFold(gets, move.To) && within(move.Time, candidate.Time, candidate.patience(claim)):
			return candidate
		case gets != "", candidate.Kind == Move, candidate.Kind == Silence:
		case !strings.EqualFold(candidate.Node, move.Node), candidate.MovedTo != "":
		case candidate.Kind == NodeDown && within(move.Time, candidate.After, candidate.Time.Sub(candidate.After)):
			cause = candidate
		case within(move.Time, candidate.Time, candidate.Stall.AtLeast+2*claim.Failover()):
			cause = candidate
		}
	}
	if cause != nil && cause.Kind == NodeDown && move.Time.Before(cause.Time) {
		cause.Time = move.Time
	}
	return cause
}

// patience is how long a handover may take to show in a log. A node that takes the lease back must restart first.
func (e Entry) patience(claim manifest.Claim) time.Duration {
	if e.Kind == TakeBack {
		return 2 * time.Minute
	}
	return claim.Failover()
}

func unexplained(entries []Entry, move Entry, claim manifest.Claim) Incident {
	incident := Incident{Entry: move, MovedTo: move.To}
	if slices.ContainsFunc(entries, func(e Entry) bool {
		return e.Kind == Silence && strings.EqualFold(e.Node, move.Node) &&
			within(move.Time, e.Time, longestSilence+claim.Failover())
	}) {
		incident.Kind = Silence
	}
	return incident
}

// IsCutOff reports whether another node could take the lease while this one's API server was still silent.
func (i Incident) IsCutOff() bool {
	return i.Kind == SlowAPI && i.MovedTo != "" && i.movedAt.Add(time.Second).Before(i.Stall.Began.Add(i.Stall.AtLeast))
}

// Planned is nil where that is unknown.
func (i Incident) Planned() *bool {
	if slices.Contains([]Kind{Displaced, Stopped, Ended, Move}, i.Kind) {
		return nil
	}
	return new(i.IsPlanned())
}

// UnplannedRestarts counts those since a moment. A stop or a handover by other means is none.
func UnplannedRestarts(incidents []Incident, since time.Time) (count int) {
	for _, incident := range incidents {
		if incident.isExit() && incident.Time.After(since) &&
			incident.Kind != Displaced && incident.Kind != Stopped {
			count += max(1, incident.Count)
		}
	}
	return count
}
