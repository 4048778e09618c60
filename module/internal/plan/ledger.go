package plan

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"vipboot.kubevip/module/internal/fact"
)

// Ledger is all that a run remembers. Ansible carries it from node to node, so it holds no secret.
// Losing it is safe: each node's journal is the truth about that node.
type Ledger struct {
	// Run names the run in the lock, and Owner tells people whose it is.
	Run     string   `json:"run"`
	Owner   string   `json:"owner"`
	Members []Member `json:"members"`
	Turns   int      `json:"turns"`
	Busy    Busy     `json:"busy,omitzero"`
	// Goal is zero in a rollout.
	Goal  Goal  `json:"goal,omitzero"`
	Story Story `json:"story,omitzero"`

	// Approach is set once every member is surveyed.
	Approach Approach `json:"approach,omitempty"`
	// Answered lists the VIPs on which the API was seen to answer, from outside their holder.
	Answered []string `json:"answered,omitempty"`
	// Proven lists the shapes of the Pods that have served.
	Proven []string `json:"proven,omitempty"`

	// Witness is the host that looks for the VIP after a forced change, and Witnessed means that it has seen it.
	Witness   string `json:"witness,omitempty"`
	Witnessed bool   `json:"witnessed,omitempty"`

	Failure string `json:"failure,omitempty"`
	// Blocked means that the cluster's state is the cause of that, and that nothing is known against the change.
	Blocked bool `json:"blocked,omitempty"`
	// VIPLost means that the VIP went away, and no one pod is to blame.
	VIPLost bool `json:"vip_lost,omitempty"`
	// PathLost means that a change has cost a node a path that it had.
	PathLost bool `json:"path_lost,omitempty"`
	Ended    bool `json:"ended,omitempty"`

	Task Task `json:"-"`
}

// Busy is what the run has seen of another run's lock.
type Busy struct {
	Version string `json:"version"`
	// Still counts the pauses since that version was first read, and Pauses all of them.
	Still  int `json:"still"`
	Pauses int `json:"pauses"`
}

// Approach is how a run changes nodes.
type Approach string

// The approaches.
const (
	// Guarded changes one node at a time, proves the change, and restores on failure.
	Guarded Approach = "guarded"
	// Repair writes every node and then waits, since the VIP is down or the run is forced.
	Repair Approach = "repair"
)

// Ticket is what a host's own call tells the run.
type Ticket struct {
	Host string `json:"host"`
	// Stage names the options that the host has frozen for this run, and Shape their Pod. Both are "" if it has no change.
	Stage string `json:"stage,omitempty"`
	Shape string `json:"shape,omitempty"`
	// Stamp is that of the manifest as the run last saw it.
	Stamp   string `json:"stamp,omitempty"`
	Refused bool   `json:"refused,omitempty"`
	// Force means that the operator accepts the outage of writing all nodes at once.
	Force bool `json:"force,omitempty"`
	// Dest and Port say where the manifest and the API server are, for a node that has stored no settings.
	Dest string `json:"dest,omitempty"`
	Port int64  `json:"port,omitempty"`
}

// Member is a control plane that the run can call.
type Member struct {
	Ticket
	Survey `json:"survey"`
	State  State `json:"state,omitempty"`
	// Change is the journal's entry for the manifest that this run wrote or took up, less its digests.
	Change fact.Journal `json:"change,omitzero"`
	// Touched means that this run has written the manifest.
	Touched bool `json:"touched,omitempty"`
	// Proofs counts the handovers that its new pod has passed.
	Proofs int `json:"proofs,omitempty"`
	// Vacated means that it has handed over what it could, and Cleared that a stray address was taken off it or a lost one put back.
	Vacated bool `json:"vacated,omitempty"`
	Cleared bool `json:"cleared,omitempty"`
	// Announces means that it had a path when it last looked. If it had none, Mute says why.
	Announces bool   `json:"announces,omitempty"`
	Mute      string `json:"mute,omitempty"`
	// Had lists the paths that it had before its change.
	Had []string `json:"had,omitempty"`
	// Bridged means that a bridge stands there, and BridgeStays that the run has given up on ending it.
	Bridged     bool `json:"bridged,omitempty"`
	BridgeStays bool `json:"bridge_stays,omitempty"`
	// Lost says why the host can no longer be called.
	Lost string `json:"lost,omitempty"`
	// Unverified means that its new pod could not be watched.
	Unverified bool     `json:"unverified,omitempty"`
	Notes      []string `json:"notes,omitempty"`
	Warnings   []string `json:"warnings,omitempty"`
}

// State is how far a member's change has come. It is "" for a member that has none.
type State string

// The states, in their order.
const (
	Pending State = "pending"
	// Written: the manifest is in place, and its pod is awaited.
	Written State = "written"
	// Running: the pod runs, and is not yet proven.
	Running State = "running"
	// Proven: only the journal is left to close.
	Proven State = "proven"
	Done   State = "done"
	// Undo: the previous manifest must come back. Undone: it has, and its pod is awaited.
	Undo     State = "undo"
	Undone   State = "undone"
	Restored State = "restored"
)

// Task is what the node is in the middle of. A call does not return before it is over.
type Task struct {
	// Since is when the run last got further, and Renewed when it last wrote the lock.
	Since, Renewed               time.Duration
	Fenced                       bool
	Granted, Cleared, Reassigned bool
	// Tried says, by Node, how a successor failed to serve.
	Tried  map[string]string
	Watch  Watch
	Move   Move
	Return Return
}

// Look is what the next view must hold. The zero Look is all but the log.
type Look struct {
	// Hurried leaves out all but the Leases and the link, which are quick to read, and what Probe asks for.
	Hurried bool
	fact.Probe
	// Quiet does not ask the link about the Services, of which there may be hundreds.
	Quiet, Log bool
}

// Look is what the task needs to see.
func (t Task) Look() Look {
	move, phase := t.Move, t.Move.Phase
	probe := fact.Probe{Dial: phase == checked || phase == settling, Outside: phase == leading && !move.Routed}
	if move.Routed {
		probe.Outside = phase == pointed || phase == alone || phase == rerouted || (phase == settling && move.Down)
	} else if phase != "" {
		probe.Machine = move.Machine
	}
	return Look{
		Hurried: phase != "" && !t.Watch.On, Probe: probe,
		Quiet: t.Watch.On || t.Return.On || (phase != "" && phase != leading && phase != settling), Log: t.Watch.On,
	}
}

// NewLedger starts a run. The hosts are those that can be called. A refused ticket counts wherever it is from.
func NewLedger(run, owner string, hosts []string, tickets []Ticket) Ledger {
	ledger := Ledger{Run: run, Owner: owner}
	var refused []string
	for _, ticket := range tickets {
		if ticket.Refused {
			refused = append(refused, ticket.Host)
		}
	}
	if len(refused) > 0 {
		ledger.Failure = "The run was refused on " + strings.Join(refused, " and ") + ". Correct that, and run again."
	}
	for _, host := range hosts {
		member := Member{Ticket: Ticket{Host: host}}
		if at := slices.IndexFunc(tickets, func(t Ticket) bool { return t.Host == host }); at >= 0 {
			member.Ticket = tickets[at]
		}
		if member.Stage != "" {
			member.State = Pending
		}
		ledger.Members = append(ledger.Members, member)
	}
	return ledger
}

// Member finds a host's entry, or gives nil.
func (l *Ledger) Member(host string) *Member {
	return l.find(func(m *Member) bool { return m.Host == host })
}

func (l *Ledger) find(match func(*Member) bool) *Member {
	for index := range l.Members {
		if match(&l.Members[index]) {
			return &l.Members[index]
		}
	}
	return nil
}

// first is the first member in that state that can be called.
func (l *Ledger) first(state State) *Member {
	return l.find(func(m *Member) bool { return m.State == state && m.Lost == "" })
}

// Touched reports whether the run has written any manifest.
func (l *Ledger) Touched() bool {
	return l.find(func(m *Member) bool { return m.Touched || (m.Lost != "" && m.State != "" && l.Approach != "") }) != nil
}

// Route lists whom to call for the next turn: the host, once more, and then anyone who can take the news that it is lost.
func (l *Ledger) Route(next string) []string {
	route := []string{next, next}
	for _, member := range l.Members {
		if member.Host != next && member.Lost == "" {
			route = append(route, member.Host)
		}
	}
	return route
}

// Arrive opens a host's turn. lost says why the calls before it on the route failed.
func (l *Ledger) Arrive(host string, lost map[string]string) {
	l.Turns++
	l.Task = Task{}
	l.Members = slices.Clone(l.Members)
	for index := range l.Members {
		if member := &l.Members[index]; member.Host != host && lost[member.Host] != "" {
			member.Lost = lost[member.Host]
			// It may be in the middle of a write or a handover, so nothing is undone around it.
			if l.Approach != "" || l.Goal.Kind != "" || member.State == Pending {
				l.Blocked = false
				l.Failure = strings.TrimSpace(fmt.Sprintf("%s %s could not be reached in its turn (%s). If it had begun, it goes on by itself, "+
					"and undoes what fails. Run again to finish.", l.Failure, member.Host, member.Lost))
			}
		}
	}
}

// Stop fails the run. What is in flight and can be undone will be, and so will what may have the same fault unseen.
func (l *Ledger) Stop(cause string) {
	l.Failure, l.Blocked = strings.TrimSpace(l.Failure+" "+cause), false
	for index := range l.Members {
		member := &l.Members[index]
		suspect := (l.VIPLost && !slices.Contains(l.Proven, member.Shape)) || (l.PathLost && member.Mute != "")
		if member.Change.Guarded && (member.State == Written || member.State == Running || (member.State == Done && member.Touched && suspect)) {
			member.State = Undo
		}
	}
}

// add never writes into a list that an earlier ledger shares.
func add(list []string, item string) []string {
	if slices.Contains(list, item) {
		return list
	}
	return append(slices.Clip(list), item)
}
