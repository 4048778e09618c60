package network

import (
	"crypto/x509"
	"testing"
)

func TestANameOfTheVIPCountsUnlessClientsAreToldItsAddress(t *testing.T) {
	const vip = "127.0.0.1"
	certificate := &x509.Certificate{DNSNames: []string{"kubernetes", "localhost"}}
	for endpoint, want := range map[string]bool{"localhost": true, "192.0.2.11": true, vip: false} {
		trust := &Trust{Load: func() ([]byte, string) { return nil, endpoint }}
		if got := trust.Names(t.Context(), certificate, vip); got.IsPresent() != want {
			t.Errorf("with the endpoint %s: %+v", endpoint, got)
		}
	}
}
