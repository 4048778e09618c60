package desired

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"strconv"
	"strings"
	"sync"
	"time"

	"vipboot.kubevip/module/internal/credentials"
	"vipboot.kubevip/module/internal/etcd"
	"vipboot.kubevip/module/internal/identity"
	"vipboot.kubevip/module/internal/kube"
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
	// Inventory means that Input holds an inventory's variables. With ShowsDrift, one that has left it is not recalled.
	Inventory, ShowsDrift bool
	// Check takes no lock on the node. RenderOnly also skips what ties the manifest to this machine.
	Check, RenderOnly bool
	// Renews means that kubeadm's certificates have just been renewed, and that a scoped one follows them.
	Renews bool
	// Urgent goes on beside another call on the node, after a short wait for it.
	Urgent bool
	// Previous are the old VIPs that a move wants served besides. With nil, the Pod keeps those that it has.
	Previous *[]string
}

// Host is one call's settings and its node.
type Host struct {
	Settings settings.Settings
	// Problems are the faults in the settings. They are only noted, since not every step needs sound ones.
	Problems settings.Refusal
	Warnings []string

	Node node.Node
	Dest *node.Dest
	// KubeadmRan also holds where another installer has made the node, and its kube-vip runs.
	KubeadmRan bool
	API        *kube.Session
	Changes    *node.Changes
	// InventoryAddresses are those of all hosts, if the role has sent them.
	InventoryAddresses map[string][]string
	// Previous is as in Source.
	Previous *[]string

	// Record gives the settings last applied, or nil and any fault of their file.
	Record func() (*settings.Record, error)

	renderOnly, renews, urgent bool
	machine                    settings.Host
	// kubeconfigs has each one that was parsed, by its text.
	kubeconfigs sync.Map
}

// Open reads the settings and the node. The host is usable as far as it got, and must be closed, also after an error.
func Open(ctx context.Context, source Source) (*Host, error) {
	h := &Host{Dest: &node.Dest{}, Changes: &node.Changes{}, Previous: source.Previous}
	h.renderOnly, h.renews, h.urgent = source.RenderOnly, source.Renews, source.Urgent
	parsed := settings.Parse(source.Input)
	h.Node = node.Node{Root: parsed.NodeRoot}
	h.Record = sync.OnceValues(func() (*settings.Record, error) {
		return h.Node.Record(func(record settings.Record) manifest.Manifest {
			text, _ := h.Node.Read(record.ManifestPath(), manifest.MaxBytes)
			return manifest.Found(text)
		})
	})
	input, recalled := h.recall(source, parsed)
	parsed = settings.Parse(input)
	h.Dest.Path = parsed.ManifestPath()
	h.Changes.Check = source.Check
	interfaces, err := network.Host()
	if err != nil {
		return h, err
	}
	interfaces.Elsewhere = source.RenderOnly
	h.machine = interfaces
	h.Settings, h.Warnings, h.Problems = settings.Check(parsed, interfaces)
	if parsed.CheckControls() != nil {
		return h, h.Problems
	}
	if err := h.readFiles(ctx); err != nil {
		return h, err
	}
	running := h.Dest.Found.Container()
	switch {
	case !parsed.ReuseSettings || recalled:
	case !parsed.Given("controlplane_enabled") && !parsed.Given("services_enabled") && len(input.Unresolved) == 0:
		h.Problems = settings.Refusal{"No settings are given, and " + h.whyNoRecord() + ". " +
			"Run the role first, or without Ansible, apply. " +
			"For a kube-vip that runs already, import gives the variables."}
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

func (h *Host) whyNoRecord() string {
	if _, err := h.Record(); err != nil {
		return err.Error()
	}
	return "none are stored on this node"
}

// recall does without a record that cannot be read. Most steps need none, and Build lets no default stand in for it.
func (h *Host) recall(source Source, parsed settings.Parsed) (input settings.Input, recalled bool) {
	var record settings.Record
	if parsed.ReuseSettings {
		if stored, _ := h.Record(); stored != nil {
			record, recalled = *stored, true
		}
	}
	options := map[string]any{}
	maps.Copy(options, source.Fallbacks)
	maps.Copy(options, record.Options)
	record.Options = options
	input = source.Input
	if parsed.KeepDefaults {
		record = record.Defaults()
	} else if recalled && input.Values["first_control_plane"] != nil {
		// Up to v2.29 kubespray sets this between the two steps, to the first Node by name.
		input.Values = maps.Clone(input.Values)
		delete(input.Values, "first_control_plane")
	}
	return input.Recall(record, source.Inventory && source.ShowsDrift), recalled
}

func (h *Host) readFiles(ctx context.Context) error {
	s := h.Settings
	// A call whose controller was killed goes on to the end of its turn, and is worth waiting for.
	patience := 2*time.Duration(s.RolloutTimeout+s.RolloutStableSeconds)*time.Second + 2*time.Minute
	if h.urgent {
		patience = 2 * time.Second
	}
	h.Dest.Node, h.Dest.Mode, h.Dest.LockTimeout, h.Dest.Secrets = h.Node, s.FileMode, patience, s.Secrets()
	if !h.Changes.Check {
		if err := h.Dest.Lock(ctx); err != nil && !h.urgent {
			return err
		}
	}
	h.KubeadmRan = s.KubeletConfigExists
	if !s.Given("kubelet_config_exists") {
		marker, err := h.Node.Inspect(node.KubeletConfig)
		if err != nil && !h.renderOnly {
			return err
		}
		h.KubeadmRan = err == nil && marker.Kind != node.Missing
	}
	if h.renderOnly {
		return nil
	}
	err := h.Dest.Read(h.job(), s.State == "absent")
	h.KubeadmRan = h.KubeadmRan || h.runsWithoutKubeadm()
	return err
}

// runsWithoutKubeadm tells a Pod that runs, as on RKE2 or k3s, from a manifest that waits for kubeadm.
func (h *Host) runsWithoutKubeadm() bool {
	found := h.Dest.Found
	if !found.IsKubeVIP() {
		return false
	}
	mounted := found.Kubeconfig()
	hasItsKubeconfig := credentials.IsOwn(mounted) && h.Node.KindOf(mounted) == node.Regular
	return (hasItsKubeconfig && h.original().Pod != nil) || (h.Node.Root == "" && network.Runs(found.Claim()))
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
		Addresses: s.Addresses(), Lease: lease(s.ControlPlaneLease()), Services: s.ServicesEnabled,
		ServicesLease: lease(s.ServicesLease()),
		Class:         cmp.Or(s.Env["lb_class_name"], kubevip.DefaultClass), ServicesNamespace: s.Env["svc_namespace"],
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
	h.API = &kube.Session{
		Host: s.APIHost, Port: fmt.Sprint(s.APIServerPort), VIPs: running.Claim.Addresses, Running: running,
		Names: []string{s.Node, strings.ToLower(hostname)}, Kubeconfig: h.kubeconfig,
	}
	h.API.Trust = &network.Trust{Load: func() ([]byte, string) {
		ca, server := h.API.Endpoint()
		return ca, credentials.HostOf(server)
	}}
	if !h.Dest.Found.IsKubeVIP() {
		h.API.Running = manifest.Summary{Claim: h.job()}
		if s.ControlplaneEnabled {
			h.API.VIPs = s.Addresses()
		}
	}
}

// WillRunKubeadmInit reports whether kubeadm init is yet to run here.
func (h *Host) WillRunKubeadmInit() bool { return h.Settings.First && !h.KubeadmRan }

// IsFresh reports whether the node has yet to become a control plane. A worker that is promoted has a kubelet already.
func (h *Host) IsFresh() bool {
	missing := func(name string) bool { return h.Node.KindOf(name) == node.Missing }
	return !h.KubeadmRan ||
		(h.Dest.File.Kind == node.Missing && missing(credentials.AdminConf) && missing(credentials.SchedulerConf))
}

// CheckDest keeps another pod's manifest from being replaced.
func (h *Host) CheckDest() settings.Refusal {
	if h.HasAnotherJob() {
		return settings.Refusal{
			fmt.Sprintf("%q is a kube-vip for other addresses and leases. "+
				"Move it to another file, or correct the settings.", h.Dest.Path),
		}
	} else if !h.Dest.Found.IsAnotherPod() {
		return nil
	}
	return settings.Refusal{fmt.Sprintf("%q is the manifest of another pod, %.100s. Move it, or correct dest.",
		h.Dest.Path, h.Dest.Found.Pod.Name)}
}

// Identity is the node's scoped identity, with nothing planned for it.
func (h *Host) Identity() *identity.Identity {
	return &identity.Identity{Settings: h.Settings, Node: h.Node, API: h.API, Changes: h.Changes, Renews: h.renews}
}

// StaticPod is one of kubeadm's, beside kube-vip's manifest. It has no Pod if there is none.
func (h *Host) StaticPod(name string) (manifest.Manifest, error) {
	file := path.Join(path.Dir(h.Dest.Path), name+".yaml")
	text, err := h.Node.Read(file, manifest.MaxBytes)
	found := manifest.Found(text)
	if errors.Is(err, fs.ErrNotExist) {
		return found, nil
	} else if err == nil && found.Pod == nil {
		err = fmt.Errorf("%s is no valid Pod", file)
	}
	return found, err
}

// Etcd is the node's own member, if its API server names one.
func (h *Host) Etcd() etcd.Member {
	return etcd.Member{
		Arguments: func() ([]string, error) {
			pod, err := h.StaticPod("kube-apiserver")
			return pod.Arguments(), err
		},
		Path: h.Node.Path, HasAddress: new(network.Network).HasAddress,
	}
}
