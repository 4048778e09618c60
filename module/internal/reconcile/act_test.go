package reconcile

import (
	"context"
	"testing"

	"vipboot.kubevip/module/internal/fact"
)

// files names each backup after the manifest that it holds.
type files struct {
	Files
	manifest Manifest
	journal  *fact.Journal
}

func (f *files) Manifest() Manifest      { return f.manifest }
func (f *files) Journal() *fact.Journal  { return f.journal }
func (f *files) BackUp() (string, error) { return f.manifest.Digest, nil }

func (f *files) Write(_ context.Context, next Manifest) error {
	f.manifest = next
	return nil
}

func (f *files) SetJournal(journal *fact.Journal) error {
	f.journal = journal
	return nil
}

func TestWhatARollbackWouldBringBack(t *testing.T) {
	for name, test := range map[string]struct {
		journal *fact.Journal
		want    string
	}{
		"a manifest with no journal": {nil, "present"},
		"not one that was never verified": {
			&fact.Journal{Digest: "present", Backup: "good", CanRollBack: true}, "good",
		},
		"nor one whose successor was not written": {
			&fact.Journal{Digest: "next", Replaces: "present", Backup: "good", CanRollBack: true}, "good",
		},
		"a journal counts only for its manifest": {
			&fact.Journal{Digest: "another", Backup: "stale", CanRollBack: true}, "present",
		},
	} {
		node := &files{manifest: Manifest{Digest: "present"}, journal: test.journal}
		r := Reconciler{Files: node, change: Change{Desired: Manifest{Digest: "new"}}}
		err := r.writeManifest(t.Context(), fact.Journal{CanRollBack: true})
		if err != nil || node.journal.Backup != test.want {
			t.Errorf("%s: the journal is %+v, and the error %v", name, node.journal, err)
		}
	}
}
