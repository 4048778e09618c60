package flow

import (
	"vipboot.kubevip/module/internal/credentials"
	"vipboot.kubevip/module/internal/node"
	"vipboot.kubevip/module/internal/rollout"
)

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
