package operation

import (
	"context"
	"errors"
	"fmt"
	"path"
	"time"

	"vipboot.kubevip/module/internal/credentials"
	"vipboot.kubevip/module/internal/endpoint"
	"vipboot.kubevip/module/internal/kube"
	"vipboot.kubevip/module/internal/network"
	"vipboot.kubevip/module/internal/node"
	"vipboot.kubevip/module/internal/reconcile"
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
	text, err := credentials.Issuer{CA: ca, Key: key, Node: s.Node, Server: server.URL(), Now: time.Now()}.IssueForALook()
	if err != nil || server == "" {
		return nil
	}
	return &kube.Session{
		Host: server.Host(), Port: server.Port(), Names: []string{s.Node}, Running: c.API.Running, Trust: c.API.Trust,
		Kubeconfig: func(string) (credentials.Kubeconfig, error) { return credentials.ParseKubeconfig(text) },
	}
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
	found := c.Dest.Found
	if !c.KubeadmRan || c.Changes.Check || c.Node.KindOf(uncheckedFile) == node.Missing {
		return nil
	}
	conflict := c.conflictWithOthers(ctx, found.Claim())
	switch {
	case c.Settings.Force || !found.IsKubeVIP():
	case c.claimsFault != nil:
		return fmt.Errorf("whether this node holds the VIP beside the others is unknown: %w; run again", c.claimsFault)
	case conflict != "":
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
