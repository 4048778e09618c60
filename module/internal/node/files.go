// Package node holds all access to the host.
package node

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// KubeletConfig exists once kubeadm has run.
const KubeletConfig = "/var/lib/kubelet/config.yaml"

// Node is a host's files. Every path is as the host sees it.
type Node struct {
	// Root stands for / if it is set.
	Root string
}

// Kind is what stands at a path, in words that fit into a message.
type Kind string

// The kinds.
const (
	Missing        Kind = "missing"
	Regular        Kind = "a file"
	EmptyDirectory Kind = "an empty directory"
	Directory      Kind = "a directory that holds data"
	DanglingLink   Kind = "a link to nothing"
	Special        Kind = "a pipe, socket or device"
)

// File is what Inspect found. All but Link describe a link's target.
type File struct {
	Kind     Kind
	Link     bool
	Mode     fs.FileMode
	Modified time.Time
}

// Path is where this program finds a file of the node.
func (n Node) Path(name string) string { return filepath.Join(n.Root, name) }

// failure words an error as action, path, cause and remedy.
func failure(action, name string, err error) error {
	var errno syscall.Errno
	if !errors.As(err, &errno) {
		return fmt.Errorf("cannot %s %q: %w", action, name, err)
	}
	remedy := map[syscall.Errno]string{
		syscall.EACCES: "; run as root (become: true)", syscall.EPERM: "; run as root (become: true)",
		syscall.ENOSPC: "; free some space", syscall.EDQUOT: "; free some space", syscall.EROFS: "; make it writable",
	}[errno]
	return fmt.Errorf("cannot %s %q: %w%s", action, name, errno, remedy)
}

// Inspect never opens anything but a directory, so a pipe cannot block it.
func (n Node) Inspect(name string) (File, error) {
	info, err := os.Lstat(n.Path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return File{Kind: Missing}, nil
	} else if err != nil {
		return File{}, failure("look at", name, err)
	}
	file := File{Kind: Special, Link: info.Mode()&fs.ModeSymlink != 0}
	if file.Link {
		info, err = os.Stat(n.Path(name))
		if err != nil {
			return File{Kind: DanglingLink, Link: true}, nil //nolint:nilerr // That is a kind of file.
		}
	}
	file.Mode, file.Modified = info.Mode().Perm(), info.ModTime()
	if info.Mode().IsRegular() {
		file.Kind = Regular
	} else if info.IsDir() {
		file.Kind = Directory
		if entries, err := os.ReadDir(n.Path(name)); err == nil && len(entries) == 0 && !file.Link {
			file.Kind = EmptyDirectory
		}
	}
	return file, nil
}

// Read returns a regular file of at most limit bytes.
func (n Node) Read(name string, limit int64) ([]byte, error) {
	// Without O_NONBLOCK, opening a pipe waits for a writer.
	file, err := os.OpenFile(n.Path(name), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, failure("read", name, err)
	}
	defer func() { _ = file.Close() }()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, fmt.Errorf("cannot read %q: it is not a regular file", name)
	}
	text, err := ReadAtMost(file, limit)
	if err != nil {
		return nil, failure("read", name, err)
	}
	return text, nil
}

// ReadAtMost fails if there is more than limit.
func ReadAtMost(reader io.Reader, limit int64) ([]byte, error) {
	text, err := io.ReadAll(io.LimitReader(reader, limit+1))
	if int64(len(text)) > limit {
		return nil, fmt.Errorf("it is larger than the limit of %d KiB", limit>>10)
	}
	return text, err
}

// Siblings lists the other entries beside a manifest that the kubelet reads.
func (n Node) Siblings(manifest string) []string {
	entries, _ := os.ReadDir(n.Path(path.Dir(manifest)))
	var names []string
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") && entry.Name() != path.Base(manifest) {
			names = append(names, path.Join(path.Dir(manifest), entry.Name()))
		}
	}
	return names
}
