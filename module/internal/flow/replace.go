package flow

import (
	"path"
	"slices"
	"strings"
	"time"

	"vipboot.kubevip/module/internal/credentials"
	"vipboot.kubevip/module/internal/manifest"
	"vipboot.kubevip/module/internal/node"
	"vipboot.kubevip/module/internal/rollout"
)

// chooseApproach looks at the running kube-vip, and notes what forbids the change.
func (r *run) chooseApproach() (rollout.Approach, rollout.Sight) {
	if !r.differs() || !r.files.kubeadmRan || r.settings.Force {
		return rollout.AtOnce, rollout.Sight{}
	}
	sight := r.lookPastFailover()
	r.checkClaim(sight)
	approach := sight.Approach()
	if sight.Watching && !sight.Registered && sight.Serving() {
		r.warn("No Node is named %s, so the change cannot be verified. Set %s to the Node's name.", r.settings.Node, r.settings.Name("node_name"))
	}
	if approach == rollout.AtOnce || r.settings.RolloutTimeout == 0 {
		return rollout.AtOnce, sight
	}
	kubeconfig, rights := r.out.Decision.Kubeconfig, credentials.Rights(r.settings)
	if approach == rollout.Repair {
		// Until kubeadm init has finished, the kubelet may never report a pod.
		if proof, _ := r.prove(credentials.AdminConf, rights); proof == credentials.Denied {
			return rollout.AtOnce, sight
		}
	} else if !r.identity.planned {
		if proof, denial := r.prove(kubeconfig, rights); proof == credentials.Denied {
			r.refuse("kube-vip could not work with %s, as %v. Grant it that right first.", kubeconfig, denial)
		}
	}
	return approach, sight
}

// lookPastFailover does not mistake the moment between two holders for a broken cluster.
func (r *run) lookPastFailover() rollout.Sight {
	for deadline := time.Now().Add(3 * time.Second); ; time.Sleep(pollInterval) {
		if sight := r.look(r.files.manifest); sight.Serving() || !sight.Pod.Running || time.Now().After(deadline) {
			return sight
		}
	}
}

func (r *run) checkClaim(sight rollout.Sight) {
	old, next := r.files.manifest.Claim(), r.wanted.Claim()
	option, change := rollout.Conflict(old, next)
	// This node's API server may be down while the others serve, and it would hold beside them on its return.
	if !sight.Serving() && (option == "" || sight.Watching || !vipAnswers(old)) {
		return
	}
	force := r.settings.Name("force")
	switch {
	case option == "address":
		r.refuse("%s would change %s on a live cluster, whose certificates and kubeconfigs name the old one. "+
			"First add the new address to the API servers' certificates and point every kubeconfig at a node's own address. "+
			"Then run once on all control planes with %s=true, and point the kubeconfigs at the new VIP.", r.settings.Name(option), change, force)
	case option != "":
		r.refuse("%s would change %s on a live cluster, and during a rollout old and new pods would hold side by side. "+
			"Keep the old setting, or run once on all control planes together with %s=true, which takes the API down while they restart.", r.settings.Name(option), change, force)
	case len(next.Addresses) == 0:
		r.refuseWhileEndpoint("With " + r.settings.Name("controlplane_enabled") + " off the VIP would go")
	}
}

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

func (r *run) removeScars() error {
	for _, scar := range r.scars() {
		if err := r.change("Removed the empty directory "+scar+".", func() error { return r.node.RemoveEmptyDirectory(scar) }); err != nil {
			return err
		}
		r.warn("An earlier mount left the empty directory %s, which breaks kubeadm init and upgrade, so it is removed.", scar)
	}
	return nil
}

// finish tidies up around a manifest that is the wanted one.
func (r *run) finish() error {
	if found := r.files.dest; found.Kind == node.Regular && found.Mode != r.settings.FileMode {
		if err := r.change("Corrected the mode of "+r.out.Dest+".", func() error { return r.node.Chmod(r.out.Dest, r.settings.FileMode) }); err != nil {
			return err
		}
	}
	// Until the whole rollout has worked, this node may yet need its old settings and rights back.
	if r.settings.Step == "change" {
		return nil
	}
	if !r.Check {
		r.node.RemoveLeftovers(r.out.Dest)
		// Only the playbooks need the record, so a user who may not write it can still render to a folder.
		if err := r.node.Store(node.RecordFile, r.settings.Record()); err != nil && r.out.Changed {
			r.warn("The settings were not stored for the playbooks: %v.", err)
		}
	}
	if r.differs() || !r.files.kubeadmRan || (!r.identity.planned && !r.exists(credentials.ScopedConf)) {
		return nil
	}
	pod := r.connect().pod
	runsIt := pod.Running && rollout.Replacement{New: r.wanted, Written: r.files.dest.Modified}.Is(pod)
	if r.api.observer != nil && (runsIt || pod.State == "") {
		if err := r.revoke(); err != nil {
			r.warn("Rights that are no longer needed remain: %v.", err)
		}
	}
	return nil
}
