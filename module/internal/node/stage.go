package node

import (
	"os"
	"path"
	"regexp"

	"vipboot.kubevip/module/internal/settings"
)

// Stage is one host's part in a rollout, from its first call to its last. Only the release that wrote it reads it.
type Stage struct {
	// Input is the host's options, evaluated once.
	Input settings.Input `json:"input"`
	// Before is the manifest that the first call found.
	Before []byte `json:"before"`
	// Previous is as in desired.Source.
	Previous *[]string `json:"previous"`
	// LastPass means that no move to the final kubeconfig follows this rollout.
	LastPass bool `json:"last_pass"`
}

var stageName = regexp.MustCompile(`^stage-\d{8}T\d{6}\.\d{9}Z\.json$`)

// StoreStage gives the stage's name.
func (n Node) StoreStage(stage Stage) (string, error) {
	name := "stage-" + timestamp() + ".json"
	return name, n.Store(path.Join(StateDirectory, name), stage)
}

// LoadStage gives nil if there is none of that name.
func (n Node) LoadStage(name string) (stage *Stage, err error) {
	if stageName.MatchString(name) {
		_, err = n.Load(path.Join(StateDirectory, name), &stage)
	}
	return stage, err
}

// Stages lists the stages, oldest first.
func (n Node) Stages() (names []string) {
	entries, _ := os.ReadDir(n.Path(StateDirectory))
	for _, entry := range entries {
		if stageName.MatchString(entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	return names
}

// RemoveStages leaves what it cannot remove to the next run.
func (n Node) RemoveStages(names ...string) {
	for _, name := range names {
		if stageName.MatchString(name) {
			_ = n.Remove(path.Join(StateDirectory, name))
		}
	}
}
