package ansible

import (
	"strings"
	"testing"

	"vipboot.kubevip/module/internal/manifest"
	"vipboot.kubevip/module/internal/settings"
	"vipboot.kubevip/templates"
)

const sound = `{"inventory_hostname": "cp1", "control_plane_hosts": ["cp1"], "node_ip": "192.0.2.11",
	"address": "192.0.2.100,2001:db8::1", "cidr": "32,64", "controlplane_enabled": "yes",
	"bgp_enabled": 1, "bgppeers": [{"address": "192.0.2.1", "as": 1}, "192.0.2.2:2:x"],
	"extra_env": {"vip_arpRate": 1500}, "extra_args": "--a --b", "resources": {"limits": {"cpu": 0.5}},
	"image_tag": "v1.2.3@sha256:ab", "control_plane_health_check_address": "https://127.0.0.1/",
	"_ansible_check_mode": true, "_ansible_from_the_future": [{}]}`

func TestAnsiblesOwnKeysAreNoOptions(t *testing.T) {
	for _, text := range []string{sound, `{"ANSIBLE_MODULE_ARGS": ` + sound + "}"} {
		request, err := ParseArguments([]byte(text))
		if err != nil || !request.Check || request.Diff || settings.Parse(request.Input).CheckControls() != nil {
			t.Errorf("%+v, %v", request, err)
		}
	}
}

var broken = []string{
	"", "null", "[]", `{"a": "s3cret"`, `{"a": s3cret}`, "{} s3cret", `{"_kubevip": "s3cret"}`,
	`{"a": ` + strings.Repeat("[", 40) + strings.Repeat("]", 40) + "}",
}

func TestBrokenArgumentsAreNotQuoted(t *testing.T) {
	for _, text := range broken {
		if _, err := ParseArguments([]byte(text)); err == nil || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%q: %v", text, err)
		}
	}
}

// Whatever is accepted must render to a Pod.
func FuzzArguments(f *testing.F) {
	for _, text := range append(broken, sound) {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		request, err := ParseArguments(text)
		if err != nil {
			return
		}
		checked, _, problems := settings.Check(settings.Parse(request.Input), settings.Host{Elsewhere: true})
		if len(problems) > 0 || len(text) > manifest.MaxBytes/10 {
			return
		}
		data := manifest.NewData(checked, "/etc/kubernetes/admin.conf")
		rendered, err := manifest.Render(templates.Pod, data)
		if err == nil {
			_, err = manifest.Checked(rendered, data)
		}
		if err != nil {
			t.Errorf("%v:\n%s", err, rendered)
		}
	})
}
