package main

import (
	"fmt"
	"reflect"
	"strings"

	"vipboot.kubevip/module/internal/ansible"
)

// resultKeys is the table by which the action plugin filters what a node returns.
func resultKeys() string {
	return fmt.Sprintf("# %s\n\"\"\"The shape of the module's result.\"\"\"\n\nfrom __future__ import annotations\n\nRESULT = %s\n",
		notice, shape(reflect.TypeFor[ansible.Result](), ""))
}

// shape spells out the mappings that Ansible acts on. What the role only relays is any mapping.
func shape(goType reflect.Type, indent string) string {
	if goType.Kind() == reflect.Pointer {
		goType = goType.Elem()
	}
	if goType.Kind() == reflect.Slice {
		return "[" + shape(goType.Elem(), indent) + "]"
	} else if goType.PkgPath() != reflect.TypeFor[ansible.Result]().PkgPath() {
		return ansibleType(goType)
	}
	text := "{\n"
	for member := range goType.Fields() {
		name, _, _ := strings.Cut(member.Tag.Get("json"), ",")
		value := shape(member.Type, indent+"    ")
		if choices := member.Tag.Get("choices"); choices != "" {
			value = `("` + strings.ReplaceAll(choices, ",", `", "`) + `")`
		}
		text += fmt.Sprintf("%s    %q: %s,\n", indent, name, value)
	}
	return text + indent + "}"
}
