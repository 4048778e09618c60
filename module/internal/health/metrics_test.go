package health

import (
	"regexp"
	"testing"

	"vipboot.kubevip/module/internal/fact"
)

func TestAbleSuccessors(t *testing.T) {
	withoutElection := func(e *Evidence) { e.Manifest.Claim.Lease, e.Holder = "", fact.Absent[string]("") }
	for name, test := range map[string]struct {
		change func(*Evidence)
		want   string
	}{
		"a follower":          {func(*Evidence) {}, "1"},
		"a broken follower":   {func(e *Evidence) { e.ControlPlanes.Value()[0].API = fact.No("") }, "0"},
		"an unknown follower": {func(e *Evidence) { e.ControlPlanes.Value()[0].API = fact.Maybe("") }, ""},
		"two that serve":      {withoutElection, "1"},
		"one that serves": {
			func(e *Evidence) { withoutElection(e); e.ControlPlanes.Value()[1].API = fact.No("") }, "0",
		},
	} {
		e := healthy()
		test.change(&e)
		text := Metrics(e, Evaluate(e))
		if got := regexp.MustCompile(`able_successors\{.*\} (.*)|$`).FindStringSubmatch(text)[1]; got != test.want {
			t.Errorf("%s: want %q in:\n%s", name, test.want, text)
		}
	}
}
