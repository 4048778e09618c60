// Package identity issues, grants and revokes the certificate and the RBAC that kube-vip has under the policy scoped.
package identity

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"vipboot.kubevip/module/internal/cluster"
	"vipboot.kubevip/module/internal/credentials"
	"vipboot.kubevip/module/internal/kubevip"
	"vipboot.kubevip/module/internal/node"
	"vipboot.kubevip/module/internal/settings"
)

// Identity is one node's.
type Identity struct {
	Settings settings.Settings
	Node     node.Node
	API      *cluster.Session
	Changes  *node.Changes
	// Rights are those that the wanted Pod needs.
	Rights []credentials.Right

	// Planned means that Grant can and will give it its rights.
	Planned bool
	// Renewed is the kubeconfig that Grant writes, or nil if the one on disk stays.
	Renewed []byte

	config credentials.Kubeconfig
	wanted []credentials.Object
	// listed is the objects of all nodes as last read.
	listed []credentials.Object
}

func (i *Identity) issuer() credentials.Issuer {
	ca, _ := i.Node.Read(path.Join(i.Settings.CertDir, "ca.crt"), node.MaxKubeconfigBytes)
	return credentials.Issuer{CA: ca, Node: i.Settings.Node, Server: i.API.Server(), Days: i.Settings.CertificateDays, Now: time.Now()}
}

func (i *Identity) keyPath() string { return path.Join(i.Settings.CertDir, "ca.key") }

// kept gives the kubeconfig on disk if it may stay. One that others could read may not.
func (i *Identity) kept() (credentials.Kubeconfig, bool) {
	file, _ := i.Node.Inspect(credentials.ScopedConf)
	config, err := i.Node.Kubeconfig(credentials.ScopedConf)
	return config, err == nil && file.Mode&0o077 == 0 && i.issuer().Keeps(config)
}

// CheckIssuer refuses a node that could not sign a certificate.
func (i *Identity) CheckIssuer(kubeadmRan bool) settings.Refusal {
	s := i.Settings
	// On a fresh node the CA is yet to come, unless it is external.
	expected := kubeadmRan || s.ExternalCAMode || len(i.issuer().CA) > 0
	if _, kept := i.kept(); !expected || kept || i.Node.KindOf(i.keyPath()) == node.Regular {
		return nil
	}
	return settings.Refusal{fmt.Sprintf("%s (\"scoped\") needs the CA's key to sign a certificate, and the node has no %s. "+
		"With an external CA, issue a kubeconfig yourself and name it in %s; otherwise correct %s.",
		s.Name("credentials"), i.keyPath(), s.Name("admin_conf"), s.Name("cert_dir"))}
}

// Plan writes nothing. It gives the proof that the kubeconfig will have after Grant.
func (i *Identity) Plan() (credentials.Proof, settings.Refusal) {
	local := i.API.Local()
	if local.Observer == nil || i.list() != nil {
		proof, _ := i.API.Prove(credentials.ScopedConf, i.Rights)
		return proof, nil
	}
	var err error
	var kept bool
	if i.config, kept = i.kept(); !kept {
		err = i.issue()
	}
	if err == nil {
		i.wanted, err = credentials.RBAC(local.Node, local.Registered, i.config.Certificate.Subject.CommonName, i.grantable())
	}
	if i.Planned = err == nil; err != nil {
		return credentials.Unknown, settings.Refusal{
			fmt.Sprintf("kube-vip's own identity cannot be made: %v. Check %s.", err, i.Settings.CertDir),
		}
	}
	return credentials.Allowed, nil
}

// grantable widens the rights in a namespace that does not exist yet, since no Role can be put there.
func (i *Identity) grantable() []credentials.Right {
	rights := slices.Clone(i.Rights)
	missing := map[string]bool{"": false, kubevip.Namespace: false}
	for index, right := range rights {
		if _, asked := missing[right.Namespace]; !asked {
			missing[right.Namespace] = i.API.Local().Observer.LacksNamespace(right.Namespace)
		}
		if missing[right.Namespace] {
			rights[index].Namespace = ""
		}
	}
	return rights
}

func (i *Identity) issue() (err error) {
	issuer := i.issuer()
	if issuer.Key, err = i.Node.Read(i.keyPath(), node.MaxKubeconfigBytes); err != nil {
		return err
	}
	if i.Renewed, err = issuer.Issue(); err != nil {
		return err
	}
	i.config, err = credentials.ParseKubeconfig(i.Renewed)
	return err
}

// observer is the client for RBAC, which goes to the node's own API server alone.
func (i *Identity) observer() (*cluster.Client, error) {
	return i.API.Local().Observer, i.API.Local().Fault
}

func (i *Identity) list() error {
	observer, err := i.observer()
	if err == nil {
		i.listed, err = observer.RBAC()
	}
	return err
}

func (i *Identity) reconcile(keep bool) credentials.Changes {
	own := slices.DeleteFunc(slices.Clone(i.listed), func(o credentials.Object) bool { return o.Node() != i.API.Local().Node })
	return credentials.Reconcile(own, i.wanted, keep)
}

// Drifts reports whether Grant or Revoke has something to do.
func (i *Identity) Drifts() bool { return i.Renewed != nil || (i.Planned && i.reconcile(false).Any()) }

func (i *Identity) apply(note string, changes credentials.Changes) error {
	if !changes.Any() {
		return nil
	}
	return i.Changes.Do(note, func() error {
		observer, err := i.observer()
		if err == nil {
			err = observer.Apply(changes)
		}
		if err != nil {
			return err
		}
		return i.list()
	})
}

// Grant adds rights, proves them, and only then puts a new kubeconfig in place. moves means that a new pod will use them.
func (i *Identity) Grant(moves bool) error {
	if !i.Planned {
		return nil
	}
	changes := i.reconcile(true)
	err := i.apply("Granted kube-vip's identity the rights that it needs.", changes)
	if err == nil && !i.Changes.Check && (changes.Any() || moves) {
		err = i.awaitRights()
	}
	if err != nil {
		return fmt.Errorf("the manifest was left as it is, because kube-vip's identity could not be granted its rights: %w; "+
			"run again when the API server is well", err)
	}
	if i.Renewed == nil {
		return nil
	}
	err = i.Changes.Do("Issued "+credentials.ScopedConf+".", func() error { return i.Node.Write(credentials.ScopedConf, i.Renewed, 0o600) })
	if err == nil {
		i.Renewed = nil
	}
	return err
}

// awaitRights allows for the moment that the authorizer takes to see a new binding.
func (i *Identity) awaitRights() error {
	client, err := cluster.New(i.config, i.API.Server())
	if err != nil {
		return err
	}
	for deadline := time.Now().Add(5 * time.Second); ; time.Sleep(100 * time.Millisecond) {
		if _, err := client.Prove(i.Rights); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}

// Exists reports whether the node has the identity's kubeconfig.
func (i *Identity) Exists() bool { return i.Node.KindOf(credentials.ScopedConf) == node.Regular }

// Revoke takes away what a pod that mounts this kubeconfig no longer needs: rights, old names, or the whole identity.
func (i *Identity) Revoke(mounted string) error {
	if i.Planned {
		changes := i.reconcile(false)
		changes.Delete = append(changes.Delete, i.orphans()...)
		return i.apply("Took away the rights that kube-vip no longer needs.", changes)
	}
	scoped := i.Settings.Credentials == credentials.PolicyScoped && i.Settings.AdminConf == ""
	if scoped || mounted == credentials.ScopedConf {
		return nil
	}
	return i.Drop()
}

// orphans lists the objects of Nodes that have left the cluster.
func (i *Identity) orphans() []credentials.Object {
	local := i.API.Local()
	others := slices.DeleteFunc(slices.Clone(i.listed), func(o credentials.Object) bool { return o.Node() == local.Node || !o.FollowsNode() })
	if len(others) == 0 {
		return nil
	}
	controlPlanes, _ := local.Observer.ControlPlaneNames()
	return slices.DeleteFunc(others, func(o credentials.Object) bool {
		if slices.Contains(controlPlanes, o.Node()) {
			return true
		}
		registered, err := local.Observer.HasNode(o.Node())
		return registered || err != nil
	})
}

// Drop deletes the file last, since it is what tells a later run to try again.
func (i *Identity) Drop() error {
	if !i.Exists() {
		return nil
	}
	err := i.list()
	if err == nil {
		err = i.apply("Deleted the RBAC of kube-vip's identity.", i.reconcile(false))
	}
	if err != nil {
		return fmt.Errorf("the RBAC of kube-vip's identity could not be deleted: %w; run again when the API server is well", err)
	}
	return i.RemoveFile()
}

// Forget deletes the RBAC of other nodes.
func (i *Identity) Forget(nodes []string) error {
	if err := i.list(); err != nil {
		return err
	}
	theirs := slices.DeleteFunc(slices.Clone(i.listed), func(o credentials.Object) bool {
		return o.Node() == i.API.Local().Node || !slices.ContainsFunc(nodes, func(name string) bool { return strings.EqualFold(name, o.Node()) })
	})
	return i.apply("Deleted the RBAC of "+strings.Join(nodes, " and ")+".", credentials.Changes{Delete: theirs})
}

// RemoveFile deletes the kubeconfig alone.
func (i *Identity) RemoveFile() error {
	return i.Changes.Do("Removed "+credentials.ScopedConf+".", func() error { return i.Node.Remove(credentials.ScopedConf) })
}
