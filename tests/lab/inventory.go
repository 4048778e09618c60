package lab

import (
	"maps"
	"slices"
	"strconv"
	"testing"

	"gopkg.in/yaml.v3"
)

// Vars are Ansible variables, or any other mapping.
type Vars = map[string]any

// defaultVars is a control-plane VIP in ARP mode, in kubespray's words.
func (l *Lab) defaultVars() Vars {
	port, _ := strconv.Atoi(apiPort)
	vars := Vars{
		"kube_version":                  l.KubeVersion,
		"kube_vip_enabled":              true,
		"kube_vip_controlplane_enabled": true,
		"kube_vip_arp_enabled":          true,
		"kube_vip_address":              l.VIP,
		"kube_proxy_strict_arp":         true,
		"loadbalancer_apiserver":        Vars{"address": l.VIP, "port": port},
	}
	if l.KubeVIPVersion != "" {
		vars["kube_vip_image_repo"] = ImageRepo
		vars["kube_vip_image_tag"] = l.KubeVIPVersion
		vars["k8s_image_pull_policy"] = "Never"
	}
	return vars
}

func (l *Lab) inventory(t testing.TB, p Play) []byte {
	t.Helper()
	controlPlanes := p.ControlPlanes
	if controlPlanes == nil {
		controlPlanes = l.Nodes
	}
	if controlPlanes == nil {
		controlPlanes = l.Hosts
	}
	vars := maps.Clone(l.Vars)
	maps.Copy(vars, p.Vars)

	// A node of YAML keeps the hosts in order, which a map would not.
	group := func(nodes []*Node) Vars {
		hosts := &yaml.Node{Kind: yaml.MappingNode}
		for _, n := range nodes {
			own := Vars{"ansible_host": n.Address, "ip": n.Address}
			maps.Copy(own, p.HostVars[n.Name])
			var name, value yaml.Node
			name.SetString(n.Name)
			check(t, value.Encode(own))
			hosts.Content = append(hosts.Content, &name, &value)
		}
		return Vars{"hosts": hosts}
	}
	// As in kubespray's sample, there is no group k8s_cluster.
	all := group(slices.Concat(p.Workers, controlPlanes))
	all["vars"], all["children"] = vars, Vars{l.Group: group(controlPlanes), "kube_node": group(p.Workers)}
	text, err := yaml.Marshal(Vars{"all": all})
	check(t, err)
	return text
}
