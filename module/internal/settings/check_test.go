package settings

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/netip"
	"os"
	"reflect"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"
)

var testHost = Host{DefaultInterface: "eth0", Interfaces: []Interface{
	{Name: "lo", Addresses: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/8")}},
	{
		Name: "eth0", Addresses: []netip.Prefix{
			netip.MustParsePrefix("192.0.2.100/32"), netip.MustParsePrefix("192.0.2.11/24"),
			netip.MustParsePrefix("2001:db8::11/64"),
		},
	},
	{Name: "eth1", Addresses: []netip.Prefix{netip.MustParsePrefix("203.0.113.11/24")}},
	{Name: "eth2", Down: true}, {Name: "eth3", NoCarrier: true},
}}

// asArguments gives values the types that they have after Ansible's JSON.
func asArguments(t *testing.T, changes map[string]any) map[string]any {
	t.Helper()
	values := map[string]any{
		"inventory_hostname": "cp1", "control_plane_hosts": []string{"cp1", "cp2"},
		"address": "192.0.2.100", "arp_enabled": true, "controlplane_enabled": true,
	}
	maps.Copy(values, changes)
	text, err := json.Marshal(values)
	decoder := json.NewDecoder(strings.NewReader(string(text)))
	decoder.UseNumber()
	if err != nil || decoder.Decode(&values) != nil {
		t.Fatal(err)
	}
	return values
}

func TestCheck(t *testing.T) {
	var cases map[string]struct {
		Given          map[string]any
		Gives          map[string]string
		Refused, Warns []string
	}
	text, err := os.ReadFile("../../../testdata/settings.yml")
	if err != nil || yaml.Unmarshal(text, &cases) != nil || len(cases) == 0 {
		t.Fatal(err, yaml.Unmarshal(text, &cases))
	}
	for name, test := range cases {
		t.Run(name, func(t *testing.T) {
			checked, warnings, problems := Check(Parse(Input{
				Values: asArguments(t, test.Given), Origin: Origin{FromVariables: true},
			}), testHost)
			for kind, pair := range map[string][2][]string{
				"problems": {problems, test.Refused}, "warnings": {warnings, test.Warns},
			} {
				said := strings.Join(pair[0], "\n")
				if (said == "") != (pair[1] == nil) || strings.Contains(said, "s3cret") {
					t.Errorf("%s: %q", kind, said)
				}
				for _, word := range pair[1] {
					if !strings.Contains(said, word) {
						t.Errorf("the %s lack %q: %s", kind, word, said)
					}
				}
			}
			for field, want := range test.Gives {
				if got := fmt.Sprint(reflect.ValueOf(checked).FieldByName(field)); got != want {
					t.Errorf("%s is %s, want %s", field, got, want)
				}
			}
		})
	}
}

func TestVariablesWithoutAValueOrAReader(t *testing.T) {
	origin := Origin{
		FromVariables: true, Unread: []string{"kube_vip_enabled", "kube_vip_lb_enabled"},
		Unresolved: map[string]string{"bgp_routerid": "undefined"},
	}
	_, warnings, problems := Check(Parse(Input{Values: asArguments(t, nil), Origin: origin}), testHost)
	if len(problems) > 0 || len(warnings) != 1 || !strings.HasSuffix(warnings[0], " kube_vip_lb_enable?") {
		t.Errorf("problems %q, warnings %q", problems, warnings)
	}
	bgp := asArguments(t, map[string]any{"arp_enabled": false, "bgp_enabled": true, "bgp_peeraddress": "192.0.2.1"})
	_, _, problems = Check(Parse(Input{Values: bgp, Origin: origin}), testHost)
	if len(problems) != 1 || !strings.Contains(problems[0], "kube_vip_bgp_routerid") {
		t.Errorf("problems %q", problems)
	}
}

func TestSuggestionsGoByMeaning(t *testing.T) {
	for name, want := range map[string]string{
		"kube_vip_bgp_as": "kube_vip_local_as", "kube_vip_subnet": "kube_vip_cidr",
		"kube_vip_iface":     "kube_vip_interface",
		"kube_vip_cp_enable": "kube_vip_controlplane_enabled", "kube_vip_enable_arp": "kube_vip_arp_enabled",
		"kube_vip_port":           "kube_apiserver_port",
		"kube_vip_lease_duration": "kube_vip_leaseduration", "kube_vip_addess": "kube_vip_address",
		"kube_vip_enable":                 "kube_vip_enabled",
		"kube_vip_bgp_hold_time":          "bgp_hold_time in kube_vip_extra_env",
		"kube_vip_svc_election":           "kube_vip_enableServicesElection",
		"kube_vip_cloud_provider_version": "", "kube_vip_lb_ip_range": "", "kube_vip_mode": "", "kube_vip_rbac_url": "",
	} {
		_, warnings, _ := Check(Parse(Input{
			Values: asArguments(t, nil), Origin: Origin{FromVariables: true, Unread: []string{name}},
		}), testHost)
		if _, guess, _ := strings.Cut(warnings[0], "Did you mean "); strings.TrimSuffix(guess, "?") != want {
			t.Errorf("%s, want %q", warnings[0], want)
		}
	}
}

func TestMissingIPVSAndDefaultRouteWarn(t *testing.T) {
	_, warnings, _ := Check(Parse(Input{Values: asArguments(t, map[string]any{"lb_enable": true})}),
		Host{LacksIPVS: true})
	said := strings.Join(warnings, "\n")
	if !strings.Contains(said, "ip_vs") || !strings.Contains(said, "default route") {
		t.Error(said)
	}
}

func TestRecall(t *testing.T) {
	applied := Input{
		Values: asArguments(t, map[string]any{
			"image_repo": "mirror.example/kube-vip", "version": "1.0.3", "image_tag": "v1.0.3", "metrics_enabled": true,
			"force": true,
		}),
		Origin: Origin{Inventory: []string{"metrics_enabled"}},
	}
	record := Parse(applied).Record()
	for _, strict := range []bool{false, true} {
		checked, _, _ := Check(Parse(Input{Values: map[string]any{"version": "1.0.4"}}.Recall(record, strict)),
			testHost)
		if checked.Image != "mirror.example/kube-vip:v1.0.4" || checked.MetricsEnabled == strict || checked.Force {
			t.Errorf("strict %t: %+v", strict, checked)
		}
	}
}

func TestWhatDashEAppliedWinsOverTheInventoryOnly(t *testing.T) {
	applied := map[string]any{
		"image_pull_policy": "Never", "image_tag": "v1.0.3", "version": "1.0.3", "leasename": "first", "force": true,
	}
	record := Parse(Input{
		Values: applied, Origin: Origin{Extra: []string{"image_pull_policy", "image_tag", "leasename", "force"}},
	}).Record()
	// The second round reads what the first would store.
	for range 2 {
		parsed := Parse(Input{
			Values: map[string]any{
				"image_pull_policy": "Always", "image_tag": "v1.2.3", "leasename": "second", "force": true,
			},
			Origin: Origin{
				Inventory: []string{"image_pull_policy", "image_tag", "force"}, Extra: []string{"leasename"},
			},
		}.Recall(record, false))
		if parsed.ImagePullPolicy != "Never" || parsed.Given("image_tag") || parsed.Leasename != "second" ||
			!parsed.Force {
			t.Fatalf("%+v", parsed.Options)
		}
		record = parsed.Record()
	}
}

func BenchmarkUnknownExtras(b *testing.B) {
	extras := map[string]any{}
	for index := range mostExtras {
		extras[fmt.Sprint("vip_unknown_setting_", index)] = "1"
	}
	parsed := Parse(Input{Values: map[string]any{"extra_env": extras}})
	for b.Loop() {
		_, _, _ = Check(parsed, testHost)
	}
}
