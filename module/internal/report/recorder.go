package report

import (
	"fmt"
	"strings"
	"time"

	"vipboot.kubevip/module/internal/run"
)

var verbs = map[run.Verb]string{
	run.TakeLock:           "take the lock",
	run.GrantRights:        "grant the rights",
	run.WriteManifest:      "write the manifest",
	run.CloseJournal:       "close the journal",
	run.RestoreManifest:    "restore the previous manifest",
	run.TransferLease:      "rewrite the lease",
	run.AddTemporaryVIP:    "add the temporary VIP",
	run.RemoveTemporaryVIP: "remove the temporary VIP",
	run.ReleaseVIP:         "release the VIP",
	run.AssignVIP:          "put the VIP back on the interface",
}

// ActionError tells of an action that is not optional.
func ActionError(host string, failed run.ActionError) string {
	return ActionFailed.With(host, verbs[failed.Verb], failed.Err)
}

// Recorder turns the events of one turn into a line, and into the progress that a terminal shows.
type Recorder struct {
	// Progress may be nil.
	Progress func(string)

	clauses []string
	shown   string
	// wait is what the turn has waited for since waitBegan.
	wait      string
	waitBegan time.Duration
}

// Record takes each event of the turn.
func (r *Recorder) Record(event run.Event) {
	r.timeWait(event)
	decision := event.Decision
	if decision.WaitingFor != "" {
		r.show("Waiting: " + decision.WaitingFor + ".")
	}
	if decision.Pause > 0 {
		r.add(decision.WaitingFor)
	}
	if event.Surveyed {
		r.add("looked at the VIP")
	}
	for _, action := range decision.Actions {
		r.recordAction(action)
	}
}

func (r *Recorder) recordAction(action run.Action) {
	switch action.Verb {
	case run.WriteManifest:
		r.add("wrote the manifest")
	case run.RestoreManifest:
		r.add("restored the previous manifest")
	case run.CloseJournal:
		r.add("accepted the change")
	case run.TransferLease:
		r.add("gave the lease to " + action.Transfer.Identity)
		r.show("Now offering the lease to " + action.Transfer.Identity + ".")
	case run.MoveEtcdLeader:
		r.add("gave the leadership of etcd to " + action.Member.Name)
	case run.AddTemporaryVIP:
		r.show("Now keeping a temporary copy of the VIP.")
	case run.ReleaseVIP:
		r.show("Now resetting the connections and releasing the VIP.")
	}
}

func (r *Recorder) timeWait(event run.Event) {
	wait := map[run.Activity]string{
		run.WaitingForPod: "for its pod", run.HandingOver: "for the VIP to move",
		run.Rejoining: "for its kube-vip to return",
	}[event.Activity]
	if wait == "" && event.Decision.Kind == run.Wait {
		wait = "while " + event.Decision.WaitingFor
	}
	if wait == r.wait {
		return
	}
	if took := event.At - r.waitBegan; r.wait != "" && took >= 2*time.Second {
		r.add(fmt.Sprintf("waited %.0f s %.200s", took.Seconds(), r.wait))
	}
	r.wait, r.waitBegan = wait, event.At
}

func (r *Recorder) add(clause string) { r.clauses = run.Add(r.clauses, clause) }

func (r *Recorder) show(line string) {
	if r.Progress != nil && line != r.shown {
		r.shown = line
		r.Progress(line)
	}
}

// Line says what the host has done in its turn.
func (r *Recorder) Line(host string) string {
	if r.clauses == nil {
		return host + " checked the state of the run"
	}
	return host + " " + strings.Join(r.clauses, ", ")
}
