package lab

import (
	"errors"
	"reflect"
	"testing"
	"time"
)

func TestSummarize(t *testing.T) {
	down := errors.New("down")
	// One mark for each request, a second apart: x failed.
	for marks, want := range map[string]Outage{
		"...": {Requests: 3},
		".xx.x..": {
			Total: 3 * time.Second, Longest: 2 * time.Second, Failed: 3, Requests: 7, First: down,
			Gaps: []string{"00:00:01.00 down", "00:00:04.00 down"},
		},
		".x.xxx": {
			Total: 4 * time.Second, Longest: 3 * time.Second, Failed: 4, Requests: 6, First: down,
			Gaps: []string{"00:00:01.00 down", "00:00:03.00 down"},
		},
	} {
		var now time.Time
		var samples []*sample
		for _, mark := range marks {
			samples = append(samples, &sample{sent: now, err: map[rune]error{'x': down}[mark]})
			now = now.Add(time.Second)
		}
		if have := summarize(samples, now); !reflect.DeepEqual(have, want) {
			t.Errorf("%s: have %#v, want %#v", marks, have, want)
		}
	}
}
