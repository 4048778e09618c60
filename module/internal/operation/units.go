package operation

import (
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"vipboot.kubevip/module/internal/health"
	"vipboot.kubevip/module/internal/manifest"
	"vipboot.kubevip/module/internal/node"
	"vipboot.kubevip/module/internal/process"
	"vipboot.kubevip/module/internal/units"
)

func (c *call) features() []units.Feature {
	return units.Features(units.Situation{
		Settings: c.Settings.Parsed, Pod: c.Dest.Found, ManifestDirectory: path.Dir(c.Dest.Path),
		HasRenewalTimer: c.Node.KindOf(path.Join(units.Directory, units.RenewalTimer)) != node.Missing,
		HasCRIO:         c.Node.KindOf("/etc/crio") != node.Missing,
	})
}

// runsKubeVIP is false until the node is a control plane, and for a manifest that goes where no kubelet looks.
func (c *call) runsKubeVIP() bool {
	apiServer, _ := c.StaticPod("kube-apiserver")
	isStaticPod := path.Dir(c.Dest.Path) == path.Clean(c.Settings.ManifestDir) || apiServer.Pod != nil
	return isStaticPod && c.Dest.Found.IsKubeVIP() && !c.IsFresh()
}

// whyNoUnits is empty if the node can run them.
func (c *call) whyNoUnits() string {
	if !c.Node.HasSystemd() {
		return "it has no systemd"
	} else if c.Node.ForbidsCommand() {
		return node.StateDirectory + " is mounted with noexec"
	}
	return ""
}

// installUnits only warns, as nothing that fails here is a reason to stop kubespray.
func (c *call) installUnits(ctx context.Context) {
	if !c.runsKubeVIP() {
		return
	}
	features := c.features()
	if why := c.whyNoUnits(); why != "" {
		for _, feature := range features {
			if feature.Wanted && feature.Chosen {
				c.warn("This node cannot have %s, as %s.", feature.Title, why)
			}
		}
		return
	}
	var err error
	if slices.ContainsFunc(features, func(f units.Feature) bool { return f.Wanted }) && !c.Changes.Check {
		err = c.Node.CopyCommand()
	}
	if err == nil {
		err = c.applyUnits(ctx, features, c.Settings.TextfileDir)
	}
	if err != nil {
		c.warn("The systemd units are not as they should be: %v. Correct that, and run again.", err)
	}
}

// removeUnits also takes the copies that were made by hand, whose binary is about to go.
func (c *call) removeUnits(ctx context.Context) error {
	if !c.Node.HasSystemd() {
		return nil
	}
	features := c.features()
	for index := range features {
		features[index].Wanted, features[index].Chosen = false, true
	}
	return c.applyUnits(ctx, features, "")
}

func (c *call) applyUnits(ctx context.Context, features []units.Feature, textfileDirectory string) error {
	found, err := c.Node.FindUnits(ctx, features)
	if err != nil {
		return err
	}
	found.RespectMasks(features)
	setFolder := func() error { return c.Node.SetTextfileDirectory(textfileDirectory) }
	if textfileDirectory != "" &&
		(c.Node.TextfileDirectory() != textfileDirectory || c.Node.KindOf(textfileDirectory) == node.Missing) {
		if err := c.Changes.Do("The metrics go to "+textfileDirectory+".", setFolder); err != nil {
			return err
		}
	}
	for _, feature := range features {
		if feature.Name == units.Drain {
			c.applyDrainPod(ctx, feature, found)
		}
		steps, verb := feature.Plan(found), "Removed "
		if !steps.Any() {
			continue
		} else if feature.Wanted {
			verb = "Set up "
		}
		err := c.Changes.Do(verb+feature.Title+".", func() error { return c.Node.ApplyUnits(ctx, steps) })
		if err != nil {
			return err
		}
	}
	// The timer has stopped by now, and so cannot write the file again.
	if textfileDirectory == "" && c.Node.TextfileDirectory() != "" {
		return c.Changes.Do("Removed the metrics.", setFolder)
	}
	return nil
}

// examineUnits is for status.
func (c *call) examineUnits(ctx context.Context) (evidence health.Units) {
	if !c.runsKubeVIP() || c.IsForeign() {
		return evidence
	}
	evidence.Features, evidence.Impossible = c.features(), c.whyNoUnits()
	if evidence.Impossible == "" {
		evidence.Found, evidence.Fault = c.Node.FindUnits(ctx, evidence.Features)
		evidence.Found.RespectMasks(evidence.Features)
		evidence.CanRunCommand = c.Node.CanRunCommand()
		evidence.HasCAKey = c.Node.KindOf(path.Join(c.Settings.CertDir, "ca.key")) == node.Regular
		evidence.PodRuns = process.Find(process.With([]string{manifest.DelayShutdown}, nil)) != nil
		evidence.DrainPodRuns = process.Find(process.With([]string{units.DelayDrain}, nil)) != nil
		pod, _ := c.Node.Inspect(path.Join(path.Dir(c.Dest.Path), units.PodFile))
		evidence.PodAge = time.Since(pod.Modified)
		evidence.Kubelet, _ = c.Node.Read(kubeletConfigPath(), manifest.MaxBytes) // Without it, nothing is said.
	}
	return evidence
}

// kubeletConfigPath is kubeadm's, unless the kubelet names another, as in kubespray.
func kubeletConfigPath() string {
	for _, kubelet := range process.Find(process.Named("kubelet")) {
		for _, argument := range kubelet.Arguments {
			if name, found := strings.CutPrefix(argument, "--config="); found {
				return name
			}
		}
	}
	return node.KubeletConfig
}
