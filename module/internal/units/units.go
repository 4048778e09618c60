// Package units decides which systemd units a node should have, and what is left to do about them. It does no I/O.
package units

import (
	"path"

	corev1 "k8s.io/api/core/v1"

	"vipboot.kubevip/module/internal/manifest"
	"vipboot.kubevip/module/internal/settings"
	"vipboot.kubevip/templates"
)

// Names that other packages need.
const (
	Directory = "/etc/systemd/system"
	// RenewalTimer and RenewalService are kubespray's.
	RenewalService = "k8s-certs-renew.service"
	RenewalTimer   = "k8s-certs-renew.timer"
	// RunDirectory has the Socket on which the pod asks for the handover.
	RunDirectory = "/run/kubevip"
	Socket       = RunDirectory + "/handover.sock"
	// DrainSocket is the same for the pod that a drain evicts, whose command is DelayDrain.
	DrainSocket = RunDirectory + "/drain.sock"
	DelayDrain  = "delay-drain"
	// PodFile is the manifest of the pod that waits for it.
	PodFile = "kubevip-handover.yml"
)

// The features, by their names in status.
const (
	Shutdown = "shutdown"
	Drain    = "drain"
	Renewal  = "renewal"
	Metrics  = "metrics"
)

// Feature is the files and units that do one job.
type Feature struct {
	Name, Title string
	Wanted      bool
	// Chosen means that the operator has said so, either way. Only then does a copy that was made by hand go.
	Chosen bool
	Files  []File
	// Enabled are the units that run and start at boot. Others are only loaded with the files.
	Enabled, Others []string
}

// File has no Text if it is not needed on this node.
type File struct {
	Path string
	Text []byte
}

// Situation is all that the features depend on.
type Situation struct {
	Settings settings.Parsed
	// Pod is the node's kube-vip, and ManifestDirectory where the kubelet finds it.
	Pod               manifest.Manifest
	ManifestDirectory string

	HasRenewalTimer, HasCRIO bool
}

// Features gives each, whether it is wanted or not.
func Features(s Situation) []Feature { return []Feature{shutdown(s), drain(s), renewal(s), metrics(s)} }

func unit(name string) File { return fromTemplate(name, name) }

func fromTemplate(name, template string) File {
	text, err := templates.Systemd.ReadFile("systemd/" + template)
	if err != nil {
		panic(err)
	}
	return File{path.Join(Directory, name), text}
}

func shutdown(s Situation) Feature {
	feature := Feature{
		Name: Shutdown, Title: "the handover at shutdown",
		Wanted: s.Settings.ShutdownHandover, Chosen: s.Settings.Given("shutdown_handover"),
		Enabled: []string{"kubevip-handover.service", "kubevip-handover.socket"},
	}
	if !feature.Chosen {
		// The command line has no inventory, and so cannot know that no other node will join.
		isAlone := len(s.Settings.ControlPlaneHosts) == 1
		feature.Wanted = s.Pod.Claim().Elects() && !s.Pod.Claim().DHCP && !isAlone
	}
	scopes := fromTemplate("crio-.scope.d/kubevip.conf", "crio-scope.conf")
	if !s.HasCRIO {
		scopes.Text = nil
	}
	feature.Files = []File{
		unit("kubevip-handover.service"), unit("kubevip-handover.socket"), unit("kubevip-handover@.service"), scopes,
		{path.Join(s.ManifestDirectory, PodFile), handoverPod(s.Pod.Container())},
	}
	return feature
}

func handoverPod(kubeVIP corev1.Container) []byte {
	// Any image will do, so no registry need be asked.
	data := corev1.Container{Image: kubeVIP.Image, ImagePullPolicy: corev1.PullIfNotPresent}
	if kubeVIP.ImagePullPolicy == corev1.PullNever {
		data.ImagePullPolicy = corev1.PullNever
	}
	text, err := manifest.Render(templates.HandoverPod, data)
	if err != nil {
		panic(err)
	}
	return text
}

func drain(s Situation) Feature {
	claim := s.Pod.Claim()
	return Feature{
		Name: Drain, Title: "the handover at a drain",
		Wanted:  s.Settings.DrainHandover && claim.Elects() && !claim.DHCP,
		Files:   []File{unit("kubevip-drain.socket"), unit("kubevip-drain@.service")},
		Enabled: []string{"kubevip-drain.socket"},
	}
}

func renewal(s Situation) Feature {
	feature := Feature{
		Name: Renewal, Title: "the handover at renewal",
		Wanted: s.Settings.RenewalHandover, Chosen: s.Settings.Given("renewal_handover"),
		Files:  []File{fromTemplate(RenewalService+".d/kubevip.conf", "k8s-certs-renew.conf")},
		Others: []string{RenewalService},
	}
	if !feature.Chosen {
		// kubespray makes the timer after the role's first step, which may be its only one.
		feature.Wanted = s.HasRenewalTimer || s.Settings.AutoRenewCertificates
	}
	return feature
}

func metrics(s Situation) Feature {
	return Feature{
		Name: Metrics, Title: "the timer for metrics",
		Wanted: s.Settings.TextfileDir != "", Chosen: s.Settings.TextfileDir != "",
		Files:   []File{unit("kubevip-metrics.service"), unit("kubevip-metrics.timer")},
		Enabled: []string{"kubevip-metrics.timer"}, Others: []string{"kubevip-metrics.service"},
	}
}
