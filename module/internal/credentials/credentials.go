// Package credentials names the kubeconfigs that kube-vip can mount, and works out what it must be allowed to do.
package credentials

import (
	"path"
	"slices"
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
	return name != "" && !slices.Contains([]string{AdminConf, SuperAdminConf, SchedulerConf, ScopedConf},
		path.Clean(name))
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

// OwnPath resolves the admin_conf option.
func OwnPath(option string) string {
	if option == "" || path.IsAbs(option) {
		return option
	}
	return path.Join(Directory, option)
}
