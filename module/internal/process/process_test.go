package process

import (
	"context"
	"os/exec"
	"testing"
	"time"

	"vipboot.kubevip/module/internal/clock"
)

func TestOnlyTheProcessWithAllOfTheSettingsIsStopped(t *testing.T) {
	start := func(lease string) func(Process) bool {
		sleeper := exec.CommandContext(t.Context(), "sleep", "100.25")
		sleeper.Env = []string{"svc_leasename=" + lease, "test=" + t.TempDir()}
		if err := sleeper.Start(); err != nil {
			t.Fatal(err)
		}
		go func() { _ = sleeper.Wait() }()
		matches := With([]string{"100.25"}, map[string]string{"svc_leasename": lease, "test": sleeper.Env[1][5:]})
		if !clock.Poll(t.Context(), time.Millisecond, time.Minute, func() bool { return Find(matches) != nil }) {
			t.Fatal("the process is not found")
		}
		return matches
	}
	ours, theirs := start("ours"), start("theirs")
	Stop(context.Background(), Find(ours))
	if Find(ours) != nil || len(Find(theirs)) != 1 {
		t.Errorf("ours is %v, and theirs %v", Find(ours), Find(theirs))
	}
	if found := Find(With(nil, nil)); found != nil {
		t.Errorf("a manifest that is missing matches %v", found)
	}
}
