package kubevip

import (
	"strings"
	"testing"
)

func TestCause(t *testing.T) {
	for log, want := range map[string]string{
		"Error: unknown flag: --x\nUsage:\n  kube-vip manager\nFlags:\n      --log   error, or more\n": "Error: unknown flag: --x",
		"INFO started\nERROR lost leadership\npanic: \n\ngoroutine 1:\nmain.failed()":                  "ERROR lost leadership | panic: ",
		"E0101 10:00:00 no lease\nINFO a\nINFO b\nINFO c\nE0101 10:00:00 no lease":                     "E0101 10:00:00 no lease",
		"a\nb\nc\nd": "b | c | d",
		"":           "",
	} {
		if got := Cause(strings.Split(log, "\n")); got != want {
			t.Errorf("%q gives %q, want %q", log, got, want)
		}
	}
}
