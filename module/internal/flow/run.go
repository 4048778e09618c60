// Package flow leads from arguments to result. It does the I/O and leaves each decision to a pure package.
package flow

import (
	"fmt"
	"path"
	"slices"

	"vipboot.kubevip/module/internal/credentials"
	"vipboot.kubevip/module/internal/manifest"
	"vipboot.kubevip/module/internal/node"
	"vipboot.kubevip/module/internal/rollout"
	"vipboot.kubevip/module/internal/settings"
	"vipboot.kubevip/module/internal/status"
)

// Request is one call, from Ansible or from the command line.
type Request struct {
	Input settings.Input
	// Fallbacks are options that count only if neither Input nor the node's record has them.
	Fallbacks map[string]any
	// Check skips the writes. RenderOnly also skips what ties the manifest to this machine's network.
	Check, RenderOnly bool
	Diff              bool
	// Progress, if set, is told what the run waits for.
	Progress func(string)
}

// Outcome is what a run did. It is filled in as far as the run got, also on failure.
type Outcome struct {
	Changed         bool
	Notes, Warnings []string
	Dest            string
	Manifest        []byte
	Before, After   string
	First           bool
	Decision        credentials.Decision
	// Next is what the role must do before this node is done: NextPeers, NextRollout or nothing.
	Next string
	Rank int
	// Backup holds the manifest that a guarded change replaced.
	Backup            string
	Verified, VIPLost bool
	Status            *status.Report
}

// The values of Outcome.Next.
const (
	NextPeers   = "peers"
	NextRollout = "rollout"
)

type run struct {
	Request
	out      Outcome
	node     node.Node
	settings settings.Settings
	problems settings.Refusal
	unlock   func()

	files    files
	api      api
	identity identity
	wanted   manifest.Manifest
	// keeper holds the VIP while the holder's kube-vip restarts.
	keeper node.Keeper
	// sole means that no other node has a kube-vip and the VIP is kept; unrelieved, that no follower can be counted on.
	sole, unrelieved bool
}

// Run does what the options ask.
func Run(request Request) (out Outcome, err error) {
	r := &run{Request: request}
	defer func() {
		if r.unlock != nil {
			r.unlock()
		}
		if fault := recover(); fault != nil {
			out, err = r.out, fmt.Errorf("internal error, please report it: %s", manifest.Scrub(fmt.Sprint(fault), r.secrets()))
		}
	}()
	switch err = r.survey(); {
	case err != nil:
	case r.settings.Step == "status":
		r.reportStatus()
	case r.settings.State == "absent":
		err = r.remove()
	case r.settings.Step == "restore":
		err = r.restoreOnRequest()
	default:
		err = r.converge()
	}
	return r.out, err
}

// converge refuses before its first write, and grants rights before the pod needs them.
func (r *run) converge() error {
	if err := r.plan(); err != nil || r.RenderOnly || r.out.Next == NextPeers {
		return err
	}
	approach, before := r.chooseApproach()
	if len(r.problems) > 0 {
		return r.problems
	}
	if err := r.grant(); err != nil {
		return err
	}
	switch {
	case !r.differs():
	case approach == rollout.Guarded && r.settings.Step == "plan" && !r.Check:
		r.out.Next, r.out.Rank = NextRollout, before.Rank()
		return r.removeScars()
	default:
		if err := r.replace(approach, before); err != nil {
			return err
		}
	}
	if err := r.removeScars(); err != nil {
		return err
	}
	if r.files.journal != nil && !r.Check {
		if r.settings.Step == "plan" {
			r.out.Next, r.out.Rank = NextRollout, rollout.RankWritten
			return nil
		}
		return r.verify()
	}
	r.out.Verified = true
	return r.finish()
}

func (r *run) differs() bool { return !r.files.manifest.Equal(r.wanted) }

// change does one write, or in check mode only reports it.
func (r *run) change(note string, write func() error) error {
	if !r.Check {
		if err := r.lock(); err != nil {
			return err
		}
		if err := write(); err != nil {
			return err
		}
	}
	r.out.Changed = true
	if !slices.Contains(r.out.Notes, note) {
		r.out.Notes = append(r.out.Notes, note)
	}
	return nil
}

// lock does nothing until the manifests directory exists.
func (r *run) lock() (err error) {
	directory := path.Dir(r.out.Dest)
	if found, _ := r.node.Inspect(directory); r.unlock == nil && (found.Kind == node.Directory || found.Kind == node.EmptyDirectory) {
		// A run whose controller was killed goes on verifying, and is worth waiting for.
		r.unlock, err = r.node.Lock(directory, seconds(r.settings.RolloutTimeout+10))
	}
	return err
}

func (r *run) warn(format string, values ...any) {
	if warning := fmt.Sprintf(format, values...); !slices.Contains(r.out.Warnings, warning) {
		r.out.Warnings = append(r.out.Warnings, warning)
	}
}

func (r *run) refuse(format string, values ...any) {
	r.problems = append(r.problems, fmt.Sprintf(format, values...))
}
