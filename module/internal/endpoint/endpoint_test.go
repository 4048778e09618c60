package endpoint

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]Endpoint{
		"https://192.0.2.100:6443": "192.0.2.100:6443", "https://API.example.com/": "api.example.com:443",
		"192.0.2.100": "192.0.2.100:6443", "2001:DB8:0::100": "[2001:db8::100]:6443",
		"[2001:db8::100]:8443": "[2001:db8::100]:8443", "https://[192.0.2.100]:6443": "192.0.2.100:6443",
		"https://rancher.example.com/k8s/clusters/c-1": "", "http://localhost:8080": "", "": "",
	} {
		if have := Parse(text); have != want {
			t.Errorf("%q gives %q, want %q", text, have, want)
		}
	}
}

func TestRewriteChangesNothingButTheOldEndpoints(t *testing.T) {
	for name, text := range map[string]string{
		"kubeadm's":    "clusters:\n- cluster:\n    server: https://OLD\n  name: kubernetes\n",
		"two clusters": "clusters:\n- cluster: {server: 'https://other'}\n- cluster: {server: 'https://OLD'}\n",
		"Windows":      "\ufeffclusters:\r\n- cluster:\r\n    server: \"https://OLD\" # é 192.0.2.100:6443\r\n",
		"JSON":         `{"é": "192.0.2.100:6443", "a": {"server": "https://OLD"}, "b": {"server": "https://OLD"}}`,
		"documents":    "kind: InitConfiguration\n---\ncontrolPlaneEndpoint: OLD\n---\nd:\n  apiServerEndpoint: OLD",
	} {
		move := Move{From: []Endpoint{"192.0.2.100:6443"}, To: "api.example.com:6443"}
		have, err := move.Rewrite([]byte(strings.ReplaceAll(text, "OLD", "192.0.2.100:6443")))
		if want := strings.ReplaceAll(text, "OLD", string(move.To)); err != nil || string(have) != want {
			t.Errorf("%s gives %q, %v", name, have, err)
		}
	}
}

func TestRewriteToIPv6(t *testing.T) {
	move := Move{From: []Endpoint{"old:6443"}, To: "[2001:db8::100]:6443"}
	have, err := move.Rewrite([]byte("controlPlaneEndpoint: old\nserver: https://old:6443\n"))
	want := "controlPlaneEndpoint: \"[2001:db8::100]:6443\"\nserver: https://[2001:db8::100]:6443\n"
	if err != nil || string(have) != want {
		t.Errorf("it gives %q, %v", have, err)
	}
}

func TestRewriteRefusesWhatItCannotChange(t *testing.T) {
	if have, err := (Move{From: []Endpoint{"old:6443"}, To: "new:6443"}).Rewrite(
		[]byte("server: >-\n  https://old:6443\n")); err == nil {
		t.Errorf("it gives %q", have)
	}
}

func TestRewriteHosts(t *testing.T) {
	const before = "127.0.0.1 localhost\n# 192.0.2.100 api\n192.0.2.100\tAPI # ours\r\n2001:db8::100 api\n" +
		"192.0.2.100 registry api mail # shared"
	const after = "127.0.0.1 localhost\n# 192.0.2.100 api\n192.0.2.101\tAPI # ours\r\n2001:db8::100 api\n" +
		"192.0.2.101 api\n192.0.2.100 registry mail # shared\n"
	have := RewriteHosts([]byte(before), "api", []string{"192.0.2.100"}, "192.0.2.101")
	if diff := cmp.Diff(after, string(have)); diff != "" {
		t.Error(diff)
	}
}

func TestAClusterWithoutAnEndpointGetsOne(t *testing.T) {
	object := corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: "kubeadm-config"},
		Data:       map[string]string{ClusterConfigurationKey: "apiServer:\n  certSANs: [a]\nfuture: {kept: 1}\n"},
	}
	if found := InConfigMap(object); len(found) != 1 || found[0].Endpoint != "" {
		t.Errorf("it has %v", found)
	}
	data, err := Move{To: "new:6443"}.RewriteConfigMap(object, []string{"b", "a"})
	const want = "apiServer:\n  certSANs:\n  - a\n  - b\ncontrolPlaneEndpoint: new:6443\nfuture:\n  kept: 1\n"
	if diff := cmp.Diff(want, data[ClusterConfigurationKey]); diff != "" || err != nil {
		t.Error(diff, err)
	}
}
