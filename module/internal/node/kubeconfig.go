package node

import "vipboot.kubevip/module/internal/credentials"

// MaxKubeconfigBytes bounds kubeconfigs, certificates and keys.
const MaxKubeconfigBytes = 1 << 20

// Kubeconfig reads one.
func (n Node) Kubeconfig(name string) (credentials.Kubeconfig, error) {
	text, err := n.Read(name, MaxKubeconfigBytes)
	if err != nil {
		return credentials.Kubeconfig{}, err
	}
	return credentials.ParseKubeconfig(text)
}

// KindOf is "" for a path that cannot be looked at.
func (n Node) KindOf(name string) Kind {
	file, _ := n.Inspect(name)
	return file.Kind
}

// StrayDirectories lists the directories of one kind that a container runtime left in place of a missing kubeconfig.
func (n Node) StrayDirectories(kind Kind) (names []string) {
	for _, name := range []string{credentials.AdminConf, credentials.SuperAdminConf} {
		if n.KindOf(name) == kind {
			names = append(names, name)
		}
	}
	return names
}
