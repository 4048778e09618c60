package english

import (
	"strings"
	"testing"
)

func TestAtMost(t *testing.T) {
	for given, want := range map[string]string{
		"": "", "a": "a", "a b": "a and b", "a b c": "a, b and c", "a b c d e": "a, b, c and 2 more",
	} {
		names := strings.Fields(given)
		if got := AtMost(3, names); got != want || strings.Join(names, " ") != given {
			t.Errorf("%q gives %q and is left as %q, want %q", given, got, names, want)
		}
	}
}
