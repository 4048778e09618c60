package network

import (
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"vipboot.kubevip/module/internal/manifest"
)

func TestTheHealthCheckIsMadeAsThePodMakesIt(t *testing.T) {
	routes := http.NewServeMux()
	routes.HandleFunc("/readyz", func(http.ResponseWriter, *http.Request) {})
	server := httptest.NewTLSServer(routes)
	defer server.Close()
	authority := filepath.Join(t.TempDir(), "ca.crt")
	check(t, os.WriteFile(authority,
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	at := func(host, path string) string {
		return strings.Replace(server.URL, "127.0.0.1", "me:s3cret@"+host, 1) + path
	}
	// The certificate names the first.
	aliases := map[string]string{"example.com": "127.0.0.1", "kubernetes": "127.0.0.1"}
	for want, request := range map[string]manifest.APICheck{
		"":                  {URL: at("example.com", "/readyz"), CA: authority},
		"not kubernetes":    {URL: at("kubernetes", "/readyz"), CA: authority},
		"unknown authority": {URL: at("example.com", "/readyz")},
		"Not Found":         {URL: at("example.com", "/ready"), CA: authority},
	} {
		request.Aliases = aliases
		passes := new(Network).CheckAPI(t.Context(), request)
		if passes.IsPresent() != (want == "") || !strings.Contains(passes.Why(), want) ||
			strings.Contains(passes.Why(), "s3cret") {
			t.Errorf("want %q, have %+v", want, passes)
		}
	}
}
