// Package varsfile reads kubespray's group_vars files without Ansible.
package varsfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"vipboot.kubevip/module/internal/settings"
)

// Limits on one file and on one variable, far above real use.
const (
	MaxBytes  = 512 << 10
	maxDepth  = 32
	maxValues = 10_000

	mostWarnings = 20
)

// Variables is the top-level keys of some files. Values are only read when needed, so that
// Jinja and vault values in unrelated variables do no harm.
type Variables struct {
	byName map[string]variable
	// Warnings names the keys that a file sets twice.
	Warnings []string
}

type variable struct {
	file string
	node *yaml.Node
}

const (
	notUTF8     = "\ufffd"
	commandLine = "the command line"
)

// The parser quotes what follows a '*', which may be an unquoted password.
var anchorName = regexp.MustCompile(`anchor '.*' referenced`)

// Add reads one file. Its variables win over those of earlier files.
func (v *Variables) Add(file string, text []byte) error {
	err := v.add(file, text)
	// Text pasted from a web page has these, and they cannot be seen.
	if before, _, found := bytes.Cut(text, []byte("\u00a0")); err != nil && found {
		return fmt.Errorf("%w (line %d has a no-break space, which YAML does not take for a space)",
			err, bytes.Count(before, []byte("\n"))+1)
	}
	return err
}

func (v *Variables) add(file string, text []byte) error {
	if bytes.HasPrefix(bytes.TrimPrefix(text, []byte("\ufeff")), []byte("$ANSIBLE_VAULT")) {
		return fmt.Errorf("%s is encrypted; pass the output of ansible-vault view on standard input, with --vars -",
			file)
	}
	// An old editor's accents in a comment do no harm. In a needed value they are refused later.
	if isUTF16 := bytes.HasPrefix(text, []byte("\xff\xfe")) || bytes.HasPrefix(text, []byte("\xfe\xff")); !isUTF16 {
		text = bytes.ToValidUTF8(text, []byte(notUTF8))
	}
	var root *yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			cause := anchorName.ReplaceAllString(strings.TrimPrefix(err.Error(), "yaml: "),
				"anchor; quote a value that starts with '*'")
			return fmt.Errorf("%s is not valid YAML: %.200s; save it as UTF-8 and indent it with spaces", file, cause)
		}
		content := document.Content[0]
		switch {
		case content.Tag == "!!null":
		case root != nil:
			return fmt.Errorf("%s, line %d: a second YAML document starts here, and Ansible reads one; "+
				"remove the '---'", file, document.Line)
		case content.Kind != yaml.MappingNode:
			return fmt.Errorf("%s, line %d: this is not a mapping of variables; write each as name: value",
				file, content.Line)
		default:
			root = content
		}
	}
	if root == nil {
		return nil
	}
	entries, err := new(reader).entries(root, 0)
	if err != nil {
		return fmt.Errorf("%s: it %w", file, err)
	}
	v.noteRepeats(file, root)
	if err := v.noteNested(file, entries); err != nil {
		return err
	}
	for name, node := range entries {
		v.put(name, variable{file, node})
	}
	return nil
}

func (v *Variables) noteRepeats(file string, root *yaml.Node) {
	lines := map[string]int{}
	for index := 0; index < len(root.Content) && len(v.Warnings) < mostWarnings; index += 2 {
		key := root.Content[index]
		if earlier, repeated := lines[key.Value]; repeated && strings.HasPrefix(key.Value, settings.VariablePrefix) {
			v.Warnings = append(v.Warnings,
				fmt.Sprintf("%s sets %s on lines %d and %d. The last one counts, as in Ansible.",
					file, key.Value, earlier, key.Line))
		}
		lines[key.Value] = key.Line
	}
}

// noteNested finds our variables where they are not read. A file that has them nowhere else is of another kind.
func (v *Variables) noteNested(file string, entries map[string]*yaml.Node) error {
	names := slices.Sorted(maps.Keys(entries))
	if kind := entries["kind"]; kind != nil && entries["apiVersion"] != nil {
		return fmt.Errorf("%s is a manifest of the kind %.50s, and no file of variables; "+
			"kubevip_manifest import turns kube-vip's into one", file, kind.Value)
	}
	for _, name := range names {
		// The options' own checks look into their values, and an anchor is there to be merged elsewhere.
		isOption := slices.ContainsFunc(settings.Fields(), func(field settings.Field) bool {
			return field.Variable == name
		})
		key := nestedKey(entries[name])
		switch {
		case key == nil || isOption || len(v.Warnings) >= mostWarnings:
		case !slices.ContainsFunc(names, settings.MeantForUs.MatchString):
			return fmt.Errorf("%s, line %d: %.100s is nested under %.100s, as in an inventory; "+
				"put the variables at the top level, as in group_vars",
				file, key.Line, key.Value, name)
		default:
			v.Warnings = append(v.Warnings,
				fmt.Sprintf("%s, line %d: nothing reads %.100s, which is nested under %.100s. "+
					"Move it to the top level.", file, key.Line, key.Value, name))
		}
	}
	return nil
}

// nestedKey is the first key inside a value that is named like one of our variables, or nil.
func nestedKey(node *yaml.Node) *yaml.Node {
	for index, inner := range node.Content {
		if node.Anchor != "" {
			break
		} else if node.Kind == yaml.MappingNode && index%2 == 0 && settings.MeantForUs.MatchString(inner.Value) {
			return inner
		} else if key := nestedKey(inner); key != nil {
			return key
		}
	}
	return nil
}

// Set gives a variable a literal value, as Ansible's -e does.
func (v *Variables) Set(name, value string) {
	v.put(name, variable{commandLine, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!unsafe", Value: value}})
}

// SetDefault is Set for a variable that no file has.
func (v *Variables) SetDefault(name, value string) {
	if _, found := v.byName[name]; !found {
		v.Set(name, value)
	}
}

func (v *Variables) put(name string, value variable) {
	if v.byName == nil {
		v.byName = map[string]variable{}
	}
	v.byName[name] = value
}

// Input maps the variables to options.
func (v *Variables) Input() settings.Input {
	input := settings.Input{
		Values: map[string]any{}, Origin: settings.Origin{FromVariables: true, Unresolved: map[string]string{}},
	}
	read := map[string]bool{}
	for _, field := range settings.Fields() {
		found, defined := v.byName[field.Variable]
		if field.Variable == "" || !defined {
			continue
		}
		r := reader{variables: v.byName, read: read, secret: field.Secret}
		if value, err := r.variable(field.Variable, 0); err == nil {
			input.Values[field.Option] = value
		} else {
			input.Unresolved[field.Option] = fmt.Sprintf("%s, line %d: it %v", found.file, found.node.Line, err)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(v.byName)) {
		if meant := settings.MeantForUs.MatchString(name) || v.byName[name].file == commandLine; meant && !read[name] {
			input.Unread = append(input.Unread, name)
		}
	}
	return input
}
