package node

import (
	"fmt"
	"strings"

	"vipboot.kubevip/module/internal/credentials"
)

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

// KubeletKubeconfig embeds the certificate that the kubelet keeps in a file of its own, and gives its Node's name.
// That is empty on a host that has not joined.
func (n Node) KubeletKubeconfig() (config credentials.Kubeconfig, name string, err error) {
	if n.KindOf(credentials.KubeletConf) == Missing {
		return config, "", nil
	}
	config, err = n.Kubeconfig(credentials.KubeletConf)
	if err != nil {
		return config, "", fmt.Errorf("%s is of no use: %w", credentials.KubeletConf, err)
	}
	if user := config.User; config.Certificate == nil {
		config.Certificate, err = n.certificate(user.ClientCertificate)
		user.ClientCertificateData, _ = n.Read(user.ClientCertificate, MaxKubeconfigBytes)
		user.ClientKeyData, _ = n.Read(user.ClientKey, MaxKubeconfigBytes)
	}
	if err != nil {
		return config, "", fmt.Errorf("the kubelet has no certificate: %w", err)
	}
	return config, strings.TrimPrefix(config.Certificate.Subject.CommonName, "system:node:"), nil
}
