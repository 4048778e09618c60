package node

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"

	"vipboot.kubevip/module/internal/clock"
)

const labelAttribute = "security.selinux"

// Write replaces a file atomically and durably. The temporary file's name starts with
// a dot, because the kubelet would run any other.
func (n Node) Write(name string, text []byte, mode fs.FileMode) error {
	if err := n.write(name, text, mode); err != nil {
		return failure("write", name, err)
	}
	return nil
}

func (n Node) write(name string, text []byte, mode fs.FileMode) error {
	target := n.Path(name)
	n.RemoveLeftovers(name)
	pending, err := renameio.NewPendingFile(target, renameio.WithTempDir(filepath.Dir(target)),
		renameio.WithStaticPermissions(mode))
	if err != nil {
		return err
	}
	defer func() { _ = pending.Cleanup() }()
	if label := n.labelFor(name); len(label) > 0 {
		err := unix.Fsetxattr(int(pending.Fd()), labelAttribute, label, 0)
		if err != nil && !errors.Is(err, unix.ENOTSUP) {
			return errors.New("cannot set its SELinux label: " + err.Error())
		}
	}
	var old unix.Stat_t
	if unix.Lstat(target, &old) == nil {
		_ = pending.Chown(int(old.Uid), int(old.Gid)) // Only root may keep another owner, as in Ansible.
	}
	if _, err := pending.Write(text); err != nil {
		return err
	}
	if err := pending.CloseAtomicallyReplace(); err != nil {
		return err
	}
	return syncDirectory(filepath.Dir(target))
}

// labelFor follows Ansible: a file keeps its SELinux label, and a new one gets the policy's default for its path.
func (n Node) labelFor(name string) []byte {
	label := make([]byte, 1024)
	if size, err := unix.Lgetxattr(n.Path(name), labelAttribute, label); err == nil {
		return label[:size]
	}
	if _, err := os.Stat(n.Path("/sys/fs/selinux/enforce")); err != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	for _, tool := range []string{"matchpathcon", "/usr/sbin/matchpathcon"} {
		output, err := exec.CommandContext(ctx, tool, "-n", "-m", "file", name).Output()
		if err == nil && strings.Count(string(output), ":") >= 2 {
			return []byte(strings.TrimSpace(string(output)) + "\x00")
		}
	}
	return nil
}

func syncDirectory(directory string) error {
	handle, err := os.Open(directory)
	if err != nil {
		return err
	}
	return errors.Join(handle.Sync(), handle.Close())
}

// RemoveLeftovers deletes the temporary files of writes to name that were killed. The caller holds the lock.
func (n Node) RemoveLeftovers(name string) {
	directory := n.Path(path.Dir(name))
	entries, _ := os.ReadDir(directory)
	for _, entry := range entries {
		suffix, found := strings.CutPrefix(entry.Name(), "."+path.Base(name))
		if found && suffix != "" && strings.Trim(suffix, "0123456789") == "" {
			_ = os.Remove(filepath.Join(directory, entry.Name()))
		}
	}
}

// Chmod changes a mode in place, which restarts nothing.
func (n Node) Chmod(name string, mode fs.FileMode) error {
	if err := os.Chmod(n.Path(name), mode); err != nil {
		return failure("change the mode of", name, err)
	}
	return nil
}

// MakeDirectory creates a directory and its parents.
func (n Node) MakeDirectory(name string, mode fs.FileMode) error {
	err := os.MkdirAll(n.Path(path.Dir(name)), 0o755)
	if err == nil {
		err = os.MkdirAll(n.Path(name), mode)
	}
	if err != nil {
		return failure("create", name, err)
	}
	return nil
}

// Remove deletes a file, if there is one.
func (n Node) Remove(name string) error {
	if err := syscall.Unlink(n.Path(name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return failure("remove", name, err)
	}
	return nil
}

// RemoveEmptyDirectory cannot lose data: the kernel refuses anything but an empty directory.
func (n Node) RemoveEmptyDirectory(name string) error {
	if err := syscall.Rmdir(n.Path(name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return failure("remove", name, err)
	}
	return nil
}

// lock keeps other runs out until release is called or the process ends. It locks the
// directory itself, which leaves no file behind.
func (n Node) lock(ctx context.Context, directory string, patience time.Duration) (release func(), err error) {
	handle, err := os.OpenFile(n.Path(directory), os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return nil, failure("open", directory, err)
	}
	release = func() { _ = handle.Close() }
	locked := clock.Poll(ctx, 10*time.Millisecond, patience, func() bool {
		err = syscall.Flock(int(handle.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		return !errors.Is(err, syscall.EWOULDBLOCK)
	})
	if err == nil {
		return release, nil
	}
	release()
	if !locked {
		return nil, fmt.Errorf("another run is changing kube-vip in %q; run again when it has ended", directory)
	}
	return nil, failure("lock", directory, err)
}
