package agent

import (
	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/plan"
)

// JournalFormat numbers the layout of the journal. Every later release must read every earlier one.
const JournalFormat = 1

// write puts the backup and the journal first, so that a killed run loses nothing.
func (a *Agent) write(action plan.Action) (err error) {
	old, wanted := a.Files.Manifest(), a.Change.Wanted
	journal := fact.Journal{Format: JournalFormat, Digest: wanted.Digest, Guarded: action.Guarded, Paths: action.Paths}
	journal.Difference = fact.Compare(old.Summary, wanted.Summary)
	// A manifest that was never accepted is not what should come back.
	if open := JournalOf(a.Files); open != nil && open.Guarded {
		journal.Backup, journal.Replaces = open.Backup, old.Digest
		journal.Shifted = journal.Shifted || open.Shifted
	} else if old.Digest != "" {
		journal.Backup, err = a.Files.BackUp()
	}
	if err == nil {
		err = a.Files.SetJournal(&journal)
	}
	// A full disk must not stand in the way of a repair.
	if err != nil && action.Guarded {
		return err
	}
	if err := a.Files.Write(wanted); err != nil {
		return err
	}
	a.Change.Differs = false
	return nil
}

// restore brings a backup back. With none, there was no manifest.
func (a *Agent) restore(backup string) (err error) {
	var previous Manifest
	if backup != "" {
		if previous, err = a.Files.Backup(backup); err != nil {
			return err
		}
	}
	if err := a.Files.Write(previous); err != nil {
		return err
	}
	return a.Files.SetJournal(nil)
}
