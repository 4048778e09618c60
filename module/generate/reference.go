package main

import (
	"fmt"
	"reflect"
	"strings"

	"vipboot.kubevip/module/internal/ansible"
	"vipboot.kubevip/module/internal/kubevip"
	"vipboot.kubevip/module/internal/release"
	"vipboot.kubevip/module/internal/settings"
)

const referenceHead = `# Variables and options

Set a *variable* for the role and the playbooks, or pass the *option* to the bare module. Where kubespray defines a
default, that default wins. *Field* is the name in [a template of your own](pod.md#a-template-of-your-own), and
*Since* the first kube-vip release that reads the setting, from %s on.

## The role

| Variable | Meaning |
|---|---|
| ` + "`kube_vip_enabled`" + ` | With false the role does nothing. kubespray's default is false. |
| ` + "`kube_vip_import_dir`" + ` | Where the playbook import makes its folder. Unset means the working directory. |
| ` + "`kube_vip_report_file`" + ` | Where the playbook status writes a report for a bug. Unset means nowhere. |
`

const (
	optionTable = "| Variable | Option | Field | Default | Since | Meaning |\n|---|---|---|---|---|---|\n"
	resultTable = "| Key | Meaning |\n|---|---|\n"
)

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
	topic := ""
	for _, field := range settings.Fields() {
		if field.Topic != topic {
			topic = field.Topic
			page.WriteString("\n## " + topic + "\n\n" + optionTable)
		}
		meaning := optionDocs()[field.Name]
		if field.Choices != nil {
			meaning += " One of `" + strings.Join(field.Choices, "`, `") + "`."
		}
		if field.Max > 0 {
			meaning += fmt.Sprintf(" From %d to %d.", field.Min, field.Max)
		}
		fmt.Fprintf(&page, "| %s | %s | %s | %s | %s | %s |\n",
			code(field.Variable), code(field.Option), code("."+field.Name), code(field.Default),
			firstRelease(field), meaning)
	}
	page.WriteString("\n## Results\n\nThe role registers them as `kubevip_result`. Any other key is private.\n\n")
	page.WriteString(resultRows(reflect.TypeFor[ansible.Result]()))
	page.WriteString("\n## Facts\n\n" + resultRows(reflect.TypeFor[ansible.Facts]()))
	return page.String()
}

func resultRows(result reflect.Type) string {
	rows := resultTable
	for member := range result.Fields() {
		if name, _, _ := strings.Cut(member.Tag.Get("json"), ","); resultDocs()[member.Name] != "" {
			rows += "| " + code(name) + " | " + resultDocs()[member.Name] + " |\n"
		}
	}
	return rows
}
