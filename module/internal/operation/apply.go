package operation

import (
	"context"

	"vipboot.kubevip/module/internal/manifest"
	"vipboot.kubevip/module/internal/node"
	"vipboot.kubevip/module/internal/reconcile"
	"vipboot.kubevip/module/internal/run"
)

// render skips what ties the manifest to this machine.
func (c *call) render(ctx context.Context) error {
	if _, err := c.Desired(ctx); err != nil {
		return err
	}
	return c.checkEnvironment(ctx)
}

// apply makes the node's change by itself.
func (c *call) apply(ctx context.Context) error {
	before := c.Dest.Found
	change, err := c.preflight(ctx)
	if err != nil || c.out.Relay.Next != "" {
		return err
	}
	result, err := c.reconciler().Apply(ctx, change, c.request(), c.Relay.State)
	if c.waitsForLock(result) {
		return nil
	}
	if err == nil {
		err = c.noteUnchecked()
	}
	return c.endChange(ctx, before, result, err)
}

// Desired works out what the node should run. It implements reconcile.Config.
func (c *call) Desired(ctx context.Context) (change reconcile.Change, err error) {
	c.spec, err = c.Build(ctx)
	spec := c.spec
	c.out.Pod = PodResult{spec.Choice, spec.Settings.First, spec.Pod.Text}
	c.Warnings = append(c.Warnings, spec.Warnings...)
	if err != nil {
		return change, err
	}
	change = reconcile.Change{
		Desired: c.Dest.Manifest(), Differs: spec.Differs, Force: spec.Settings.Force, AtOnce: c.IsFresh(),
		Blockers: c.blockers, CleanUp: c.cleanUp,
		Grant: func(ctx context.Context) error { return spec.Identity.Grant(ctx, true) },
	}
	if spec.Differs {
		change.Desired = node.Summarize(spec.Pod)
		change.Changes = c.Dest.Found.Changes(spec.Pod)
		if spec.OnlyRestarts {
			change.Changes = []string{"the kubeconfig (it was renewed)"}
		}
		c.PrepareWrite(spec)
	}
	return change, nil
}

func (c *call) request() run.Request {
	return run.Request{Dest: c.Dest.Path, Port: c.Settings.APIServerPort}
}

// endChange reports what has become of the manifest, or in check mode what would.
func (c *call) endChange(ctx context.Context, before manifest.Manifest, result reconcile.Result, err error) error {
	c.add(result)
	after := c.Dest.Found
	if c.Changes.Check && c.spec.Differs && err == nil {
		after, err = c.spec.Pod, c.spec.Identity.Grant(ctx, true)
	}
	wrote := string(before.Text) != string(after.Text)
	if wrote {
		c.Changes.Notes = append(c.Changes.Notes, "Wrote "+c.Dest.Path+".")
		c.diff(before, after)
	}
	if err != nil && (wrote || result.Changed) {
		// The old pod's last restart may have made its directory again. The run's own error matters more.
		_ = c.removeStrayDirectories()
	}
	// A manifest that had to be made again starts from the kubeconfig for bootstrap.
	if err == nil && wrote && !c.spec.Final && c.Settings.ReuseSettings && c.KubeadmRan && !c.Changes.Check {
		c.passAgain()
	}
	return err
}

// passAgain lets the node move on to its final kubeconfig, once.
func (c *call) passAgain() {
	if !c.lastPass {
		c.again = new(c.Request)
		c.again.Relay.State, c.again.lastPass = nil, true
	}
}

func (c *call) diff(before, after manifest.Manifest) {
	if !c.Diff {
		return
	}
	first, last := manifest.Diff(before, after, c.Dest.Secrets)
	if c.out.After == "" {
		c.out.Before = first
	}
	c.out.After = last
}
