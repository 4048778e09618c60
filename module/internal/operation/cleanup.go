package operation

import (
	"context"

	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/node"
)

func (c *call) removeStrayDirectories() error {
	for _, name := range c.Node.StrayDirectories(node.EmptyDirectory) {
		err := c.Changes.Do("Removed the empty directory "+name+".", func() error {
			return c.Node.RemoveEmptyDirectory(name)
		})
		if err != nil {
			return err
		}
		c.warn("An earlier mount left the empty directory %s, which breaks kubeadm init and upgrade, so it is removed.",
			name)
	}
	return nil
}

// cleanUp corrects the files and rights around a manifest that is already right. None of it restarts kube-vip.
func (c *call) cleanUp(ctx context.Context) error {
	s, dest := c.Settings, c.Dest
	if err := c.spec.Identity.Grant(ctx, false); err != nil {
		return err
	}
	if err := c.removeStrayDirectories(); err != nil {
		return err
	}
	if dest.File.Kind == node.Regular && dest.File.Mode != s.FileMode {
		err := c.Changes.Do("Corrected the mode of "+dest.Path+".", func() error {
			return c.Node.Chmod(dest.Path, s.FileMode)
		})
		if err != nil {
			return err
		}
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
		if err := c.Node.StoreRecord(c.NewRecord(c.spec)); err != nil && len(c.Changes.Notes) > 0 {
			c.warn("The settings were not stored for the playbooks: %v.", err)
		}
	}
	c.installUnits(ctx)
	c.revoke(ctx)
	return nil
}

// revoke takes rights away only once no pod is known to run that may need them.
func (c *call) revoke(ctx context.Context) {
	if !c.KubeadmRan || (!c.spec.Identity.Planned && !c.spec.Identity.Exists()) || !c.Dest.Found.Equal(c.spec.Pod) {
		return
	}
	if c.spec.Differs {
		c.API.Refresh()
	}
	local, running := c.API.Local(ctx), c.Dest.Manifest()
	runsIt := local.Pod.Runs() &&
		local.Pod.IsOf(fact.Files{Manifest: running.Summary, ModTime: running.ModTime}, fact.Difference{})
	if local.Client != nil && (runsIt || !local.Registered) {
		if err := c.spec.Identity.Revoke(ctx, c.spec.Pod.Kubeconfig()); err != nil {
			c.warn("Rights that are no longer needed remain: %v.", err)
		}
	}
}
