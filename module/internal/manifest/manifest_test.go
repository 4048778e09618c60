package manifest

import (
	"flag"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"vipboot.kubevip/module/internal/settings"
	"vipboot.kubevip/templates"
)

func dataFor(changes map[string]any) (Data, bool) {
	values := map[string]any{
		"inventory_hostname": "cp1", "init_node": true, "address": "192.0.2.100", "controlplane_enabled": true,
		"bgp_enabled": true, "bgp_routerid": "192.0.2.11", "bgp_peeraddress": "192.0.2.1",
	}
	maps.Copy(values, changes)
	checked, _, problems := settings.Check(settings.Parse(settings.Input{Values: values}),
		settings.Host{Elsewhere: true})
	return NewData(checked, "/etc/kubernetes/"+checked.AdminConf), len(problems) == 0
}

func build(text string, data Data) (Manifest, error) {
	rendered, err := Render(text, data)
	if err != nil {
		return Manifest{}, err
	}
	return Checked(rendered, data)
}

// asTheKubelet is the kubelet's rule, with every $(NAME) defined.
func asTheKubelet(value string) string {
	return strings.NewReplacer("$$", "$", "$(", "expanded(").Replace(value)
}

func TestTextStaysText(t *testing.T) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "1000", "rapid.nofailfile": "true"} {
		if given := flag.Lookup(name); given.Value.String() == given.DefValue {
			_ = flag.Set(name, value)
		}
	}
	traps := []string{
		"$", "$$", "$(port)", "\n", "\n---\n", ": ", " #", `"`, "'", `\`, "{{", "}", "*a", "&a", "!!", "yes", "null",
		"0123", "1e3", "\u2028", "\u0085", "\ufeff", "\x7f", "\t",
	}
	text := rapid.Map(rapid.SliceOfN(rapid.OneOf(rapid.SampledFrom(traps), rapid.StringN(1, 3, -1)), 1, 5),
		func(parts []string) string { return strings.Join(parts, "") })
	accepted := 0
	rapid.Check(t, func(t *rapid.T) {
		password := text.Draw(t, "password")
		class := text.Draw(t, "class")
		argument := "--x=" + text.Draw(t, "argument") + "."
		node, link, file := text.Draw(t, "node"), text.Draw(t, "interface"), "x"+text.Draw(t, "file")
		listed := strings.NewReplacer(":", "", ",", "", "/", "").Replace(text.Draw(t, "listed")) + "."
		data, sound := dataFor(map[string]any{
			"bgp_peerpass": password, "node_name": node, "interface": link, "admin_conf": file,
			"extra_env": map[string]any{"lb_class_name": class}, "extra_args": []any{argument},
			"bgppeers": []any{map[string]any{"address": "192.0.2.2", "as": "1", "password": listed}},
		})
		if !sound || strings.TrimSpace(password) == "" {
			return
		}
		accepted++
		built, err := build(templates.Pod, data)
		if err == nil && rapid.Bool().Draw(t, "reloaded") {
			built, err = built.WithReloadMark("1234")
		}
		if err != nil {
			t.Fatal(err)
		}
		read, got := Found(built.Text), map[string]string{}
		for _, entry := range read.Container().Env {
			got[entry.Name] = asTheKubelet(entry.Value)
		}
		for name, want := range map[string]string{
			"bgp_peerpass": password, "lb_class_name": class, "vip_nodename": data.Node,
			"vip_interface": strings.TrimSpace(link),
			"bgp_peers":     "192.0.2.2:1:" + listed + ":false",
		} {
			if got[name] != want {
				t.Fatalf("%s is %q, want %q", name, got[name], want)
			}
		}
		args := read.Container().Args
		if len(args) != 2 || asTheKubelet(args[1]) != argument || read.Kubeconfig() != data.Kubeconfig ||
			!read.Equal(built) {
			t.Fatalf("the Pod has changed:\n%s", built.Text)
		}
	})
	if accepted < 50 {
		t.Errorf("only %d draws were accepted", accepted)
	}
}

func TestATemplateIsChecked(t *testing.T) {
	data, _ := dataFor(map[string]any{"bgp_peerpass": "pa$$"})
	for _, test := range [][3]string{
		{"hostNetwork", "hostNetwerk", "unknown field"},
		{"hostNetwork: true", "hostNetwork: false", "hostNetwork"},
		{"type: File", "type: FileOrCreate", "type File"},
		{"{{ text .Kubeconfig }}", "/etc/kubernetes/admin.conf", ".Kubeconfig"},
		{"  name: kube-vip\n  namespace", "  name: other\n  namespace", "must be kube-vip"},
		{`{{- env "port" .APIServerPort }}`, "- {name: port, value: 6443}", "cannot unmarshal number"},
		{`env "dns_mode"`, `env "port"`, "twice"},
		{
			`{{- env "bgp_peerpass" .BGPPeerpass }}`,
			"{{ print \"\\n        - {name: bgp_peerpass, value: \" (text .BGPPeerpass) \"}\" }}", "literal",
		},
		{"  volumes:", "  volumes:\n{{ randAlpha 3 }}", "not defined"},
		{".Image", ".Imago", "Imago"},
	} {
		_, err := build(strings.Replace(templates.Pod, test[0], test[1], 1), data)
		if err == nil || !strings.Contains(err.Error(), test[2]) {
			t.Errorf("%q: %v", test[1], err)
		}
	}
	if _, err := build(templates.Pod+"---\nkind: Secret\n", data); err == nil {
		t.Error("a second document was taken")
	}
	if _, err := build("---\n"+templates.Pod, data); err != nil {
		t.Error(err)
	}
}

func TestMappingsAreListedInOrder(t *testing.T) {
	const text = `{{ $d := dict "e" 5 "d" 4 "c" 3 "b" 2 "a" 1 }}{{ keys $d (dict "aa" 0) }} {{ values $d }}`
	if rendered, err := Render(text, nil); string(rendered) != "[a aa b c d e] [1 2 3 4 5]" {
		t.Errorf("%s, %v", rendered, err)
	}
}

func TestDiffHidesOldAndNewPasswords(t *testing.T) {
	render := func(tag string) Manifest {
		data, _ := dataFor(map[string]any{
			"bgp_peerpass": "single$" + tag, "bgppeers": "192.0.2.2:1:listed" + tag,
			"extra_args": "--peerPass flag" + tag + " --bgppeers=192.0.2.3:1:joined" + tag,
			"extra_env":  map[string]any{"HTTPS_PROXY": "u:" + tag},
		})
		built, err := build(strings.Replace(templates.Pod, "  labels:",
			"  annotations: {a: {{ text .BGPPeerpass }}}\n  labels:", 1), data)
		if err != nil {
			t.Fatal(err)
		}
		return built
	}
	old, next := render("OLD"), render("NEW")
	before, after := Diff(old, next, nil)
	broken, _ := Diff(Found(slices.Concat(old.Text, []byte("]"))), next, nil)
	wrapped := podOf("kube-vip", "kube-vip", "")
	wrapped.Pod.Spec.Containers[0].Command = []string{"sh", "-c", "kube-vip manager --peerPass OLD"}
	script, _ := Diff(wrapped, next, nil)
	all := before + after + broken + script
	if strings.Contains(all, "OLD") || strings.Contains(all, "NEW") || before == after ||
		!strings.Contains(after, "192.0.2.100") {
		t.Errorf("the diff is:\n%s", all)
	}
}

func TestAPodVouchesOnlyForOneThatWouldServeAlike(t *testing.T) {
	hash := func(template string, changes map[string]any) string {
		data, _ := dataFor(changes)
		pod, err := build(template, data)
		if err != nil {
			t.Fatal(err)
		}
		return pod.Summary().PodTemplateHash
	}
	first := hash(templates.Pod, nil)
	if hash(templates.Pod, map[string]any{"inventory_hostname": "cp2", "bgp_routerid": "192.0.2.12"}) != first {
		t.Error("another node's Pod differs")
	}
	if hash(templates.Pod, map[string]any{"bgp_peeras": "64999"}) == first {
		t.Error("a Pod with another setting is the same")
	}
	if hash(strings.Replace(templates.Pod, "NET_ADMIN", "CHOWN", 1), nil) == first {
		t.Error("a Pod without NET_ADMIN is the same")
	}
}
