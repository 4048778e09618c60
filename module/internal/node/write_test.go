package node

import (
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestSELinuxLabel(t *testing.T) {
	n := Node{Root: t.TempDir()}
	_, err := os.Stat("/sys/fs/selinux/enforce")
	if err == nil || unix.Setxattr(n.Root, labelAttribute, []byte("x"), 0) != nil {
		t.Skip("made-up labels need root, and a machine without SELinux")
	}
	check(t, n.MakeDirectory("/sys/fs/selinux/enforce", 0o755))
	check(t, os.WriteFile(filepath.Join(n.Root, "matchpathcon"),
		[]byte("#!/bin/sh\necho \"u:r:default_for_$4:s0\"\n"), 0o755))
	t.Setenv("PATH", n.Root)

	check(t, n.Write("/a", nil, 0o640))
	if label := string(n.labelFor("/a")); label != "u:r:default_for_/a:s0\x00" {
		t.Errorf("a new file has the label %q", label)
	}
	check(t, unix.Setxattr(n.Path("/a"), labelAttribute, []byte("u:r:own:s0"), 0))
	check(t, n.Write("/a", []byte("x"), 0o640))
	if label := string(n.labelFor("/a")); label != "u:r:own:s0" {
		t.Errorf("a replaced file has the label %q", label)
	}
}

func TestBackupsAreBoundedAndPrivate(t *testing.T) {
	n := Node{Root: t.TempDir()}
	var names []string
	for range 8 {
		name, err := n.backUp([]byte("x"))
		check(t, err)
		names = append(names, name)
	}
	for index, name := range names {
		file, _ := n.Inspect(name)
		if kept := file.Kind == Regular; kept != (index >= 3) || (kept && file.Mode != 0o600) || !isBackup(name) {
			t.Errorf("backup %d is %+v", index, file)
		}
	}
}
