package cli

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestStoredPathsDoNotDependOnTheWorkingDirectory(t *testing.T) {
	here := t.TempDir()
	t.Chdir(here)
	for root, dest := range map[string]string{"": here + "/pod.yml", "node": "pod.yml"} {
		f := newFlags()
		if err := f.Parse([]string{
			"--root", root, "--dest", "pod.yml", "--set", "kube_vip_template=own.tmpl",
		}); err != nil {
			t.Fatal(err)
		}
		request, _, err := f.request("apply", nil)
		values := request.Input.Values
		diff := cmp.Diff([]any{dest, here + "/own.tmpl"}, []any{values["dest"], values["template"]})
		if err != nil || diff != "" {
			t.Errorf("root %q: %v\n%s", root, err, diff)
		}
	}
}
