// Package migration decides how a live cluster moves to a new endpoint. It does no I/O.
//
// A run goes in rounds. Every host is surveyed, the first phase that has something to do gives its steps, and the role
// takes those. Each phase finds its work in the surveys, so a run that was killed at any point goes on when it is run
// again, and the way back is a move like any other.
package migration

import (
	"cmp"
	"reflect"
	"slices"
)

// A phase gives nil if it has nothing to do. Check mode joins the steps of all phases.
type phase struct {
	name   string
	decide func(*planner) *Plan
	// needsEarlierSteps means that check mode cannot tell its outcome.
	needsEarlierSteps bool
}

// The phases after whose failure keepalived comes back.
const (
	startingBesideKeepalived = "start beside keepalived"
	stoppingKeepalived       = "stop keepalived"
	serving                  = "serve"
)

var phases = []phase{
	{name: "check", decide: (*planner).refuseWhatCannotWork},
	{name: "record", decide: (*planner).recordMove},
	{name: "certificates", decide: (*planner).addCertificateNames},
	{name: startingBesideKeepalived, decide: (*planner).startBesideKeepalived},
	{name: stoppingKeepalived, decide: (*planner).stopKeepalived},
	// This comes up again once the nodes are repointed, because kube-vip mounts one of those kubeconfigs.
	{name: serving, decide: (*planner).serveAllAddresses},
	{name: "disable keepalived", decide: (*planner).disableKeepalived},
	{name: "prove", decide: (*planner).proveEndpoint, needsEarlierSteps: true},
	{name: "nodes", decide: (*planner).repointNodes},
	{name: "ConfigMaps", decide: (*planner).repointConfigMaps},
	{name: "workloads", decide: (*planner).restartWorkloads},
	{name: "wait", decide: (*planner).waitForOperator},
	{name: "drop", decide: (*planner).dropPreviousAddresses},
	{name: "leftovers", decide: (*planner).releaseLeftovers},
	{name: "forget", decide: (*planner).forgetMove},
}

// Request is one round's evidence.
type Request struct {
	Nodes []Node `json:"nodes"`
	// ControlPlanes are the inventory's hosts, and Unreached says why a host of the play has no survey.
	ControlPlanes []string          `json:"control_planes"`
	Unreached     map[string]string `json:"unreached"`
	// Last is the plan of the round before, and Failure why that was not carried out in full.
	Last    Plan   `json:"last"`
	Failure string `json:"failure"`
	Check   bool   `json:"-"`
}

// Plan is one round's work: the steps in their order, or a rollout. With neither, the hosts are surveyed again.
type Plan struct {
	Round  int    `json:"round"`
	Phase  string `json:"phase"`
	Target Target `json:"target"`

	Steps   []Step   `json:"steps,omitempty"`
	Rollout *Rollout `json:"rollout,omitempty"`
	// Changed means that this round or an earlier one has had work.
	Changed bool `json:"changed,omitempty"`

	// Ended means that no round follows. Report is then for the operator, and Failure is empty if all has gone well.
	Ended   bool     `json:"ended,omitempty"`
	Report  []string `json:"report,omitempty"`
	Failure string   `json:"failure,omitempty"`
}

// Action is what a step does.
type Action string

// The actions.
const (
	StoreRecord       Action = "store record"
	DeleteRecord      Action = "delete record"
	AddNames          Action = "add names"
	StopKeepalived    Action = "stop keepalived"
	DisableKeepalived Action = "disable keepalived"
	RestoreKeepalived Action = "restore keepalived"
	RepointNode       Action = "repoint node"
	RepointConfigMap  Action = "repoint ConfigMap"
	RestartWorkload   Action = "restart workload"
	ReleaseAddresses  Action = "release addresses"
)

// Step is one call on one host.
type Step struct {
	Host        string `json:"host"`
	ManifestDir string `json:"manifest_dir"`
	Action      Action `json:"action"`
	// Text says what it does, in the imperative.
	Text string `json:"text"`
	// Subjects are the files, the object, the names or the addresses that it is about.
	Subjects []string `json:"subjects,omitempty"`
	Record   *Record  `json:"record,omitempty"`
	// Alone means that no kube-vip serves yet, because this is the only control plane.
	Alone bool `json:"alone,omitempty"`
	// Interface and Mask are as in ControlPlane.
	Interface string `json:"interface,omitempty"`
	Mask      string `json:"mask,omitempty"`
}

// Rollout is an ordinary one, with these additions to the inventory.
type Rollout struct {
	Text string `json:"text"`
	// Previous and Adopted are as in Target. Skipped are the hosts that get no kube-vip yet.
	Previous []string `json:"previous,omitempty"`
	Adopted  []string `json:"adopted,omitempty"`
	Skipped  []string `json:"skipped,omitempty"`
}

type planner struct {
	Request
	// nodes are the hosts that are Nodes of the cluster, the control planes first.
	nodes, controlPlanes []Node
	// notJoined are control planes of the inventory's that are yet to be added.
	notJoined []string
	inventory Inventory
	cluster   Cluster
	record    Record
	target    Target
}

// Far more than any move needs.
const mostRounds = 40

// Next gives the plan of one round.
func Next(request Request) Plan {
	p := planner{Request: request, target: request.Last.Target}
	plan := p.decide()
	plan.Round, plan.Target = request.Last.Round+1, p.target
	plan.Changed = request.Last.Changed || plan.Steps != nil || plan.Rollout != nil || plan.Changed
	if plan.Rollout != nil {
		plan.Rollout.Skipped = append(plan.Rollout.Skipped, p.notJoined...)
	}
	return *plan
}

func (p *planner) decide() *Plan {
	if plan := p.readSurveys(); plan != nil {
		return plan
	} else if p.Failure != "" {
		return p.giveUp(p.Last.Phase, p.Failure)
	} else if p.Last.Round >= mostRounds {
		return p.fail(keepsChanging)
	}
	p.target = p.findTarget()
	if slices.ContainsFunc(p.nodes, func(node Node) bool { return node.Target != p.target.Digest() }) {
		return &Plan{}
	} else if p.Check {
		return p.describe()
	}
	for _, next := range phases {
		plan := next.decide(p)
		if plan == nil {
			continue
		}
		plan.Phase = next.name
		if plan.Ended || next.name != p.Last.Phase || !reflect.DeepEqual(plan.work(), p.Last.work()) {
			return plan
		}
		// A phase that only waits has said for what, and has had one more look.
		return p.giveUp(next.name, cmp.Or(plan.Failure, hadNoEffect.With(plan.work()[0])))
	}
	return &Plan{Ended: true, Report: []string{p.summary()}}
}

// work has one line for each thing that the plan does. It is never empty.
func (plan Plan) work() (lines []string) {
	for _, step := range plan.Steps {
		lines = append(lines, step.Text)
	}
	if plan.Rollout != nil {
		lines = append(lines, plan.Rollout.Text)
	}
	return append(lines, "")
}

func (p *planner) describe() *Plan {
	all := &Plan{Ended: true}
	for _, next := range phases {
		var plan *Plan
		if !next.needsEarlierSteps {
			plan = next.decide(p)
		}
		if plan == nil {
			continue
		}
		work := plan.work()
		all.Report = slices.Concat(all.Report, work[:len(work)-1], plan.Report)
		all.Changed = all.Changed || len(work) > 1
		if plan.Ended {
			all.Failure = plan.Failure
			return all
		}
	}
	if !all.Changed {
		all.Report = []string{p.summary()}
	}
	return all
}

// fail ends the run where it stands.
func (p *planner) fail(cause string) *Plan {
	if p.Last.Changed {
		return &Plan{Ended: true, Failure: sentence(cause) + " " + stoppedHalfway}
	}
	return &Plan{Ended: true, Failure: nothingChanged + " " + sentence(cause)}
}

// giveUp is for a phase that has failed.
func (p *planner) giveUp(phase, cause string) *Plan {
	takingOver := slices.Contains([]string{startingBesideKeepalived, stoppingKeepalived, serving}, phase)
	if takingOver && p.isAdopting() && p.record.FromKeepalived {
		return p.restoreKeepalived(cause)
	}
	return p.fail(cause)
}

func (node Node) step(action Action, text string, subjects ...string) Step {
	step := Step{Host: node.Host, ManifestDir: node.ManifestDir, Action: action, Text: text, Subjects: subjects}
	if own := node.ControlPlane; own != nil {
		step.Interface, step.Mask = own.Interface, own.Mask
	}
	return step
}

func steps(all []Step) *Plan {
	if all == nil {
		return nil
	}
	return &Plan{Steps: all}
}
