package desired

import (
	"context"
	"net/netip"
	"path"

	certutil "k8s.io/client-go/util/cert"

	"vipboot.kubevip/module/internal/health"
	"vipboot.kubevip/module/internal/manifest"
	"vipboot.kubevip/module/internal/network"
	"vipboot.kubevip/module/internal/node"
	"vipboot.kubevip/module/internal/preflight"
)

func (b *builder) checkEnvironment(ctx context.Context) {
	h := b.host
	around := preflight.Environment{Settings: b.Settings, Inventory: h.InventoryAddresses}
	// kubespray sees no old VIP.
	around.Settings.Address = h.Settings.Address
	if !h.machine.Elsewhere {
		around.Host, around.Names = h.machine, b.lookUpNames(ctx)
		text, _ := h.Node.Read(path.Join(path.Dir(h.Dest.Path), "kube-apiserver.yaml"), manifest.MaxBytes)
		around.APIServer = manifest.Flags(text)
		b.checkServingCertificate(ctx)
	}
	faults, warnings := around.Check(b.Pod, h.Dest.Found)
	b.Faults, b.Warnings = faults, append(b.Warnings, warnings...)
}

// lookUpNames asks only for the names that this node has yet to use, so that an unchanged run waits for no DNS server.
func (b *builder) lookUpNames(ctx context.Context) preflight.Names {
	h, names := b.host, preflight.Names{}
	lookUp := func(name string, isNew bool) {
		if _, err := netip.ParseAddr(name); err != nil && name != "" && isNew && h.Node.Root == "" {
			names[name] = network.LookUp(ctx, name)
		}
	}
	for _, vip := range b.Pod.Claim().Addresses {
		lookUp(vip, !h.Dest.Found.Claim().Has(vip))
	}
	lookUp(b.Settings.EndpointName, b.Settings.KubesprayVersion != "" && !h.KubeadmRan)
	return names
}

// checkServingCertificate only warns, since kubespray makes a new one after this step.
func (b *builder) checkServingCertificate(ctx context.Context) {
	name := path.Join(b.Settings.CertDir, "apiserver.crt")
	text, _ := b.host.Node.Read(name, node.MaxKubeconfigBytes)
	chain, err := certutil.ParseCertsPEM(text)
	if err != nil {
		return
	}
	for _, vip := range b.Pod.Claim().Addresses {
		if named := b.host.API.Trust.Names(ctx, chain[0], vip); named.IsAbsent() {
			b.warn("Clients cannot use the VIP on this node: %s (%s). %s", named.Why(), name, health.CertificateAdvice)
		}
	}
}
