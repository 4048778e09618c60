package node

import (
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"vipboot.kubevip/module/internal/credentials"
	"vipboot.kubevip/module/internal/endpoint"
)

// ControllerManagerConf is kubeadm's.
const ControllerManagerConf = credentials.Directory + "/controller-manager.conf"

// referenceFiles may name the endpoint. One that has an owner is not for this collection to change.
var referenceFiles = []struct{ pattern, owner string }{
	{credentials.Directory + "/*.conf", ""},
	{credentials.Directory + "/kubeadm*.y*ml", ""},
	{credentials.Directory + "/*kubeconfig*.y*ml", ""},
	{"/root/.kube/config", ""},
	{"/home/*/.kube/config", "its user"},
	{"/etc/cni/net.d/*kubeconfig", "the network plugin, which writes it when its pod starts"},
	{"/var/lib/kube-router/kubeconfig", "kube-router"},
}

var kubeadmKubeconfigs = []string{
	credentials.AdminConf, credentials.SuperAdminConf, credentials.KubeletConf, ControllerManagerConf,
	credentials.SchedulerConf,
}

// Glob lists the paths that match, as the host sees them.
func (n Node) Glob(pattern string) (names []string) {
	found, _ := filepath.Glob(n.Path(pattern))
	for _, name := range found {
		names = append(names, path.Join("/", strings.TrimPrefix(name, path.Clean(n.Root+"/"))))
	}
	return names
}

// References searches the node's files. A component may name the node's own API server, and that is no reference.
// Without owned it leaves out the files that are another's, as a home directory may hang.
func (n Node) References(
	owned bool, isOwnAPIServer func(endpoint.Endpoint) bool,
) (references []endpoint.Reference, err error) {
	for _, files := range referenceFiles {
		if files.owner != "" && !owned {
			continue
		}
		for _, name := range n.Glob(files.pattern) {
			if n.KindOf(name) != Regular {
				continue
			}
			text, fault := n.Read(name, MaxKubeconfigBytes)
			if files.owner == "" && !errors.Is(fault, fs.ErrNotExist) {
				err = errors.Join(err, fault)
			}
			base := path.Base(name)
			isComponent := path.Ext(name) == ".conf" && !strings.HasSuffix(base, "admin.conf") &&
				!strings.HasPrefix(base, "kubeadm")
			for _, named := range endpoint.Find(text) {
				if !isComponent || !isOwnAPIServer(named) {
					references = append(references, endpoint.Reference{
						Place: name, Endpoint: named, Owner: files.owner,
						OfThisCluster: slices.Contains(kubeadmKubeconfigs, name),
					})
				}
			}
		}
	}
	return references, err
}
