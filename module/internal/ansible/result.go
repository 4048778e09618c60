package ansible

import (
	"errors"
	"strings"

	"vipboot.kubevip/module/internal/adopt"
	"vipboot.kubevip/module/internal/health"
	"vipboot.kubevip/module/internal/plan"
	"vipboot.kubevip/module/internal/settings"
	"vipboot.kubevip/module/internal/steps"
)

// Result is the one JSON object that the module prints. The doc tags become the module's RETURN.
type Result struct {
	Changed  bool     `json:"changed"`
	Failed   bool     `json:"failed,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	Diff     *Diff    `json:"diff,omitempty"`
	Message  string   `json:"msg,omitempty" doc:"What was done, or why not."`
	Facts    *Facts   `json:"ansible_facts,omitempty" doc:"The decision, as facts."`
	Dest     string   `json:"dest,omitempty" doc:"The manifest's path."`
	Refused  bool     `json:"refused,omitempty" doc:"Whether the run failed before its first write."`
	NoInput  bool     `json:"no_input,omitempty" doc:"Whether the arguments were empty, as they are where a connection drops standard input."`
	Final    bool     `json:"final,omitempty" doc:"Whether the node is in its final state, so that the step after kubeadm has nothing to do."`

	Next     string `json:"next,omitempty" choices:"inventory,peers,join,rollout,forecast,witness" doc:"What the step leaves to the role."`
	Rank     *int   `json:"rank,omitempty" doc:"The node's place for a playbook that orders the nodes itself, lowest first."`
	Verified bool   `json:"verified,omitempty" doc:"Whether the next node may be changed."`
	Backup   string `json:"backup,omitempty" doc:"The file that holds the manifest that was replaced."`
	VIPLost  bool   `json:"vip_lost,omitempty" doc:"Whether the VIP did not come back, so that every changed node must be restored."`

	Status *health.Report `json:"status,omitempty" doc:"The report of the status step."`
	Table  [][]string     `json:"table,omitempty" doc:"That report as headings and one row."`
	Report []string       `json:"report,omitempty" doc:"What a rollout, a handover, a drill or an import has done, line by line."`

	Ticket *plan.Ticket `json:"ticket,omitempty" doc:"For the role to relay. What this host asks of the rollout."`
	Ledger *plan.Ledger `json:"ledger,omitempty" doc:"For the role to relay. How far the rollout has come."`
	Route  []string     `json:"route,omitzero" doc:"For the role to relay. Whom to call for the next turn, until one answers."`
	Claim  *steps.Peer  `json:"claim,omitempty" doc:"For the role to relay. The addresses and leases of the node's manifest."`

	Imported  *adopt.Imported  `json:"imported,omitempty" doc:"For the role to relay. The variables of the node's Pod, with its passwords."`
	Documents *adopt.Documents `json:"documents,omitempty" doc:"The merged variables as YAML, for the group and by host, with their passwords."`
}

// Facts share no name with an input, because kubespray caches them for a day.
type Facts struct {
	First      bool   `json:"kubevip_first_control_plane" doc:"Whether this host is the one that runs kubeadm init."`
	Kubeconfig string `json:"kubevip_kubeconfig" doc:"The path of the kubeconfig that kube-vip mounts."`
	Reason     string `json:"kubevip_reason" doc:"One sentence on why."`
}

// Diff is what Ansible shows under --diff.
type Diff struct {
	BeforeHeader string `json:"before_header"`
	AfterHeader  string `json:"after_header"`
	Before       string `json:"before"`
	After        string `json:"after"`
}

// NewResult words an outcome for Ansible.
func NewResult(out steps.Outcome, err error) Result {
	result := Result{
		Changed: out.Changed, Message: strings.Join(out.Notes, " "), Warnings: out.Warnings, Dest: out.Dest, Next: out.Next,
		Backup: out.Backup, VIPLost: out.VIPLost, Status: out.Status,
		Ticket: out.Ticket, Ledger: out.Ledger, Route: out.Route, Claim: out.Claim, Rank: out.Rank, Report: out.Report,
		Imported: out.Imported, Documents: out.Documents,
	}
	if err != nil {
		result.Failed, result.Message, result.Refused = true, err.Error(), errors.As(err, new(settings.Refusal))
		result.NoInput = errors.Is(err, errNoInput)
		return result
	}
	result.Verified, result.Final = out.Verified, out.Decision.Final && (out.Next == "" || out.Next == steps.NextForecast)
	if out.Decision.Kubeconfig != "" {
		result.Facts = &Facts{out.First, out.Decision.Kubeconfig, out.Decision.Reason}
	}
	if out.Before != "" || out.After != "" {
		result.Diff = &Diff{out.Dest, out.Dest, out.Before, out.After}
	}
	if out.Status != nil {
		result.Table = [][]string{health.Headings, out.Status.Row()}
	}
	return result
}
