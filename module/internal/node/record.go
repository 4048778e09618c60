package node

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"

	"vipboot.kubevip/module/internal/manifest"
	"vipboot.kubevip/module/internal/settings"
)

// originalFile is the manifest that someone else wrote, as it was taken over.
const originalFile = StateDirectory + "/taken-over.yml"

// Pending is what must be stored before a manifest is written, so that no kill or failure can part the two.
type Pending struct {
	Pod    manifest.Manifest
	Record settings.Record
	// Original has no Pod unless there is one to keep.
	Original manifest.Manifest
}

// pendingRecord holds the settings of one Pod, from just before that is written until its run has ended well.
func pendingRecord(pod manifest.Manifest) string {
	return path.Join(StateDirectory, "settings-"+pod.Fingerprint()+".json")
}

func (n Node) pendingRecords() (names []string) {
	found, _ := filepath.Glob(n.Path(path.Join(StateDirectory, "settings-*.json")))
	for _, name := range found {
		names = append(names, path.Join(StateDirectory, path.Base(name)))
	}
	return names
}

// Record gives the settings last applied, or nil if there are none.
// running gives the node's manifest, by what any record says of its place.
func (n Node) Record(running func(settings.Record) manifest.Manifest) (*settings.Record, error) {
	for _, name := range n.pendingRecords() {
		if record, _ := n.loadRecord(name); record != nil && pendingRecord(running(*record)) == name {
			return record, nil
		}
	}
	return n.loadRecord(RecordFile)
}

func (n Node) loadRecord(name string) (*settings.Record, error) {
	var record settings.Record
	found, err := n.Load(name, &record)
	switch {
	case !found:
		return nil, err
	case record.Format > settings.RecordFormat:
		return nil, fmt.Errorf("%q is from a newer release of vipboot.kubevip", name)
	case record.Format < 1:
		return nil, fmt.Errorf("%q is damaged", name)
	}
	return &record, nil
}

// StoreRecord ends a run that has gone well.
func (n Node) StoreRecord(record settings.Record) error {
	if err := n.Store(RecordFile, record); err != nil {
		return err
	}
	for _, name := range n.pendingRecords() {
		_ = n.Remove(name) // It counts only for the Pod that it is named after.
	}
	return nil
}

// Original is the manifest that was taken over. It has no Pod if there was none.
// Release 1.1.0 kept it only among the backups, where isForeign tells it from the others.
func (n Node) Original(isForeign func(manifest.Manifest) bool) manifest.Manifest {
	if text, err := n.Read(originalFile, manifest.MaxBytes); err == nil {
		return manifest.Found(text)
	}
	entries, _ := os.ReadDir(n.Path(backupDirectory))
	for _, entry := range slices.Backward(entries) {
		text, _ := n.Read(path.Join(backupDirectory, entry.Name()), manifest.MaxBytes)
		if backup := manifest.Found(text); backup.IsKubeVIP() && isForeign(backup) {
			return backup
		}
	}
	return manifest.Manifest{}
}

// storePending reports whether the settings were stored.
// A full disk must not stand in the way of a repair, but may in that of a takeover.
func (d *Dest) storePending() (stored bool, err error) {
	if original := d.Pending.Original; original.Pod != nil {
		if err := d.Node.storeText(originalFile, original.Text); err != nil && original.Equal(d.Found) {
			return false, err
		}
	}
	return d.Node.Store(pendingRecord(d.Pending.Pod), d.Pending.Record) == nil, nil
}

// dropRecord is for a manifest whose settings could not be stored.
// The old ones would undo it, and deleting needs no space.
func (n Node) dropRecord() error {
	if n.KindOf(RecordFile) != Regular {
		return nil
	}
	if err := n.Remove(RecordFile); err != nil {
		return fmt.Errorf("the manifest is written, but the old settings remain and settle would go back to them: %w",
			err)
	}
	return nil
}
