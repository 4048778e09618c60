package plan

import (
	"fmt"
	"slices"
	"time"

	"vipboot.kubevip/module/internal/fact"
)

// kube-vip dials a peer again after 10 s.
const sessionPatience = 12 * time.Second

// notePaths keeps what was up before the change, since a handover ends a node's sessions.
func (t *turn) notePaths() {
	paths, me := t.view.Paths, t.me
	if paths.IsUnknown() {
		return
	}
	if me.Announces, me.Mute = paths.IsPresent(), ""; paths.IsAbsent() {
		me.Mute = paths.Why()
	}
	for _, path := range paths.Value() {
		if me.State == Pending {
			me.Had = add(me.Had, path)
		}
	}
}

// mayStillConnect is for a kube-vip that has just started.
func (t *turn) mayStillConnect() bool {
	pod, reported := t.view.Me().Pod.Get()
	return t.view.Paths.IsAbsent() && t.view.HasManifest() && (!reported || pod.Runs()) && max(pod.Steady, t.view.Me().Uptime()) < sessionPatience
}

// pathsToKeep lists the paths that the wanted Pod must have: those that were up, less the peers that the change drops.
func (t *turn) pathsToKeep() (kept []string) {
	view := t.view
	old, next := view.Claim(), view.Wanted.Claim
	for _, peer := range t.me.Had {
		if old.BGP && next.BGP && (slices.Contains(next.Peers, peer) || !slices.Contains(old.Peers, peer)) {
			kept = append(kept, peer)
		}
	}
	// Only a kube-vip that runs can show a peer to be down, and not one whose own change may be the cause.
	unaccepted := view.Journal != nil && view.Journal.Guarded && view.Journal.Paths != nil
	wasDown := t.me.Had == nil && view.Paths.IsAbsent() && !unaccepted && (view.Me().Pod.Value().Runs() || !view.HasManifest())
	switch {
	case !next.NeedsPath(), wasDown, view.API.IsAbsent() && !next.BGP:
		return nil
	case kept == nil:
		return []string{fact.AnyPath}
	}
	return kept
}

// lostPath says which path of the journal is not there, or gives "".
func (t *turn) lostPath() string {
	paths := t.view.Paths
	for _, path := range t.me.Change.Paths {
		switch {
		case !t.view.Claim().NeedsPath():
		case !paths.IsPresent():
			return paths.Why()
		case path != fact.AnyPath && !slices.Contains(paths.Value(), path):
			return fmt.Sprintf("the BGP session with %s, which was up before, is down", path)
		}
	}
	return ""
}
