package flow

import (
	"time"

	"vipboot.kubevip/module/internal/credentials"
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
