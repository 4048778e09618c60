package network

import (
	"context"
	"crypto/x509"
	"net/netip"
	"slices"
	"strings"
	"sync"

	"vipboot.kubevip/module/internal/fact"
)

// Trust judges an API server's certificate as a client of the VIP does.
type Trust struct {
	// Load gives the cluster's CA, and the host that its clients are told to use. It is called at most once.
	Load func() (ca []byte, endpoint string)

	once  sync.Once
	roots *x509.CertPool
	// endpoint is "" unless it is a DNS name, and addresses are those that it resolves to.
	endpoint  string
	addresses []string
	// named is the host in the kubeconfig, and aliases has the addresses of the certificates' names.
	named   string
	aliases sync.Map
}

func (t *Trust) load(ctx context.Context) {
	ca, endpoint := t.Load()
	t.named = endpoint
	if roots := x509.NewCertPool(); roots.AppendCertsFromPEM(ca) {
		t.roots = roots
	}
	if _, err := netip.ParseAddr(endpoint); err != nil && endpoint != "" {
		t.endpoint, t.addresses = endpoint, Resolve(ctx, endpoint)
	}
}

// Names is whether the certificate has the name by which clients reach a VIP:
// the endpoint's if that leads there, or else its own.
func (t *Trust) Names(ctx context.Context, certificate *x509.Certificate, vip string) fact.Flag {
	t.once.Do(func() { t.load(ctx) })
	name := vip
	if t.addresses != nil &&
		slices.ContainsFunc(Resolve(ctx, vip), func(ip string) bool { return slices.Contains(t.addresses, ip) }) {
		name = t.endpoint
	}
	switch {
	case certificate.VerifyHostname(name) == nil:
		return fact.Yes()
	case t.endpoint != "" && t.addresses == nil && certificate.VerifyHostname(t.endpoint) == nil:
		return fact.Maybe("the API server's certificate does not name " + vip + ", and " + t.endpoint +
			" does not resolve on this node")
	case name != t.endpoint && t.named != vip &&
		slices.ContainsFunc(certificate.DNSNames, func(alias string) bool { return t.leadsTo(ctx, alias, vip) }):
		// This node does not use the VIP, as on RKE2, so only the certificate tells what clients call it.
		return fact.Yes()
	}
	return fact.No("the API server's certificate does not name " + name)
}

func (t *Trust) leadsTo(ctx context.Context, name, vip string) bool {
	if strings.HasPrefix(name, "kubernetes.default") || name == "kubernetes" {
		return false
	}
	resolve, _ := t.aliases.LoadOrStore(name, sync.OnceValue(func() []string { return Resolve(ctx, name) }))
	return slices.Contains(resolve.(func() []string)(), vip)
}

// Verifies is whether clients accept the chain on each of the VIPs.
func (t *Trust) Verifies(ctx context.Context, chain []*x509.Certificate, vips ...string) fact.Flag {
	if t == nil || len(chain) == 0 {
		return fact.Maybe("the API server's certificate was not seen")
	}
	for _, vip := range vips {
		if named := t.Names(ctx, chain[0], vip); !named.IsPresent() {
			return named
		}
	}
	t.once.Do(func() { t.load(ctx) })
	if t.roots == nil {
		return fact.Maybe("no kubeconfig of this node embeds the cluster's CA")
	}
	options := x509.VerifyOptions{Roots: t.roots, Intermediates: x509.NewCertPool()}
	for _, certificate := range chain[1:] {
		options.Intermediates.AddCert(certificate)
	}
	if _, err := chain[0].Verify(options); err != nil {
		return fact.No("the API server's certificate is not valid: " + err.Error())
	}
	return fact.Yes()
}
