package node

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"time"
)

// What the module keeps on a node. All of it may hold passwords, so only root can read it.
const (
	StateDirectory = "/var/lib/vipboot.kubevip"
	// RecordFile holds the settings last applied.
	RecordFile = StateDirectory + "/settings.json"

	// journalFile exists from a manifest's replacement until its pod is accepted.
	journalFile     = StateDirectory + "/change.json"
	backupDirectory = StateDirectory + "/backups"
	keptBackups     = 5
	maxStateBytes   = 4 << 20
)

var backupName = regexp.MustCompile(`^\d{8}T\d{6}\.\d{9}Z\.yml$`)

// Load reads a state file. found is false if there is none.
func (n Node) Load(name string, state any) (found bool, err error) {
	text, err := n.Read(name, maxStateBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if decoder.Decode(state) != nil {
		return false, fmt.Errorf("%q is damaged", name)
	}
	return true, nil
}

// Store writes a state file, unless it already says the same.
func (n Node) Store(name string, state any) error {
	text, err := json.MarshalIndent(state, "", "  ")
	if err != nil {
		return err
	}
	return n.storeText(name, text)
}

func (n Node) storeText(name string, text []byte) error {
	if old, _ := n.Read(name, maxStateBytes); string(old) == string(text) {
		return nil
	}
	if err := n.MakeDirectory(StateDirectory, 0o700); err != nil {
		return err
	}
	return n.Write(name, text, 0o600)
}

// keep stores a manifest among the backups, and returns its path there.
func (n Node) keep(text []byte) (string, error) {
	name := path.Join(backupDirectory, timestamp()+".yml")
	return name, n.keepAs(name, text)
}

func (n Node) keepAs(name string, text []byte) error {
	for _, directory := range []string{StateDirectory, backupDirectory} {
		if err := n.MakeDirectory(directory, 0o700); err != nil {
			return err
		}
	}
	return n.Write(name, text, 0o600)
}

// backUp is keep, after which the oldest backups go.
func (n Node) backUp(text []byte) (string, error) {
	name, err := n.keep(text)
	if err != nil {
		return "", err
	}
	entries, _ := os.ReadDir(n.Path(backupDirectory))
	kept := 1
	for index := len(entries) - 1; index >= 0; index-- {
		old := path.Join(backupDirectory, entries[index].Name())
		switch {
		case old == name:
		case isBackup(old) && kept < keptBackups:
			kept++
		case isBackup(old) || entries[index].Name()[0] == '.':
			_ = n.Remove(old) // The next backup tries again.
		}
	}
	return name, nil
}

// timestamp names files so that they sort by age.
func timestamp() string { return time.Now().UTC().Format("20060102T150405.000000000Z") }

// isBackup reports whether backUp could have returned the path.
func isBackup(name string) bool {
	return path.Dir(name) == backupDirectory && backupName.MatchString(path.Base(name))
}

// RemoveState deletes the backups, the settings and the resident binary.
func (n Node) RemoveState() error {
	n.removeFromPath()
	if err := os.RemoveAll(n.Path(StateDirectory)); err != nil {
		return failure("remove", StateDirectory, err)
	}
	return nil
}
