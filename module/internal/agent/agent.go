// Package agent runs one node's turn: it observes, asks the planner, and acts, until the turn is over.
package agent

import (
	"fmt"
	"slices"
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
	Lease(name string) fact.Fact[fact.Lease]
	Offer(name, version, holder string, duration time.Duration) (fact.Lease, error)
	Lock() fact.Fact[fact.Lock]
	SetLock(fact.Lock) error
	Unlock(version string) error
	Nudge() error
}

// Network is the node's addresses and its link.
type Network interface {
	// Addresses looks at the VIPs, which lie where the claim says.
	Addresses(vips []string, claim manifest.Claim, dial bool) []fact.Address
	Bridge(addresses []fact.Address, lasting bool) error
	// Point announces the bridged addresses for a hardware address or plan.Self, and keeps quiet for "".
	Point(target string) error
	Sweep(addresses []fact.Address) error
	// Neighbour is whether one of the machines answers on a link.
	Neighbour(link string, machines []string) fact.Flag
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
	node    fact.Fact[string]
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

// Observe takes one look. What it leaves out stays unknown.
func (a *Agent) Observe(look plan.Look) *fact.View {
	if a.started.IsZero() {
		a.started = time.Now()
	}
	running := a.Files.Manifest()
	view := &fact.View{
		Host: a.Host, Files: fact.Files{Manifest: running.Summary, Written: running.Written, Journal: JournalOf(a.Files)},
		Wanted: a.Change.Wanted.Summary, Differs: a.Change.Differs, Objections: a.Change.Objections,
	}
	claim := view.Claim()
	if look.Hurried {
		view.Node = a.node
	} else {
		view.Cluster = a.API.Cluster(running.Summary)
		a.node = view.Node
	}
	vips := slices.Clone(claim.Addresses)
	for _, vip := range view.Wanted.Claim.Addresses {
		if !claim.Has(vip) {
			vips = append(vips, vip)
		}
	}
	view.Addresses = a.Network.Addresses(vips, claim, !look.Hurried || look.Dial)
	view.Lock = a.API.Lock()
	// The lease is read last, so that it is fresh when the planner acts on it.
	if name := claim.MainLease(); name != "" {
		view.Lease = a.API.Lease(name)
	}
	view.Now = time.Since(a.started)
	a.memory.Complete(view)
	if pod, reported := view.Me().Pod.Get(); reported && look.Log && pod.Workload == running.Summary.Workload {
		view.Log = a.Files.Log(pod)
	}
	return view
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
		return a.write(action.Guarded)
	case plan.Accept:
		return a.Files.SetJournal(nil)
	case plan.Restore:
		return a.restore(action.Target)
	case plan.Nudge:
		return a.API.Nudge()
	case plan.Offer:
		lease, err := a.API.Offer(view.Claim().MainLease(), view.Lease.Value().Version, action.Target, view.Claim().Duration)
		if err == nil {
			a.memory.Wrote(lease, time.Since(a.started))
		}
		return err
	case plan.Bridge:
		held := slices.DeleteFunc(slices.Clone(view.Addresses), func(vip fact.Address) bool {
			return !vip.Bridged && !view.Claim().Has(vip.Name)
		})
		return a.Network.Bridge(held, action.Lasting)
	case plan.Point:
		return a.Network.Point(action.Target)
	case plan.Sweep:
		return a.Network.Sweep(view.Addresses)
	case plan.Unbridge, plan.Release:
		return a.Network.Unbridge(view.Addresses, action.Verb == plan.Release)
	}
	return fmt.Errorf("there is no way to %s", action.Verb)
}
