package node

import (
	"os"
	"testing"
)

func TestAPodThatAlsoRunsHAProxyIsNotKeepalivedsOwn(t *testing.T) {
	for containers, want := range map[string]string{
		`{name: keepalived, image: i}`:                              "/lb.yaml",
		`{name: keepalived, image: i}, {name: haproxy, image: hap}`: "",
	} {
		n := Node{Root: t.TempDir()}
		text := "---\n{apiVersion: v1, kind: Pod, spec: {containers: [" + containers + "]}}"
		if err := os.WriteFile(n.Path("/lb.yaml"), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if have := n.keepalivedManifest("/"); have != want {
			t.Errorf("with %s it would stop %q", containers, have)
		}
	}
}
