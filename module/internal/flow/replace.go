package flow

import (
	"path"
	"slices"
	"strings"
	"time"

	"vipboot.kubevip/module/internal/manifest"
	"vipboot.kubevip/module/internal/node"
	"vipboot.kubevip/module/internal/rollout"
)

// replace writes the manifest. The backup and the journal go first, so that a killed run loses nothing.
func (r *run) replace(approach rollout.Approach, before rollout.Sight) error {
	old := r.files.manifest
	if r.Diff {
		r.out.Before, r.out.After = manifest.Diff(old, r.wanted, r.secrets())
	}
	return r.change("Wrote "+r.out.Dest+".", func() error {
		entry := journal{
			Format: journalFormat, Digest: digest(r.wanted.Text), Guarded: approach == rollout.Guarded,
			VIPAnswered: before.VIPAnswers && r.wanted.Claim().Lease != "",
			// While the VIP is down the mirror pod is stale, so only a holder shows that a repair has worked.
			LeaseHeld: before.Holder != "" || approach == rollout.Repair,
		}
		err := r.backUp(&entry)
		if entry.Guarded && before.Holds {
			r.prepareHandover(old.Claim())
		}
		entry.Written = time.Now()
		if r.files.journal = nil; err == nil && approach != rollout.AtOnce {
			r.files.journal, err = &entry, r.node.Store(node.JournalFile, entry)
		}
		if err != nil && approach == rollout.Guarded {
			return err
		} else if err != nil {
			r.warn("The previous manifest was not kept: %v.", err)
		}
		return r.write(r.wanted)
	})
}

// backUp keeps to the last manifest that is known to work, if the present one was never verified.
func (r *run) backUp(entry *journal) (err error) {
	if unverified := r.files.journal; unverified != nil && unverified.Guarded {
		entry.Backup, entry.Guarded = unverified.Backup, true
	} else if r.files.dest.Kind == node.Regular {
		entry.Backup, err = r.node.BackUp(r.files.manifest.Text)
	}
	return err
}

// prepareHandover keeps the holder's VIP in place until a kube-vip has taken it over.
func (r *run) prepareHandover(old manifest.Claim) {
	if old.Lease == "" || r.api.observer == nil {
		return
	}
	others, known := r.otherPods()
	canKeep := rollout.CanKeepVIP(old, r.wanted.Claim()) && node.Carries(old.Addresses)
	const cost = "No other control plane runs kube-vip, and restarting the only one costs 14 to 46 s of API"
	if known && len(others) == 0 && canKeep {
		r.keeper, r.sole = node.SoleKeeper(old.Addresses), true
		r.out.Notes = append(r.out.Notes, cost+" if the VIP goes with it, so the VIP was kept in place meanwhile.")
		return
	}
	if r.unrelieved = known && !slices.ContainsFunc(others, func(pod rollout.Pod) bool { return pod.Running }); r.unrelieved {
		r.warn("%s.", cost)
	}
	if observer, names := r.api.observer, r.ownNames(r.files.manifest); canKeep {
		// That is the longest that a follower takes to get the lease, and then to announce it.
		lifetime := seconds(r.settings.Leaseduration + 3*r.settings.Retryperiod + 4)
		r.keeper = node.SharedKeeper(old.Addresses, lifetime, func() bool {
			lease, _ := observer.Lease(old.Lease)
			holder := rollout.LiveHolder(lease, time.Now())
			return holder != "" && !slices.Contains(names, strings.ToLower(holder))
		})
	}
}

func (r *run) write(next manifest.Manifest) error {
	if err := r.node.MakeDirectory(path.Dir(r.out.Dest), 0o755); err != nil {
		return err
	}
	if err := r.lock(); err != nil {
		return err
	}
	if err := r.node.Write(r.out.Dest, next.Text, r.settings.FileMode); err != nil {
		return err
	}
	r.files.manifest, r.files.dest = next, node.File{Kind: node.Regular, Mode: r.settings.FileMode, Modified: time.Now()}
	return nil
}
