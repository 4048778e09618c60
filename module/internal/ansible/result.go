package ansible

import (
	"errors"
	"strings"

	"vipboot.kubevip/module/internal/health"
	"vipboot.kubevip/module/internal/operation"
	"vipboot.kubevip/module/internal/settings"
	"vipboot.kubevip/module/internal/takeover"
)

// Result is the one JSON object that the module prints. The comments of its fields become the module's RETURN.
// A field without one is Ansible's own, or private to the role.
type Result struct {
	Changed  bool     `json:"changed"`
	Failed   bool     `json:"failed,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	Diff     *Diff    `json:"diff,omitempty"`
	// What was done, or why not.
	Message string `json:"msg,omitempty"`
	// The choice of the kubeconfig, as facts.
	Facts *Facts `json:"ansible_facts,omitempty"`
	// The manifest's path.
	Dest string `json:"dest,omitempty"`
	// Whether the run failed before its first write.
	Refused bool `json:"refused,omitempty"`
	// Whether the node is in its final state, so that the step after kubeadm has nothing to do.
	Final bool `json:"final,omitempty"`
	// Whether a playbook may go on to change the next node. It is false if the new pod could not be observed.
	Verified bool `json:"verified,omitempty"`
	// What a rollout or a handover has done, line by line.
	Report []string `json:"report,omitempty"`
	// The report of the step status.
	Status *health.Report `json:"status,omitempty"`
	// That report as headings and one row.
	Table [][]string `json:"table,omitempty"`
	// What the step import has read: the options of the node's Pod, with its passwords.
	Imported *takeover.Imported `json:"imported,omitempty"`

	NoInput bool `json:"no_input,omitempty"`
	operation.RelayOut
}

// Facts share no name with an input, because kubespray caches them for a day.
type Facts struct {
	// Whether this host is the one that runs kubeadm init.
	First bool `json:"kubevip_first_control_plane"`
	// The path of the kubeconfig that kube-vip mounts.
	Kubeconfig string `json:"kubevip_kubeconfig"`
	// One sentence on why.
	Reason string `json:"kubevip_reason"`
}

// Diff is what Ansible shows under --diff.
type Diff struct {
	BeforeHeader string `json:"before_header"`
	AfterHeader  string `json:"after_header"`
	Before       string `json:"before"`
	After        string `json:"after"`
}

// NewResult gives an operation's result the shape that Ansible expects.
func NewResult(out operation.Result, err error) Result {
	result := Result{
		Changed: out.Changed, Message: strings.Join(out.Notes, " "), Warnings: out.Warnings, Dest: out.Dest,
		Report: out.Report, Status: out.Status, Imported: out.Imported, RelayOut: out.Relay,
	}
	if err != nil {
		result.Failed, result.Message, result.Refused = true, err.Error(), errors.As(err, new(settings.Refusal))
		result.NoInput = errors.Is(err, errNoInput)
		return result
	}
	result.Verified, result.Final = out.Verified, out.Pod.Final && out.Relay.Next == ""
	if out.Pod.Kubeconfig != "" {
		result.Facts = &Facts{out.Pod.First, out.Pod.Kubeconfig, out.Pod.Reason}
	}
	if out.Before != "" || out.After != "" {
		result.Diff = &Diff{out.Dest, out.Dest, out.Before, out.After}
	}
	if out.Status != nil {
		result.Table = [][]string{health.Headings, out.Status.Row()}
	}
	return result
}
