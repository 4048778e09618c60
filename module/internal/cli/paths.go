package cli

import (
	"fmt"
	"os"
	"path/filepath"

	"vipboot.kubevip/module/internal/settings"
)

// anchorPaths makes relative paths absolute, because they are stored for commands that run in another directory.
func anchorPaths(values map[string]any, given settings.Options) (err error) {
	paths := map[string]string{"template": given.Template}
	// Below a root, the manifest's path does not depend on the working directory.
	if given.NodeRoot == "" {
		paths["dest"] = given.Dest
	}
	for option, path := range paths {
		if path != "" && !filepath.IsAbs(path) {
			values[option], err = filepath.Abs(path)
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *flags) checkDest(given settings.Options) error {
	manifest, _ := os.Stat(filepath.Join(given.NodeRoot, given.ManifestPath()))
	for _, file := range f.files {
		if variables, err := os.Stat(file); err == nil && os.SameFile(manifest, variables) {
			return fmt.Errorf("--vars %s is also where the manifest goes; "+
				"keep the variables outside the manifests directory", file)
		}
	}
	return nil
}
