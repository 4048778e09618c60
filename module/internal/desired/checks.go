package desired

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"vipboot.kubevip/module/internal/credentials"
	"vipboot.kubevip/module/internal/kubevip"
	"vipboot.kubevip/module/internal/manifest"
	"vipboot.kubevip/module/internal/node"
	"vipboot.kubevip/module/internal/settings"
)

func (b *builder) warn(format string, values ...any) {
	b.Warnings = append(b.Warnings, fmt.Sprintf(format, values...))
}

func (b *builder) refuse(format string, values ...any) {
	b.problems = append(b.problems, fmt.Sprintf(format, values...))
}

// completeSettings adds to the options what the node shows, and checks them against the inventory.
func (b *builder) completeSettings() {
	b.keepPreviousAddresses()
	b.keepDefaultLease()
	b.keepFullMask()
	b.Identity = b.host.Identity()
	b.Identity.Settings = b.Settings
	b.checkFirstControlPlane()
	b.readTemplate()
}

func (b *builder) checkPod(ctx context.Context) {
	b.checkCertificate()
	b.checkTakeover()
	b.checkLeftovers()
	b.checkEnvironment(ctx)
}

// keepPreviousAddresses serves an old VIP beside the new for as long as a move is unfinished.
func (b *builder) keepPreviousAddresses() {
	parsed := b.Settings.Parsed
	b.previous = slices.DeleteFunc(slices.Clone(ptr.Deref(b.host.Previous, b.host.Dest.Found.Claim().Previous)),
		func(address string) bool {
			return !parsed.ControlplaneEnabled || settings.IsVIP(address, parsed.Addresses())
		})
	if len(b.previous) > 0 && len(b.problems) == 0 {
		parsed.Address = strings.Join(append(parsed.Addresses(), b.previous...), ",")
		b.Settings, _, b.problems = settings.Check(parsed, b.host.machine)
	}
}

// keepDefaultLease is for a cluster from kubespray, which passes the lease's name only with election on.
func (b *builder) keepDefaultLease() {
	s, running := &b.Settings, b.host.Dest.Found
	unnamed := running.Claim().Lease != "" && !slices.Contains(running.Config().Given(), "vip_leasename")
	if unnamed && !s.LeaderElectionEnabled && !s.Force && s.Leasename != kubevip.DefaultLease {
		b.warn("%s (%q) never reached kube-vip, which keeps the lease %s. Unset it.",
			s.Name("leasename"), s.Leasename, kubevip.DefaultLease)
		s.Leasename = ""
	}
}

// keepFullMask is for a Pod from kubespray or from release 1.1.0,
// which gave an old kube-vip the prefix where it has no effect.
func (b *builder) keepFullMask() {
	s, env := &b.Settings, b.host.Dest.Found.Env()
	if s.LinkMask != "" && env["vip_cidr"] == s.Mask && env["vip_subnet"] == "" {
		b.warn("%s (%s) never reached the link, where kube-vip %s keeps the VIP as a single address. Unset it.",
			s.Name("cidr"), s.Mask, s.Release)
		s.LinkMask = ""
	}
}

func (b *builder) checkFirstControlPlane() {
	s := b.Settings
	if s.FirstControlPlane != "" && len(s.ControlPlaneHosts) > 0 &&
		!slices.Contains(s.ControlPlaneHosts, s.FirstControlPlane) {
		// Up to v2.29 kubespray sets it to a Node's name, which does no harm once the cluster exists.
		tell := b.refuse
		if b.host.KubeadmRan {
			tell = b.warn
		}
		tell("%s (%.100q) is not a control plane, so no node would get the credentials for kubeadm init. "+
			"Set it to one of %.300s, or unset it.",
			s.Name("first_control_plane"), s.FirstControlPlane, strings.Join(s.ControlPlaneHosts, ", "))
	}
	if !b.host.WillRunKubeadmInit() {
		return
	}
	if refusal, warning := credentials.CheckPeers(s.InventoryHostname, s.Group, s.Peers); refusal != "" {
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
		s.TemplateText = string(text)
		if err != nil {
			b.refuse("%s: %v. Give the path of a template.", s.Name("template"), err)
		} else if strings.TrimSpace(s.TemplateText) == "" {
			b.refuse("%s (%q) is empty. Start from a copy of templates/pod.yml.tmpl.", s.Name("template"), s.Template)
		}
	}
}

func (b *builder) markReload(ctx context.Context) {
	found, mark := b.host.Dest.Found, b.reloadMark(ctx)
	if mark != found.ReloadMark() {
		unmoved, _ := b.Pod.WithReloadMark(found.ReloadMark())
		b.OnlyRestarts = found.Equal(unmoved)
		b.Reloads = b.OnlyRestarts && b.comesFromDisk()
	}
	var err error
	b.Pod, err = b.Pod.WithReloadMark(mark)
	if err != nil {
		b.refuse("The Pod cannot be marked for a restart: %.400s. Correct the template.",
			b.host.Dest.Scrub(err.Error()))
	}
}
