package node

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/kubevip"
	"vipboot.kubevip/module/internal/manifest"
	"vipboot.kubevip/module/internal/reconcile"
	"vipboot.kubevip/module/internal/settings"
)

// Dest is the node's manifest, with its journal and backups. It implements reconcile.Files.
type Dest struct {
	Node Node
	Path string
	Mode fs.FileMode
	// LockTimeout is how long to wait for another call on this node.
	LockTimeout time.Duration
	// Secrets are the passwords to hide besides the manifest's own.
	Secrets []string
	// Pending is stored when its Pod is written.
	Pending Pending

	// File is what stands at Path, and Found the kube-vip that the kubelet runs.
	File  File
	Found manifest.Manifest
	// Source is the file of Found. It is one of Copies if that hides Path from the kubelet.
	Source string
	// These are as in manifest.Choice.
	Copies                []string
	Competitors, SameName []manifest.File

	summarized *reconcile.Manifest
	journal    *fact.Journal
	unlock     func()
}

// Lock keeps other calls on this node out until Close. It does nothing until the manifests directory exists.
func (d *Dest) Lock(ctx context.Context) (err error) {
	directory := path.Dir(d.Path)
	found, _ := d.Node.Inspect(directory)
	if d.unlock == nil && (found.Kind == Directory || found.Kind == EmptyDirectory) {
		d.unlock, err = d.Node.lock(ctx, directory, d.LockTimeout)
	}
	return err
}

// Close releases the lock.
func (d *Dest) Close() {
	if d.unlock != nil {
		d.unlock()
	}
}

// Read finds the kube-vip for a job, at Path or in any other file that the kubelet reads. Path becomes that file.
func (d *Dest) Read(job manifest.Claim, byName bool) (err error) {
	if err := d.readPath(); err != nil {
		return err
	}
	var files []manifest.File
	for _, name := range d.Node.Siblings(d.Path) {
		// What cannot be read is far more likely another pod's than kube-vip's.
		if text, err := d.Node.Read(name, manifest.MaxBytes); err == nil && manifest.MayBeKubeVIP(text) {
			files = append(files, manifest.File{Path: name, Manifest: manifest.Found(text)})
		}
	}
	files = append(files, manifest.File{Path: d.Path, Manifest: d.Found})
	files = slices.DeleteFunc(files, func(file manifest.File) bool { return !file.IsKubeVIP() })
	slices.SortFunc(files, func(a, b manifest.File) int { return strings.Compare(a.Path, b.Path) })
	choice, err := manifest.Choose(d.Path, files, job, byName)
	if err != nil {
		return err
	}
	d.Path, d.Copies, d.Competitors, d.SameName = choice.Path, choice.Copies, choice.Competitors, choice.SameName
	if choice.Running.Pod != nil {
		d.Found, d.Source = choice.Running.Manifest, choice.Running.Path
		d.File, err = d.Node.Inspect(d.Path)
		if err != nil {
			return err
		}
	}
	// A journal that cannot be read only costs a verification.
	if found, _ := d.Node.Load(journalFile, &d.journal); !found {
		d.journal = nil
	}
	return nil
}

// readPath refuses what is no file.
func (d *Dest) readPath() (err error) {
	d.File, err = d.Node.Inspect(d.Path)
	switch {
	case err != nil:
		return err
	case d.File.Link:
		return settings.Refusal{
			fmt.Sprintf("%q is a symbolic link. Replace it by a copy of the real file, or set dest to that.", d.Path),
		}
	case d.File.Kind == Missing:
		return nil
	case d.File.Kind != Regular:
		return settings.Refusal{
			fmt.Sprintf("%q is %s, not a manifest. Move it away, or set dest to a file's path.", d.Path, d.File.Kind),
		}
	}
	text, err := d.Node.Read(d.Path, manifest.MaxBytes)
	if err != nil {
		return fmt.Errorf("%w; if it is no kube-vip manifest, move it out of that directory", err)
	}
	d.Found = manifest.Found(text)
	return nil
}

// Summarize prepares a manifest for the loop.
func Summarize(m manifest.Manifest) reconcile.Manifest {
	return reconcile.Manifest{Text: m.Text, Digest: manifest.Digest(m.Text), Summary: m.Summary()}
}

// Manifest is zero if there is no file.
func (d *Dest) Manifest() reconcile.Manifest {
	if d.File.Kind != Regular {
		return reconcile.Manifest{}
	}
	if d.summarized == nil {
		d.summarized = new(Summarize(d.Found))
		d.summarized.ModTime = d.File.Modified
	}
	return *d.summarized
}

// Write replaces the manifest, or removes it for the zero Manifest.
func (d *Dest) Write(ctx context.Context, next reconcile.Manifest) (err error) {
	if err := d.Node.MakeDirectory(path.Dir(d.Path), 0o755); err != nil {
		return err
	}
	if err := d.Lock(ctx); err != nil {
		return err
	}
	stored := true
	if d.Pending.Pod.Pod != nil && bytes.Equal(next.Text, d.Pending.Pod.Text) {
		stored, err = d.storePending()
		if err != nil {
			return err
		}
	}
	if err := d.retireCopies(); err != nil {
		return err
	}
	mode := d.Mode
	if d.File.Kind == Regular {
		// A file that comes back must not be easier to read than it was.
		mode &= d.File.Mode | 0o600
	}
	if next.Digest == "" {
		d.Node.RemoveLeftovers(d.Path)
		err = d.Node.Remove(d.Path)
	} else {
		err = d.Node.Write(d.Path, next.Text, mode)
	}
	if err != nil {
		return err
	}
	d.Secrets = append(d.Secrets, d.Found.Secrets()...)
	d.Found, d.Source, d.summarized = manifest.Found(next.Text), d.Path, nil
	d.File, err = d.Node.Inspect(d.Path)
	if err != nil || stored {
		return err
	}
	return d.Node.dropRecord()
}

// retireCopies belongs right before a write.
// The kubelet ends the pod when any file of its name goes, until it reads another.
func (d *Dest) retireCopies() error {
	if len(d.Copies) == 0 {
		return nil
	}
	for _, name := range append([]string{d.Path}, d.Copies...) {
		// Found has a backup of its own.
		if text, err := d.Node.Read(name, manifest.MaxBytes); err == nil && name != d.Source {
			if _, err := d.Node.keep(text); err != nil {
				return err
			}
		}
	}
	for _, name := range d.Copies {
		if err := d.Node.Remove(name); err != nil {
			return err
		}
	}
	d.Copies, d.Competitors = nil, nil
	return nil
}

// RecreatePod gives the manifest a new reload mark, which later runs keep.
func (d *Dest) RecreatePod(ctx context.Context) error {
	marked, err := d.Found.WithReloadMark(manifest.Digest([]byte(timestamp())))
	// The mark costs someone else's file its comments and its layout.
	if err == nil && !d.Found.SaysItIsOurs() && d.Found.ReloadMark() == "" {
		_, err = d.BackUp()
	}
	if err != nil {
		return err
	}
	return d.Write(ctx, Summarize(marked))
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
func (d *Dest) Backup(name string) (reconcile.Manifest, error) {
	if !isBackup(name) {
		return reconcile.Manifest{}, fmt.Errorf("%q is not one of this module's backups", name)
	}
	text, err := d.Node.Read(name, manifest.MaxBytes)
	return Summarize(manifest.Found(text)), err
}

// Log must be read before a restore, since the kubelet deletes a pod's logs with it.
func (d *Dest) Log(pod fact.Pod) string {
	return d.Scrub(kubevip.Cause(kubevip.Texts(d.Node.newestLog(pod))))
}

// LeaseConflict is zero if the log shows none.
func (d *Dest) LeaseConflict(pod fact.Pod, lease string) time.Time {
	return kubevip.LastConflict(d.Node.newestLog(pod), lease)
}

// Scrub takes every known password out of a text.
func (d *Dest) Scrub(text string) string {
	return manifest.Scrub(text, slices.Concat(d.Secrets, d.Found.Secrets()))
}

// LogScrubber is Scrub for whole logs. A pod may be older than the manifest, so the backups' passwords count too.
func (d *Dest) LogScrubber() func(line string) string {
	secrets := slices.Concat(d.Secrets, d.Found.Secrets())
	for _, name := range d.Node.Glob(backupDirectory + "/*") {
		text, _ := d.Node.Read(name, manifest.MaxBytes)
		secrets = append(secrets, manifest.Found(text).Secrets()...)
	}
	scrubber := manifest.Scrubber(secrets)
	return func(line string) string { return manifest.HideCredentials(scrubber.Replace(line)) }
}

// Duplicates lists the other files that run this kube-vip again, or from which the kubelet would make the same pod.
func (d *Dest) Duplicates() []string {
	names := slices.Clone(d.Copies)
	if d.Found.Pod == nil || d.Found.HasOurName() {
		for _, file := range d.SameName {
			names = append(names, file.Path)
		}
	}
	return names
}
