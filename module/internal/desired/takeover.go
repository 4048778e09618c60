package desired

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"vipboot.kubevip/module/internal/credentials"
	"vipboot.kubevip/module/internal/manifest"
	"vipboot.kubevip/module/internal/node"
	"vipboot.kubevip/module/internal/settings"
	"vipboot.kubevip/module/internal/takeover"
)

// IsForeign reports whether the node's kube-vip is neither this module's nor as kubespray wrote it.
// Edits to a file that it manages do not make it so.
func (h *Host) IsForeign() bool {
	found, source := h.Dest.Found, h.Dest.Source
	if !found.IsKubeVIP() || found.SaysItIsOurs() ||
		(found.IsAsKubesprayWroteIt() && path.Base(source) == settings.ManifestName) {
		return false
	}
	record, _ := h.Record()
	return record == nil || source != cmp.Or(record.Manifest, h.Settings.ManifestPath())
}

// original is the Pod that someone else wrote, whether it still runs or has been taken over.
// It has no Pod if there never was one.
func (h *Host) original() manifest.Manifest {
	if h.IsForeign() {
		return h.Dest.Found
	}
	return h.Node.Original(func(backup manifest.Manifest) bool {
		// What a template of the user's own has made need not look like ours.
		return !backup.SaysItIsOurs() && !backup.LooksLikeKubesprays() &&
			h.Settings.Template+h.Settings.TemplateText == ""
	})
}

// HasAnotherJob reports whether the file to write is someone else's kube-vip, which the settings are not about.
func (h *Host) HasAnotherJob() bool {
	found, job := h.Dest.Found, h.job()
	if job.IsEmpty() {
		return h.Settings.State == "absent" && !found.HasOurName() && h.IsForeign()
	}
	return !found.Claim().IsEmpty() && !found.Claim().Overlaps(job) && h.IsForeign()
}

// NewRecord is what is stored with a Pod.
func (h *Host) NewRecord(spec Spec) settings.Record {
	record := h.Settings.Record()
	if h.Dest.Path != h.Settings.ManifestPath() {
		record.Manifest = h.Dest.Path
	}
	record.CertificateEnd = h.CertificateEnd(spec.Kubeconfig)
	return record
}

// PrepareWrite has the next write of the desired Pod store what belongs to it first.
func (h *Host) PrepareWrite(spec Spec) {
	h.Dest.Pending = node.Pending{Pod: spec.Pod, Record: h.NewRecord(spec)}
	if h.KubeadmRan {
		h.Dest.Pending.Original = h.original()
	}
}

// checkTakeover lets no default undo what someone has set.
func (b *builder) checkTakeover() {
	h := b.host
	for _, other := range h.Dest.SameName {
		if !other.Claim().IsEmpty() && !h.Dest.Found.HasOurName() {
			b.refuse("%q is a kube-vip for other addresses and leases, and the kubelet cannot run ours beside it "+
				"under the same name. "+
				"Give that Pod another name. To take it over instead, set the variables that import prints.",
				other.Path)
		}
	}
	if !b.Differs || !h.KubeadmRan {
		return
	}
	if h.IsForeign() {
		b.checkReplacing(manifest.File{Path: h.Dest.Source, Manifest: h.Dest.Found})
	} else if h.Dest.Found.IsKubeVIP() {
		b.checkDefaults()
	} else if original := h.original(); original.Pod != nil {
		b.refuseInherited(h.lastStated(takeover.Losses(original, b.Pod, b.Settings)))
	}
	for _, other := range h.Dest.Competitors {
		b.checkReplacing(other)
	}
}

const stateThem = "State each, with the old value, a new one, or an empty one for the default. " +
	"The playbook vipboot.kubevip.import prints them all, as does kubevip_manifest import."

// checkDefaults is for a Pod that the role or kubespray wrote.
// There a variable that is left out goes back to its default, unless its value came from a takeover, or the stored
// settings that should have supplied it are gone.
func (b *builder) checkDefaults() {
	h, s, running := b.host, b.Settings, b.host.Dest.Found
	losses := takeover.Losses(running, b.Pod, s)
	record, _ := h.Record()
	if s.ReuseSettings && record == nil {
		b.checkWithoutRecord(losses)
		return
	}
	original := h.original()
	inherited := slices.Concat(losses.InheritedFrom(original, b.Pod),
		h.lastStated(takeover.Upgrade(original, running, b.Pod, s)))
	switch {
	case len(inherited) > 0:
		b.refuseInherited(inherited)
	case len(losses) == 0:
	case record == nil && !running.SaysItIsOurs():
		b.warn("kubespray's Pod has values that no variable states, and they go back to their defaults: %s.",
			losses.Describe(s))
	default:
		b.checkRelease()
	}
}

// lastStated keeps the differences that a variable decided in the last run.
func (h *Host) lastStated(all takeover.Differences) takeover.Differences {
	record, _ := h.Record()
	return slices.DeleteFunc(all, func(found takeover.Difference) bool {
		return record == nil || !slices.ContainsFunc(found.Options, record.States)
	})
}

func (b *builder) refuseInherited(inherited takeover.Differences) {
	if len(inherited) > 0 {
		b.refuse("Defaults would replace settings that came from the takeover of kube-vip: %s. %s",
			inherited.Describe(b.Settings), stateThem)
	}
}

func (b *builder) checkWithoutRecord(losses takeover.Differences) {
	s, running := b.Settings, b.host.Dest.Found
	var lost []string
	if len(losses) > 0 {
		lost = append(lost, losses.Describe(s))
	}
	if running.Kubeconfig() == credentials.ScopedConf && !s.Stated("credentials") && !s.Stated("admin_conf") {
		lost = append(lost, s.Name("credentials")+" (scoped)")
	}
	parts := takeover.Leftovers(running, b.Pod)
	if len(parts) > 0 && !s.Stated("template") && !s.Stated("template_text") {
		lost = append(lost, s.Name("template")+" (for "+takeover.List(parts)+")")
	}
	if lost != nil {
		b.refuse("The settings last applied cannot fill in, as %s, and defaults would change %s. "+
			"Run the role as you did before, which stores the settings anew, or state these.",
			b.host.whyNoRecord(), strings.Join(lost, "; "))
	}
}

func (b *builder) checkReplacing(old manifest.File) {
	s := b.Settings
	if why := cmp.Or(old.Config().Hidden(), old.Claim().Opaque); why != "" && !s.Force {
		b.refuse("The kube-vip in %q cannot be taken over safely: what it holds cannot be seen, as %s. "+
			"Write its settings as variables, and run once on all control planes with %s=true, "+
			"which takes the API down while they restart.",
			old.Path, why, s.Name("force"))
	} else if losses := takeover.FirstLosses(old.Manifest, b.Pod, s); len(losses) > 0 {
		b.refuse("Taking over the kube-vip in %q would change what you have not stated: %s. %s",
			old.Path, losses.Describe(s), stateThem)
	}
	if parts := takeover.Leftovers(old.Manifest, b.Pod); len(parts) > 0 {
		b.warn("Of the kube-vip in %q the takeover does not keep %s. A template of your own can; see %s.",
			old.Path, takeover.List(parts), s.Name("template"))
	}
}

// checkRelease only warns, since on a Pod that the role manages, leaving a variable out is the way back to its default.
func (b *builder) checkRelease() {
	s, running, next := b.Settings, b.host.Dest.Found.Config().Release, b.Pod.Config().Release
	if !next.IsZero() && !next.AtLeast(running) && !s.Stated("version") && !s.Stated("image_tag") {
		b.warn("A default lowers kube-vip from %s to %s. To stay, set %s.", running, next, s.Name("version"))
	}
}
