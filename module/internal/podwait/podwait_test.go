package podwait

import (
	"testing"
	"time"

	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/manifest"
	"vipboot.kubevip/module/internal/run"
)

// seeing is a node whose manifest was written at second 100, and whose pod has run for that long since it started.
func seeing(started int64, running time.Duration) run.Observation {
	files := fact.Files{Manifest: manifest.Summary{PodHash: "new"}, ModTime: time.Unix(100, 0)}
	pod := fact.Pod{Summary: files.Manifest, State: fact.Running, Started: time.Unix(started, 0), UnchangedFor: running}
	self := fact.ControlPlane{Name: "cp1", Pod: fact.Present(pod), Kubelet: fact.Yes()}
	return run.Observation{View: &fact.View{Files: files, Cluster: fact.Cluster{
		Node: fact.Present("cp1"), Rights: fact.Yes(), ControlPlanes: fact.Present([]fact.ControlPlane{self}),
	}}}
}

func TestAPodThatRestartsBetweenTwoViews(t *testing.T) {
	for name, test := range map[string]struct {
		rollback    bool
		secondStart int64
		want        Outcome
	}{
		"a new pod that stays up":      {false, 101, Running},
		"a new pod that restarts":      {false, 103, PodFailed},
		"a restored pod that restarts": {true, 103, Running},
	} {
		w := Start(Request{
			Rollback: test.rollback, Policy: run.Policy{Timeout: time.Minute, Stable: 5 * time.Second},
		}, 0)
		if _, result := w.Next(seeing(101, 0)); result != nil {
			t.Fatalf("%s: it ends at once, with %v", name, result)
		}
		if _, result := w.Next(seeing(test.secondStart, 6*time.Second)); result == nil || result.Outcome != test.want {
			t.Errorf("%s: the result is %v", name, result)
		}
	}
}

func TestOnlyTheNewPodsOwnProcessShortensTheWait(t *testing.T) {
	for name, test := range map[string]struct {
		reported, process int64
		stable            bool
	}{
		"it has run for long enough": {101, 101, true},
		"it has not":                 {104, 104, false},
		"none runs":                  {101, 0, false},
		"the old pod's still runs":   {101, 99, false},
		"it is not the one reported": {105, 101, false},
	} {
		o := seeing(test.reported, 0)
		o.Time, o.ProcessStarted = time.Unix(107, 0), time.Unix(test.process, 0)
		w := Start(Request{Policy: run.Policy{Timeout: time.Minute, Stable: 5 * time.Second}}, 0)
		if _, result := w.Next(o); (result != nil) != test.stable {
			t.Errorf("%s: the result is %v", name, result)
		}
	}
}
