package takeover

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
	corev1 "k8s.io/api/core/v1"

	"vipboot.kubevip/module/internal/manifest"
)

const variablesFile = "/etc/kube-vip.yml"

// Replacement is the three keys of a kubeadmConfigSpec, with kube-vip's part in them replaced.
type Replacement struct {
	Document string
	Notes    []string
}

// embedding is the text of a kube-vip, with the kubeadmConfigSpec that has it. That may be empty.
type embedding struct{ spec, pod *yaml.Node }

func isKubeVIP(text *yaml.Node) bool {
	return manifest.MayBeKubeVIP([]byte(text.Value)) && manifest.Found([]byte(text.Value)).IsKubeVIP()
}

func embeddings(node *yaml.Node) (all []embedding) {
	spec := child(node, "kubeadmConfigSpec")
	for _, file := range child(spec, "files").Content {
		if content := child(file, "content"); isKubeVIP(content) {
			all = append(all, embedding{spec, content})
		}
	}
	// A ClusterClass takes the Pod from a variable of its Cluster's.
	for _, given := range child(child(node, "topology"), "variables").Content {
		if value := child(given, "value"); isKubeVIP(value) {
			all = append(all, embedding{&yaml.Node{}, value})
		}
	}
	for _, inner := range node.Content {
		all = append(all, embeddings(inner)...)
	}
	return all
}

// ImportControlPlane is for a KubeadmControlPlane, its template, or a file that has one. It is nil for any other.
func ImportControlPlane(text []byte) (*Replacement, error) {
	hidden := variables{}
	var all []embedding
	for _, document := range documents(hidden.hide(text)) {
		all = append(all, embeddings(document)...)
	}
	if len(all) == 0 {
		return nil, nil
	} else if len(all) > 1 {
		return nil, fmt.Errorf(
			"it embeds kube-vip %d times; copy the one that you mean into a file of its own", len(all))
	}
	replacement, err := all[0].replace(hidden)
	replacement.Document = hidden.restore(replacement.Document)
	for index, note := range replacement.Notes {
		replacement.Notes[index] = hidden.restore(note)
	}
	return &replacement, err
}

func (e embedding) replace(hidden variables) (Replacement, error) {
	source := documents([]byte(e.pod.Value))[0].Content[0]
	putBack := hidden.takeOut(source)
	pod := podOf(child(source, "metadata"), child(source, "spec"))
	hostsFile := e.dropHostsFile(pod.Pod)
	imported, err := Import(pod)
	if err != nil {
		return Replacement{}, err
	}
	putBack(&imported)
	notes := imported.Notes
	imported.Notes = nil
	if e.spec.Kind == 0 {
		notes = append(notes, "The Pod is a variable for a ClusterClass. Add these to the lists in its control "+
			"plane's template, and take out the patch that writes the Pod, its hosts file and its script.")
	}

	files, gone, dropped := e.keptFiles(hostsFile)
	notes = append(notes, dropped...)
	files = append(files, struct{ Path, Owner, Permissions, Content string }{
		variablesFile, "root:root", "0600", strings.TrimPrefix(imported.document(""), "---\n"),
	})
	commands := func(key, own string) (kept []any) {
		// No note quotes a command, which may hold a secret.
		for index, command := range child(e.spec, key).Content {
			names := func(name string) bool { return strings.Contains(command.Value, name) }
			runsIt := func(name string) bool {
				return interpreter.ReplaceAllString(command.Value, "") == name
			}
			switch {
			case isOnlyTheWorkaround(command.Value) || slices.ContainsFunc(gone, runsIt):
				notes = append(notes, fmt.Sprintf("No longer needed: command %d of %s.", index+1, key))
				continue
			case hasWorkaround(command.Value) || slices.ContainsFunc(gone, names):
				notes = append(notes, fmt.Sprintf("Check command %d of %s, which is kept and uses a file that is gone.",
					index+1, key))
			}
			kept = append(kept, command)
		}
		return append(kept, own)
	}
	keys := struct {
		Files []any `yaml:"files"`
		Pre   []any `yaml:"preKubeadmCommands"`
		Post  []any `yaml:"postKubeadmCommands"`
	}{
		files, commands("preKubeadmCommands", "kubevip_manifest apply --vars "+variablesFile),
		commands("postKubeadmCommands", "kubevip_manifest settle"),
	}
	text := bytes.NewBufferString("# These replace the same keys in kubeadmConfigSpec.\n" + comments(notes))
	encoder := yaml.NewEncoder(text)
	encoder.SetIndent(2)
	err = errors.Join(encoder.Encode(keys), encoder.Close())
	return Replacement{text.String(), notes}, err
}

var (
	interpreter = regexp.MustCompile(`^\s*(/bin/)?(ba)?sh\s+|\s+$`)
	comment     = regexp.MustCompile(`(?m)^\s*#.*$|\\\n`)
	separator   = regexp.MustCompile(`[\n;]|&&|\|\|`)
	// These test, set a variable, or swap the kubeconfig.
	harmless = regexp.MustCompile(
		`^\s*((then|else)\b)?\s*($|(set|if|fi|exit|grep|test|true)\b|\[|\w+=(\S*$|"\$\(kubeadm )|sed .*super-admin)`)
)

// hasWorkaround tells a script or a command that swaps kube-vip's kubeconfig for kubeadm init.
func hasWorkaround(text string) bool {
	return strings.Contains(text, "super-admin.conf") && strings.Contains(text, "kube-vip")
}

func isOnlyTheWorkaround(text string) bool {
	commands := separator.Split(comment.ReplaceAllString(text, ""), -1)
	return hasWorkaround(text) &&
		!slices.ContainsFunc(commands, func(c string) bool { return !harmless.MatchString(c) })
}

// dropHostsFile takes away the mount that only gives the name kubernetes, as our Pod has an alias. It names that file.
func (e embedding) dropHostsFile(pod *corev1.Pod) string {
	for index := range pod.Spec.Containers {
		mounts := &pod.Spec.Containers[index].VolumeMounts
		at := slices.IndexFunc(*mounts, func(mount corev1.VolumeMount) bool { return mount.MountPath == "/etc/hosts" })
		for _, volume := range pod.Spec.Volumes {
			if at >= 0 && volume.Name == (*mounts)[at].Name && volume.HostPath != nil &&
				e.hasOnlyLoopback(volume.HostPath.Path) {
				*mounts = slices.Delete(*mounts, at, at+1)
				return volume.HostPath.Path
			}
		}
	}
	return ""
}

func (e embedding) hasOnlyLoopback(name string) bool {
	return slices.ContainsFunc(child(e.spec, "files").Content, func(file *yaml.Node) bool {
		return child(file, "path").Value == name && name != "/etc/hosts" &&
			!slices.ContainsFunc(strings.Fields(child(file, "content").Value), func(word string) bool {
				return !slices.Contains([]string{"127.0.0.1", "::1", "localhost", "kubernetes"}, word)
			})
	})
}

// keptFiles also gives the paths of the others, and a note on each.
func (e embedding) keptFiles(hostsFile string) (kept []any, gone, notes []string) {
	for _, file := range child(e.spec, "files").Content {
		name, content := child(file, "path").Value, child(file, "content")
		var what string
		switch {
		case content == e.pod:
			what = "the Pod"
		case name == hostsFile && name != "":
			what = "the hosts file"
		case isOnlyTheWorkaround(content.Value):
			what = "the script for super-admin.conf"
		case hasWorkaround(content.Value):
			notes = append(notes, "Take the part for super-admin.conf out of "+name+", which is kept for the rest.")
			fallthrough
		default:
			kept = append(kept, file)
			continue
		}
		gone, notes = append(gone, name), append(notes, "No longer needed: "+what+", "+name+".")
	}
	return kept, gone, notes
}
