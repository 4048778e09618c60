package takeover

import (
	"fmt"
	"strings"
	"testing"
)

func TestImportFile(t *testing.T) {
	pod := string(sample(t, "generated").Text)
	indented := func(text, by string) string {
		return by + strings.ReplaceAll(strings.TrimRight(text, "\n"), "\n", "\n"+by) + "\n"
	}
	_, spec, _ := strings.Cut(pod, "\nspec:\n")
	embedding := func(pod string) string {
		return "kind: Other\nspec:\n  files:\n    - path: " +
			"/etc/kubernetes/manifests/kube-vip.yaml\n      content: |\n" + indented(pod, "        ")
	}
	for name, test := range map[string]struct{ text, want string }{
		"a text inside another object": {"kind: Cluster\n---\n" + embedding(pod), "embedded at line 7"},
		"the same with CRLF":           {strings.ReplaceAll(embedding(pod), "\n", "\r\n"), "127.0.0.100"},
		"a variable of clusterctl": {
			embedding(strings.Replace(pod, "127.0.0.100", `"${VIP}"`, 1)), "kube_vip_address: \"${VIP}\"",
		},
		"the same Pod twice": {embedding(pod) + "---\n" + embedding(pod), "127.0.0.100"},
		"two that differ": {
			embedding(pod) + "---\n" + embedding(strings.Replace(pod, ".100", ".101", 1)), "2 kube-vips that differ",
		},
		"a DaemonSet": {
			"kind: DaemonSet\nspec:\n  template:\n    spec:\n" + indented(spec, "      "), "is a DaemonSet",
		},
		"a list":                  {"kind: List\nitems:\n  -\n" + indented(pod, "    "), "127.0.0.100"},
		"none":                    {"kind: ConfigMap\ndata: {text: kube-vip}\n", "holds no kube-vip"},
		"a DaemonSet with no Pod": {"kind: DaemonSet\n", "holds no kube-vip"},
		"a tag that is no release": {
			strings.NewReplacer("v1.2.3", "main", "dhcp_mode, value: ipv4", `vip_skipdad, value: "true"`).Replace(pod),
			`kube_vip_version: "1.2.3"`,
		},
	} {
		imported, err := ImportFile([]byte(test.text))
		if said := fmt.Sprint(err, imported.Document()); !strings.Contains(said, test.want) {
			t.Errorf("%s: %s", name, said)
		}
	}
}
