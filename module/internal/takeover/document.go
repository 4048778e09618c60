package takeover

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"gopkg.in/yaml.v3"

	"vipboot.kubevip/module/internal/settings"
)

// Documents is the import of a cluster, as files for group_vars and host_vars.
type Documents struct {
	Group string            `json:"group"`
	Hosts map[string]string `json:"hosts"`
}

// Merge parts the hosts' imports into what they share and what differs. The summary names variables, and no values.
// Unless those are all the hosts, nothing is shared, since it would count as stated for the others.
func Merge(imports map[string]Imported, all bool) (documents Documents, summary []string) {
	hosts := slices.Sorted(maps.Keys(imports))
	shared := Imported{Options: map[string]any{}}
	if all && len(hosts) > 0 {
		maps.Copy(shared.Options, imports[hosts[0]].Options)
		shared.Notes = slices.Clone(imports[hosts[0]].Notes)
	}
	for _, own := range imports {
		maps.DeleteFunc(shared.Options, func(option string, value any) bool {
			return !reflect.DeepEqual(own.Options[option], value)
		})
		shared.Notes = slices.DeleteFunc(shared.Notes, func(note string) bool {
			return !slices.Contains(own.Notes, note)
		})
	}
	documents = Documents{Group: shared.Document(), Hosts: map[string]string{}}
	summary = append([]string{"All nodes share " + shared.names() + "."}, shared.Notes...)
	for _, host := range hosts {
		own := Imported{Options: maps.Clone(imports[host].Options), Notes: slices.Clone(imports[host].Notes)}
		maps.DeleteFunc(own.Options, func(option string, _ any) bool { return shared.Options[option] != nil })
		own.Notes = slices.DeleteFunc(own.Notes, func(note string) bool { return slices.Contains(shared.Notes, note) })
		documents.Hosts[host] = own.document("")
		if len(own.Options) > 0 {
			summary = append(summary, host+" has its own "+own.names()+".")
		}
		for _, note := range own.Notes {
			summary = append(summary, host+": "+note)
		}
	}
	return documents, summary
}

func (i Imported) fields() []settings.Field {
	return slices.DeleteFunc(slices.Clone(settings.Fields()), func(field settings.Field) bool {
		return i.Options[field.Option] == nil
	})
}

func (i Imported) names() string {
	var names []string
	for _, field := range i.fields() {
		names = append(names, field.Variable)
	}
	if names == nil {
		return "no variable"
	}
	return strings.Join(names, ", ")
}

// HasSecrets reports whether the document may hold a password.
func (i Imported) HasSecrets() bool {
	return slices.ContainsFunc(i.fields(), func(field settings.Field) bool { return field.Secret })
}

// Document is YAML for group_vars and for --vars, with the notes as comments.
func (i Imported) Document() string { return i.document("kube_vip_enabled: true\n") }

func (i Imported) document(head string) string {
	var text strings.Builder
	text.WriteString("---\n")
	text.WriteString(comments(i.Notes) + head)
	variables := &yaml.Node{Kind: yaml.MappingNode}
	for _, field := range i.fields() {
		variables.Content = append(variables.Content, nodeOf(field.Variable), nodeOf(i.Options[field.Option]))
	}
	if len(variables.Content) > 0 {
		encoder := yaml.NewEncoder(&text)
		encoder.SetIndent(2)
		// Nothing fails that goes to memory.
		_, _ = encoder.Encode(variables), encoder.Close()
	}
	return text.String()
}

func comments(notes []string) (text string) {
	for _, note := range notes {
		// A line break would end the comment.
		parts := strings.FieldsFunc(note, func(r rune) bool { return !unicode.IsPrint(r) })
		text += "# " + strings.Join(parts, " ") + "\n"
	}
	return text
}

var (
	// Ansible reads YAML 1.1, where much else is a boolean or a number: on, 0640, and the MAC-like 12:30.
	plainText = regexp.MustCompile(`^([a-zA-Z/][\w./-]{3,}|\d+\.\d+\.\d+\.\d+)$`)
	jinja     = regexp.MustCompile(`\{[{%#]`)
)

func nodeOf(value any) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(value)}
	switch typed := value.(type) {
	case map[string]any:
		node.Kind, node.Value = yaml.MappingNode, ""
		for _, key := range slices.Sorted(maps.Keys(typed)) {
			node.Content = append(node.Content, nodeOf(key), nodeOf(typed[key]))
		}
	case []any:
		node.Kind, node.Value = yaml.SequenceNode, ""
		for _, item := range typed {
			node.Content = append(node.Content, nodeOf(item))
		}
	case *yaml.Node:
		return typed
	case bool, json.Number:
	case string:
		node.Tag = "!!str"
		if jinja.MatchString(typed) {
			node.Tag = "!unsafe"
		}
		if !plainText.MatchString(typed) {
			node.Style = yaml.DoubleQuotedStyle
		}
	}
	return node
}
