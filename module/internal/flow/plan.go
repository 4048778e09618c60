package flow

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"vipboot.kubevip/module/internal/credentials"
	"vipboot.kubevip/module/internal/kubevip"
	"vipboot.kubevip/module/internal/manifest"
	"vipboot.kubevip/module/internal/node"
	"vipboot.kubevip/module/internal/sandbox"
	"vipboot.kubevip/module/internal/settings"
	"vipboot.kubevip/module/internal/status"
	"vipboot.kubevip/templates"
)

// plan works out the wanted manifest, or every reason to refuse. It writes nothing.
func (r *run) plan() error {
	r.out.First = r.settings.First
	r.keepDefaultLease()
	r.out.Decision = r.decide()
	r.checkKubeconfig(r.out.Decision.Kubeconfig)
	r.readTemplate()
	founds := r.settings.First && !r.files.kubeadmRan
	if founds {
		refusal, warning := credentials.JudgePeers(r.settings.InventoryHostname, r.settings.Peers)
		if refusal != "" {
			r.refuse("%s", refusal)
		} else if warning != "" {
			r.warn("%s", warning)
		}
	}
	if len(r.problems) > 0 {
		return r.problems
	}
	if founds && r.settings.Step == "plan" && r.settings.Peers == nil && len(r.settings.OtherControlPlanes()) > 0 {
		r.out.Next = NextPeers
		return nil
	}
	for _, rival := range r.rivals() {
		r.warn("%s is a second manifest for the kube-vip pod, and the kubelet runs only one of them. Move it out of that directory.", rival)
	}
	return r.render()
}

// keepDefaultLease is for a cluster from kubespray, which passes the lease's name only with election on.
func (r *run) keepDefaultLease() {
	s, running := &r.settings, r.files.manifest
	if !s.LeaderElectionEnabled && !s.Force && s.Leasename != kubevip.DefaultLease && running.Claim().Lease != "" && running.Env()["vip_leasename"] == "" {
		r.warn("%s (%q) never reached kube-vip, which keeps the lease %s. Unset it.", s.Name("leasename"), s.Leasename, kubevip.DefaultLease)
		s.Leasename = ""
	}
}

func (r *run) decide() credentials.Decision {
	s := r.settings
	rights := credentials.Rights(s)
	situation := credentials.Situation{
		Policy: s.Credentials, Own: credentials.OwnPath(s.AdminConf), Kubernetes: s.Kubernetes, OnlyLeases: credentials.OnlyLeases(rights),
		First: s.First, KubeadmRan: r.files.kubeadmRan, SuperAdminExists: r.exists(credentials.SuperAdminConf),
	}
	if mounted := r.files.manifest.Kubeconfig(); r.exists(mounted) {
		situation.Mounted = mounted
	}
	scoped := situation.Own == "" && s.Credentials == credentials.PolicyScoped
	if scoped && !r.RenderOnly {
		r.checkIssuer()
	}
	if situation.Own != "" || situation.Bootstraps() || len(r.problems) > 0 {
		return credentials.Decide(situation)
	}
	if scoped {
		situation.Scoped = r.planIdentity(rights)
	}
	if situation.Scoped != credentials.Allowed {
		situation.Admin, _ = r.prove(credentials.AdminConf, rights)
		if scoped && situation.Mounted == credentials.SchedulerConf {
			situation.Scheduler, _ = r.prove(credentials.SchedulerConf, rights)
		}
	}
	return credentials.Decide(situation)
}

func (r *run) checkKubeconfig(name string) {
	if r.RenderOnly || (name == credentials.ScopedConf && r.identity.renewed != nil) {
		return
	}
	own := r.settings.AdminConf != ""
	switch kind := r.kindOf(name); {
	case kind == node.Regular:
		if config, err := r.kubeconfig(name); err == nil && config.Certificate != nil && time.Until(config.Certificate.NotAfter) < credentials.WarnBefore {
			r.warn("The certificate in %s ends on %s, and kube-vip stops with it. %s", name, config.Certificate.NotAfter.Format(time.DateOnly), status.RenewalAdvice)
		}
	case kind != node.Missing && !slices.Contains(r.scars(), name):
		r.refuse("kube-vip must mount %s, but that is %s. Move it away and put the kubeconfig there.", name, kind)
	case own && r.files.kubeadmRan:
		r.refuse("%s (%q) names %s, which this node lacks although kubeadm has run. Put the file there, or unset it.", r.settings.Name("admin_conf"), r.settings.AdminConf, name)
	case own && name == credentials.SuperAdminConf && !r.settings.First:
		r.warn("%s names super-admin.conf, which kubeadm writes on the first control plane only. Unset it.", r.settings.Name("admin_conf"))
	case r.files.kubeadmRan && !r.settings.Given("kubelet_config_exists"):
		r.warn("%s is missing although kubeadm has run, so kube-vip cannot start. Restore it with kubeadm init phase kubeconfig.", name)
	}
}

func (r *run) readTemplate() {
	s := &r.settings
	if s.Template != "" && s.TemplateText == "" {
		text, err := node.Node{}.Read(s.Template, settings.MaxTextBytes)
		if s.TemplateText = string(text); err != nil {
			r.refuse("%s: %v. Give the path of a template.", s.Name("template"), err)
		} else if strings.TrimSpace(s.TemplateText) == "" {
			r.refuse("%s (%q) is empty. Start from a copy of templates/pod.yml.tmpl.", s.Name("template"), s.Template)
		}
	}
}

func (r *run) render() error {
	data := manifest.NewData(r.settings, r.out.Decision.Kubeconfig)
	var text []byte
	var err error
	source := "The built-in template"
	if data.TemplateText == "" {
		text, err = manifest.Render(templates.Pod, data)
	} else {
		source = fmt.Sprintf("%s (%q)", r.settings.Name("template"), data.Template)
		text, err = sandbox.Render(data)
	}
	if err == nil {
		r.wanted, err = manifest.Checked(text, data)
	}
	if err == nil {
		r.wanted, err = r.wanted.WithReloadMark(r.reloadMark())
	}
	if err != nil {
		return settings.Refusal{fmt.Sprintf("%s gives no usable manifest: %.400s. Correct the template or the settings.", source, manifest.Scrub(err.Error(), r.secrets()))}
	}
	r.out.Manifest = r.wanted.Text
	return nil
}

// reloadMark changes when the running kube-vip has loaded an older kubeconfig than the one on disk.
func (r *run) reloadMark() string {
	name, mark := r.out.Decision.Kubeconfig, r.files.manifest.ReloadMark()
	if !r.files.kubeadmRan || name != r.files.manifest.Kubeconfig() {
		return mark
	}
	if name == credentials.ScopedConf && r.identity.renewed != nil {
		return digest(r.identity.renewed)
	}
	if file, _ := r.node.Inspect(name); r.connect().pod.StartedBefore(file.Modified) {
		if text, err := r.node.Read(name, maxKubeconfigBytes); err == nil {
			return digest(text)
		}
	}
	return mark
}

func (r *run) secrets() []string {
	return slices.Concat(r.files.manifest.Secrets(), r.wanted.Secrets(), kubevip.PeerPasswords(r.settings.PeerList), []string{r.settings.BGPPeerpass})
}
