package manifest

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"vipboot.kubevip/module/internal/kubevip"
	"vipboot.kubevip/module/internal/release"
	"vipboot.kubevip/module/internal/settings"
)

// Container is the one that runs kube-vip.
func (m Manifest) Container() corev1.Container {
	if m.Pod == nil || len(m.Pod.Spec.Containers) == 0 {
		return corev1.Container{}
	}
	containers := m.Pod.Spec.Containers
	at := slices.IndexFunc(containers, runsKubeVIP)
	if at < 0 {
		at = slices.IndexFunc(containers, func(c corev1.Container) bool {
			return slices.ContainsFunc(c.VolumeMounts, func(mount corev1.VolumeMount) bool {
				return mount.MountPath == kubevip.KubeconfigPath
			})
		})
	}
	return containers[max(0, at)]
}

// hostPathAt is what the node has behind a path in the container, or nil.
func (m Manifest) hostPathAt(name string) (source *corev1.HostPathVolumeSource) {
	longest := 0
	for _, mount := range m.Container().VolumeMounts {
		below, inside := strings.CutPrefix(name+"/", strings.TrimSuffix(mount.MountPath, "/")+"/")
		for _, volume := range m.Pod.Spec.Volumes {
			if inside && len(mount.MountPath) > longest && volume.Name == mount.Name && volume.HostPath != nil {
				source, longest = volume.HostPath.DeepCopy(), len(mount.MountPath)
				if rest := path.Join(mount.SubPath, below); rest != "" {
					source.Path, source.Type = path.Join(source.Path, rest), nil
				}
			}
		}
	}
	return source
}

// Kubeconfig is the file on the node that kube-vip is given, or "". It looks in kube-vip's order.
func (m Manifest) Kubeconfig() string {
	places := []string{kubevip.KubeconfigPath, cmp.Or(m.Env()["HOME"], "/root") + "/.kube/config", "/.kube/config"}
	if config := m.Config(); config.Is(kubevip.OwnKubeconfigPath) {
		places = slices.Insert(places, 0, config.Get("k8s_config_file"))
	}
	for _, place := range places {
		if source := m.hostPathAt(place); source != nil {
			return source.Path
		}
	}
	return ""
}

// MountsUntyped reports whether the kubeconfig is mounted as kubespray's template does it, with no type.
func (m Manifest) MountsUntyped() bool {
	source := m.hostPathAt(kubevip.KubeconfigPath)
	return source != nil && (source.Type == nil || *source.Type == corev1.HostPathUnset)
}

// Aliases has the addresses that the Pod gives to names.
func (m Manifest) Aliases() map[string]string {
	aliases := map[string]string{}
	for _, alias := range cmp.Or(m.Pod, &corev1.Pod{}).Spec.HostAliases {
		for _, name := range alias.Hostnames {
			aliases[name] = alias.IP
		}
	}
	return aliases
}

const fromKubelet = "<from the kubelet: "

// IsFromKubelet reports whether a value of Env stands for one that only the kubelet knows.
func IsFromKubelet(value string) bool { return strings.Contains(value, fromKubelet) }

// Env is the environment as the kubelet passes it on.
func (m Manifest) Env() map[string]string {
	env := map[string]string{}
	for _, entry := range m.Container().Env {
		from := entry.ValueFrom
		switch {
		case from == nil || entry.Value != "":
			env[entry.Name] = expand(entry.Value, env)
		case from.FieldRef == nil:
			env[entry.Name] = fromKubelet + "valueFrom>"
		case from.FieldRef.FieldPath == "metadata.namespace":
			env[entry.Name] = m.namespace()
		default:
			env[entry.Name] = fromKubelet + from.FieldRef.FieldPath + ">"
		}
	}
	return env
}

var reference = regexp.MustCompile(`\$\$|\$\([^)]*\)`)

// The kernel passes no longer value to a process. Values that refer to each other could grow without end.
const longestValue = 128 << 10

func expand(text string, env map[string]string) string {
	if !strings.Contains(text, "$") {
		return text
	}
	room := longestValue
	return reference.ReplaceAllStringFunc(text, func(found string) string {
		if found == "$$" {
			return "$"
		} else if value, defined := env[found[2:len(found)-1]]; defined && len(value) <= room {
			room -= len(value)
			return value
		}
		return found
	})
}

func words(container corev1.Container) []string {
	return slices.Concat(container.Command[min(1, len(container.Command)):], container.Args)
}

// Arguments are those of the container's process, after its program.
func (m Manifest) Arguments() []string {
	env, arguments := m.Env(), words(m.Container())
	for index, word := range arguments {
		arguments[index] = expand(word, env)
	}
	return arguments
}

// FixedEnv is the part of Env that the manifest alone decides.
func (m Manifest) FixedEnv() map[string]string {
	env := m.Env()
	maps.DeleteFunc(env, func(_, value string) bool { return IsFromKubelet(value) })
	return env
}

// Flags reads those of another static pod, in the form --name=value in which kubeadm writes them.
func Flags(text []byte) map[string]string {
	flags := map[string]string{}
	for _, found := range flagItem.FindAllSubmatch(text, -1) {
		flags[string(found[1])] = string(found[2])
	}
	return flags
}

// Decoding the Pod would cost an unchanged run more than all its checks.
var flagItem = regexp.MustCompile(`(?m)^[^#\n]*?--([\w-]+)=([\w.:]*)`)

// Config is the Pod's settings, for the release that its image's tag names.
func (m Manifest) Config() kubevip.Config { return m.ConfigFor(release.Version{}) }

// ConfigFor is Config with a release to assume if the tag names none.
func (m Manifest) ConfigFor(assumed release.Version) kubevip.Config {
	env, arguments := m.Env(), m.Arguments()
	_, tag := settings.SplitImage(m.Container().Image)
	name, _, _ := strings.Cut(tag, "@")
	tagged, _ := release.Parse(name)
	return kubevip.Read(env, arguments, cmp.Or(tagged, assumed))
}

// Summary is all that a rollout needs to know of a Pod. It is zero where there is none.
type Summary struct {
	Claim             Claim
	Image, Kubeconfig string
	// Namespace and Name are the Pod's.
	Namespace, Name string
	// PodHash digests what the API server's defaults leave alone, so a manifest and its mirror pod have the same.
	PodHash string
	// PodTemplateHash is the same for Pods that would serve alike, so that one which has served vouches for the others.
	// It leaves out passwords, what only names the node, and the kubeconfig, whose rights each node checks.
	PodTemplateHash string
}

// Summary sums the Pod up.
func (m Manifest) Summary() Summary {
	if m.Pod == nil {
		return Summary{}
	}
	own := m.Container()
	bare := Manifest{Pod: m.Pod.DeepCopy()}
	eachSecret(bare.Pod, func(string, string) string { return hidden })
	shared := bare.Env()
	for _, name := range []string{"vip_nodename", "bgp_routerid", "bgp_sourceip"} {
		delete(shared, name)
	}
	var mountPaths []string
	for _, mount := range own.VolumeMounts {
		mountPaths = append(mountPaths, mount.MountPath)
	}
	return Summary{
		Claim: m.Claim(), Image: own.Image, Kubeconfig: m.Kubeconfig(), Namespace: m.namespace(), Name: m.Pod.Name,
		PodHash: Digest(fmt.Appendf(nil, "%q %q %q %q %q",
			own.Image, own.Args, m.Env(), m.Kubeconfig(), m.ReloadMark())),
		PodTemplateHash: Digest(fmt.Appendf(nil, "%q %q %q %s %v",
			own.Image, bare.Container().Args, shared, own.SecurityContext, mountPaths)),
	}
}

// Digest is a short name for a text.
func Digest(text []byte) string { return fmt.Sprintf("%.8x", sha256.Sum256(text)) }
