package endpoint

import (
	"bytes"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

// endpointKeys are those of a kubeconfig, and of kubeadm's configuration.
var endpointKeys = []string{"server", "controlPlaneEndpoint", "apiServerEndpoint"}

// values lists the scalars under those keys, in the order of the text. What is not YAML has none.
func values(text []byte) (found []*yaml.Node) {
	var visit func(*yaml.Node)
	visit = func(parent *yaml.Node) {
		for index, child := range parent.Content {
			isValue := parent.Kind == yaml.MappingNode && index%2 == 1 && child.Kind == yaml.ScalarNode
			if isValue && slices.Contains(endpointKeys, parent.Content[index-1].Value) && Parse(child.Value) != "" {
				found = append(found, child)
			}
			visit(child)
		}
	}
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if decoder.Decode(&document) != nil {
			return found
		}
		visit(&document)
	}
}

// Find lists the endpoints in a kubeconfig, or in a configuration of kubeadm's.
func Find(text []byte) (found []Endpoint) {
	for _, value := range values(text) {
		if named := Parse(value.Value); !slices.Contains(found, named) {
			found = append(found, named)
		}
	}
	return found
}

// Rewrite changes nothing but the endpoints, because kubespray edits these files by their indentation.
func (m Move) Rewrite(text []byte) ([]byte, error) {
	lines := strings.SplitAfter(string(text), "\n")
	for _, value := range slices.Backward(values(text)) {
		if !slices.Contains(m.From, Parse(value.Value)) || value.Line > len(lines) {
			continue
		}
		next := string(m.To)
		if strings.Contains(value.Value, "://") {
			next = m.To.URL()
		}
		// The brackets of an IPv6 address mean a list to YAML.
		if value.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) == 0 && strings.HasPrefix(next, "[") {
			next = `"` + next + `"`
		}
		line := []rune(lines[value.Line-1])
		start := min(value.Column-1, len(line))
		lines[value.Line-1] = string(line[:start]) + strings.Replace(string(line[start:]), value.Value, next, 1)
	}
	rewritten := []byte(strings.Join(lines, ""))
	left := Find(rewritten)
	if !slices.Contains(left, m.To) || slices.ContainsFunc(left, m.Leaves) {
		return nil, fmt.Errorf("its endpoint is not written as plain text on one line; put %s there", m.To)
	}
	return rewritten, nil
}

// Leaves reports whether the endpoint is one of the old ones.
func (m Move) Leaves(old Endpoint) bool { return slices.Contains(m.From, old) }

// HostsFile is where kubespray up to v2.28 puts the endpoint's name.
const HostsFile = "/etc/hosts"

func hostsEntry(line, name string) (fields []string, hasName bool) {
	entry, _, _ := strings.Cut(line, "#")
	fields = strings.Fields(entry)
	return fields, len(fields) > 1 && slices.ContainsFunc(fields[1:], func(other string) bool {
		return strings.EqualFold(other, name)
	})
}

// HostsEntries lists the addresses that the text of /etc/hosts gives a name.
func HostsEntries(text []byte, name string) (addresses []string) {
	for line := range strings.Lines(string(text)) {
		if fields, hasName := hostsEntry(line, name); hasName {
			if address, err := netip.ParseAddr(fields[0]); err == nil {
				addresses = append(addresses, address.String())
			}
		}
	}
	return addresses
}

// RewriteHosts gives a name the address in place of some others. Other names on their lines stay where they are.
func RewriteHosts(text []byte, name string, old []string, address string) []byte {
	var out strings.Builder
	for line := range strings.Lines(string(text)) {
		fields, hasName := hostsEntry(line, name)
		switch {
		case !hasName || !slices.ContainsFunc(HostsEntries([]byte(line), name), func(own string) bool {
			return slices.Contains(old, own)
		}):
			out.WriteString(line)
		case len(fields) == 2:
			out.WriteString(strings.Replace(line, fields[0], address, 1))
		default:
			others := slices.DeleteFunc(fields, func(field string) bool { return strings.EqualFold(field, name) })
			if _, comment, found := strings.Cut(strings.TrimSpace(line), "#"); found {
				others = append(others, "#"+comment)
			}
			out.WriteString(address + " " + name + "\n" + strings.Join(others, " ") + "\n")
		}
	}
	return []byte(out.String())
}
