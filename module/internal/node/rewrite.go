package node

import (
	"errors"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"vipboot.kubevip/module/internal/credentials"
)

// rewriteFile exists from before a move rewrites the node's files until the node has reported again.
const rewriteFile = StateDirectory + "/repoint.json"

// Rewrite has the backup of each file that was rewritten. It is repoint.json.
type Rewrite struct {
	Format  int               `json:"format"`
	Backups map[string]string `json:"backups"`
}

// Files lists them in order.
func (r Rewrite) Files() []string { return slices.Sorted(maps.Keys(r.Backups)) }

// NewBackupDirectory names one beside kubeadm's own, which goes when the node is reset.
func NewBackupDirectory() string {
	return path.Join(credentials.Directory, "tmp", "kubevip-backup-"+timestamp())
}

// BackUpInto keeps a text in that directory, under the path of its file, and gives the path of the copy.
func (n Node) BackUpInto(directory, name string, text []byte) (string, error) {
	backup := path.Join(directory, name)
	err := errors.Join(n.MakeDirectory(directory, 0o700), n.MakeDirectory(path.Dir(backup), 0o700))
	if err != nil {
		return "", err
	}
	return backup, n.Write(backup, text, 0o600)
}

// HasOpenRewrite reports whether the node has yet to be seen to work with its rewritten files.
func (n Node) HasOpenRewrite() bool { return n.KindOf(rewriteFile) != Missing }

// Rewrite stores the backups and their list first. It goes on with a rewrite that was killed, whose backups are older.
func (n Node) Rewrite(texts map[string][]byte) (Rewrite, error) {
	rewrite, directory := Rewrite{Format: 1, Backups: map[string]string{}}, NewBackupDirectory()
	_, _ = n.Load(rewriteFile, &rewrite) // Without it, only the way back is shorter.
	for name := range texts {
		old, err := n.Read(name, MaxKubeconfigBytes)
		if err == nil && rewrite.Backups[name] == "" {
			rewrite.Backups[name], err = n.BackUpInto(directory, name, old)
		}
		if err != nil {
			return Rewrite{}, err
		}
	}
	err := n.Store(rewriteFile, rewrite)
	for name, text := range texts {
		if err == nil {
			err = n.replace(name, text)
		}
	}
	return rewrite, err
}

// Undo brings the backups back.
func (n Node) Undo(rewrite Rewrite) (err error) {
	for name, backup := range rewrite.Backups {
		text, fault := n.Read(backup, MaxKubeconfigBytes)
		if fault == nil {
			fault = n.replace(name, text)
		}
		err = errors.Join(err, fault)
	}
	return err
}

// CloseRewrite leaves the backups.
func (n Node) CloseRewrite() error { return n.Remove(rewriteFile) }

// replace keeps a file's mode, and a link to it.
func (n Node) replace(name string, text []byte) error {
	file, err := n.Inspect(name)
	if err != nil {
		return err
	} else if file.Link {
		target, err := filepath.EvalSymlinks(n.Path(name))
		if err != nil {
			return failure("follow", name, err)
		}
		name = strings.TrimPrefix(target, n.Root)
	}
	return n.Write(name, text, file.Mode)
}
