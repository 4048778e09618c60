// Package credentials decides which kubeconfig kube-vip mounts, and what it must be allowed to do.
package credentials

import (
	"path"
	"slices"

	"vipboot.kubevip/module/internal/release"
)

// kubeadm writes its kubeconfigs here whatever kube_config_dir says.
const (
	Directory      = "/etc/kubernetes"
	AdminConf      = Directory + "/admin.conf"
	SuperAdminConf = Directory + "/super-admin.conf"
	SchedulerConf  = Directory + "/scheduler.conf"
	KubeletConf    = Directory + "/kubelet.conf"
	ScopedConf     = Directory + "/kube-vip-scoped.conf"
)

// IsOwn reports whether a kubeconfig is the user's own, and none of those that a policy chooses from.
func IsOwn(name string) bool {
	return name != "" && !slices.Contains([]string{AdminConf, SuperAdminConf, SchedulerConf, ScopedConf}, path.Clean(name))
}

// The policies.
const (
	PolicyAdmin     = "admin"
	PolicyScoped    = "scoped"
	PolicyKubespray = "kubespray"
)

// Proof is the local API server's answer to "may this kubeconfig do all that kube-vip needs?".
type Proof int

// Unknown covers every case in which there was no clear answer.
const (
	Unknown Proof = iota
	Allowed
	Denied
)

var (
	hasSuperAdmin = release.Version{1, 29, 0}
	// There the scheduler may take any lease in kube-system. Later releases are untried.
	schedulerTakesLeases = release.Span{From: release.Version{1, 31, 0}, Until: release.Version{1, 35, 0}}
)

// Situation is all that the decision depends on.
type Situation struct {
	Policy string
	// Own is the path of the user's own kubeconfig, or "".
	Own string
	// Kubernetes is zero if no version was given.
	Kubernetes release.Version
	OnlyLeases bool

	First, KubeadmRan, SuperAdminExists bool
	// Mounted is what the present manifest mounts: "" if there is none, or if that file is missing.
	Mounted string

	Admin, Scoped, Scheduler Proof
}

// Decision is a kubeconfig and one sentence on why.
type Decision struct {
	Kubeconfig, Reason string
	// Final means that no later step of this run could decide otherwise.
	Final bool
}

// OwnPath resolves the admin_conf option.
func OwnPath(option string) string {
	if option == "" || path.IsAbs(option) {
		return option
	}
	return path.Join(Directory, option)
}

// Bootstraps reports whether the files alone decide, so that no proof is worth asking for.
func (s Situation) Bootstraps() bool {
	return s.Policy == PolicyKubespray || !s.KubeadmRan || s.Mounted == ""
}

// Decide never moves a running kube-vip without proof, so reruns cannot flap.
func Decide(s Situation) Decision {
	scoped := s.Policy == PolicyScoped
	switch {
	case s.Own != "":
		return Decision{s.Own, "This kubeconfig was named in the settings.", s.KubeadmRan}
	case s.Bootstraps():
		decision := bootstrap(s)
		decision.Final = s.Policy == PolicyKubespray && s.KubeadmRan
		return decision
	case scoped && s.Scoped == Allowed:
		return Decision{ScopedConf, "The API server confirms that kube-vip's own identity may do all that it needs.", true}
	case scoped && s.Mounted == ScopedConf && s.Scoped == Unknown,
		scoped && s.Mounted == SchedulerConf && s.OnlyLeases && s.Scheduler != Denied:
		return Decision{s.Mounted, "The mounted kubeconfig stays until the API server confirms kube-vip's own identity.", false}
	case s.Admin == Allowed:
		return Decision{AdminConf, "The API server confirms that admin.conf may do all that kube-vip needs.", !scoped}
	case s.Admin == Denied && s.SuperAdminExists:
		return Decision{SuperAdminConf, "The API server denies admin.conf, as it does until kubeadm init has finished, so only super-admin.conf works.", false}
	case s.Admin == Denied:
		return Decision{s.Mounted, "The API server denies admin.conf and this node has no super-admin.conf, so the mounted kubeconfig stays.", false}
	}
	return Decision{s.Mounted, "The local API server gave no proof for another kubeconfig, so the mounted one stays.", false}
}

func bootstrap(s Situation) Decision {
	switch {
	case s.Policy == PolicyScoped && s.OnlyLeases && schedulerTakesLeases.Has(s.Kubernetes):
		return Decision{Kubeconfig: SchedulerConf, Reason: "Until kube-vip has its own identity, scheduler.conf can take the lease without admin rights."}
	case !s.First:
		return Decision{Kubeconfig: AdminConf, Reason: "This is not the first control plane, so kubeadm gives it admin.conf only."}
	case !s.Kubernetes.IsZero() && !s.Kubernetes.AtLeast(hasSuperAdmin):
		return Decision{Kubeconfig: AdminConf, Reason: "Before Kubernetes 1.29 admin.conf has all rights from the start."}
	case !s.KubeadmRan:
		return Decision{Kubeconfig: SuperAdminConf, Reason: "This node will run kubeadm init, and admin.conf has no rights until init grants them through the VIP."}
	case s.SuperAdminExists:
		return Decision{Kubeconfig: SuperAdminConf, Reason: "This first control plane has super-admin.conf, which works whether or not kubeadm init has finished."}
	}
	return Decision{Kubeconfig: AdminConf, Reason: "This first control plane is already in a cluster and has no super-admin.conf."}
}
