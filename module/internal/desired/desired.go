// Package desired does the main job, and this file has all of it: which kubeconfig kube-vip mounts, and which Pod.
//
// Since Kubernetes 1.29, admin.conf has no rights until kubeadm init grants them, which it does through the VIP.
// kube-vip needs rights to take its lease before it raises the VIP. So the node that runs init starts with
// super-admin.conf, which no other node has, and gives that up once its API server confirms another kubeconfig.
//
// The package reads the node, and writes nothing. Its other files gather the evidence and refuse what cannot work.
package desired

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"vipboot.kubevip/module/internal/credentials"
	"vipboot.kubevip/module/internal/identity"
	"vipboot.kubevip/module/internal/manifest"
	"vipboot.kubevip/module/internal/release"
	"vipboot.kubevip/module/internal/sandbox"
	"vipboot.kubevip/module/internal/settings"
	"vipboot.kubevip/templates"
)

// Spec is what a node should run.
type Spec struct {
	Choice
	Pod      manifest.Manifest
	Settings settings.Settings
	// Identity is the node's own certificate and RBAC, under the policy scoped.
	Identity *identity.Identity
	// Differs means that the node's manifest is not that Pod. OnlyRestarts means that it just has to load a kubeconfig
	// anew, and Reloads that this is on disk already.
	Differs, OnlyRestarts, Reloads bool
	Warnings                       []string
	// Faults would keep the Pod from working in this network or with its release. Other nodes may show them wrong.
	Faults settings.Refusal
}

// Choice is a kubeconfig, and one sentence on why.
type Choice struct {
	Kubeconfig, Reason string
	// Final means that no later step of this run could choose otherwise.
	Final bool
}

type builder struct {
	Spec
	host     *Host
	problems settings.Refusal
	// previous are the old VIPs of an unfinished move.
	previous []string
}

// Build works out the Pod, or every reason to refuse. The Spec is filled in as far as it got.
func (h *Host) Build(ctx context.Context) (Spec, error) {
	b := builder{Spec: Spec{Settings: h.Settings}, host: h, problems: slices.Concat(h.Problems, h.CheckDest())}
	b.completeSettings()

	// The rights that kube-vip needs follow from the Pod, and the kubeconfig from the rights.
	// So the Pod is rendered first, with the kubeconfig that most runs keep.
	mounted := cmp.Or(h.Dest.Found.Kubeconfig(), credentials.AdminConf)
	b.render(ctx, mounted)
	b.Choice = chooseKubeconfig(b.situation(ctx))
	b.checkKubeconfig()
	if b.Kubeconfig != mounted {
		b.render(ctx, b.Kubeconfig)
	}

	if len(b.problems) == 0 {
		b.markReload(ctx)
		b.Differs = !h.Dest.Found.Equal(b.Pod)
		b.checkPod(ctx)
	}
	if len(b.problems) > 0 {
		return b.Spec, b.problems
	}
	return b.Spec, nil
}

// situation is all that the choice of the kubeconfig depends on.
type situation struct {
	// Policy is the option credentials, which is admin by default,
	// and Own the path of the user's own kubeconfig, if any.
	Policy, Own string
	// Kubernetes is zero if no version was given.
	Kubernetes release.Version
	// OnlyLeases means that the Pod needs no other rights.
	OnlyLeases bool

	// First means that this is the inventory's first control plane, which is the one that runs kubeadm init.
	First, KubeadmRan, SuperAdminExists bool
	// Mounted is what the present manifest mounts. It is empty if there is no manifest, or if that file is missing.
	Mounted string

	// These are the answers of the node's API server: may that kubeconfig do all that the Pod needs?
	Admin, Scoped, Scheduler credentials.Proof
}

// bootstraps reports whether the files alone decide, so that no proof is worth asking for.
func (s situation) bootstraps() bool {
	return s.Policy == credentials.PolicyKubespray || !s.KubeadmRan || s.Mounted == ""
}

// chooseKubeconfig never moves a running kube-vip without proof, so reruns cannot flap.
func chooseKubeconfig(s situation) Choice {
	scoped := s.Policy == credentials.PolicyScoped
	switch {
	case s.Own != "":
		return Choice{Kubeconfig: s.Own, Final: s.KubeadmRan, Reason: "This kubeconfig was named in the settings."}
	case s.bootstraps():
		kubeconfig, reason := bootstrapKubeconfig(s)
		final := s.Policy == credentials.PolicyKubespray && s.KubeadmRan
		return Choice{Kubeconfig: kubeconfig, Final: final, Reason: reason}
	case scoped && s.Scoped == credentials.Allowed:
		return Choice{Kubeconfig: credentials.ScopedConf, Final: true,
			Reason: "The API server confirms that kube-vip's own identity may do all that it needs."}
	case scoped && s.Mounted == credentials.ScopedConf && s.Scoped == credentials.Unknown,
		scoped && s.Mounted == credentials.SchedulerConf && s.OnlyLeases && s.Scheduler != credentials.Denied:
		return Choice{Kubeconfig: s.Mounted,
			Reason: "The mounted kubeconfig stays until the API server confirms kube-vip's own identity."}
	case s.Admin == credentials.Allowed:
		return Choice{Kubeconfig: credentials.AdminConf, Final: !scoped,
			Reason: "The API server confirms that admin.conf may do all that kube-vip needs."}
	case s.Admin == credentials.Denied && s.SuperAdminExists:
		return Choice{Kubeconfig: credentials.SuperAdminConf,
			Reason: "The API server denies admin.conf, as it does until kubeadm init has finished, " +
				"so only super-admin.conf works."}
	case s.Admin == credentials.Denied:
		return Choice{Kubeconfig: s.Mounted,
			Reason: "The API server denies admin.conf and this node has no super-admin.conf, " +
				"so the mounted kubeconfig stays."}
	}
	return Choice{Kubeconfig: s.Mounted,
		Reason: "The local API server gave no proof for another kubeconfig, so the mounted one stays."}
}

var (
	firstWithSuperAdmin = release.Version{1, 29, 0}
	// There the scheduler may take any lease in kube-system. Later releases are untried.
	schedulerTakesLeases = release.Span{From: release.Version{1, 31, 0}, Until: release.Version{1, 35, 0}}
)

// bootstrapKubeconfig is one that works without the VIP, and that kubeadm writes on this node.
func bootstrapKubeconfig(s situation) (kubeconfig, reason string) {
	switch {
	case s.Policy == credentials.PolicyScoped && s.OnlyLeases && schedulerTakesLeases.Has(s.Kubernetes):
		return credentials.SchedulerConf,
			"Until kube-vip has its own identity, scheduler.conf can take the lease without admin rights."
	case !s.First:
		return credentials.AdminConf, "This is not the first control plane, so kubeadm gives it admin.conf only."
	case !s.Kubernetes.IsZero() && !s.Kubernetes.AtLeast(firstWithSuperAdmin):
		return credentials.AdminConf, "Before Kubernetes 1.29 admin.conf has all rights from the start."
	case !s.KubeadmRan:
		return credentials.SuperAdminConf,
			"This node will run kubeadm init, and admin.conf has no rights until init grants them through the VIP."
	case s.SuperAdminExists:
		return credentials.SuperAdminConf,
			"This first control plane has super-admin.conf, which works whether or not kubeadm init has finished."
	}
	return credentials.AdminConf, "This first control plane is already in a cluster and has no super-admin.conf."
}

// render makes the Pod from templates/pod.yml.tmpl, or from the user's template, which runs in a bounded child process.
func (b *builder) render(ctx context.Context, kubeconfig string) {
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
		text, err = sandbox.Render(ctx, data)
	}
	if err == nil {
		b.Pod, err = manifest.Checked(text, data)
	}
	if err == nil {
		b.Pod, err = b.Pod.WithPrevious(b.previous)
	}
	b.host.Dest.Secrets = append(b.host.Dest.Secrets, b.Pod.Secrets()...)
	if err != nil {
		b.refuse("%s gives no usable manifest: %.400s. Correct the template or the settings.",
			source, b.host.Dest.Scrub(err.Error()))
	}
}
