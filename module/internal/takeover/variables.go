package takeover

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"maps"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"vipboot.kubevip/module/internal/kubevip"
	"vipboot.kubevip/module/internal/settings"
)

// A template's variables are clusterctl's and cloud-init's. A word stands for each while the YAML is read and written.
var (
	variable        = regexp.MustCompile(`\$\{[^{}\n]*\}|\{\{[^{}\n]*\}\}`)
	variableDefault = regexp.MustCompile(`^\$\{\w+:?[=-]["']?([^"']*)["']?\}$`)
	mask            = regexp.MustCompile(`kubevipvariable\d+x`)
)

type variables map[string]string

func (v variables) hide(text []byte) []byte {
	return variable.ReplaceAllFunc(text, func(found []byte) []byte {
		// It is the same for the same variable, so that two copies of one Pod stay equal.
		word := fmt.Sprintf("kubevipvariable%dx", crc32.ChecksumIEEE(found))
		v[word] = string(found)
		return []byte(word)
	})
}

func (v variables) restore(text string) string {
	return mask.ReplaceAllStringFunc(text, func(word string) string { return cmp.Or(v[word], word) })
}

// example gives a value that passes the checks: the variable's own default, or else the one given.
func (v variables) example(text, otherwise string) string {
	return mask.ReplaceAllStringFunc(text, func(word string) string {
		if found := variableDefault.FindStringSubmatch(v[word]); found != nil && found[1] != "" {
			return found[1]
		}
		return otherwise
	})
}

var exampleValues = map[string]string{
	"address": "192.0.2.100", "vip_address": "192.0.2.100", "bgp_routerid": "192.0.2.1", "bgp_sourceip": "192.0.2.1",
	"bgp_peeraddress": "192.0.2.2", "bgp_peers": "192.0.2.2:65000", "vip_cidr": "32", "vip_subnet": "32",
	"vip_leaseduration": "600", "vip_renewdeadline": "60", "port": "6443", "lb_port": "6443",
}

// takeOut puts examples in the place of the variables in a Pod's env and image.
// putBack gives the options of that Pod the variables again, in the quotes that they had.
func (v variables) takeOut(pod *yaml.Node) (putBack func(*Imported)) {
	env, image := map[string]*yaml.Node{}, yaml.Node{}
	for _, container := range child(child(pod, "spec"), "containers").Content {
		for _, entry := range child(container, "env").Content {
			name, value := child(entry, "name").Value, child(entry, "value")
			if mask.MatchString(value.Value) {
				env[name] = &yaml.Node{Kind: yaml.ScalarNode, Style: value.Style, Value: value.Value}
				byKind := map[kubevip.Kind]string{kubevip.Text: "example", kubevip.Bool: "true"}[kubevip.Env[name].Kind]
				value.SetString(v.example(value.Value, cmp.Or(exampleValues[name], byKind, "1")))
			}
		}
		if own := child(container, "image"); mask.MatchString(own.Value) && image.Value == "" {
			image = *own
			repo, tag := settings.SplitImage(own.Value)
			own.SetString(v.example(repo, "example.org/kube-vip") + ":" +
				v.example(tag, "v"+settings.Parse(settings.Input{}).Version))
		}
	}
	return func(imported *Imported) {
		for _, name := range slices.Sorted(maps.Keys(env)) {
			imported.setVariable(name, env[name])
		}
		if repo, tag := settings.SplitImage(image.Value); strings.HasSuffix(image.Value, tag) {
			quoted := func(text string) *yaml.Node {
				return &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: text}
			}
			imported.Options["image_repo"], imported.Options["image_tag"] = quoted(repo), quoted(tag)
		} else if image.Value != "" {
			imported.Options["image_repo"], imported.Options["image_tag"] = nil, nil
			imported.Notes = append(imported.Notes, "Not kept: the image "+image.Value+
				", which shows no tag. Give its parts as kube_vip_image_repo and kube_vip_image_tag.")
		}
	}
}

func (i *Imported) setVariable(env string, value *yaml.Node) {
	option := settings.OwnerOf(env)
	switch option {
	case "":
		extra, _ := i.Options["extra_env"].(map[string]any)
		if extra == nil {
			extra = map[string]any{}
		}
		extra[env], i.Options["extra_env"] = value, extra
	// These are not the setting's own text.
	case "metrics_port", "loadbalancer_apiserver", "node_name":
		i.Notes = append(i.Notes, fmt.Sprintf("Not kept: the variable in %s, which is %s.", env, value.Value))
	default:
		i.Options[option] = value
	}
}
