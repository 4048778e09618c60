package flow

import (
	"fmt"
	"path"
	"slices"
	"time"

	"vipboot.kubevip/module/internal/cluster"
	"vipboot.kubevip/module/internal/credentials"
	"vipboot.kubevip/module/internal/node"
)

// identity is the plan for the node's scoped credentials.
type identity struct {
	// planned means that the run can and will grant wanted.
	planned bool
	wanted  []credentials.Object
	// cluster is the objects of all nodes as last listed.
	cluster []credentials.Object
	config  credentials.Kubeconfig
	// renewed is the kubeconfig to write, or nil if the one on disk stays.
	renewed []byte
}

func (r *run) issuer() credentials.Issuer {
	ca, _ := r.node.Read(path.Join(r.settings.CertDir, "ca.crt"), maxKubeconfigBytes)
	return credentials.Issuer{CA: ca, Node: r.settings.Node, Server: r.server(), Days: r.settings.CertificateDays, Now: time.Now()}
}

// keptIdentity gives the scoped kubeconfig on disk if it may stay. One that others could read may not.
func (r *run) keptIdentity() (credentials.Kubeconfig, bool) {
	file, _ := r.node.Inspect(credentials.ScopedConf)
	config, err := r.kubeconfig(credentials.ScopedConf)
	return config, err == nil && file.Mode&0o077 == 0 && r.issuer().Keeps(config)
}

func (r *run) checkIssuer() {
	key := path.Join(r.settings.CertDir, "ca.key")
	// On a fresh node the CA is yet to come, unless it is external.
	expected := r.files.kubeadmRan || r.settings.ExternalCAMode || len(r.issuer().CA) > 0
	if _, kept := r.keptIdentity(); expected && !kept && r.kindOf(key) != node.Regular {
		r.refuse("%s (\"scoped\") needs the CA's key to sign a certificate, and the node has no %s. With an external CA, issue a kubeconfig yourself and name it in %s; otherwise correct %s.",
			r.settings.Name("credentials"), key, r.settings.Name("admin_conf"), r.settings.Name("cert_dir"))
	}
}

// planIdentity gives the proof that the scoped kubeconfig will have after grant.
func (r *run) planIdentity(rights []credentials.Right) credentials.Proof {
	if r.connect().observer == nil || r.listRBAC() != nil {
		proof, _ := r.prove(credentials.ScopedConf, rights)
		return proof
	}
	var err error
	var kept bool
	if r.identity.config, kept = r.keptIdentity(); !kept {
		err = r.issue()
	}
	if err == nil {
		r.identity.wanted, err = credentials.RBAC(r.api.node, r.api.registered, r.identity.config.Certificate.Subject.CommonName, rights)
	}
	if r.identity.planned = err == nil; err != nil {
		r.refuse("kube-vip's own identity cannot be made: %v. Check %s.", err, r.settings.CertDir)
		return credentials.Unknown
	}
	return credentials.Allowed
}

func (r *run) issue() (err error) {
	issuer := r.issuer()
	if issuer.Key, err = r.node.Read(path.Join(r.settings.CertDir, "ca.key"), maxKubeconfigBytes); err != nil {
		return err
	}
	if r.identity.renewed, err = issuer.Issue(); err != nil {
		return err
	}
	r.identity.config, err = credentials.ParseKubeconfig(r.identity.renewed)
	return err
}

func (r *run) listRBAC() (err error) {
	r.identity.cluster, err = r.api.observer.RBAC()
	return err
}

func (r *run) rbacChanges(keep bool) credentials.Changes {
	own := slices.DeleteFunc(slices.Clone(r.identity.cluster), func(o credentials.Object) bool { return o.Node() != r.api.node })
	return credentials.Reconcile(own, r.identity.wanted, keep)
}

func (r *run) applyRBAC(note string, changes credentials.Changes) error {
	if !changes.Any() {
		return nil
	}
	return r.change(note, func() error {
		if err := r.api.observer.Apply(changes); err != nil {
			return err
		}
		return r.listRBAC()
	})
}

// grant adds rights, proves them, and only then puts a new kubeconfig in place.
func (r *run) grant() error {
	if !r.identity.planned {
		return nil
	}
	changes := r.rbacChanges(true)
	err := r.applyRBAC("Granted kube-vip's identity the rights that it needs.", changes)
	// With nothing to grant and nothing to move, there is nothing that a proof could change.
	if err == nil && !r.Check && (changes.Any() || r.differs()) {
		err = r.awaitRights()
	}
	if err != nil {
		return fmt.Errorf("the manifest was left as it is, because kube-vip's identity could not be granted its rights: %w; run again when the API server is well", err)
	}
	if r.identity.renewed == nil {
		return nil
	}
	return r.change("Issued "+credentials.ScopedConf+".", func() error { return r.node.Write(credentials.ScopedConf, r.identity.renewed, 0o600) })
}

// awaitRights allows for the moment that the authorizer takes to see a new binding.
func (r *run) awaitRights() error {
	client, err := cluster.New(r.identity.config, r.server())
	if err != nil {
		return err
	}
	for deadline := time.Now().Add(5 * time.Second); ; time.Sleep(100 * time.Millisecond) {
		if _, err := client.Prove(credentials.Rights(r.settings)); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}

// revoke takes away what the running pod no longer needs: rights, old names, or the whole identity.
func (r *run) revoke() error {
	if r.identity.planned {
		changes := r.rbacChanges(false)
		changes.Delete = append(changes.Delete, r.orphans()...)
		return r.applyRBAC("Took away the rights that kube-vip no longer needs.", changes)
	}
	scoped := r.settings.Credentials == credentials.PolicyScoped && r.settings.AdminConf == ""
	if scoped || r.wanted.Kubeconfig() == credentials.ScopedConf {
		return nil
	}
	return r.dropIdentity()
}

// orphans lists the objects of Nodes that have left the cluster.
func (r *run) orphans() []credentials.Object {
	others := slices.DeleteFunc(slices.Clone(r.identity.cluster), func(o credentials.Object) bool { return o.Node() == r.api.node || !o.FollowsNode() })
	if len(others) == 0 {
		return nil
	}
	controlPlanes, _ := r.api.observer.ControlPlanes()
	return slices.DeleteFunc(others, func(o credentials.Object) bool {
		if slices.Contains(controlPlanes, o.Node()) {
			return true
		}
		registered, err := r.api.observer.HasNode(o.Node())
		return registered || err != nil
	})
}

// dropIdentity deletes the file last, since it is what tells a later run to try again.
func (r *run) dropIdentity() error {
	if !r.exists(credentials.ScopedConf) {
		return nil
	}
	err := r.connect().fault
	if err == nil {
		err = r.listRBAC()
	}
	if err == nil {
		err = r.applyRBAC("Deleted the RBAC of kube-vip's identity.", r.rbacChanges(false))
	}
	if err != nil {
		return fmt.Errorf("the RBAC of kube-vip's identity could not be deleted: %w; run again when the API server is well", err)
	}
	return r.change("Removed "+credentials.ScopedConf+".", func() error { return r.node.Remove(credentials.ScopedConf) })
}
