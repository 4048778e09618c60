package node

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"time"

	"vipboot.kubevip/module/internal/agent"
	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/kubevip"
	"vipboot.kubevip/module/internal/manifest"
	"vipboot.kubevip/module/internal/settings"
)

// Dest is the node's manifest, with its journal and backups. It implements agent.Files.
type Dest struct {
	Node Node
	Path string
	Mode fs.FileMode
	// Patience is how long to wait for another call on this node.
	Patience time.Duration
	// Secrets are the passwords to hide besides the manifest's own.
	Secrets []string

	// File and Found are what stands there now.
	File  File
	Found manifest.Manifest

	summed  *agent.Manifest
	journal *fact.Journal
	unlock  func()
}

// Lock keeps other calls on this node out until Close. It does nothing until the manifests directory exists.
func (d *Dest) Lock() (err error) {
	directory := path.Dir(d.Path)
	if found, _ := d.Node.Inspect(directory); d.unlock == nil && (found.Kind == Directory || found.Kind == EmptyDirectory) {
		d.unlock, err = d.Node.lock(directory, d.Patience)
	}
	return err
}

// Close releases the lock.
func (d *Dest) Close() {
	if d.unlock != nil {
		d.unlock()
	}
}

// Read refuses what is no file.
func (d *Dest) Read() (err error) {
	switch d.File, err = d.Node.Inspect(d.Path); {
	case err != nil:
		return err
	case d.File.Link:
		return settings.Refusal{fmt.Sprintf("%q is a symbolic link. Remove it, or set dest to the real file.", d.Path)}
	case d.File.Kind == Missing:
		return nil
	case d.File.Kind != Regular:
		return settings.Refusal{fmt.Sprintf("%q is %s, not a manifest. Move it away, or set dest to a file's path.", d.Path, d.File.Kind)}
	}
	text, err := d.Node.Read(d.Path, manifest.MaxBytes)
	if err != nil {
		return fmt.Errorf("%w; if it is no kube-vip manifest, move it out of that directory", err)
	}
	d.Found = manifest.Found(text)
	// A journal that cannot be read only costs a verification.
	if found, _ := d.Node.Load(journalFile, &d.journal); !found {
		d.journal = nil
	}
	return nil
}

// Sum prepares a manifest for the loop.
func Sum(m manifest.Manifest) agent.Manifest {
	return agent.Manifest{Text: m.Text, Digest: manifest.Digest(m.Text), Summary: m.Summary()}
}

// Manifest is zero if there is no file.
func (d *Dest) Manifest() agent.Manifest {
	if d.File.Kind != Regular {
		return agent.Manifest{}
	}
	if d.summed == nil {
		d.summed = new(Sum(d.Found))
		d.summed.Written = d.File.Modified
	}
	return *d.summed
}

// Write replaces the manifest, or removes it for the zero Manifest.
func (d *Dest) Write(next agent.Manifest) (err error) {
	if err := d.Node.MakeDirectory(path.Dir(d.Path), 0o755); err != nil {
		return err
	}
	if err := d.Lock(); err != nil {
		return err
	}
	if next.Digest == "" {
		d.Node.RemoveLeftovers(d.Path)
		err = d.Node.Remove(d.Path)
	} else {
		err = d.Node.Write(d.Path, next.Text, d.Mode)
	}
	if err != nil {
		return err
	}
	d.Secrets = append(d.Secrets, d.Found.Secrets()...)
	d.Found, d.summed = manifest.Found(next.Text), nil
	d.File, err = d.Node.Inspect(d.Path)
	return err
}

// Restart gives the manifest a new reload mark, which later runs keep.
func (d *Dest) Restart() error {
	marked, err := d.Found.WithReloadMark(manifest.Digest([]byte(timestamp())))
	if err != nil {
		return err
	}
	return d.Write(Sum(marked))
}

// Journal is nil if there is none that can be read.
func (d *Dest) Journal() *fact.Journal { return d.journal }

// SetJournal removes the journal for nil.
func (d *Dest) SetJournal(journal *fact.Journal) (err error) {
	if journal != nil {
		err = d.Node.Store(journalFile, journal)
	} else if found, _ := d.Node.Inspect(journalFile); found.Kind == Regular {
		err = d.Node.Remove(journalFile)
	}
	if err == nil {
		d.journal = journal
	}
	return err
}

// BackUp stores the manifest, and gives the backup's path.
func (d *Dest) BackUp() (string, error) { return d.Node.backUp(d.Found.Text) }

// Backup reads what BackUp stored, and nothing else.
func (d *Dest) Backup(name string) (agent.Manifest, error) {
	if !isBackup(name) {
		return agent.Manifest{}, fmt.Errorf("%q is not one of this module's backups", name)
	}
	text, err := d.Node.Read(name, manifest.MaxBytes)
	return Sum(manifest.Found(text)), err
}

// Log must be read before a restore, since the kubelet deletes a pod's logs with it.
func (d *Dest) Log(pod fact.Pod) string {
	return d.Scrub(kubevip.Cause(d.Node.logLines(pod.UID, pod.Container)))
}

// Scrub takes every known password out of a text.
func (d *Dest) Scrub(text string) string {
	return manifest.Scrub(text, slices.Concat(d.Secrets, d.Found.Secrets()))
}

// Duplicates lists the other files from which the kubelet would make the same pod.
func (d *Dest) Duplicates() (names []string) {
	for _, name := range d.Node.Siblings(d.Path) {
		if text, err := d.Node.Read(name, manifest.MaxBytes); err == nil && manifest.NamesKubeVIP(text) {
			names = append(names, name)
		}
	}
	return names
}
