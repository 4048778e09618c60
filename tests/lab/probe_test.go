package lab

import (
	"errors"
	"testing"
	"time"
)

func TestSummarize(t *testing.T) {
	down := errors.New("down")
	// One mark for each request, a second apart: x failed.
	for marks, want := range map[string]Outage{
		"...":     {Requests: 3},
		".xx.x..": {Total: 3 * time.Second, Longest: 2 * time.Second, Failed: 3, Requests: 7, First: down},
		".x.xxx":  {Total: 4 * time.Second, Longest: 3 * time.Second, Failed: 4, Requests: 6, First: down},
	} {
		var now time.Time
		var samples []*sample
		for _, mark := range marks {
			samples = append(samples, &sample{sent: now, err: map[rune]error{'x': down}[mark]})
			now = now.Add(time.Second)
		}
		if have := summarize(samples, now); have != want {
			t.Errorf("%s: have %s, want %s", marks, have, want)
		}
	}
}
