package status

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"vipboot.kubevip/module/internal/rollout"
)

func TestWhatCountsAsACrashLoop(t *testing.T) {
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for _, test := range []struct {
		pod  rollout.Pod
		want bool
	}{
		{rollout.Pod{State: "CrashLoopBackOff"}, true},
		{rollout.Pod{State: "Exited", Ended: now}, true},
		{rollout.Pod{State: "Running", Running: true, Restarts: 3, Started: now}, true},
		{rollout.Pod{State: "Running", Running: true, Restarts: 3, Started: now.Add(-time.Hour)}, false},
		{rollout.Pod{State: "ImagePullBackOff"}, false},
	} {
		problems := fmt.Sprint(Judge(Findings{Now: now, Sight: rollout.Sight{Watching: true, Pod: test.pod}}).Problems)
		if strings.Contains(problems, "crash loop") != test.want {
			t.Errorf("%+v gives %s", test.pod, problems)
		}
	}
}
