package network

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"os"

	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/manifest"
)

// CheckAPI makes the request that kube-vip makes before it announces the VIP. Its sessions stay up while that fails.
func (*Network) CheckAPI(ctx context.Context, check manifest.APICheck) fact.Flag {
	config := &tls.Config{}
	if check.CA != "" {
		authorities, err := os.ReadFile(check.CA)
		if err != nil {
			return fact.Maybe(err)
		}
		config.RootCAs = x509.NewCertPool()
		config.RootCAs.AppendCertsFromPEM(authorities)
	}
	client := http.Client{Timeout: anonymous.Timeout, Transport: &http.Transport{
		TLSClientConfig: config, DisableKeepAlives: true,
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			host, port, _ := net.SplitHostPort(address)
			return new(net.Dialer).DialContext(ctx, network, net.JoinHostPort(cmp.Or(check.Aliases[host], host), port))
		},
	}}
	return CodeBelow(http.StatusCreated, send(ctx, &client, check.URL))
}
