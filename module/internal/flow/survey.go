package flow

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"time"

	"vipboot.kubevip/module/internal/credentials"
	"vipboot.kubevip/module/internal/manifest"
	"vipboot.kubevip/module/internal/node"
	"vipboot.kubevip/module/internal/settings"
)

// files is what was found on the node.
type files struct {
	dest       node.File
	manifest   manifest.Manifest
	kubeadmRan bool
	// journal is nil unless the manifest was written and is not yet verified.
	journal *journal
}

// journal lets the next run finish a change whose run was killed.
type journal struct {
	Format int `json:"format"`
	// Digest ties the journal to the manifest that was written.
	Digest  string    `json:"digest"`
	Written time.Time `json:"written"`
	Backup  string    `json:"backup"`
	// Guarded means that Backup worked and comes back on failure.
	Guarded     bool `json:"guarded"`
	VIPAnswered bool `json:"vip_answered"`
	LeaseHeld   bool `json:"lease_held"`
}

const journalFormat = 1

func digest(text []byte) string { return fmt.Sprintf("%.8x", sha256.Sum256(text)) }

// survey reads the settings and the node. Faults in the settings are only noted, since not every step needs them.
func (r *run) survey() error {
	parsed := settings.Parse(r.Input)
	r.node = node.Node{Root: parsed.NodeRoot}
	input, recalled, err := r.recall(parsed)
	if err != nil {
		return err
	}
	parsed = settings.Parse(input)
	r.out.Dest = parsed.ManifestPath()
	r.Check = r.Check || r.RenderOnly || parsed.Step == "status"
	host, err := node.Network()
	if err != nil {
		return err
	}
	host.Elsewhere = r.RenderOnly
	r.settings, r.out.Warnings, r.problems = settings.Check(parsed, host)
	if parsed.CheckControls() != nil {
		return r.problems
	}
	if err := r.readFiles(); err != nil {
		return err
	}
	if parsed.ReuseSettings && !recalled && !parsed.Given("controlplane_enabled") && !parsed.Given("services_enabled") && len(input.Unresolved) == 0 {
		r.problems = settings.Refusal{"No settings are given, and none were applied on this node before. Run the role first, or without Ansible, apply."}
		return nil
	}
	if image := r.files.manifest.Container().Image; parsed.ReuseSettings && !recalled && image != "" {
		// kubespray wrote this manifest, and its defaults are out of reach.
		repo, tag := settings.SplitImage(image)
		fromManifest := map[string]any{"image_repo": repo, "image_pull_policy": string(r.files.manifest.Container().ImagePullPolicy)}
		if !parsed.Given("version") {
			fromManifest["image_tag"] = tag
		}
		r.settings, r.out.Warnings, r.problems = settings.Check(settings.Parse(input.Recall(settings.Record{Options: fromManifest}, false)), host)
	}
	return nil
}

func (r *run) recall(parsed settings.Parsed) (input settings.Input, recalled bool, err error) {
	record := settings.Record{Options: map[string]any{}}
	maps.Copy(record.Options, r.Fallbacks)
	if parsed.ReuseSettings {
		if recalled, err = r.node.Load(node.RecordFile, &record); err != nil {
			return input, false, err
		}
		if record.Format > settings.RecordFormat {
			return input, false, fmt.Errorf("%q is from a newer release of vipboot.kubevip; upgrade, or run the role", node.RecordFile)
		}
	}
	input = r.Input
	if recalled && input.Values["first_control_plane"] != nil {
		// Up to v2.29 kubespray sets this between the two steps, to the first Node by name.
		input.Values = maps.Clone(input.Values)
		delete(input.Values, "first_control_plane")
	}
	return input.Recall(record, parsed.Step == "status"), recalled, nil
}

func (r *run) readFiles() (err error) {
	if !r.Check {
		if err := r.lock(); err != nil {
			return err
		}
	}
	if r.files.kubeadmRan = r.settings.KubeletConfigExists; !r.settings.Given("kubelet_config_exists") {
		marker, err := r.node.Inspect(node.KubeletConfig)
		if err != nil && !r.RenderOnly {
			return err
		}
		r.files.kubeadmRan = err == nil && marker.Kind != node.Missing
	}
	if r.RenderOnly {
		return nil
	}
	dest := r.out.Dest
	switch r.files.dest, err = r.node.Inspect(dest); {
	case err != nil:
		return err
	case r.files.dest.Link:
		return settings.Refusal{fmt.Sprintf("%q is a symbolic link. Remove it, or set dest to the real file.", dest)}
	case r.files.dest.Kind == node.Missing:
		return nil
	case r.files.dest.Kind != node.Regular:
		return settings.Refusal{fmt.Sprintf("%q is %s, not a manifest. Move it away, or set dest to a file's path.", dest, r.files.dest.Kind)}
	}
	text, err := r.node.Read(dest, manifest.MaxBytes)
	if err != nil {
		return fmt.Errorf("%w; if it is no kube-vip manifest, move it out of that directory", err)
	}
	r.files.manifest = manifest.Found(text)
	var unfinished journal
	// A journal that cannot be read only costs a verification.
	if found, _ := r.node.Load(node.JournalFile, &unfinished); found && unfinished.Digest == digest(text) {
		r.files.journal = &unfinished
	}
	return nil
}

func (r *run) kindOf(name string) node.Kind {
	file, _ := r.node.Inspect(name)
	return file.Kind
}

func (r *run) exists(kubeconfig string) bool {
	if kubeconfig == credentials.SuperAdminConf && r.settings.Given("super_admin_conf_exists") {
		return r.settings.SuperAdminConfExists
	}
	return kubeconfig != "" && r.kindOf(kubeconfig) == node.Regular
}

// scars lists the directories that a container runtime left in place of a missing kubeconfig.
func (r *run) scars() []string {
	var scars []string
	for _, name := range []string{credentials.AdminConf, credentials.SuperAdminConf} {
		switch r.kindOf(name) {
		case node.EmptyDirectory:
			scars = append(scars, name)
		case node.Directory:
			r.warn("%s is %s, which breaks kubeadm init and upgrade. Move it away.", name, node.Directory)
		}
	}
	return scars
}

// rivals lists other files from which the kubelet would make the same pod.
func (r *run) rivals() []string {
	var rivals []string
	for _, name := range r.node.Siblings(r.out.Dest) {
		if text, err := r.node.Read(name, manifest.MaxBytes); err == nil && manifest.NamesKubeVIP(text) {
			rivals = append(rivals, name)
		}
	}
	return rivals
}
