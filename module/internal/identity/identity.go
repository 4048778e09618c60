// Package identity issues, grants and revokes the certificate and the RBAC that kube-vip has under the policy scoped.
package identity

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"vipboot.kubevip/module/internal/clock"
	"vipboot.kubevip/module/internal/credentials"
	"vipboot.kubevip/module/internal/kube"
	"vipboot.kubevip/module/internal/kubevip"
	"vipboot.kubevip/module/internal/node"
	"vipboot.kubevip/module/internal/settings"
)

// Identity is one node's client certificate and RBAC.
type Identity struct {
	Settings settings.Settings
	Node     node.Node
	API      *kube.Session
	Changes  *node.Changes
	// Rights are those that the desired Pod needs.
	Rights []credentials.Right

	// Renews is as in credentials.Issuer.
	Renews bool

	// Planned means that Grant can and will give it its rights.
	Planned bool
	// Renewed is the kubeconfig that Grant writes, or nil if the one on disk stays.
	Renewed []byte

	config  credentials.Kubeconfig
	desired []credentials.Object
	// listed is the objects of all nodes as last read.
	listed []credentials.Object
}

func (i *Identity) issuer() credentials.Issuer {
	ca, _ := i.Node.Read(path.Join(i.Settings.CertDir, "ca.crt"), node.MaxKubeconfigBytes)
	return credentials.Issuer{
		CA: ca, Node: i.Settings.Node, Server: i.API.Server(), Days: i.Settings.CertificateDays, Now: time.Now(),
		Renews: i.Renews,
	}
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
	return settings.Refusal{fmt.Sprintf(
		"%s (\"scoped\") needs the CA's key to sign a certificate, and the node has no %s. "+
			"With an external CA, issue a kubeconfig yourself and name it in %s; otherwise correct %s.",
		s.Name("credentials"), i.keyPath(), s.Name("admin_conf"), s.Name("cert_dir"))}
}

// Plan writes nothing. It gives the proof that the kubeconfig will have after Grant.
func (i *Identity) Plan(ctx context.Context) (credentials.Proof, settings.Refusal) {
	local := i.API.Local(ctx)
	if local.Client == nil || i.list(ctx) != nil {
		proof, _ := i.API.Prove(ctx, credentials.ScopedConf, i.Rights)
		return proof, nil //nolint:nilerr // Without the right to list, the identity is only checked.
	}
	var err error
	var kept bool
	i.config, kept = i.kept()
	if !kept {
		err = i.issue()
	}
	if err == nil {
		i.desired, err = credentials.RBAC(local.Node, local.Registered, i.config.Certificate.Subject.CommonName,
			i.grantable(ctx))
	}
	i.Planned = err == nil
	if err != nil {
		return credentials.Unknown, settings.Refusal{
			fmt.Sprintf("kube-vip's own identity cannot be made: %v. Check %s.", err, i.Settings.CertDir),
		}
	}
	return credentials.Allowed, nil
}

// grantable widens the rights in a namespace that does not exist yet, since no Role can be put there.
func (i *Identity) grantable(ctx context.Context) []credentials.Right {
	rights := slices.Clone(i.Rights)
	missing := map[string]bool{"": false, kubevip.Namespace: false}
	for index, right := range rights {
		if _, asked := missing[right.Namespace]; !asked {
			missing[right.Namespace] = i.API.Local(ctx).Client.LacksNamespace(ctx, right.Namespace)
		}
		if missing[right.Namespace] {
			rights[index].Namespace = ""
		}
	}
	return rights
}

func (i *Identity) issue() (err error) {
	issuer := i.issuer()
	issuer.Key, err = i.Node.Read(i.keyPath(), node.MaxKubeconfigBytes)
	if err != nil {
		return err
	}
	i.Renewed, err = issuer.Issue()
	if err != nil {
		return err
	}
	i.config, err = credentials.ParseKubeconfig(i.Renewed)
	return err
}

// client is the client for RBAC, which goes to the node's own API server alone.
func (i *Identity) client(ctx context.Context) (*kube.Client, error) {
	return i.API.Local(ctx).Client, i.API.Local(ctx).Err
}

func (i *Identity) list(ctx context.Context) error {
	observer, err := i.client(ctx)
	if err == nil {
		i.listed, err = observer.RBAC(ctx)
	}
	return err
}

func (i *Identity) reconcile(ctx context.Context, keep bool) credentials.Changes {
	own := slices.DeleteFunc(slices.Clone(i.listed), func(o credentials.Object) bool {
		return o.Node() != i.API.Local(ctx).Node
	})
	return credentials.Reconcile(own, i.desired, keep)
}

// Drifts reports whether Grant or Revoke has something to do.
func (i *Identity) Drifts(ctx context.Context) bool {
	return i.Renewed != nil || (i.Planned && i.reconcile(ctx, false).Any())
}

func (i *Identity) apply(ctx context.Context, note string, changes credentials.Changes) error {
	if !changes.Any() {
		return nil
	}
	return i.Changes.Do(note, func() error {
		observer, err := i.client(ctx)
		if err == nil {
			err = observer.Apply(ctx, changes)
		}
		if err != nil {
			return err
		}
		return i.list(ctx)
	})
}

// Grant adds rights, proves them, and only then puts a new kubeconfig in place.
// moves means that a new pod will use them.
func (i *Identity) Grant(ctx context.Context, moves bool) error {
	if !i.Planned {
		return nil
	}
	changes := i.reconcile(ctx, true)
	err := i.apply(ctx, "Granted kube-vip's identity the rights that it needs.", changes)
	if err == nil && !i.Changes.Check && (changes.Any() || moves) {
		err = i.awaitRights(ctx)
	}
	if err != nil {
		return fmt.Errorf("the manifest was left as it is, because kube-vip's identity could not be granted its "+
			"rights: %w; "+
			"run again when the API server is well", err)
	}
	if i.Renewed == nil {
		return nil
	}
	err = i.Changes.Do("Issued "+credentials.ScopedConf+".", func() error {
		return i.Node.Write(credentials.ScopedConf, i.Renewed, 0o600)
	})
	if err == nil {
		i.Renewed = nil
	}
	return err
}

// awaitRights allows for the moment that the authorizer takes to see a new binding.
func (i *Identity) awaitRights(ctx context.Context) error {
	client, err := kube.New(i.config, i.API.Server())
	if err != nil {
		return err
	}
	clock.Poll(ctx, 100*time.Millisecond, 5*time.Second, func() bool {
		_, err = client.Prove(ctx, i.Rights)
		return err == nil
	})
	return err
}

// Exists reports whether the node has the identity's kubeconfig.
func (i *Identity) Exists() bool { return i.Node.KindOf(credentials.ScopedConf) == node.Regular }

// Revoke takes away what a pod that mounts this kubeconfig no longer needs: rights, old names, or the whole identity.
func (i *Identity) Revoke(ctx context.Context, mounted string) error {
	if i.Planned {
		changes := i.reconcile(ctx, false)
		changes.Delete = append(changes.Delete, i.orphans(ctx)...)
		return i.apply(ctx, "Took away the rights that kube-vip no longer needs.", changes)
	}
	scoped := i.Settings.Credentials == credentials.PolicyScoped && i.Settings.AdminConf == ""
	if scoped || mounted == credentials.ScopedConf {
		return nil
	}
	return i.Drop(ctx)
}

// orphans lists the objects of Nodes that have left the cluster.
func (i *Identity) orphans(ctx context.Context) []credentials.Object {
	local := i.API.Local(ctx)
	others := slices.DeleteFunc(slices.Clone(i.listed), func(o credentials.Object) bool {
		return o.Node() == local.Node || !o.FollowsNode()
	})
	if len(others) == 0 {
		return nil
	}
	controlPlanes, _ := local.Client.ControlPlaneNames(ctx)
	return slices.DeleteFunc(others, func(o credentials.Object) bool {
		if slices.Contains(controlPlanes, o.Node()) {
			return true
		}
		registered, err := local.Client.HasNode(ctx, o.Node())
		return registered || err != nil
	})
}

// Drop deletes the file last, since it is what tells a later run to try again.
func (i *Identity) Drop(ctx context.Context) error {
	if !i.Exists() {
		return nil
	}
	err := i.list(ctx)
	if err == nil {
		err = i.apply(ctx, "Deleted the RBAC of kube-vip's identity.", i.reconcile(ctx, false))
	}
	if err != nil {
		return fmt.Errorf("the RBAC of kube-vip's identity could not be deleted: %w; "+
			"run again when the API server is well", err)
	}
	return i.RemoveFile()
}

// Forget deletes the RBAC of other nodes.
func (i *Identity) Forget(ctx context.Context, nodes []string) error {
	if err := i.list(ctx); err != nil {
		return err
	}
	theirs := slices.DeleteFunc(slices.Clone(i.listed), func(o credentials.Object) bool {
		return o.Node() == i.API.Local(ctx).Node ||
			!slices.ContainsFunc(nodes, func(name string) bool { return strings.EqualFold(name, o.Node()) })
	})
	return i.apply(ctx, "Deleted the RBAC of "+strings.Join(nodes, " and ")+".", credentials.Changes{Delete: theirs})
}

// RemoveFile deletes the kubeconfig alone.
func (i *Identity) RemoveFile() error {
	return i.Changes.Do("Removed "+credentials.ScopedConf+".", func() error {
		return i.Node.Remove(credentials.ScopedConf)
	})
}
