package credentials

import (
	"strings"
	"testing"
)

func TestCheckPeers(t *testing.T) {
	for _, test := range []struct {
		peers            map[string]any
		refused, warning bool
	}{
		{nil, false, false},
		{map[string]any{"cp2": "fresh"}, false, false},
		{map[string]any{"cp2": "unreachable", "cp3": "fresh"}, false, true},
		{map[string]any{"cp2": "joined", "cp3": "unreachable"}, true, false},
	} {
		refusal, warning := CheckPeers("cp1", "kube_control_plane", test.peers)
		if strings.Contains(refusal, "cp2") != test.refused || strings.Contains(warning, "cp2") != test.warning {
			t.Errorf("%v: refusal %q, warning %q", test.peers, refusal, warning)
		}
	}
}
