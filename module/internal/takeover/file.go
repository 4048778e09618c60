package takeover

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"gopkg.in/yaml.v3"

	"vipboot.kubevip/module/internal/manifest"
)

// found is a kube-vip inside a larger file, with a note on where.
type found struct {
	pod  manifest.Manifest
	note string
}

// ImportFile takes a static pod, or a file with kube-vip somewhere inside: a DaemonSet, a list,
// or the value of a variable.
func ImportFile(text []byte) (Imported, error) {
	pod, fault := manifest.Decode(text)
	if fault == nil && pod.IsKubeVIP() {
		return Import(pod)
	}
	var all []found
	for _, document := range documents(text) {
		all = append(all, search(document)...)
	}
	all = slices.CompactFunc(all, func(one, other found) bool { return one.pod.Equal(other.pod) })
	switch {
	case len(all) > 1:
		return Imported{},
			fmt.Errorf("it holds %d kube-vips that differ; copy the one that you mean into a file of its own", len(all))
	case len(all) == 0 && fault == nil:
		return Import(pod)
	case len(all) == 0:
		return Imported{}, errors.New(fault.Error() + ", and holds no kube-vip; give the manifest of its static pod")
	}
	imported, err := Import(all[0].pod)
	if all[0].note != "" {
		imported.Notes = slices.Insert(imported.Notes, 0, all[0].note)
	}
	return imported, err
}

// documents ends at the first that is no YAML.
func documents(text []byte) (all []*yaml.Node) {
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if decoder.Decode(&document) != nil {
			return all
		}
		all = append(all, &document)
	}
}

// search follows no alias, so its work is bounded by the file's size.
func search(node *yaml.Node) (all []found) {
	kind := child(node, "kind").Value
	switch {
	case node.Kind == yaml.ScalarNode && manifest.MayBeKubeVIP([]byte(node.Value)):
		all = []found{
			{
				manifest.Found([]byte(node.Value)),
				fmt.Sprintf("These are the settings of the Pod that is embedded at line %d.", node.Line),
			},
		}
	case kind == "Pod":
		all = []found{{pod: podOf(child(node, "metadata"), child(node, "spec"))}}
	case kind == "DaemonSet":
		pod := podOf(child(node, "metadata"), child(child(child(node, "spec"), "template"), "spec"))
		all = []found{
			{
				pod, "This is a DaemonSet, which the role does not take over. " +
					"Delete it when the static pods run, or both would stand for the same leases.",
			},
		}
	default:
		for _, inner := range node.Content {
			all = append(all, search(inner)...)
		}
	}
	return slices.DeleteFunc(all, func(candidate found) bool { return !candidate.pod.IsKubeVIP() })
}

// child is empty unless the node is a mapping with that key.
func child(node *yaml.Node, key string) *yaml.Node {
	if node.Kind == yaml.MappingNode {
		for pair := range slices.Chunk(node.Content, 2) {
			if pair[0].Value == key {
				return pair[1]
			}
		}
	}
	return &yaml.Node{}
}

func podOf(metadata, spec *yaml.Node) manifest.Manifest {
	// What cannot be written is no Pod.
	text, _ := yaml.Marshal(map[string]any{"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
	return manifest.Found(text)
}
