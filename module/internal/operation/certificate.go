package operation

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"vipboot.kubevip/module/internal/clock"
	"vipboot.kubevip/module/internal/endpoint"
	"vipboot.kubevip/module/internal/migration"
	"vipboot.kubevip/module/internal/network"
	"vipboot.kubevip/module/internal/node"
)

// addCertificateNames restarts nothing, since an API server watches its certificate.
// The cluster's own configuration gives the kind of key and the lifetime.
func (c *call) addCertificateNames(ctx context.Context, step migration.Step) error {
	flags := c.apiServerFlags()
	old, err := c.Node.ServingCertificate(flags)
	if err != nil {
		return err
	}
	var stored corev1.ConfigMap
	if err := c.API.Object(ctx, endpoint.KubeadmConfig, &stored); err != nil {
		return fmt.Errorf("cannot read the %s: %w", endpoint.KubeadmConfig, err)
	}
	_, name, err := c.Node.KubeletKubeconfig()
	if err != nil {
		return err
	}
	names := slices.Concat(old.Names(), step.Subjects)
	err = c.Node.ReplaceCertificate(ctx, old, names, func(directory string) ([]byte, error) {
		return endpoint.CertificateConfig(stored, names, directory, name, flags["advertise-address"])
	})
	if err != nil {
		return err
	}
	isServed := func() bool {
		chain := network.Get(ctx, c.API.Host, c.API.Port, "/livez/ping").Value().Chain
		return chain != nil && node.ServingCertificate{Certificate: chain[0]}.Lacks(step.Subjects) == nil
	}
	if !clock.Poll(ctx, pollInterval, patience, isServed) {
		return fmt.Errorf("the API server has not loaded %s within %s; read its log", old.File, patience)
	}
	return nil
}
