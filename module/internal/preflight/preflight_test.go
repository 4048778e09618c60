package preflight

import (
	"bytes"
	"encoding/json"
	"maps"
	"net/netip"
	"os"
	"slices"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"

	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/kubevip"
	"vipboot.kubevip/module/internal/manifest"
	"vipboot.kubevip/module/internal/settings"
	"vipboot.kubevip/templates"
)

var testHost = settings.Host{DefaultInterface: "eth0", Gateways: []netip.Addr{
	netip.MustParseAddr("192.0.2.1"),
}, Interfaces: []settings.Interface{
	{
		Name: "eth0", MACBytes: 6,
		Addresses: []netip.Prefix{netip.MustParsePrefix("192.0.2.11/24"), netip.MustParsePrefix("203.0.113.0/31")},
	},
	{Name: "wg0"}, {Name: "ib0", MACBytes: 20}, {Name: "old0", MACBytes: 6, IPv6Disabled: true},
	{Name: "lo", Addresses: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/8")}},
}}

func build(t *testing.T, given map[string]any) (manifest.Manifest, settings.Settings) {
	values := map[string]any{
		"inventory_hostname": "cp1", "control_plane_hosts": "cp1,cp2", "address": "192.0.2.100", "arp_enabled": true,
		"controlplane_enabled": true,
	}
	maps.Copy(values, given)
	text, _ := json.Marshal(values)
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	_ = decoder.Decode(&values)
	checked, _, problems := settings.Check(settings.Parse(settings.Input{
		Values: values, Origin: settings.Origin{FromVariables: true},
	}), testHost)
	text, err := manifest.Render(templates.Pod, manifest.NewData(checked, kubevip.KubeconfigPath))
	if err != nil || len(problems) > 0 {
		t.Fatal(err, problems)
	}
	return manifest.Found(text), checked
}

func TestCheck(t *testing.T) {
	var cases map[string]struct {
		Given     map[string]any
		APIServer map[string]string
		// Always means that it is refused beside a Pod that runs with it too.
		Multipath, Always bool
		Refused, Warns    []string
	}
	text, err := os.ReadFile("../../../testdata/preflight.yml")
	if err != nil || yaml.Unmarshal(text, &cases) != nil || len(cases) == 0 {
		t.Fatal(err, yaml.Unmarshal(text, &cases))
	}
	unseen := slices.Clone(kubevip.Defects)
	for name, test := range cases {
		t.Run(name, func(t *testing.T) {
			pod, checked := build(t, test.Given)
			around := Environment{
				Settings: checked, Host: testHost, APIServer: test.APIServer,
				Inventory: map[string][]string{"cp2": {"192.0.2.12"}, "worker": {"worker", "192.0.2.21"}},
				Names: Names{
					"absent.example.com": fact.Absent[[]string](""), "slow.example.com": fact.Unknown[[]string](""),
					"api.example.com":              fact.Present([]string{"192.0.2.100"}),
					settings.KubesprayEndpointName: fact.Unknown[[]string](""),
				},
			}
			around.Host.Multipath = test.Multipath
			faults, warnings := around.Check(pod, manifest.Manifest{})
			for kind, pair := range map[string][2][]string{
				"faults": {faults, test.Refused}, "warnings": {warnings, test.Warns},
			} {
				said := strings.Join(pair[0], "\n")
				lacks := slices.ContainsFunc(pair[1], func(word string) bool { return !strings.Contains(said, word) })
				if lacks || (said == "") != (pair[1] == nil) || strings.Contains(said, "s3cret") {
					t.Errorf("%s: %q, want %q", kind, said, pair[1])
				}
			}
			still, told := around.Check(pod, pod)
			if (still != nil) != test.Always || len(still)+len(told) != len(faults)+len(warnings) {
				t.Errorf("of a Pod that runs, it refuses %q and tells %q", still, told)
			}
			if sound, _ := build(t, map[string]any{"interface": "eth0", "address": "198.51.100.7"}); faults != nil {
				if anew, _ := around.Check(pod, sound); !slices.Equal(anew, faults) {
					t.Errorf("beside a sound Pod it refuses %q", anew)
				}
			}
			unseen = slices.DeleteFunc(unseen, func(defect kubevip.Defect) bool { return defect.Hits(pod.Config()) })
		})
	}
	for _, defect := range unseen {
		t.Errorf("no case has the defect %s", defect.Source)
	}
}
