package reconcile

import (
	"context"
	"fmt"
	"time"

	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/run"
)

// journalFormat numbers the layout of the journal. Every later release must read every earlier one.
const journalFormat = 1

// act stops at the first action that fails, unless that is optional.
func (r *Reconciler) act(ctx context.Context, view *fact.View, state run.State, actions []run.Action) *run.ActionError {
	for _, action := range actions {
		if err := r.do(ctx, view, state, action); err == nil {
			r.record(view, state, action)
		} else if !action.Verb.IsOptional() {
			return &run.ActionError{Verb: action.Verb, Err: err}
		}
	}
	return nil
}

func (r *Reconciler) do(ctx context.Context, view *fact.View, state run.State, action run.Action) (err error) {
	switch action.Verb {
	case run.TakeLock, run.RenewLock:
		err = r.API.SetLock(ctx, fact.Lock{
			Run: state.ID, Owner: state.Owner, Version: view.Lock.Value().Version,
			Duration: state.Maintenance.LockDuration(),
		})
	case run.ReleaseLock:
		err = r.API.Unlock(ctx, view.Lock.Value().Version)
	case run.GrantRights:
		err = r.change.Grant(ctx)
	case run.WriteManifest:
		err = r.writeManifest(ctx, action.Journal)
	case run.CloseJournal:
		err = r.Files.SetJournal(nil)
	case run.RestoreManifest:
		err = r.restoreManifest(ctx, action.Journal.Backup)
	case run.TriggerKubeletSync:
		err = r.API.TriggerKubeletSync(ctx)
	case run.RecreatePod:
		err = r.Files.RecreatePod(ctx)
	case run.StopKubeVIP:
		r.Network.StopKubeVIP(view.Claim())
	case run.TransferLease:
		err = r.transferLease(ctx, view, action.Transfer)
	case run.AnnotateNode:
		err = r.API.SetFailure(ctx, action.Node, action.Failure)
	case run.AddTemporaryVIP:
		err = r.Network.AddTemporaryVIP(action.Addresses, action.LongLived)
	case run.RemoveTemporaryVIP:
		err = r.Network.RemoveTemporaryVIP(action.Addresses)
	case run.ReleaseVIP:
		err = r.Network.ReleaseVIP(action.Addresses)
	case run.Announce:
		err = r.Network.Announce(action.MACs)
	case run.StopAnnouncing:
		err = r.Network.StopAnnouncing()
	case run.SetNeighbor:
		err = r.Network.SetNeighbor(action.Addresses, action.MACs)
	case run.AssignVIP:
		err = r.Network.AssignVIP(action.Addresses, view.Claim())
	case run.UnassignVIP:
		err = r.Network.UnassignVIP(view.Addresses)
	case run.MoveEtcdLeader:
		err = r.Etcd.MoveLeader(ctx, action.Member)
	default:
		panic(fmt.Sprintf("no code carries out the verb %d", action.Verb))
	}
	return err
}

func (r *Reconciler) transferLease(ctx context.Context, view *fact.View, transfer run.Transfer) error {
	lease, err := r.API.TransferLease(ctx, transfer, view.Election(transfer.Lease).Lease.Value().Version,
		view.Claim().Duration)
	if err == nil {
		r.observer.history.Wrote(transfer.Lease, lease, time.Since(r.observer.started))
	}
	return err
}

// openJournal is nil unless the node has a journal, and that is about the present manifest.
func (r *Reconciler) openJournal() *fact.Journal {
	journal := r.Files.Journal()
	if journal == nil {
		return nil
	}
	if digest := r.Files.Manifest().Digest; digest == "" || (journal.Digest != digest && journal.Replaces != digest) {
		return nil
	}
	return journal
}

// writeManifest puts the backup and the journal first, so that a killed run loses nothing.
func (r *Reconciler) writeManifest(ctx context.Context, journal fact.Journal) (err error) {
	old, desired := r.Files.Manifest(), r.change.Desired
	journal.Format, journal.Digest = journalFormat, desired.Digest
	journal.Difference = fact.Compare(old.Summary, desired.Summary)
	// A manifest that was never verified is not what should come back.
	if open := r.openJournal(); open != nil && open.CanRollBack {
		journal.Backup, journal.Replaces = open.Backup, old.Digest
		journal.MovesAddress = journal.MovesAddress || open.MovesAddress
	} else if old.Digest != "" {
		journal.Backup, err = r.Files.BackUp()
	}
	if err == nil {
		err = r.Files.SetJournal(&journal)
	}
	// A full disk must not stand in the way of a repair.
	if err != nil && journal.CanRollBack {
		return err
	}
	if err := r.Files.Write(ctx, desired); err != nil {
		return err
	}
	r.change.Differs = false
	return nil
}

// restoreManifest brings a backup back. With none, there was no manifest.
func (r *Reconciler) restoreManifest(ctx context.Context, backup string) (err error) {
	var previous Manifest
	if backup != "" {
		previous, err = r.Files.Backup(backup)
	}
	if err == nil {
		err = r.Files.Write(ctx, previous)
	}
	if err != nil {
		return err
	}
	return r.Files.SetJournal(nil)
}
