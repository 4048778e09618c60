// Package agent runs one node's turn: it observes, asks the planner, and acts, until the turn is over.
package agent

import (
	"fmt"
	"time"

	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/manifest"
	"vipboot.kubevip/module/internal/plan"
)

// Files is the node's manifest, with its journal and backups.
type Files interface {
	Manifest() Manifest
	// Write replaces the manifest, or removes it for the zero Manifest.
	Write(Manifest) error
	// Restart makes the kubelet replace the pod by one that is the same, but has no back-off.
	Restart() error
	// Journal is nil if there is none that can be read, and SetJournal removes it for nil.
	Journal() *fact.Journal
	SetJournal(*fact.Journal) error
	BackUp() (name string, err error)
	Backup(name string) (Manifest, error)
	// Log is what a pod last said about a fault, without passwords.
	Log(pod fact.Pod) string
}

// Manifest is a manifest's text with what the loop needs to know of it.
type Manifest struct {
	Text    []byte
	Digest  string
	Summary manifest.Summary
	Written time.Time
}

// API is the cluster. A write to a Lease works only if that still has the given version.
type API interface {
	Cluster(running manifest.Summary) fact.Cluster
	Services(claim manifest.Claim) fact.Fact[[]fact.Service]
	// Leases answers in the order of the names.
	Leases(names []string) []fact.Fact[fact.Lease]
	Offer(name, version, holder string, duration time.Duration) (fact.Lease, error)
	Lock() fact.Fact[fact.Lock]
	SetLock(fact.Lock) error
	Unlock(version string) error
	Nudge() error
	// SetFailure marks a Node, or unmarks it for the zero failure.
	SetFailure(node string, failure fact.HandoverFailure) error
}

// Network is the node's addresses and its link.
type Network interface {
	// Addresses looks at the VIPs, which lie where the claim says.
	Addresses(vips []string, claim manifest.Claim, probe fact.Probe) []fact.Address
	// Carried lists the Services' addresses that this node has. With ask it also asks the link about them.
	Carried(services []fact.Service, claim manifest.Claim, ask bool) []fact.Address
	Paths(claim manifest.Claim) fact.Fact[[]string]
	Passes(check manifest.APICheck) fact.Flag
	Bridge(addresses []fact.Address, lasting bool) error
	// Point announces each bridged address for its machine, or else for this node. With quiet it only answers for this node.
	Point(machines map[string]string, quiet bool) error
	Aim(addresses []fact.Address, machines map[string]string) error
	Sweep(addresses []fact.Address) error
	Reassign(addresses []fact.Address, claim manifest.Claim) error
	// Neighbour is whether one of the machines answers on a link.
	Neighbour(link string, machines []string) fact.Flag
	// Machine is the hardware address that this node last reached an IP on, or "".
	Machine(ip string) string
	// Unbridge with release also resets the connections first, and leaves no copy of the addresses.
	Unbridge(addresses []fact.Address, release bool) error
}

// Change is what this node should run. It is zero on a node that only helps.
type Change struct {
	Wanted  Manifest
	Differs bool
	// Objections are the reasons not to make it while kube-vip serves.
	Objections []string
	Grant      func() error
}

// Agent is one call on one node.
type Agent struct {
	Host    string
	Files   Files
	API     API
	Network Network
	Change  Change
	Policy  plan.Policy
	// Trace, if set, is shown each decision, with the view and the ledger that it was made from.
	Trace func(*fact.View, plan.Ledger, plan.Decision)

	started time.Time
	memory  fact.Memory
	// These stand in for what a hurried look leaves out.
	node     fact.Fact[string]
	services fact.Fact[[]fact.Service]
}

const (
	pause        = 400 * time.Millisecond
	hurriedPause = 100 * time.Millisecond
)

// Turn does all that is this node's to do, and gives the decision that ends its turn.
func (a *Agent) Turn(ledger plan.Ledger) (plan.Decision, plan.Ledger) {
	var fault plan.Fault
	var view *fact.View
	for {
		look := ledger.Task.Look()
		if view == nil {
			view = a.Observe(look)
		}
		decision, next := plan.Next(view, fault, ledger, a.Policy)
		if a.Trace != nil {
			a.Trace(view, ledger, decision)
		}
		if fault = a.act(view, next, decision.Actions); fault.Verb == "" {
			ledger = next
		}
		switch {
		case fault.Verb != "":
			time.Sleep(hurriedPause)
		case decision.Kind == plan.Pass, decision.Kind == plan.End:
			return decision, ledger
		case decision.Kind == plan.Wait && look.Hurried:
			time.Sleep(hurriedPause)
		case decision.Kind == plan.Wait:
			time.Sleep(pause)
		case len(decision.Actions) == 0 && look == ledger.Task.Look():
			// Only the ledger has changed, so the view still holds.
			continue
		}
		view = nil
	}
}

// JournalOf gives the journal if it is about the present manifest.
func JournalOf(files Files) *fact.Journal {
	journal := files.Journal()
	if journal == nil {
		return nil
	}
	if digest := files.Manifest().Digest; digest == "" || (journal.Digest != digest && journal.Replaces != digest) {
		return nil
	}
	return journal
}

func (a *Agent) act(view *fact.View, ledger plan.Ledger, actions []plan.Action) plan.Fault {
	for _, action := range actions {
		if err := a.do(view, ledger, action); err != nil && !action.Verb.Optional() {
			return plan.Fault{Verb: action.Verb, Cause: err.Error()}
		}
	}
	return plan.Fault{}
}

func (a *Agent) do(view *fact.View, ledger plan.Ledger, action plan.Action) error {
	switch action.Verb {
	case plan.Lock, plan.Renew:
		return a.API.SetLock(fact.Lock{Run: ledger.Run, Owner: ledger.Owner, Version: view.Lock.Value().Version})
	case plan.Unlock:
		return a.API.Unlock(view.Lock.Value().Version)
	case plan.Grant:
		return a.Change.Grant()
	case plan.Write:
		return a.write(action)
	case plan.Restart:
		return a.Files.Restart()
	case plan.Accept:
		return a.Files.SetJournal(nil)
	case plan.Restore:
		return a.restore(action.Target)
	case plan.Nudge:
		return a.API.Nudge()
	case plan.Offer:
		lease, err := a.API.Offer(action.Lease, view.Election(action.Lease).Lease.Value().Version, action.Target, view.Claim().Duration)
		if err == nil {
			a.memory.Wrote(action.Lease, lease, time.Since(a.started))
		}
		return err
	case plan.Bridge:
		return a.Network.Bridge(action.Addresses, action.Lasting)
	case plan.Point, plan.Hush:
		return a.Network.Point(action.Machines, action.Verb == plan.Hush)
	case plan.Aim:
		return a.Network.Aim(action.Addresses, action.Machines)
	case plan.Reassign:
		return a.Network.Reassign(action.Addresses, view.Claim())
	case plan.Mark:
		return a.API.SetFailure(action.Target, action.Failure)
	case plan.Sweep:
		return a.Network.Sweep(view.Addresses)
	case plan.Unbridge, plan.Release:
		return a.Network.Unbridge(action.Addresses, action.Verb == plan.Release)
	}
	return fmt.Errorf("there is no way to %s", action.Verb)
}
