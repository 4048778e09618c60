package varsfile

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"

	"vipboot.kubevip/module/internal/settings"
)

const sample = `---
# Kube VIP
common: &common
  kube_vip_arp_enabled: yes
  kube_vip_cidr: 24
<<: *common
kube_vip_cidr: 32  # wins over the merge
kube_vip_net: 192.0.2
kube_vip_address: "{{ kube_vip_net }}.100"
loadbalancer_apiserver:
  address: "{{kube_vip_address}}"
kube_vip_interface:
kube_vip_bgp_peerpass: 007
kube_version: 1.30
unrelated: "{{ lookup('env', 'HOME') }}"
token: !vault |
  $ANSIBLE_VAULT;1.1;AES256
`

func read(text string) (settings.Input, error) {
	var variables Variables
	err := variables.Add("addons.yml", []byte(text))
	return variables.Input(), err
}

func asUTF16(text string) string {
	encoded := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(text)) {
		encoded = append(encoded, byte(unit), byte(unit>>8))
	}
	return string(encoded)
}

func TestAsPeopleSaveIt(t *testing.T) {
	want := map[string]any{
		"arp_enabled": "yes", "cidr": "32", "address": "192.0.2.100", "interface": nil, "bgp_peerpass": "007",
		"kube_version":           "1.30",
		"loadbalancer_apiserver": map[string]any{"address": "192.0.2.100"},
	}
	for name, text := range map[string]string{
		"plain": sample, "CRLF": strings.ReplaceAll(sample, "\n", "\r\n"), "BOM": "\ufeff" + sample,
		"UTF-16":       asUTF16(sample),
		"BOM and CRLF": "\ufeff" + strings.ReplaceAll(sample, "\n", "\r\n"), "closing marker": sample + "...\n",
		"empty second document":     sample + "---\n",
		"Windows-1252 in a comment": sample + "# caf\xe9\n",
	} {
		input, err := read(text)
		diff := cmp.Diff(want, input.Values)
		if err != nil || diff != "" || len(input.Unresolved)+len(input.Unread) > 0 {
			t.Errorf("%s: %v, %+v\n%s", name, err, input.Origin, diff)
		}
	}
}

func TestUnsafeCoversAWholeValue(t *testing.T) {
	input, err := read(`x: Z
kube_vip_bgppeers: !unsafe ["{{x}}", {password: "{{ x | y }}"}]
kube_vip_extra_args: [!unsafe "{{x}}", "{{x}}"]`)
	want := map[string]any{
		"bgppeers": []any{"{{x}}", map[string]any{"password": "{{ x | y }}"}}, "extra_args": []any{"{{x}}", "Z"},
	}
	if diff := cmp.Diff(want, input.Values); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}

func bomb(link string) string {
	text := "kube_vip_bgppeers: '{{ v9 }}'\nv0: &v0 x\n"
	for level := range 9 {
		text += fmt.Sprintf("v%d: &v%[1]d [%s]\n", level+1, strings.Repeat(fmt.Sprintf(link, level)+",", 10))
	}
	return text
}

var faulty = map[string]string{
	"a: 1\nkube_vip_bgppeers: \"{{ s3cret | upper }}\"": "addons.yml, line 2: it is a Jinja expression",
	"kube_vip_bgppeers: \"{{ s3cret }}\"":               "line 1: it refers to a variable",
	"kube_vip_bgppeers: {{ s3cret }}":                   "unquoted",
	"kube_vip_bgppeers: !vault s3cret":                  "line 1: it is a vault value",
	"kube_vip_bgppeers: !s3cret":                        "unknown YAML tag",
	"kube_vip_bgppeers: *s3cret":                        "quote a value",
	"kube_vip_bgppeers: '{{ kube_vip_bgppeers }}'":      "refers to itself",
	"kube_vip_bgppeers: &a [*a]":                        "refers to itself",
	bomb("*v%d"):                                        "limits",
	bomb("'{{ v%d }}'"):                                 "limits",
	"a:\n\tb: 1":                                        "line 2",
	"a: 1\nb:\u00a02\nc: 3":                             "line 2 has a no-break space",
	"- a":                                               "not a mapping",
	"a: 1\n---\nb: 2":                                   "line 2: a second YAML document",
	"$ANSIBLE_VAULT;1.1;AES256\n":                       "encrypted",
	"a: 1\nkube_vip_bgppeers: s3cret\xe9":               "line 2",
}

func TestFaultsNameTheirCause(t *testing.T) {
	for text, want := range faulty {
		input, err := read(text)
		said := fmt.Sprint(err, input.Unresolved["bgppeers"])
		if !strings.Contains(said, want) || strings.Contains(said, "s3cret") {
			t.Errorf("%.60q gives %s", text, said)
		}
	}
}

func TestAVariableThatIsNotReadIsNamed(t *testing.T) {
	const sound = "kube_vip_cidr: 1\n"
	for text, want := range map[string]string{
		"all:\n  vars:\n    " + sound:         "line 3: kube_vip_cidr is nested under all, as in an inventory",
		"- hosts: all\n  vars:\n    " + sound: "not a mapping of variables",
		"apiVersion: v1\nkind: Pod\n":         "import turns",
		sound + "other:\n  kube_vip_interface: eth1\n": "line 3: nothing reads kube_vip_interface, " +
			"which is nested under other",
		sound + "KUBE_VIP_INTERFACE: eth1\n":          "[KUBE_VIP_INTERFACE]",
		sound + "kube-vip-interface: eth1\n":          "[kube-vip-interface]",
		"common: &common\n  " + sound + "<<: *common": "<nil> [] []",
	} {
		var variables Variables
		err := variables.Add("a.yml", []byte(text))
		if said := fmt.Sprint(err, variables.Warnings, variables.Input().Unread); !strings.Contains(said, want) {
			t.Errorf("%q gives %s", text, said)
		}
	}
}

func TestTheLastOfTwoKeysWins(t *testing.T) {
	var variables Variables
	err := variables.Add("a.yml", []byte("kube_vip_cidr: 1\nkube_vip_cidr: 2\n"))
	if err != nil || variables.Input().Values["cidr"] != "2" || len(variables.Warnings) != 1 {
		t.Errorf("%v, %+v", err, variables)
	}
}

func FuzzFile(f *testing.F) {
	f.Add(sample)
	for text := range faulty {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		input, err := read(text)
		if err != nil && !strings.HasPrefix(err.Error(), "addons.yml") {
			t.Errorf("the error does not name the file: %v", err)
		}
		if again, _ := read(text); !cmp.Equal(input, again) {
			t.Errorf("a second reading differs: %s", cmp.Diff(input, again))
		}
	})
}
