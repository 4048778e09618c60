package main

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"vipboot.kubevip/module/internal/ansible"
	"vipboot.kubevip/module/internal/operation"
	"vipboot.kubevip/module/internal/settings"
)

const pythonHead = `# %s
"""What the action plugin must know of the binary."""

from __future__ import annotations

`

func pythonTables() string {
	var text strings.Builder
	fmt.Fprintf(&text, pythonHead+"VARIABLE_OF = {\n", notice)
	for _, field := range settings.Fields() {
		if field.Variable != "" {
			fmt.Fprintf(&text, "    %q: %q,\n", field.Option, field.Variable)
		}
	}
	text.WriteString("}\n\nLEAVES_NOTHING = {\n")
	for _, name := range slices.Sorted(maps.Keys(operation.Operations)) {
		if operation.Operations[name].LeavesNothing {
			fmt.Fprintf(&text, "    %q,\n", name)
		}
	}
	fmt.Fprintf(&text, "}\n\nRESULT = %s\n", shape(reflect.TypeFor[ansible.Result](), ""))
	return text.String()
}

// shape spells out the values and mappings that Ansible acts on. What the role only relays is any mapping.
func shape(goType reflect.Type, indent string) string {
	if goType.Kind() == reflect.Pointer {
		goType = goType.Elem()
	}
	switch {
	case goType == reflect.TypeFor[operation.Next]():
		return fmt.Sprintf("(%q, %q, %q, %q, %q, %q)", operation.NextInventory, operation.NextMembership,
			operation.NextClaims, operation.NextReports, operation.NextRollout, operation.NextRollouts)
	case goType.Kind() == reflect.Slice:
		return "[" + shape(goType.Elem(), indent) + "]"
	case goType.PkgPath() != reflect.TypeFor[ansible.Result]().PkgPath():
		return ansibleType(goType)
	}
	text := "{\n"
	for _, member := range reflect.VisibleFields(goType) {
		if name, _, _ := strings.Cut(member.Tag.Get("json"), ","); name != "" {
			text += fmt.Sprintf("%s    %q: %s,\n", indent, name, shape(member.Type, indent+"    "))
		}
	}
	return text + indent + "}"
}
