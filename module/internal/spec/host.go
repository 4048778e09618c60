// Package spec does the main job: from the options and the node, which kubeconfig and which Pod. It writes nothing.
package spec

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"vipboot.kubevip/module/internal/cluster"
	"vipboot.kubevip/module/internal/kubevip"
	"vipboot.kubevip/module/internal/manifest"
	"vipboot.kubevip/module/internal/network"
	"vipboot.kubevip/module/internal/node"
	"vipboot.kubevip/module/internal/settings"
)

// Source is where the options come from, and what they are wanted for.
type Source struct {
	Input settings.Input
	// Fallbacks are options that count only if neither Input nor the node's record has them.
	Fallbacks map[string]any
	// Inventory means that Input holds an inventory's variables, so that status can tell when one has left it.
	Inventory bool
	// Check takes no lock on the node. RenderOnly also skips what ties the manifest to this machine.
	Check, RenderOnly bool
}

// Host is one call's settings and its node.
type Host struct {
	Settings settings.Settings
	// Problems are the faults in the settings. They are only noted, since not every step needs sound ones.
	Problems settings.Refusal
	Warnings []string

	Node       node.Node
	Dest       *node.Dest
	KubeadmRan bool
	API        *cluster.Session
	Changes    *node.Changes
	// Addresses are those of the inventory's hosts, if the role has sent them.
	Addresses map[string][]string

	renderOnly bool
	machine    settings.Host
}

// Open reads the settings and the node. The host is usable as far as it got, and must be closed, also after an error.
func Open(source Source) (*Host, error) {
	h := &Host{Dest: &node.Dest{}, Changes: &node.Changes{}, renderOnly: source.RenderOnly}
	parsed := settings.Parse(source.Input)
	h.Node = node.Node{Root: parsed.NodeRoot}
	input, recalled, err := h.recall(source, parsed)
	if err != nil {
		return h, err
	}
	parsed = settings.Parse(input)
	h.Dest.Path = parsed.ManifestPath()
	h.Changes.Check = source.Check || source.RenderOnly || slices.Contains([]string{"status", "claim", "survey", "import", "merge", "forecast"}, parsed.Step)
	interfaces, err := network.Host()
	if err != nil {
		return h, err
	}
	interfaces.Elsewhere = source.RenderOnly
	h.machine = interfaces
	if h.Settings, h.Warnings, h.Problems = settings.Check(parsed, interfaces); parsed.CheckControls() != nil {
		return h, h.Problems
	}
	if err := h.readFiles(); err != nil {
		return h, err
	}
	running := h.Dest.Found.Container()
	switch {
	case !parsed.ReuseSettings || recalled:
	case !parsed.Given("controlplane_enabled") && !parsed.Given("services_enabled") && len(input.Unresolved) == 0:
		h.Problems = settings.Refusal{"No settings are given, and none were applied on this node before. " +
			"Run the role first, or without Ansible, apply. For a kube-vip that runs already, import gives the variables."}
	case running.Image != "":
		// kubespray wrote this manifest, and its defaults are out of reach.
		repo, tag := settings.SplitImage(running.Image)
		fromManifest := map[string]any{"image_repo": repo, "image_pull_policy": string(running.ImagePullPolicy)}
		if !parsed.Given("version") {
			fromManifest["image_tag"] = tag
		}
		input = input.Recall(settings.Record{Options: fromManifest}, false)
		h.Settings, h.Warnings, h.Problems = settings.Check(settings.Parse(input), interfaces)
	}
	h.connect()
	return h, nil
}

// Close lets the next call on this node begin.
func (h *Host) Close() { h.Dest.Close() }

func (h *Host) recall(source Source, parsed settings.Parsed) (input settings.Input, recalled bool, err error) {
	record := settings.Record{Options: map[string]any{}}
	maps.Copy(record.Options, source.Fallbacks)
	if parsed.ReuseSettings {
		// A forced removal deletes the record, whatever state that is in.
		needed := parsed.State != "absent" || !parsed.Force
		if recalled, err = h.Node.Load(node.RecordFile, &record); err != nil && needed {
			return input, false, err
		}
		if record.Format > settings.RecordFormat && needed {
			return input, false, fmt.Errorf("%q is from a newer release of vipboot.kubevip; upgrade, or run the role", node.RecordFile)
		}
	}
	input = source.Input
	if parsed.KeepDefaults {
		record = record.Defaults()
	} else if recalled && input.Values["first_control_plane"] != nil {
		// Up to v2.29 kubespray sets this between the two steps, to the first Node by name.
		input.Values = maps.Clone(input.Values)
		delete(input.Values, "first_control_plane")
	}
	return input.Recall(record, source.Inventory && parsed.Step == "status"), recalled, nil
}

func (h *Host) readFiles() error {
	s := h.Settings
	// A call whose controller was killed goes on to the end of its turn, and is worth waiting for.
	patience := 2*time.Duration(s.RolloutTimeout+s.RolloutStableSeconds)*time.Second + 2*time.Minute
	h.Dest.Node, h.Dest.Mode, h.Dest.Patience, h.Dest.Secrets = h.Node, s.FileMode, patience, s.Secrets()
	if !h.Changes.Check {
		if err := h.Dest.Lock(); err != nil {
			return err
		}
	}
	if h.KubeadmRan = s.KubeletConfigExists; !s.Given("kubelet_config_exists") {
		marker, err := h.Node.Inspect(node.KubeletConfig)
		if err != nil && !h.renderOnly {
			return err
		}
		h.KubeadmRan = err == nil && marker.Kind != node.Missing
	}
	if h.renderOnly {
		return nil
	}
	return h.Dest.Read(h.job(), s.State == "absent")
}

// job is what the settings want kube-vip for, as far as that shows before there is a Pod.
func (h *Host) job() manifest.Claim {
	s := h.Settings
	lease := func(name string) string {
		if name == "" {
			return ""
		}
		return kubevip.JoinLease(cmp.Or(s.Env["cp_namespace"], kubevip.Namespace), name)
	}
	return manifest.Claim{
		Addresses: s.Addresses(), Lease: lease(s.ControlPlaneLease()), Services: s.ServicesEnabled, ServicesLease: lease(s.ServicesLease()),
		Class: cmp.Or(s.Env["lb_class_name"], kubevip.DefaultClass), ServicesNamespace: s.Env["svc_namespace"],
	}
}

func (h *Host) connect() {
	// The host name names the Node where the inventory does not.
	hostname, _ := os.Hostname()
	s, running := &h.Settings, h.Dest.Manifest().Summary
	if !s.Given("apiserver_port") && s.ReuseSettings && !s.ControlplaneEnabled && len(running.Claim.Addresses) > 0 {
		// There are no settings, so only the Pod knows it.
		s.APIServerPort, _ = strconv.ParseInt(running.Claim.Port, 10, 64)
	}
	h.API = &cluster.Session{
		Host: s.APIHost, Port: fmt.Sprint(s.APIServerPort), VIPs: running.Claim.Addresses, Running: running,
		Names: []string{s.Node, strings.ToLower(hostname)}, Kubeconfig: h.Node.Kubeconfig,
	}
	if !h.Dest.Found.IsKubeVIP() {
		if h.API.Running = (manifest.Summary{Claim: h.job()}); s.ControlplaneEnabled {
			h.API.VIPs = s.Addresses()
		}
	}
}
