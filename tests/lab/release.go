package lab

import (
	"os/exec"
	"path/filepath"
	"testing"
)

const buildRelease = `git -C "$(git rev-parse --show-toplevel)" archive "$0" | tar -x -C "$1"; cd "$1"
CGO_ENABLED=0 go build -buildvcs=false -trimpath -ldflags='-s -w' \
	-o "bin/kubevip_manifest-linux-$(go env GOARCH)" ./module
ansible-galaxy collection build --output-path dist </dev/null`

// Releases has the commit of each earlier release.
var Releases = map[string]string{"1.0.0": "c7f04ab", "1.1.0": "1f1bc29"}

// ReleaseTarball builds the collection of an earlier release. It skips the test in a checkout without that commit.
func ReleaseTarball(t testing.TB, release string) string {
	t.Helper()
	commit := Releases[release]
	if exec.Command("git", "cat-file", "-e", commit).Run() != nil {
		t.Skipf("this checkout lacks the commit %s", commit)
	}
	tree := t.TempDir()
	if out, err := exec.Command("sh", "-ec", buildRelease, commit, tree).CombinedOutput(); err != nil {
		t.Fatalf("build %s: %v\n%s", commit, err, out)
	}
	found, _ := filepath.Glob(tree + "/dist/*.tar.gz")
	return found[0]
}
