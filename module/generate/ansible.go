package main

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"vipboot.kubevip/module/internal/ansible"
	"vipboot.kubevip/module/internal/settings"
)

type mapping = map[string]any

const author = "The vipboot.kubevip contributors"

func toYAML(value any) string {
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
	return text.String()
}

func ansibleType(goType reflect.Type) string {
	if goType.Kind() == reflect.Pointer {
		goType = goType.Elem()
	}
	return map[reflect.Kind]string{
		reflect.String: "str", reflect.Bool: "bool", reflect.Int: "int", reflect.Int64: "int",
		reflect.Slice: "list", reflect.Map: "dict", reflect.Struct: "dict",
	}[goType.Kind()]
}

func optionSpec(field settings.Field) mapping {
	spec := mapping{"description": optionDocs()[field.Name], "type": ansibleType(field.Type)}
	if field.Choices != nil {
		spec["choices"] = field.Choices
	}
	switch {
	case field.Type == reflect.TypeFor[[]string]():
		spec["elements"] = "str"
	case spec["type"] == "list":
		spec["elements"] = "raw"
	case field.Default == "":
	case spec["type"] == "bool":
		spec["default"] = field.Default == "true"
	case spec["type"] == "int":
		spec["default"], _ = strconv.Atoi(field.Default)
	default:
		spec["default"] = field.Default
	}
	return spec
}

func returnSpec(result reflect.Type) mapping {
	specs := mapping{}
	for member := range result.Fields() {
		name, _, _ := strings.Cut(member.Tag.Get("json"), ",")
		if doc := resultDocs()[member.Name]; doc != "" {
			spec := mapping{"description": doc, "type": ansibleType(member.Type), "returned": "where it applies"}
			if member.Type == reflect.TypeFor[*ansible.Facts]() {
				spec["contains"] = returnSpec(member.Type.Elem())
			}
			specs[name] = spec
		}
	}
	return specs
}

const examples = `- name: Write the kube-vip manifest before kubeadm runs
  vipboot.kubevip.kubevip_manifest:
    control_plane_hosts: "{{ groups['kube_control_plane'] }}"
    kube_version: 1.34.3
    address: 192.0.2.100
    arp_enabled: true
    controlplane_enabled: true

- name: Take kube-vip away
  vipboot.kubevip.kubevip_manifest:
    state: absent
`

func moduleDocumentation() string {
	options := mapping{}
	for _, field := range settings.Fields() {
		options[field.Option] = optionSpec(field)
	}
	supported := func(description string) mapping { return mapping{"description": description, "support": "full"} }
	documentation := mapping{
		"module": "kubevip_manifest", "author": author, "options": options,
		"short_description": "Write kube-vip's static pod with the right kubeconfig",
		"description": []string{
			"Checks the settings against the kube-vip release, chooses the kubeconfig, " +
				"and writes the manifest atomically.",
			"On a running node it waits for the new pod and rolls back on failure. " +
				"Only the kube_vip role verifies a follower by handing it the VIP.",
			"The module is a static Go binary, and needs no Python on the node.",
		},
		"attributes": mapping{
			"check_mode": supported("Writes nothing, to the node or to the cluster."),
			"diff_mode":  supported("Shows both Pods with passwords hidden."),
			"idempotent": supported("A file that decodes to the same Pod is left alone."),
		},
	}
	return fmt.Sprintf("# %s\n\"\"\"Documentation only. The action plugin of the same name runs the binary.\"\"\"\n\n"+
		"DOCUMENTATION = r\"\"\"\n%s\"\"\"\n\nEXAMPLES = r\"\"\"\n%s\"\"\"\n\nRETURN = r\"\"\"\n%s\"\"\"\n",
		notice, toYAML(documentation), examples, toYAML(returnSpec(reflect.TypeFor[ansible.Result]())))
}

func roleDocumentation() string {
	options := mapping{
		"kube_vip_enabled": mapping{
			"type": "bool", "description": "With false the role does nothing. kubespray's default is false.",
		},
	}
	for _, field := range settings.Fields() {
		if field.Variable != "" && field.Variable != "inventory_hostname" {
			options[field.Variable] = optionSpec(field)
		}
	}
	entry := func(summary string) mapping {
		return mapping{"short_description": summary, "author": author, "description": []string{
			summary + ". It takes the variables of main.yml, and what is not set from the settings last applied.",
		}}
	}
	main := entry("Write kube-vip's manifest, and roll out changes one node at a time")
	main["description"] = []string{
		"Runs on the group that kube_vip_group names, before kubeadm. " +
			"Where kubespray defines a default, that default wins.",
	}
	main["options"] = options
	return "---\n# " + notice + "\n" +
		"# The entry points are named with .yml so that Ansible adds no task to validate them:\n" +
		"# it would run on every worker, and the module checks all of this itself.\n" +
		toYAML(mapping{"argument_specs": mapping{
			"main.yml": main, "settle.yml": entry("Move kube-vip to its final credentials, after kubeadm"),
			"status.yml": entry("Report on kube-vip"), "remove.yml": entry("Take kube-vip away"),
			"handover.yml": entry("Move the VIP off a node"),
			"drill.yml":    entry("Give the VIP to each control plane in turn"),
			"migrate.yml":  entry("Move all nodes to the inventory's VIP"),
			"import.yml":   entry("Write the variables of a running kube-vip to files"),
			"vacate.yml":   entry("Move the VIP off the hosts of the batch, before work on them"),
			"leave.yml":    entry("Clear up after control planes that leave, alive or dead"),
		}})
}
