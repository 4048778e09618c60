package node

import (
	"bytes"
	"errors"
	"os"
	"path"

	"golang.org/x/sys/unix"
)

// Command is the binary, under a name that units and timers can rely on.
const Command = StateDirectory + "/kubevip_manifest"

// pathLinks are in the order of preference. Where /usr is read-only, as on Flatcar, root's PATH has the second.
var pathLinks = []string{"/usr/local/bin/kubevip_manifest", "/opt/bin/kubevip_manifest"}

func isSameFile(one, other string) bool {
	first, _ := os.Stat(one)
	second, _ := os.Stat(other)
	return os.SameFile(first, second)
}

// LinkCommand makes Command another name of this program, if that is the resident binary, and puts it on root's PATH.
func (n Node) LinkCommand() error {
	self, _ := os.Executable()
	command := n.Path(Command)
	if !isSameFile(path.Dir(self), path.Dir(command)) {
		return nil
	}
	n.addToPath()
	if isSameFile(self, command) {
		return nil
	}
	// By way of a rename, so that the name never leads nowhere.
	pending := command + "-link"
	_ = os.Remove(pending)
	if err := os.Link(self, pending); err != nil {
		return failure("link", Command, err)
	}
	return os.Rename(pending, command)
}

// CopyCommand is for the units, where this program was not installed by the role.
func (n Node) CopyCommand() error {
	const self = "/proc/self/exe"
	if isSameFile(self, n.Path(Command)) {
		return nil
	}
	program, err := os.ReadFile(self)
	if err != nil {
		return failure("read", self, err)
	}
	if installed, _ := os.ReadFile(n.Path(Command)); bytes.Equal(installed, program) {
		return nil
	}
	if err := n.MakeDirectory(StateDirectory, 0o700); err != nil {
		return err
	}
	n.addToPath()
	return n.Write(Command, program, 0o700)
}

// addToPath never replaces a binary that the operator has put there.
func (n Node) addToPath() {
	for _, link := range pathLinks {
		if err := os.Symlink(Command, n.Path(link)); err == nil || errors.Is(err, os.ErrExist) {
			return
		}
	}
}

func (n Node) removeFromPath() {
	for _, link := range pathLinks {
		if target, _ := os.Readlink(n.Path(link)); target == Command {
			_ = n.Remove(link) // It does no harm.
		}
	}
}

// ForbidsCommand reports whether Command is, or would be, on a file system with noexec.
func (n Node) ForbidsCommand() bool {
	var mount unix.Statfs_t
	if unix.Statfs(n.Path(StateDirectory), &mount) != nil {
		_ = unix.Statfs(n.Path(path.Dir(StateDirectory)), &mount) // Without that either, the copy says why.
	}
	return mount.Flags&unix.ST_NOEXEC != 0
}

// CanRunCommand reports whether it is there, and may be executed.
func (n Node) CanRunCommand() bool { return unix.Access(n.Path(Command), unix.X_OK) == nil }

// RemoveUnusedBinaries is for a host without kube-vip. Anything else in the directory stays.
func (n Node) RemoveUnusedBinaries() {
	if n.KindOf(Command) == Missing {
		for _, name := range n.Glob(Command + "-*") {
			_ = n.Remove(name) // It only takes room.
		}
		_ = n.RemoveEmptyDirectory(StateDirectory)
	}
}
