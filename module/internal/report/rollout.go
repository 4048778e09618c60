package report

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"vipboot.kubevip/module/internal/english"
	"vipboot.kubevip/module/internal/run"
	"vipboot.kubevip/module/internal/settings"
)

// Failures tells why the run has stopped, and how its rollbacks have ended. It is empty if the run has not failed.
func Failures(state run.State) string {
	var sentences []string
	for _, failure := range state.Failures {
		sentences = append(sentences, failure.Message)
	}
	for _, node := range state.Nodes {
		if node.RollbackNote != "" {
			sentences = append(sentences, node.RollbackNote)
		}
	}
	if holder := state.Summary.Holder; state.HasFailed() && state.Summary.FailedHandover && holder != "" &&
		state.Workflow != run.Drill {
		sentences = append(sentences, HoldsVIP.With(holder))
	}
	return strings.Join(sentences, " ")
}

// reporter is the one host that gives the cause of a failure, so that the operator reads it once.
func reporter(state run.State) string {
	initiator := state.Node(state.Summary.Initiator)
	if initiator == nil {
		return ""
	}
	other := state.Find(func(n *run.Node) bool { return n.Stage != "" && n.Reachable() })
	switch {
	case initiator.Reachable():
		return initiator.Host
	case other != nil:
		return other.Host
	}
	return ""
}

// RolloutError is one host's error for a rollout, or nil. changed means that the run has changed that host.
func RolloutError(state run.State, host string, changed bool) error {
	node, cause := state.Node(host), Failures(state)
	reporter := cmp.Or(reporter(state), host)
	if reporter != host {
		cause = "The result of " + reporter + " says why."
	}
	switch {
	case !state.Ended && reporter != host:
		return errors.New("the rollout was cut off, and the result of " + reporter + " says why; run again to finish")
	case !state.Ended:
		return errors.New(strings.TrimSpace("the rollout was cut off, as no control plane could be reached; " +
			"each node checks a pod that it has begun to change, and restores the previous manifest if that fails; " +
			"run again to finish. " + cause))
	case !state.HasFailed():
		return nil
	case !state.MayHaveWritten() && !changed:
		return settings.Refusal{cause}
	case node.Status == run.Pending && node.Reachable():
		cause += " " + host + " keeps its previous manifest."
	case node.HasNewManifest() && node.Touched && node.Change.CanRollBack:
		cause += " " + host + " keeps its new manifest."
	}
	return stoppedError{run.Rollout, cause}
}

// HandoverError is the error for a handover that one node has made alone, or nil.
func HandoverError(state run.State, changed bool) error {
	switch {
	case !state.HasFailed():
		return nil
	case !changed:
		return settings.Refusal{Failures(state)}
	}
	return stoppedError{run.Handover, Failures(state)}
}

// stoppedError is a run that has failed after its first change.
type stoppedError struct {
	operation run.Workflow
	cause     string
}

func (e stoppedError) Error() string { return fmt.Sprintf("The %s stopped. %s", e.operation, e.cause) }

// MostChanges is how many of them a sentence names.
const MostChanges = 5

// Rollout sums a rollout up. The first line says what it has changed, and any other what is true now.
func Rollout(state run.State) []string {
	summary := state.Summary
	var changes []string
	for _, node := range state.Nodes {
		if node.Touched || summary.Lines != nil {
			changes = run.Add(changes, node.Changes...)
		}
	}
	what := cmp.Or(english.AtMost(MostChanges, changes), "the Pod")
	switch {
	case state.HasFailed() || !state.Ended:
		return []string{"The rollout was not finished."}
	case summary.Lines != nil && changes != nil:
		return []string{"It would change " + what + ".", strings.Join(summary.Lines, " ")}
	case summary.Lines != nil:
		return []string{strings.Join(summary.Lines, " ")}
	case summary.Written == nil:
		return []string{"No manifest was changed."}
	}
	now := evidence(state)
	if summary.Holder != "" {
		now = HoldsVIP.With(summary.Holder) + " " + now
	}
	return []string{
		fmt.Sprintf("Changed %s on %s in %.0f s.", what, english.And(summary.Written), summary.Took.Seconds()), now,
	}
}

func evidence(state run.State) string {
	var served []string
	for _, node := range state.Nodes {
		if node.HandoversPassed > 0 {
			served = append(served, node.Host)
		}
	}
	switch {
	case served != nil:
		return "The new Pod has served it on " + english.And(served) + ", as checked from another node."
	case state.VIPIsBack:
		return "The change was forced, and the API answers on the VIP again."
	case len(state.VerifiedHashes) > 0:
		return "The new Pod has served it."
	case state.Any(func(n *run.Node) bool { return n.Status == run.Unobserved }):
		return "Not every new pod could be watched, and none was handed the VIP."
	}
	return "Each new pod runs, and none was handed the VIP."
}
