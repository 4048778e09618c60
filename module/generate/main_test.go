package main

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"vipboot.kubevip/module/internal/operation"
)

func TestGeneratedFilesAreCurrent(t *testing.T) {
	t.Chdir("../..")
	for name, want := range files() {
		got, _ := os.ReadFile(name)
		if diff := cmp.Diff(want, string(got)); diff != "" {
			t.Errorf("%s is stale; run make generate (-want +got):\n%s", name, diff)
		}
	}
}

func TestTheBinaryHasTheCollectionsVersion(t *testing.T) {
	galaxy, _ := os.ReadFile("../../galaxy.yml")
	if !strings.Contains(string(galaxy), "\nversion: "+operation.Version+"\n") {
		t.Errorf("galaxy.yml does not name %s", operation.Version)
	}
}
