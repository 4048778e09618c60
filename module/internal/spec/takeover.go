package spec

import (
	"cmp"
	"path"

	"vipboot.kubevip/module/internal/adopt"
	"vipboot.kubevip/module/internal/manifest"
	"vipboot.kubevip/module/internal/node"
	"vipboot.kubevip/module/internal/settings"
)

// Foreign reports whether the node's kube-vip is neither this module's nor kubespray's. Edits to a file that it manages do not make it so.
func (h *Host) Foreign() bool {
	found, source := h.Dest.Found, h.Dest.Source
	if !found.IsKubeVIP() || found.SaysItIsOurs() || (found.LooksLikeKubesprays() && path.Base(source) == settings.ManifestName) {
		return false
	}
	var record settings.Record
	managed, _ := h.Node.Load(node.RecordFile, &record)
	return !managed || source != cmp.Or(record.Manifest, h.Settings.ManifestPath())
}

// HasAnotherJob reports whether the file to write is someone else's kube-vip, which the settings are not about.
func (h *Host) HasAnotherJob() bool {
	found, job := h.Dest.Found, h.job()
	if job.IsEmpty() {
		return h.Settings.State == "absent" && !found.HasOurName() && h.Foreign()
	}
	return !found.Claim().IsEmpty() && !found.Claim().Overlaps(job) && h.Foreign()
}

// Record is what a run that has ended well stores.
func (h *Host) Record() settings.Record {
	record := h.Settings.Record()
	if h.Dest.Path != h.Settings.ManifestPath() {
		record.Manifest = h.Dest.Path
	}
	return record
}

// checkTakeover lets no default undo what someone has set.
func (b *builder) checkTakeover() {
	h := b.host
	for _, other := range h.Dest.Namesakes {
		if !other.Claim().IsEmpty() && !h.Dest.Found.HasOurName() {
			b.refuse("%q is a kube-vip for other addresses and leases, and the kubelet cannot run ours beside it under the same name. "+
				"Give that Pod another name. To take it over instead, set the variables that import prints.", other.Path)
		}
	}
	if !b.Differs || !h.KubeadmRan {
		return
	}
	if h.Foreign() {
		b.checkReplacing(manifest.File{Path: h.Dest.Source, Manifest: h.Dest.Found})
	} else {
		b.checkRelease()
	}
	for _, other := range h.Dest.Rivals {
		b.checkReplacing(other)
	}
}

func (b *builder) checkReplacing(old manifest.File) {
	s := b.Settings
	if why := cmp.Or(old.Config().Hidden(), old.Claim().Unseen); why != "" && !s.Force {
		b.refuse("The kube-vip in %q cannot be taken over safely: what it holds cannot be seen, as %s. "+
			"Write its settings as variables, and run once on all control planes with %s=true, which takes the API down while they restart.",
			old.Path, why, s.Name("force"))
	} else if losses := adopt.Losses(old.Manifest, b.Pod, s); len(losses) > 0 {
		b.refuse("Taking over the kube-vip in %q would change what you have not stated: %s. "+
			"State each, with the old value or a new one. The playbook vipboot.kubevip.import prints them all, as does kubevip_manifest import.",
			old.Path, adopt.List(losses))
	}
	if parts := adopt.Leftovers(old.Manifest, b.Pod); len(parts) > 0 {
		b.warn("Of the kube-vip in %q the takeover does not keep %s. A template of your own can; see %s.", old.Path, adopt.List(parts), s.Name("template"))
	}
}

// checkRelease only warns, since on a Pod that the role manages, leaving a variable out is the way back to its default.
func (b *builder) checkRelease() {
	s, running, next := b.Settings, b.host.Dest.Found.Config().Release, b.Pod.Config().Release
	if !next.IsZero() && !next.AtLeast(running) && !s.Stated("version") && !s.Stated("image_tag") {
		b.warn("A default lowers kube-vip from %s to %s. To stay, set %s. After a takeover, keep all that import wrote in your inventory.", running, next, s.Name("version"))
	}
}
