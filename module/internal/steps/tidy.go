package steps

import (
	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/node"
	"vipboot.kubevip/module/internal/spec"
)

func (c *call) removeStrayDirectories() error {
	for _, name := range c.Node.StrayDirectories(node.EmptyDirectory) {
		if err := c.Changes.Do("Removed the empty directory "+name+".", func() error { return c.Node.RemoveEmptyDirectory(name) }); err != nil {
			return err
		}
		c.warn("An earlier mount left the empty directory %s, which breaks kubeadm init and upgrade, so it is removed.", name)
	}
	return nil
}

// tidy puts right what lies around a manifest that is the wanted one. None of it restarts kube-vip.
func (c *call) tidy(wanted spec.Spec) error {
	s, dest := c.Settings, c.Dest
	if err := wanted.Identity.Grant(false); err != nil {
		return err
	}
	if err := c.removeStrayDirectories(); err != nil {
		return err
	}
	if dest.File.Kind == node.Regular && dest.File.Mode != s.FileMode {
		if err := c.Changes.Do("Corrected the mode of "+dest.Path+".", func() error { return c.Node.Chmod(dest.Path, s.FileMode) }); err != nil {
			return err
		}
	}
	// A playbook that orders the nodes itself may yet want this one's old settings and rights back.
	if s.Step == "change" {
		return nil
	}
	if !c.Changes.Check {
		c.Node.RemoveLeftovers(dest.Path)
		if err := c.Node.LinkCommand(); err != nil {
			c.warn("%s was not put in place: %v.", node.Command, err)
		}
		if err := dest.SetJournal(nil); err != nil {
			return err
		}
		// Only the playbooks need the record, so a user who may not write it can still render to a folder.
		if err := c.Node.StoreRecord(c.NewRecord(wanted)); err != nil && len(c.Changes.Notes) > 0 {
			c.warn("The settings were not stored for the playbooks: %v.", err)
		}
	}
	c.revoke(wanted)
	return nil
}

// revoke takes rights away only once no pod is known to run that may need them.
func (c *call) revoke(wanted spec.Spec) {
	if !c.KubeadmRan || (!wanted.Identity.Planned && !wanted.Identity.Exists()) || !c.Dest.Found.Equal(wanted.Pod) {
		return
	}
	if wanted.Differs {
		c.API.Refresh()
	}
	local, running := c.API.Local(), c.Dest.Manifest()
	runsIt := local.Pod.Runs() && local.Pod.IsOf(fact.Files{Manifest: running.Summary, Written: running.Written}, fact.Difference{})
	if local.Observer != nil && (runsIt || !local.Registered) {
		if err := wanted.Identity.Revoke(wanted.Pod.Kubeconfig()); err != nil {
			c.warn("Rights that are no longer needed remain: %v.", err)
		}
	}
}
