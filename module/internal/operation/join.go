package operation

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	"vipboot.kubevip/module/internal/clock"
	"vipboot.kubevip/module/internal/credentials"
	"vipboot.kubevip/module/internal/endpoint"
	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/kube"
	"vipboot.kubevip/module/internal/manifest"
	"vipboot.kubevip/module/internal/network"
	"vipboot.kubevip/module/internal/node"
	"vipboot.kubevip/module/internal/reconcile"
	"vipboot.kubevip/module/internal/release"
	"vipboot.kubevip/module/internal/settings"
)

// A node that joins by the command line must not hold the VIP beside the others. It looks at their Pods before kubeadm
// runs if it has the CA, as under Cluster API, and else just after.

// uncheckedFile exists from an apply that could not look until a run that has.
const uncheckedFile = node.StateDirectory + "/unchecked.json"

func (c *call) isJoining() bool { return c.Joins != nil && c.IsFresh() && !c.Settings.First }

// sessionBeforeJoin is nil on a node that cannot sign a certificate.
func (c *call) sessionBeforeJoin() *kube.Session {
	s, server := c.Settings, c.Joins.Endpoint
	if server == "" && s.ControlplaneEnabled && len(s.Addresses()) > 0 {
		server = endpoint.New(s.Addresses()[0], c.API.Port)
	}
	// Issuing fails without either.
	ca, _ := c.Node.Read(path.Join(s.CertDir, "ca.crt"), node.MaxKubeconfigBytes)
	key, _ := c.Node.Read(path.Join(s.CertDir, "ca.key"), node.MaxKubeconfigBytes)
	// It is the group of that release's admin.conf.
	group := "kubeadm:cluster-admins"
	if !s.Kubernetes.IsZero() && !s.Kubernetes.AtLeast(release.Version{1, 29, 0}) {
		group = "system:masters"
	}
	issuer := credentials.Issuer{CA: ca, Key: key, Node: s.Node, Server: server.URL(), Now: time.Now()}
	text, err := issuer.IssueForALook(group)
	if err != nil || server == "" {
		return nil
	}
	return &kube.Session{
		Host: server.Host(), Port: server.Port(), Names: []string{s.Node}, Running: c.API.Running, Trust: c.API.Trust,
		Kubeconfig: func(string) (credentials.Kubeconfig, error) { return credentials.ParseKubeconfig(text) },
	}
}

// requireLookBeforeJoin is for a machine that could look, and whose settle would come too late to stop anything.
func (c *call) requireLookBeforeJoin(ctx context.Context) error {
	if !c.isJoining() || !c.Joins.Unattended || c.Settings.Force {
		return nil
	}
	hasLooked := func() bool {
		c.claims, c.claimsFault = nil, nil
		c.otherClaims(ctx)
		return c.claimsFault == nil
	}
	if clock.Poll(ctx, time.Second, time.Duration(c.Settings.RolloutTimeout)*time.Second, hasLooked) {
		return nil
	}
	return settings.Refusal{fmt.Sprintf("Whether this machine would hold the VIP beside the others is unknown: %v. "+
		"Check its network and its clock, or set %s=true.", c.claimsFault, c.Settings.Name("force"))}
}

// noteUnchecked follows a successful apply.
func (c *call) noteUnchecked() error {
	if !c.isJoining() || c.Changes.Check || c.Settings.Force || len(c.claims) > 0 {
		return nil
	}
	return c.Node.Store(uncheckedFile, map[string]int{"format": 1})
}

// checkAfterJoin takes a Pod away that holds beside the others. The settings stay, so that settle fails again.
func (c *call) checkAfterJoin(ctx context.Context) error {
	// A Pod that has run for longer is not one to take away without a handover.
	const justJoined = time.Hour
	if !c.Settles || !c.KubeadmRan || c.Changes.Check {
		return nil
	}
	found := c.Dest.Found
	mark, _ := c.Node.Inspect(uncheckedFile)
	if time.Since(mark.Modified) > justJoined || c.Settings.Force || !found.IsKubeVIP() {
		return c.Node.Remove(uncheckedFile)
	}
	cluster := c.API.Cluster(ctx, manifest.Summary{})
	if !cluster.ControlPlanes.IsPresent() {
		return fmt.Errorf("whether this node holds the VIP beside the others is unknown: %s; run again, or set %s=true",
			cluster.ControlPlanes.Why(), c.Settings.Name("force"))
	}
	if conflict := c.conflictWith(oldestClaim(cluster), found.Claim()); conflict != "" {
		err := c.Changes.Do("Removed "+c.Dest.Path+".", func() error { return c.Dest.Write(ctx, reconcile.Manifest{}) })
		if err == nil && c.Node.Root == "" {
			network.Kill(ctx, found.Claim(), found)
		}
		if err == nil {
			err = c.dropAddresses(ctx, found.Claim())
		}
		if err != nil {
			return fmt.Errorf("%s Its Pod could not be taken away: %w", conflict, err)
		}
		return errors.New(conflict + " This node's Pod has been taken away.")
	}
	return c.Node.Remove(uncheckedFile)
}

// oldestClaim is that of the living control plane which joined first. Two nodes that differ cannot both give way.
func oldestClaim(cluster fact.Cluster) map[string]manifest.Claim {
	nodes := slices.DeleteFunc(slices.Clone(cluster.ControlPlanes.Value()), func(other fact.ControlPlane) bool {
		return !other.Pod.Value().Runs() || other.API.IsAbsent()
	})
	slices.SortStableFunc(nodes, func(a, b fact.ControlPlane) int { return a.Created.Compare(b.Created) })
	if len(nodes) == 0 {
		return nil
	}
	return map[string]manifest.Claim{nodes[0].Name: nodes[0].Pod.Value().Claim}
}
