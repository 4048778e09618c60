package fact

import (
	"testing"
	"time"
)

func TestStuckSince(t *testing.T) {
	written := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for name, test := range map[string]struct {
		pod  Pod
		want bool
	}{
		"an exit":                        {Pod{State: Exited, Ended: written.Add(time.Second)}, true},
		"a crash loop":                   {Pod{State: BackedOff, Ended: written.Add(time.Second)}, true},
		"an exit in an earlier life":     {Pod{State: Exited, Ended: written.Add(-time.Minute)}, false},
		"the back-off after a handover":  {Pod{State: BackedOff}, false},
		"a slow pull":                    {Pod{State: "ContainerCreating"}, false},
		"a failed pull":                  {Pod{State: "ImagePullBackOff"}, true},
		"a pod that runs after its exit": {Pod{State: Running, Ended: written.Add(time.Second)}, false},
	} {
		if got := test.pod.StuckSince(written); got != test.want {
			t.Errorf("%s: stuck is %t", name, got)
		}
	}
}
