package takeover

import (
	"flag"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"vipboot.kubevip/module/internal/credentials"
	"vipboot.kubevip/module/internal/manifest"
	"vipboot.kubevip/module/internal/settings"
	"vipboot.kubevip/module/internal/varsfile"
	"vipboot.kubevip/templates"
)

var record = flag.Bool("record", false, "write the golden variables anew, and fail")

const samples = "../../../testdata/foreign/"

func sample(t testing.TB, name string) manifest.Manifest {
	text, err := os.ReadFile(samples + name + "/pod.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return manifest.Found(text)
}

// render gives no Pod for settings that are refused.
func render(input settings.Input) (manifest.Manifest, settings.Settings) {
	input.Values = maps.Clone(input.Values)
	maps.Copy(input.Values, map[string]any{"inventory_hostname": "cp1", "init_node": true, "node_ip": "192.0.2.11"})
	checked, _, problems := settings.Check(settings.Parse(input), settings.Host{Elsewhere: true})
	data := manifest.NewData(checked, credentials.AdminConf)
	if checked.AdminConf != "" {
		data.Kubeconfig = credentials.OwnPath(checked.AdminConf)
	}
	if text, err := manifest.Render(templates.Pod, data); err == nil && len(problems) == 0 {
		return manifest.Found(text), checked
	}
	return manifest.Manifest{}, checked
}

// reproduce goes the way of an operator: import, then the document as --vars.
func reproduce(t interface{ Fatal(...any) }, imported Imported) (manifest.Manifest, settings.Settings) {
	var variables varsfile.Variables
	if err := variables.Add("imported", []byte(imported.Document())); err != nil {
		t.Fatal(err, imported.Document())
	}
	return render(variables.Input())
}

func TestImport(t *testing.T) {
	folders, _ := filepath.Glob(samples + "*")
	if len(folders) == 0 {
		t.Fatal("there are no samples")
	}
	for _, folder := range folders {
		pod := sample(t, filepath.Base(folder))
		imported, err := Import(pod)
		if *record {
			t.Error("recorded", os.WriteFile(folder+"/want.yml", []byte(imported.Document()), 0o644))
		}
		want, _ := os.ReadFile(folder + "/want.yml")
		if diff := cmp.Diff(string(want), imported.Document()); diff != "" || err != nil {
			t.Errorf("%s: %v (-want +got):\n%s", folder, err, diff)
		}
		notes := strings.Join(imported.Notes, "\n")
		next, checked := reproduce(t, imported)
		if next.Pod == nil || strings.Contains(notes, "s3cret") {
			t.Fatalf("%s gives no Pod, or its notes have a password: %s", folder, notes)
		}
		for _, loss := range Losses(pod, next, checked) {
			variable, _, _ := strings.Cut(Differences{loss}.Describe(checked), " ")
			if !strings.Contains(notes, variable) {
				t.Errorf("%s: the role would refuse %s, and no note says so", folder, variable)
			}
		}
	}
}

func TestTheMaskIsReadAsTheReleaseDoes(t *testing.T) {
	for tag, want := range map[string]any{"v0.8.0": "24", "v0.8.9": "28", "v1.0.3": "24"} {
		text := strings.Replace(string(sample(t, "old").Text), "v0.8.0", tag, 1) +
			"        - {name: vip_cidr, value: \"28\"}\n"
		if imported, _ := Import(manifest.Found([]byte(text))); imported.Options["cidr"] != want {
			t.Errorf("%s: %v, want %v", tag, imported.Options["cidr"], want)
		}
	}
}

func TestWhatCannotBeImported(t *testing.T) {
	text := string(sample(t, "generated").Text)
	for _, test := range [][3]string{
		{"[manager]", "[manager, --config-file, /vip.yml]", "from a file"},
		{"[manager]", "[start, -c, /vip.yml]", "from a file"},
		{"args: [manager]", "command: [sh, -c, /kube-vip manager]", "not kube-vip manager"},
	} {
		_, err := Import(manifest.Found([]byte(strings.Replace(text, test[0], test[1], 1))))
		if err == nil || !strings.Contains(err.Error(), test[2]) {
			t.Errorf("%s: %v", test[1], err)
		}
	}
}

func TestOnlyADefaultLoses(t *testing.T) {
	type options = map[string]any
	sound := options{"address": "127.0.0.100", "arp_enabled": true, "controlplane_enabled": true, "interface": "lo"}
	same := options{"version": "1.2.3", "leaseduration": "15", "renewdeadline": "10", "retryperiod": "2"}
	for name, test := range map[string]struct {
		old, new string
		stated   options
		defaults []string
		want     []string
	}{
		"nothing":        {},
		"a stated value": {stated: options{"leaseduration": "20", "interface": nil, "version": "1.0.3"}},
		"a default of kubespray": {
			stated: options{"leaseduration": "20"}, defaults: []string{"leaseduration"},
			want: []string{"leaseduration (15, would be 20)"},
		},
		"a lower release": {
			stated: options{"version": "1.0.3"}, defaults: []string{"version"},
			want: []string{"image_tag (v1.2.3, would be v1.0.3)"},
		},
		"a higher release": {old: "v1.2.3", new: "v1.1.2", defaults: []string{"version"}},
		"a digest": {
			old: "v1.2.3", new: "v1.2.3@sha256:ab", defaults: []string{"version"}, want: []string{"image_tag"},
		},
		"no release": {
			old: "v1.2.3", new: "stable", defaults: []string{"version"}, want: []string{"image_tag"},
		},
		"a mirror": {old: "ghcr.io", new: "mirror.example", want: []string{"image_repo"}},
		"a feature": {
			old: "[manager]", new: "[manager, --services, --servicesElection]",
			want: []string{"enable_services_election", "services_enabled"},
		},
		"a feature turned off": {
			old: "[manager]", new: "[manager, --services, --servicesElection]",
			stated: options{"services_enabled": false},
		},
		"a setting with no use": {old: "[manager]", new: "[manager, --localAS=7, --bgppeers=192.0.2.1:1]"},
		"an extra": {
			old: "[manager]", new: "[manager, --log=-4]", stated: options{"extra_env": options{"TZ": "UTC"}},
			want: []string{"vip_loglevel in extra_env"},
		},
		"an extra that is nulled": {
			old: "[manager]", new: "[manager, --log=-4]", stated: options{"extra_env": options{"vip_loglevel": nil}},
		},
		"a flag, beside another": {
			old: "[manager]", new: "[manager, --debounceTime=1s]", stated: options{"extra_args": "--log=0"},
			want: []string{"--debounceTime in extra_args"},
		},
		"a listener, beside a flag": {
			old: `":2112"`, new: `"127.0.0.1:2112"`, stated: options{"extra_args": "--log=0"},
			want: []string{"metrics_enabled"},
		},
		"the empty class": {
			old: "{name: dhcp_mode, value: ipv4}", new: "{name: svc_enable, value: t}\n        - {name: lb_class_name}",
			stated: options{"services_enabled": true}, want: []string{"lb_class_name"},
		},
		"a server that outranks detection": {
			old:    "{name: dhcp_mode, value: ipv4}",
			new:    "{name: cp_detect, value: t}\n        - {name: kubernetes_addr, value: 'kubernetes:6443'}",
			stated: options{"cp_detect": true}, want: []string{"kubernetes_addr"},
		},
		"the leases' namespace": {
			old: "value: kube-system", new: "value: vip",
			want: []string{"cp_namespace in extra_env (vip, would be kube-system)"},
		},
		"a secret": {
			old: "{name: dhcp_mode, value: ipv4}", new: "{name: HTTPS_PROXY, value: s3cret}",
			want: []string{"HTTPS_PROXY in extra_env (hidden)"},
		},
		"a kubeconfig": {
			old: "{path: /etc/kubernetes/admin.conf}", new: "{path: /etc/vip.conf}", want: []string{"admin_conf"},
		},
	} {
		values := maps.Clone(sound)
		maps.Copy(values, same)
		maps.Copy(values, test.stated)
		next, checked := render(settings.Input{Values: values, Origin: settings.Origin{Defaults: test.defaults}})
		losses := Losses(manifest.Found([]byte(strings.Replace(string(sample(t, "generated").Text), test.old, test.new,
			1))), next, checked)
		begins := func(loss Difference, want string) bool {
			return strings.HasPrefix(Differences{loss}.Describe(checked), want)
		}
		if !slices.EqualFunc(losses, test.want, begins) || next.Pod == nil {
			t.Errorf("%s: %q, want %q", name, losses.Describe(checked), test.want)
		}
	}
}

func TestMerge(t *testing.T) {
	limited, _ := Merge(map[string]Imported{"a": {Options: map[string]any{"interface": "eth0"}}}, false)
	if strings.Contains(limited.Group, "eth0") {
		t.Error(limited)
	}
	documents, summary := Merge(map[string]Imported{
		"a": {
			map[string]any{"address": "192.0.2.100", "interface": "eth0", "bgp_peerpass": "s3cret"},
			[]string{"both", "one"},
		},
		"b": {map[string]any{"address": "192.0.2.100", "interface": "eth1"}, []string{"both"}},
	}, true)
	want := Documents{"---\n# both\nkube_vip_enabled: true\nkube_vip_address: 192.0.2.100\n", map[string]string{
		"a": "---\n# one\nkube_vip_interface: eth0\nkube_vip_bgp_peerpass: s3cret\n",
		"b": "---\nkube_vip_interface: eth1\n",
	}}
	diff := cmp.Diff(want, documents)
	if diff != "" || strings.Contains(strings.Join(summary, ""), "s3cret") || !slices.Contains(summary, "a: one") {
		t.Errorf("%q (-want +got):\n%s", summary, diff)
	}
}

func TestOurOwnPodsMakeTheRoundTrip(t *testing.T) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "600", "rapid.nofailfile": "true"} {
		if given := flag.Lookup(name); given.Value.String() == given.DefValue {
			_ = flag.Set(name, value)
		}
	}
	texts := []any{
		"on", "0640", "12:30", "1e3", "~", "{{ x }}", "{% x", "a #b", "$(port)", "$$", "'\"", " a ", "a\nb", "é\u2028",
	}
	choices := map[string][]any{
		"address":   {"192.0.2.100", "2001:db8::100", "192.0.2.100,2001:db8::100", "api.example.com"},
		"cidr":      {"24", "64", "24,64"},
		"interface": {"eth0", "on"}, "services_interface": {"eth1", "auto"}, "dns_mode": {"ipv6", "dual"},
		"leasename":     {"other", "ns/other"},
		"svc_leasename": {"others"}, "leaseduration": {"15"}, "renewdeadline": {"4"}, "retryperiod": {"2"},
		"lb_fwdmethod": {"masquerade", "tunnel"},
		"bgp_routerid": {"192.0.2.9"}, "bgp_routerinterface": {"eth0"}, "local_as": {"4200000000"}, "bgp_peeras": {"1"},
		"bgp_peerpass": texts,
		"bgppeers":     {"192.0.2.2:2:pw:true,[2001:db8::2]:3"}, "bgp_sourceip": {"192.0.2.9"},
		"metrics_port":                              {"9100"},
		"health_check_port":                         {"9101"},
		"control_plane_health_check_address":        {"https://kubernetes:6443/readyz"},
		"control_plane_health_check_period_seconds": {"7"},
		"image_repo":                                {"mirror.example:5000/kube-vip"}, "image_pull_policy": {"Never"},
		"admin_conf":             {"own.conf"},
		"apiserver_port":         {"8443"},
		"loadbalancer_apiserver": {map[string]any{"port": "443"}},
		"resources":              {map[string]any{"requests": map[string]any{"cpu": "25m"}}},
		"extra_args":             {"--log=-4", "--leaderElectionType=kubernetes --enableNodeLabeling", "--own=1"},
	}
	for _, text := range texts {
		choices["extra_env"] = append(choices["extra_env"],
			map[string]any{"TZ": text, "cp_namespace": "vip", "vip_arpRate": "700"})
	}
	for _, field := range settings.Fields() {
		if field.Default == "false" && (field.Env != nil || strings.Contains(field.Option, "metrics")) {
			choices[field.Option] = []any{true}
		} else if field.Env != nil && choices[field.Option] == nil {
			choices[field.Option] = []any{nil}
		}
	}
	choices["leader_election_enabled"] = []any{true, false}
	accepted := 0
	rapid.Check(t, func(t *rapid.T) {
		values := map[string]any{"address": "192.0.2.100", "controlplane_enabled": true, "bgp_peeraddress": "192.0.2.1"}
		values[rapid.SampledFrom([]string{"arp_enabled", "bgp_enabled", "table_enabled"}).Draw(t, "mode")] = true
		values["version"] = rapid.SampledFrom([]string{
			"1.2.3", "1.2.2", "1.1.2", "1.0.3", "0.9.2", "0.8.9", "0.8.0", "0.6.4",
		}).Draw(t, "version")
		for _, option := range rapid.SliceOfN(rapid.SampledFrom(slices.Sorted(maps.Keys(choices))), 3, 12).
			Draw(t, "options") {
			values[option] = rapid.SampledFrom(choices[option]).Draw(t, option)
		}
		pod, _ := render(settings.Input{Values: values})
		if pod.Pod == nil {
			return
		}
		accepted++
		imported, err := Import(pod)
		next, _ := reproduce(t, imported)
		if err != nil || next.Pod == nil {
			t.Fatalf("%v\n%s", err, imported.Document())
		}
		// The reader's own word is not enough: what the rest of the module acts on must be the same too.
		lost, rights := slices.Concat(Compare(pod, next), Compare(next, pod)), credentials.Rights(pod.Config(), "cp1")
		if lost != nil || pod.Container().Image != next.Container().Image ||
			!cmp.Equal(rights, credentials.Rights(next.Config(), "cp1")) {
			t.Fatalf("%+v\n%s\n%s", lost, pod.Text, imported.Document())
		}
		if option, _ := pod.Claim().Conflict(next.Claim()); option != "" {
			t.Fatalf("the two conflict in %s:\n%s\n%s", option, pod.Text, next.Text)
		}
	})
	if accepted < 200 {
		t.Errorf("only %d draws were accepted", accepted)
	}
}

func FuzzImport(f *testing.F) {
	for _, name := range []string{"generated", "flags", "bgp", "old", "extras"} {
		f.Add(sample(f, name).Text)
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		pod := manifest.Found(text)
		_ = pod.Summary()
		imported, err := ImportFile(text)
		if err != nil || !pod.IsKubeVIP() {
			return
		}
		next, _ := reproduce(t, imported)
		if len(imported.Notes) == 0 && (next.Pod == nil || Compare(pod, next) != nil) {
			t.Errorf("something is lost in silence:\n%s", imported.Document())
		}
	})
}
