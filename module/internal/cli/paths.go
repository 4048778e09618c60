package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"vipboot.kubevip/module/internal/settings"
)

// anchorPaths makes relative paths absolute, because they are stored for commands that run in another directory.
func (f *flags) anchorPaths(values map[string]any) (err error) {
	options := []string{"template"}
	root := settings.Parse(settings.Input{Values: values}).NodeRoot
	// Below a root, the manifest's path does not depend on the working directory.
	if root == "" {
		options = append(options, "dest")
	}
	for _, option := range options {
		text, _ := values[option].(string)
		if path := strings.TrimSpace(text); path != "" && !filepath.IsAbs(path) {
			if values[option], err = filepath.Abs(path); err != nil {
				return err
			}
		}
	}
	return f.checkDest(filepath.Join(root, settings.Parse(settings.Input{Values: values}).ManifestPath()))
}

func (f *flags) checkDest(dest string) error {
	manifest, _ := os.Stat(dest)
	for _, file := range f.files {
		if variables, err := os.Stat(file); err == nil && os.SameFile(manifest, variables) {
			return fmt.Errorf("--vars %s is also where the manifest goes; keep the variables outside the manifests directory", file)
		}
	}
	return nil
}
