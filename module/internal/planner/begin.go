package planner

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"vipboot.kubevip/module/internal/report"
	"vipboot.kubevip/module/internal/run"
)

// Opening is what a run begins with.
type Opening struct {
	Workflow run.Workflow `json:"workflow"`
	// Hosts are the control planes that the play can still call, and Batch those that have just made their first call.
	Hosts []string `json:"hosts"`
	Batch []string `json:"batch"`
	// Parts has what each host's latest first call has returned: a state with that one node.
	Parts []run.State `json:"parts"`
	// Failed lists the hosts whose latest call has failed, and Migration means that the rollout is a step of one.
	Failed    []string `json:"failed"`
	Migration bool     `json:"migration"`
	// Unreached says, by host, why a survey has failed.
	Unreached map[string]string `json:"unreached"`
}

// Part is a state with one node. A host brings it to a run by the role, or makes a run alone with it.
func Part(workflow run.Workflow, request run.Request) run.State {
	node := run.Node{Request: request, Status: run.Unchanged}
	if request.Stage != "" {
		node.Status = run.Pending
	}
	return run.State{Workflow: workflow, Nodes: []run.Node{node}, Summary: run.Summary{Initiator: request.Host}}
}

// Begin joins the hosts' parts.
func Begin(opening Opening) run.State {
	if opening.Workflow == run.Rollout {
		return beginRollout(opening)
	}
	return beginMaintenance(opening)
}

func beginRollout(opening Opening) run.State {
	state, nodes := run.State{Workflow: run.Rollout}, map[string]run.Node{}
	for _, part := range opening.Parts {
		// The part of a host outside the batch is from earlier.
		if node := part.Nodes[0]; slices.Contains(opening.Batch, node.Host) {
			nodes[node.Host], state.ServedVIPs = node, run.Add(state.ServedVIPs, part.ServedVIPs...)
		}
	}
	// So is its failure, which counts only if the host has left the play for it.
	refused := slices.DeleteFunc(slices.Clone(opening.Failed), func(host string) bool {
		return !slices.Contains(opening.Batch, host) && slices.Contains(opening.Hosts, host)
	})
	for _, host := range opening.Hosts {
		node, brought := nodes[host]
		if !brought {
			node = run.Node{Request: run.Request{Host: host}, Status: run.Unchanged}
		}
		state.Nodes = append(state.Nodes, node)
	}
	if len(refused) > 0 {
		state.Fail(run.Aborted, report.RefusedOn.With(strings.Join(refused, " and ")))
	}
	return state
}

func beginMaintenance(opening Opening) run.State {
	state := run.State{Workflow: opening.Workflow}
	request, unreached := &state.Maintenance, slices.Sorted(maps.Keys(opening.Unreached))
	for _, part := range opening.Parts {
		state.Nodes = append(state.Nodes, part.Nodes...)
		state.ServedVIPs = run.Add(state.ServedVIPs, part.ServedVIPs...)
		request.BestEffort = state.Workflow != run.Drill && (request.BestEffort || part.Maintenance.BestEffort)
	}
	switch state.Workflow {
	case run.Vacate:
		request.Unsurveyed = map[string]string{}
		for _, node := range state.Nodes {
			request.From = append(request.From, node.Host)
		}
		for _, host := range unreached {
			request.From = append(request.From, host)
			request.Unsurveyed[host] = strings.TrimSuffix(opening.Unreached[host], ".")
		}
	case run.Drill:
		for _, host := range unreached {
			cause := report.NotExamined.With(opening.Unreached[host])
			request.Attempts = append(request.Attempts,
				run.Attempt{Node: host, Cause: cause, Remedy: report.CorrectOrLimit})
		}
	case run.Handover:
		for _, part := range opening.Parts {
			request.From = run.Add(request.From, part.Maintenance.From...)
			request.To = cmp.Or(request.To, part.Maintenance.To)
			if to := part.Maintenance.To; to != "" && to != request.To && !state.HasFailed() {
				state.Fail(run.Aborted, report.TwoSuccessors.With(request.To, to))
			}
		}
	}
	return state
}

// New opens a host's turn. lost says, by host, why the calls that came before it have failed.
func New(state run.State, host string, lost map[string]string, policy run.Policy) Planner {
	state.Turns++
	state.Nodes = slices.Clone(state.Nodes)
	for index := range state.Nodes {
		node := &state.Nodes[index]
		if node.Host == host || lost[node.Host] == "" {
			continue
		}
		node.Unreachable = lost[node.Host]
		if state.Strategy != "" || state.Workflow.MovesLeases() || node.Status == run.Pending {
			state.Fail(run.HostLost, report.HostLost.With(node.Host, node.Unreachable))
		}
	}
	return Planner{State: state, Policy: policy}
}

// NextHosts lists whom to call for the next turn: that host, the same again,
// and then anyone who can be told that it is lost.
func NextHosts(state run.State, next string) []string {
	hosts := []string{next, next}
	for _, node := range state.Nodes {
		if node.Host != next && node.Reachable() {
			hosts = append(hosts, node.Host)
		}
	}
	return hosts
}
