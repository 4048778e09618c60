package spec

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"vipboot.kubevip/module/internal/credentials"
	"vipboot.kubevip/module/internal/identity"
	"vipboot.kubevip/module/internal/kubevip"
	"vipboot.kubevip/module/internal/manifest"
	"vipboot.kubevip/module/internal/node"
	"vipboot.kubevip/module/internal/sandbox"
	"vipboot.kubevip/module/internal/settings"
	"vipboot.kubevip/templates"
)

// Spec is what a node should run.
type Spec struct {
	Settings settings.Settings
	Decision credentials.Decision
	Identity *identity.Identity
	Pod      manifest.Manifest
	// Differs means that the node's manifest is not that Pod, and Reloads that it only has to load its kubeconfig anew.
	Differs, Reloads bool
	Warnings         []string
	// Faults are what would keep the Pod from working in this network or with its release. Other nodes may show them wrong.
	Faults settings.Refusal
}

// Founds reports whether kubeadm init is yet to run here.
func (h *Host) Founds() bool { return h.Settings.First && !h.KubeadmRan }

// Fresh reports whether the node has yet to become a control plane. A worker that is promoted has a kubelet already.
func (h *Host) Fresh() bool {
	missing := func(name string) bool { return h.Node.KindOf(name) == node.Missing }
	return !h.KubeadmRan || (h.Dest.File.Kind == node.Missing && missing(credentials.AdminConf) && missing(credentials.SchedulerConf))
}

// CheckDest keeps another pod's manifest from being replaced.
func (h *Host) CheckDest() settings.Refusal {
	if h.HasAnotherJob() {
		return settings.Refusal{fmt.Sprintf("%q is a kube-vip for other addresses and leases. Move it to another file, or correct the settings.", h.Dest.Path)}
	} else if !h.Dest.Found.IsAnotherPod() {
		return nil
	}
	return settings.Refusal{fmt.Sprintf("%q is the manifest of another pod, %.100s. Move it, or correct dest.",
		h.Dest.Path, h.Dest.Found.Pod.Name)}
}

// Identity is the node's scoped identity, with nothing planned for it.
func (h *Host) Identity() *identity.Identity {
	return &identity.Identity{Settings: h.Settings, Node: h.Node, API: h.API, Changes: h.Changes}
}

type builder struct {
	Spec
	host     *Host
	problems settings.Refusal
}

// Spec works out the Pod, or every reason to refuse. It is filled in as far as it got.
func (h *Host) Spec() (Spec, error) {
	b := builder{Spec: Spec{Settings: h.Settings, Identity: h.Identity()}, host: h, problems: slices.Concat(h.Problems, h.CheckDest())}
	b.keepDefaultLease()
	b.keepFullMask()
	b.Identity.Settings = b.Settings
	b.checkFounder()
	b.readTemplate()
	// The rights follow from the Pod, and the kubeconfig from the rights. Most runs keep the one that is mounted.
	mounted := cmp.Or(h.Dest.Found.Kubeconfig(), credentials.AdminConf)
	if b.render(mounted); b.Pod.Pod != nil {
		b.Identity.Rights = credentials.Rights(b.Pod.ConfigFor(b.Settings.Release), b.Settings.Node)
	}
	b.Decision = b.chooseKubeconfig()
	if b.checkKubeconfig(); b.Decision.Kubeconfig != mounted {
		b.render(b.Decision.Kubeconfig)
	}
	if len(b.problems) == 0 {
		b.markReload()
		b.Differs = !h.Dest.Found.Equal(b.Pod)
		b.checkCertificate()
		b.checkTakeover()
		b.checkLeftovers()
		b.checkWorld()
	}
	if len(b.problems) > 0 {
		return b.Spec, b.problems
	}
	return b.Spec, nil
}

func (b *builder) warn(format string, values ...any) {
	b.Warnings = append(b.Warnings, fmt.Sprintf(format, values...))
}

func (b *builder) refuse(format string, values ...any) {
	b.problems = append(b.problems, fmt.Sprintf(format, values...))
}

// keepDefaultLease is for a cluster from kubespray, which passes the lease's name only with election on.
func (b *builder) keepDefaultLease() {
	s, running := &b.Settings, b.host.Dest.Found
	unnamed := running.Claim().Lease != "" && !slices.Contains(running.Config().Given(), "vip_leasename")
	if unnamed && !s.LeaderElectionEnabled && !s.Force && s.Leasename != kubevip.DefaultLease {
		b.warn("%s (%q) never reached kube-vip, which keeps the lease %s. Unset it.", s.Name("leasename"), s.Leasename, kubevip.DefaultLease)
		s.Leasename = ""
	}
}

// keepFullMask is for a Pod from kubespray or from release 1.1.0, which gave an old kube-vip the prefix where it has no effect.
func (b *builder) keepFullMask() {
	s, env := &b.Settings, b.host.Dest.Found.Env()
	if s.LinkMask != "" && env["vip_cidr"] == s.Mask && env["vip_subnet"] == "" {
		b.warn("%s (%s) never reached the link, where kube-vip %s keeps the VIP as a single address. Unset it.", s.Name("cidr"), s.Mask, s.Release)
		s.LinkMask = ""
	}
}

func (b *builder) checkFounder() {
	s := b.Settings
	if s.FirstControlPlane != "" && len(s.ControlPlaneHosts) > 0 && !slices.Contains(s.ControlPlaneHosts, s.FirstControlPlane) {
		// Up to v2.29 kubespray sets it to a Node's name, which does no harm once the cluster exists.
		tell := b.refuse
		if b.host.KubeadmRan {
			tell = b.warn
		}
		tell("%s (%.100q) is not a control plane, so no node would get the credentials for kubeadm init. Set it to one of %.300s, or unset it.",
			s.Name("first_control_plane"), s.FirstControlPlane, strings.Join(s.ControlPlaneHosts, ", "))
	}
	if !b.host.Founds() {
		return
	}
	if refusal, warning := credentials.JudgePeers(s.InventoryHostname, s.Group, s.Peers); refusal != "" {
		b.refuse("%s", refusal)
	} else if warning != "" {
		b.warn("%s", warning)
	}
}

func (b *builder) checkLeftovers() {
	for _, name := range b.host.Dest.Duplicates() {
		b.warn("%s is a second manifest for kube-vip. %s", name, manifest.DuplicateAdvice)
	}
	for _, name := range b.host.Node.StrayDirectories(node.Directory) {
		b.warn("%s is %s, which breaks kubeadm init and upgrade. Move it away.", name, node.Directory)
	}
}

func (b *builder) readTemplate() {
	s := &b.Settings
	if s.Template != "" && s.TemplateText == "" {
		text, err := node.Node{}.Read(s.Template, settings.MaxTextBytes)
		if s.TemplateText = string(text); err != nil {
			b.refuse("%s: %v. Give the path of a template.", s.Name("template"), err)
		} else if strings.TrimSpace(s.TemplateText) == "" {
			b.refuse("%s (%q) is empty. Start from a copy of templates/pod.yml.tmpl.", s.Name("template"), s.Template)
		}
	}
}

func (b *builder) render(kubeconfig string) {
	if len(b.problems) > 0 {
		return
	}
	data := manifest.NewData(b.Settings, kubeconfig)
	var text []byte
	var err error
	source := "The built-in template"
	if data.TemplateText == "" {
		text, err = manifest.Render(templates.Pod, data)
	} else {
		source = fmt.Sprintf("%s (%q)", b.Settings.Name("template"), data.Template)
		text, err = sandbox.Render(data)
	}
	if err == nil {
		b.Pod, err = manifest.Checked(text, data)
	}
	b.host.Dest.Secrets = append(b.host.Dest.Secrets, b.Pod.Secrets()...)
	if err != nil {
		b.refuse("%s gives no usable manifest: %.400s. Correct the template or the settings.", source, b.host.Dest.Scrub(err.Error()))
	}
}

func (b *builder) markReload() {
	found, mark := b.host.Dest.Found, b.reloadMark()
	if mark != found.ReloadMark() {
		unmoved, _ := b.Pod.WithReloadMark(found.ReloadMark())
		b.Reloads = b.comesFromDisk() && found.Equal(unmoved)
	}
	var err error
	if b.Pod, err = b.Pod.WithReloadMark(mark); err != nil {
		b.refuse("The Pod cannot be marked for a restart: %.400s. Correct the template.", b.host.Dest.Scrub(err.Error()))
	}
}
