package main

import (
	"fmt"
	"strings"

	"vipboot.kubevip/module/internal/kubevip"
	"vipboot.kubevip/module/internal/release"
	"vipboot.kubevip/module/internal/settings"
)

const referenceHead = `# Reference

Every variable of the role and every option of the module. Where kubespray defines a default, that default wins.
"Since" is the first kube-vip release that reads the setting, from %s on. "Field" is its name in a
[template of your own](settings.md#a-template-of-your-own).

| Variable | Option | Field | Default | Since | Meaning |
|---|---|---|---|---|---|
| ` + "`kube_vip_enabled`" + ` | | | | | With false the role does nothing. kubespray's default is false. |
| ` + "`kube_vip_import_dir`" + ` | | | | | Where the playbook import makes its folder. Unset means the working directory. |
`

func code(text string) string {
	if text == "" {
		return ""
	}
	return "`" + text + "`"
}

func firstRelease(field settings.Field) release.Version {
	if len(field.Env) == 0 {
		return kubevip.Oldest
	}
	return kubevip.Env[field.Env[0]].ReadBy.From
}

func referencePage() string {
	var page strings.Builder
	fmt.Fprintf(&page, "<!-- %s -->\n"+referenceHead, notice, kubevip.Oldest)
	for _, field := range settings.Fields() {
		meaning := field.Doc
		if field.Choices != nil {
			meaning += " One of `" + strings.Join(field.Choices, "`, `") + "`."
		}
		if field.Max > 0 {
			meaning += fmt.Sprintf(" From %d to %d.", field.Min, field.Max)
		}
		fmt.Fprintf(&page, "| %s | %s | %s | %s | %s | %s |\n",
			code(field.Variable), code(field.Option), code("."+field.Name), code(field.Default), firstRelease(field), meaning)
	}
	return page.String()
}
