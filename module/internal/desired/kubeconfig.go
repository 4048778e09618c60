package desired

import (
	"context"
	"time"

	"vipboot.kubevip/module/internal/credentials"
	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/manifest"
	"vipboot.kubevip/module/internal/network"
	"vipboot.kubevip/module/internal/node"
	"vipboot.kubevip/module/internal/settings"
)

// situation gathers no more proof than the choice needs.
func (b *builder) situation(ctx context.Context) situation {
	s, h := b.Settings, b.host
	if b.Pod.Pod != nil {
		b.Identity.Rights = credentials.Rights(b.Pod.ConfigFor(s.Release), s.Node)
	}
	rights := b.Identity.Rights
	found := situation{
		Policy: s.Credentials, Own: credentials.OwnPath(s.AdminConf), Kubernetes: s.Kubernetes,
		OnlyLeases: credentials.OnlyLeases(rights),
		First:      s.First, KubeadmRan: h.KubeadmRan, SuperAdminExists: b.exists(credentials.SuperAdminConf),
	}
	if mounted := h.Dest.Found.Kubeconfig(); b.exists(mounted) {
		found.Mounted = mounted
	}
	scoped := found.Own == "" && s.Credentials == credentials.PolicyScoped
	if scoped && !h.renderOnly {
		b.problems = append(b.problems, b.Identity.CheckIssuer(h.KubeadmRan)...)
	}
	if found.Own != "" || found.bootstraps() || len(b.problems) > 0 {
		return found
	}
	if scoped {
		var refusal settings.Refusal
		found.Scoped, refusal = b.Identity.Plan(ctx)
		b.problems = append(b.problems, refusal...)
	}
	if found.Scoped != credentials.Allowed {
		found.Admin, _ = h.API.Prove(ctx, credentials.AdminConf, rights)
		if scoped && found.Mounted == credentials.SchedulerConf {
			found.Scheduler, _ = h.API.Prove(ctx, credentials.SchedulerConf, rights)
		}
	}
	return found
}

func (b *builder) exists(kubeconfig string) bool {
	if kubeconfig == credentials.SuperAdminConf && b.Settings.Given("super_admin_conf_exists") {
		return b.Settings.SuperAdminConfExists
	}
	return kubeconfig != "" && b.host.Node.KindOf(kubeconfig) == node.Regular
}

// comesFromDisk reports whether the chosen kubeconfig is the one that the node has now.
func (b *builder) comesFromDisk() bool {
	return !b.host.renderOnly && (b.Kubeconfig != credentials.ScopedConf || b.Identity.Renewed == nil)
}

func (b *builder) checkKubeconfig() {
	if !b.comesFromDisk() {
		return
	}
	s, h, name := b.Settings, b.host, b.Kubeconfig
	own := s.AdminConf != ""
	stray := name == credentials.AdminConf || name == credentials.SuperAdminConf
	kind := h.Node.KindOf(name)
	switch {
	case kind == node.Regular:
	case kind != node.Missing && (kind != node.EmptyDirectory || !stray):
		b.refuse("kube-vip must mount %s, but that is %s. Move it away and put the kubeconfig there.", name, kind)
	case own && h.KubeadmRan:
		b.refuse("%s (%q) names %s, which this node lacks although kubeadm has run. Put the file there, or unset it.",
			s.Name("admin_conf"), s.AdminConf, name)
	case own && name == credentials.SuperAdminConf && !s.First:
		b.warn("%s names super-admin.conf, which kubeadm writes on the first control plane only. Unset it.",
			s.Name("admin_conf"))
	case h.KubeadmRan && !s.Given("kubelet_config_exists"):
		b.warn("%s is missing although kubeadm has run, so kube-vip cannot start. "+
			"Restore it with kubeadm init phase kubeconfig.", name)
	}
}

// checkCertificate refuses to start a pod that could never take the lease. Of one that runs already it only warns.
func (b *builder) checkCertificate() {
	if !b.comesFromDisk() {
		return
	}
	name := b.Kubeconfig
	config, err := b.host.kubeconfig(name)
	if err != nil || config.Certificate == nil || time.Until(config.Certificate.NotAfter) >= credentials.WarnBefore {
		return
	}
	end := config.Certificate.NotAfter.Format(time.DateOnly)
	needed := len(b.Identity.Rights) > 0
	if config.Expired(time.Now()) && needed && b.Differs && b.host.Dest.Found.IsKubeVIP() && b.host.KubeadmRan &&
		!b.Settings.Force {
		b.refuse("The certificate in %s has expired, on %s, so kube-vip could not work with it. %s",
			name, end, credentials.RenewalAdvice(name))
	} else {
		b.warn("The certificate in %s ends on %s, and kube-vip stops with it. %s",
			name, end, credentials.RenewalAdvice(name))
	}
}

// reloadMark changes when the running kube-vip has loaded an older kubeconfig than the one on disk.
func (b *builder) reloadMark(ctx context.Context) string {
	h, name := b.host, b.Kubeconfig
	mark := h.Dest.Found.ReloadMark()
	if !h.KubeadmRan || name != h.Dest.Found.Kubeconfig() {
		return mark
	}
	if !b.comesFromDisk() {
		return manifest.Digest(b.Identity.Renewed)
	}
	if h.UsesOldKubeconfig(ctx) {
		if text, err := h.Node.Read(name, node.MaxKubeconfigBytes); err == nil {
			return manifest.Digest(text)
		}
	}
	return mark
}

// UsesOldKubeconfig reports whether kube-vip started before its kubeconfig was last written.
// A renewal restarts the API server, so where that does not tell of the pod, the process does.
func (h *Host) UsesOldKubeconfig(ctx context.Context) bool {
	found := h.Dest.Found
	file, _ := h.Node.Inspect(found.Kubeconfig())
	pod := h.API.Local(ctx).Pod
	if !pod.Runs() {
		if started := network.Started(found.Claim()); !started.IsZero() {
			pod = fact.Pod{State: fact.Running, Started: started}
		}
	}
	return found.Kubeconfig() != "" && pod.StartedBefore(file.Modified)
}

// CertificateEnd is that of the certificate in a kubeconfig. It is zero if there is none.
func (h *Host) CertificateEnd(kubeconfig string) (end time.Time) {
	if config, err := h.kubeconfig(kubeconfig); err == nil && config.Certificate != nil {
		end = config.Certificate.NotAfter
	}
	return end
}

// LoadedCertificateEnd is that of the certificate which kube-vip uses. It is zero if that is not known.
func (h *Host) LoadedCertificateEnd(ctx context.Context) (end time.Time) {
	if !h.UsesOldKubeconfig(ctx) {
		return h.CertificateEnd(h.Dest.Found.Kubeconfig())
	} else if record, _ := h.Record(); record != nil {
		end = record.CertificateEnd
	}
	return end
}

// kubeconfig reads the file each time, as a call may renew it. Parsing takes far longer, and is done once for a text.
func (h *Host) kubeconfig(name string) (credentials.Kubeconfig, error) {
	text, err := h.Node.Read(name, node.MaxKubeconfigBytes)
	if err != nil {
		return credentials.Kubeconfig{}, err
	}
	if known, found := h.kubeconfigs.Load(string(text)); found {
		return known.(credentials.Kubeconfig), nil
	}
	config, err := credentials.ParseKubeconfig(text)
	if err == nil {
		h.kubeconfigs.Store(string(text), config)
	}
	return config, err
}
