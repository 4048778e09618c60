package varsfile

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

// reader expands one variable. Its errors go on from "it".
type reader struct {
	variables map[string]variable
	read      map[string]bool
	secret    bool
	// literal holds inside a value that is tagged !unsafe.
	literal bool
	// spent counts the values visited, since aliases and references can multiply a small file.
	spent int
}

var (
	reference = regexp.MustCompile(`\{\{\s*([A-Za-z_]\w*)\s*\}\}`)
	jinja     = regexp.MustCompile(`\{[{%#]`)

	errTooLarge = fmt.Errorf("refers to itself, or expands past the limits of %d levels, %d values or %d KiB; "+
		"simplify it", maxDepth, maxValues, MaxBytes>>10)
)

func (r *reader) spend(depth int) error {
	r.spent++
	if r.spent > maxValues || depth > maxDepth {
		return errTooLarge
	}
	return nil
}

func (r *reader) variable(name string, depth int) (any, error) {
	found, defined := r.variables[name]
	if !defined && r.secret {
		return nil,
			errors.New("refers to a variable that is not in the file; define it there, or tag the value !unsafe")
	} else if !defined {
		return nil, fmt.Errorf("refers to %.100s, which is not in the file; define it there or with --set", name)
	}
	r.read[name] = true
	return r.value(found.node, depth)
}

// value keeps every scalar as the text that was written, so that 1.30 and 007 survive.
// The options' own spelling rules then read yes and off as Ansible does.
func (r *reader) value(node *yaml.Node, depth int) (any, error) {
	if err := r.spend(depth); err != nil {
		return nil, err
	}
	if node.Tag == "!unsafe" && !r.literal {
		r.literal = true
		defer func() { r.literal = false }()
	}
	switch {
	case node.Kind == yaml.AliasNode:
		return r.value(node.Alias, depth+1)
	case node.Kind == yaml.SequenceNode:
		return r.list(node, depth)
	case node.Kind == yaml.MappingNode:
		return r.mapping(node, depth)
	case node.Tag == "!!null":
		return nil, nil
	case strings.Contains(node.Value, notUTF8):
		return nil, errors.New("holds bytes that are not UTF-8; save the file as UTF-8")
	case node.Tag == "!vault":
		return nil,
			errors.New("is a vault value, which only Ansible can open; give the plain value in a second --vars file")
	case node.Tag != "!unsafe" && !strings.HasPrefix(node.Tag, "!!"):
		return nil, errors.New("has an unknown YAML tag; quote a value that starts with '!'")
	case r.literal:
		return node.Value, nil
	}
	return r.interpolate(node.Value, depth)
}

func (r *reader) list(node *yaml.Node, depth int) (any, error) {
	items := make([]any, len(node.Content))
	for index, item := range node.Content {
		var err error
		items[index], err = r.value(item, depth+1)
		if err != nil {
			return nil, err
		}
	}
	return items, nil
}

func (r *reader) mapping(node *yaml.Node, depth int) (any, error) {
	entries, err := r.entries(node, depth)
	if err != nil {
		return nil, err
	}
	values := map[string]any{}
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		values[name], err = r.value(entries[name], depth+1)
		if err != nil {
			return nil, err
		}
	}
	return values, nil
}

// entries resolves merge keys: a mapping's own keys win, then those of earlier merges.
func (r *reader) entries(node *yaml.Node, depth int) (map[string]*yaml.Node, error) {
	if err := r.spend(depth); err != nil {
		return nil, err
	}
	entries := map[string]*yaml.Node{}
	var merges []*yaml.Node
	switch node.Kind {
	case yaml.AliasNode:
		merges = append(merges, node.Alias)
	case yaml.SequenceNode:
		merges = node.Content
	case yaml.MappingNode:
		for pair := range slices.Chunk(node.Content, 2) {
			switch {
			case pair[0].Kind == yaml.MappingNode:
				return nil, errors.New("starts with an unquoted {{; put the value in quotes")
			case pair[0].Tag == "!!merge":
				merges = append(merges, pair[1])
			default:
				entries[pair[0].Value] = pair[1]
			}
		}
	default:
		return nil, errors.New("merges something that is no mapping; correct the '<<'")
	}
	for _, merge := range merges {
		merged, err := r.entries(merge, depth+1)
		if err != nil {
			return nil, err
		}
		r.spent += len(merged) / 10
		maps.Copy(merged, entries)
		entries = merged
	}
	return entries, nil
}

func (r *reader) interpolate(text string, depth int) (any, error) {
	r.spent += len(text) * maxValues / (2 * MaxBytes)
	if jinja.MatchString(reference.ReplaceAllString(text, "")) {
		return nil,
			errors.New("is a Jinja expression, and only a plain {{ name }} is resolved here; write the value itself")
	}
	var joined strings.Builder
	rest := 0
	for _, match := range reference.FindAllStringSubmatchIndex(text, -1) {
		value, err := r.variable(text[match[2]:match[3]], depth+1)
		if err != nil || match[1]-match[0] == len(text) {
			return value, err
		}
		part, isText := value.(string)
		if !isText && value != nil {
			return nil, errors.New("puts a list or a mapping inside a text; write the value itself")
		}
		joined.WriteString(text[rest:match[0]] + part)
		if joined.Len() > MaxBytes {
			return nil, errTooLarge
		}
		rest = match[1]
	}
	return joined.String() + text[rest:], nil
}
