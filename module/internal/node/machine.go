package node

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"

	"vipboot.kubevip/module/internal/clusterapi"
)

// refusedSuffix keeps a configuration from kubeadm, and loses nothing.
const refusedSuffix = ".refused"

// Machine reads the bootstrap data of Cluster API. It is nil on a node that has no sign of that.
func (n Node) Machine() (*clusterapi.Machine, error) {
	if !slices.ContainsFunc(clusterapi.Signs, func(name string) bool { return n.KindOf(name) != Missing }) {
		return nil, nil
	}
	files := map[string][]byte{}
	for _, name := range clusterapi.Configs {
		for _, candidate := range []string{name + refusedSuffix, name} {
			if text, err := n.Read(candidate, MaxKubeconfigBytes); err == nil {
				files[name] = text
			} else if !errors.Is(err, fs.ErrNotExist) {
				return nil, err
			}
		}
	}
	machine, err := clusterapi.Read(files)
	return &machine, err
}

// HoldKubeadmBack moves its configuration aside, and names the files. ReleaseKubeadm undoes that.
func (n Node) HoldKubeadmBack() (moved []string) {
	for _, name := range clusterapi.CloudInitConfigs {
		if os.Rename(n.Path(name), n.Path(name+refusedSuffix)) == nil {
			moved = append(moved, name+refusedSuffix)
		}
	}
	return moved
}

// ReleaseKubeadm replaces no configuration that has been written since.
func (n Node) ReleaseKubeadm() (err error) {
	for _, name := range clusterapi.CloudInitConfigs {
		if n.KindOf(name) == Missing && n.KindOf(name+refusedSuffix) == Regular {
			err = errors.Join(err, os.Rename(n.Path(name+refusedSuffix), n.Path(name)))
		}
	}
	return err
}

// KubeadmVersion is empty if there is no kubeadm that tells it.
func (n Node) KubeadmVersion(ctx context.Context) string {
	if version, err := (Node{}).runTool(ctx, n.Kubeadm(), "version", "--output=short"); err == nil {
		return version
	}
	return ""
}
