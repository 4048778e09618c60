package flow

import (
	"errors"
	"fmt"
	"time"

	"vipboot.kubevip/module/internal/credentials"
	"vipboot.kubevip/module/internal/kubevip"
	"vipboot.kubevip/module/internal/manifest"
	"vipboot.kubevip/module/internal/node"
	"vipboot.kubevip/module/internal/rollout"
)

const pollInterval = 250 * time.Millisecond

// verify waits for the pod of the journal's change, and undoes a guarded change that fails.
func (r *run) verify() error {
	entry := *r.files.journal
	previous, backupErr := r.readBackup(entry.Backup)
	verdict := rollout.Verdict{Done: true}
	if r.settings.RolloutTimeout > 0 && !r.settings.Force {
		verdict = r.await(rollout.Watch{
			Replacement: rollout.Replacement{Old: previous, New: r.wanted, Written: entry.Written},
			Stable:      seconds(r.settings.RolloutStableSeconds), NeedsVIP: entry.VIPAnswered, NeedsHolder: entry.LeaseHeld,
		}, credentials.Rights(r.settings))
	}
	if !r.sole {
		r.keeper = node.Keeper{}
	}
	if entry.Guarded {
		r.out.Backup = entry.Backup
	}
	cause := r.explain(verdict)
	var failure error
	switch {
	case verdict.Done:
		r.out.Verified = true
	case entry.Guarded && backupErr != nil:
		failure = fmt.Errorf("%s The previous manifest could not be restored: %w", cause, backupErr)
	case entry.Guarded:
		r.out.VIPLost = verdict.VIPLost
		// A follower's new pod may be what blocks the VIP, so the role restores those before it waits.
		outcome, err := r.restore(previous, entry.VIPAnswered, !verdict.VIPLost || r.settings.Step != "change")
		if err != nil {
			return fmt.Errorf("%s The previous manifest, %s, could not be restored: %w", cause, entry.Backup, err)
		}
		failure = errors.New(cause + " " + outcome)
	case verdict.Failed:
		failure = errors.New(cause + " It was down before as well, so the new manifest stays. Correct the settings and run again.")
	default:
		r.warn("%s It was down before as well, so the new manifest stays. Check the kubelet.", cause)
		r.out.Notes = append(r.out.Notes, cause)
	}
	r.files.journal = nil
	// The old pod's last restart may have made its directory again.
	if err := errors.Join(failure, r.node.Remove(node.JournalFile), r.removeScars()); err != nil {
		return err
	}
	return r.finish()
}

func seconds(count int64) time.Duration { return time.Duration(count) * time.Second }

func (r *run) await(watch rollout.Watch, rights []credentials.Right) rollout.Verdict {
	defer r.keeper.Keep()()
	limit := seconds(r.settings.RolloutTimeout) + watch.Stable
	// A follower takes over within one lease, even from a holder that could not release it.
	if watch.VIPPatience = 2*seconds(r.settings.Leaseduration) + 10*time.Second; r.unrelieved {
		watch.VIPPatience = limit
	}
	denial, told := errors.New("not asked yet"), ""
	for deadline := time.Now().Add(limit); ; time.Sleep(pollInterval) {
		if r.api.observer == nil {
			r.api.tried = false
		}
		sight := r.look(watch.New)
		if denial != nil && sight.Watching {
			_, denial = r.prove(watch.New.Kubeconfig(), rights)
		}
		verdict := watch.Next(sight, denial, time.Now())
		if verdict.Done || verdict.Failed {
			return verdict
		}
		if time.Now().After(deadline) {
			verdict.VIPLost = verdict.VIPLost || (watch.NeedsVIP && !sight.VIPAnswers)
			verdict.Cause = fmt.Sprintf("after %s (%s), %s", limit, r.settings.Name("rollout_timeout"), verdict.Cause)
			return verdict
		}
		if r.Progress != nil && verdict.Cause != told {
			r.Progress("Waiting: " + verdict.Cause + ".")
			told = verdict.Cause
		}
	}
}

// explain must run before the restore, since the kubelet deletes a pod's logs with it.
func (r *run) explain(verdict rollout.Verdict) string {
	text := fmt.Sprintf("kube-vip on %s did not come up: %s.", r.api.node, verdict.Cause)
	if pod := r.api.pod; !verdict.Done && pod.Spec.SameWorkload(r.wanted) {
		if lines := r.node.LastLogLines(kubevip.Namespace, pod.Spec.Pod.Name, pod.UID, r.wanted.Container().Name); lines != "" {
			text += fmt.Sprintf(" Its log ends with: %.900s.", manifest.Scrub(lines, r.secrets()))
		}
	}
	return text
}

func (r *run) readBackup(name string) (manifest.Manifest, error) {
	if !node.IsBackup(name) {
		return manifest.Manifest{}, fmt.Errorf("%q is not one of this module's backups", name)
	}
	text, err := r.node.Read(name, manifest.MaxBytes)
	return manifest.Found(text), err
}

// restore brings a manifest back and says how that went.
func (r *run) restore(previous manifest.Manifest, needsVIP, wait bool) (string, error) {
	watch := rollout.Watch{
		Replacement: rollout.Replacement{Old: r.files.manifest, New: previous, Written: time.Now()},
		Stable:      time.Second, NeedsVIP: needsVIP, Lenient: true,
	}
	if r.files.manifest.Equal(previous) {
		watch.Old = manifest.Manifest{}
	} else if err := r.change("Restored the previous manifest.", func() error { return r.write(previous) }); err != nil {
		return "", err
	}
	const restored = "The previous manifest is back"
	if !wait || r.Check {
		return restored + ".", nil
	}
	if verdict := r.await(watch, nil); !verdict.Done {
		r.out.VIPLost = r.out.VIPLost || verdict.VIPLost
		return fmt.Sprintf("%s, but %s.", restored, verdict.Cause), nil
	}
	return restored + " and runs.", nil
}

// restoreOnRequest undoes a change that was verified here, because a later node's lost the VIP.
func (r *run) restoreOnRequest() error {
	previous, err := r.readBackup(r.settings.Backup)
	if err != nil {
		return err
	}
	r.unrelieved = true
	outcome, err := r.restore(previous, previous.Claim().Lease != "", r.settings.RolloutTimeout > 0)
	r.out.Notes = []string{outcome}
	return err
}
