// Package takeover turns a Pod that someone else wrote into variables, and tells what a takeover would lose.
// It does no I/O.
package takeover

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"vipboot.kubevip/module/internal/credentials"
	"vipboot.kubevip/module/internal/kubevip"
	"vipboot.kubevip/module/internal/manifest"
	"vipboot.kubevip/module/internal/settings"
)

// Difference is a setting of one Pod that the next does not keep.
type Difference struct {
	// Setting is kube-vip's name for it. Old and New are "" where they are unset.
	Setting, Old, New string
	Secret            bool
	// Options are those that decide it, the one that sets it first.
	Options []string
}

// The module chooses these by itself, and a rollout checks them against the node.
var ours = []string{"vip_nodename", "k8s_config_file"}

// Differences are those of two Pods.
type Differences []Difference

// Compare reads two Pods as kube-vip does. A newer release alone is no difference.
func Compare(old, next manifest.Manifest) (all Differences) {
	before, after := old.Config(), next.Config()
	names := slices.Concat(before.Given(), after.Given())
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		found := Difference{
			Setting: name, Old: before.Get(name), New: after.Get(name), Secret: kubevip.IsSecret(name),
			Options: optionsFor(name),
		}
		switch {
		case !before.Acts(name), slices.Contains(ours, name),
			name == "bgp_routerid" && manifest.IsFromKubelet(found.Old):
			continue
		case !after.SwitchedOn(name):
			for by := kubevip.Switch(name); by != ""; by = kubevip.Switch(by) {
				if after.Get(by) == after.Default(by) {
					found.Options = append(found.Options, optionsFor(by)...)
				}
			}
			found.New = before.Default(name)
		case !after.Reads(name):
			found.Options = append(found.Options, "image_tag", "version")
		case !after.Acts(name):
			// What has put it out of use is a difference of its own.
			continue
		}
		if found.Old != found.New {
			all = append(all, found)
		}
	}
	return append(all, containerDifferences(old, next)...)
}

// optionsFor lists the options that decide a setting.
func optionsFor(name string) []string {
	owner := settings.OwnerOf(name)
	switch {
	case name == "prometheus_server":
		return []string{"metrics_enabled", "close_metrics_port", "extra_args"}
	case name == "bgp_routerid":
		return []string{owner, "bgp_routerinterface"}
	case owner != "":
		return []string{owner}
	case strings.HasPrefix(name, "--"):
		return []string{"extra_args"}
	}
	return []string{"extra_env"}
}

func containerDifferences(old, next manifest.Manifest) (all []Difference) {
	differs := func(setting, before, after string, options ...string) {
		if before != after {
			all = append(all, Difference{Setting: setting, Old: before, New: after, Options: options})
		}
	}
	before, after := old.Container(), next.Container()
	oldRepo, oldTag := settings.SplitImage(before.Image)
	newRepo, newTag := settings.SplitImage(after.Image)
	differs("image", oldRepo, newRepo, "image_repo")
	was, is := old.Config().Release, next.Config().Release
	if was.IsZero() || was.AtLeast(is) {
		differs("image tag", oldTag, newTag, "image_tag", "version")
	}
	differs("imagePullPolicy", pullPolicy(before), pullPolicy(after), "image_pull_policy")
	if !equality.Semantic.DeepEqual(before.Resources, after.Resources) {
		differs("resources", describe(amounts(before)), describe(amounts(after)), "resources")
	}
	if own := ownKubeconfig(old); own != "" {
		differs("kubeconfig", own, next.Kubeconfig(), "admin_conf", "credentials")
	}
	return all
}

func pullPolicy(container corev1.Container) string {
	if _, tag := settings.SplitImage(container.Image); tag == "latest" {
		return string(cmp.Or(container.ImagePullPolicy, corev1.PullAlways))
	}
	return string(cmp.Or(container.ImagePullPolicy, corev1.PullIfNotPresent))
}

func amounts(container corev1.Container) map[string]map[string]string {
	all := map[string]map[string]string{}
	for section, list := range map[string]corev1.ResourceList{
		"requests": container.Resources.Requests, "limits": container.Resources.Limits,
	} {
		for name, amount := range list {
			if all[section] == nil {
				all[section] = map[string]string{}
			}
			all[section][string(name)] = amount.String()
		}
	}
	return all
}

func describe(amounts map[string]map[string]string) string {
	if len(amounts) == 0 {
		return ""
	}
	return strings.ReplaceAll(fmt.Sprint(amounts), "map", "")
}

// ownKubeconfig is the mounted one, unless that is among those that the module chooses from.
func ownKubeconfig(pod manifest.Manifest) string {
	chosen := []string{credentials.AdminConf, credentials.SuperAdminConf, credentials.ScopedConf}
	if name := pod.Kubeconfig(); !slices.Contains(chosen, path.Clean(name)) {
		return name
	}
	return ""
}

// Losses lists the differences that no stated value has decided.
func Losses(old, next manifest.Manifest, s settings.Settings) Differences {
	// No default gives a flag, or a value of an extra variable other than kube-vip's own.
	config := next.Config()
	given := slices.DeleteFunc(config.Given(), func(name string) bool {
		return config.Get(name) == config.Default(name)
	})
	for flag := range config.Flags {
		given = append(given, cmp.Or(kubevip.Flags[flag], "--"+flag))
	}
	return slices.DeleteFunc(Compare(old, next), func(found Difference) bool {
		return slices.ContainsFunc(found.Options, func(option string) bool {
			_, named := s.ExtraEnv[found.Setting]
			switch option {
			case "extra_env":
				// An entry with a null drops the variable on purpose.
				return named || slices.Contains(given, found.Setting)
			case "extra_args":
				return s.Stated(option) && (len(s.ExtraArgs) == 0 || slices.Contains(given, found.Setting))
			}
			return s.Stated(option)
		})
	})
}

// FirstLosses is for the takeover itself. It adds a kubeconfig of the user's own, which the next Pod keeps only
// until the API server confirms admin.conf.
func FirstLosses(old, next manifest.Manifest, s settings.Settings) Differences {
	losses := Losses(old, next, s)
	own := old.Kubeconfig()
	if credentials.IsOwn(own) && own == next.Kubeconfig() && !s.Stated("admin_conf") && !s.Stated("credentials") {
		losses = append(losses, Difference{
			Setting: "kubeconfig", Old: own, New: credentials.AdminConf, Options: []string{"admin_conf"},
		})
	}
	return losses
}

// Upgrade is the step from the original's release to a newer one that only a default asks for, if there is one.
func Upgrade(original, old, next manifest.Manifest, s settings.Settings) Differences {
	was, is := old.Config().Release, next.Config().Release
	if original.Pod == nil || original.Config().Release != was || was.IsZero() || was.AtLeast(is) ||
		s.Stated("image_tag") || s.Stated("version") {
		return nil
	}
	return Differences{
		{Setting: "image tag", Old: was.String(), New: is.String(), Options: []string{"image_tag", "version"}},
	}
}

// InheritedFrom picks the differences in which the old value is still the original's.
func (d Differences) InheritedFrom(original, next manifest.Manifest) Differences {
	if original.Pod == nil {
		return nil
	}
	theirs := Compare(original, next)
	return slices.DeleteFunc(slices.Clone(d), func(own Difference) bool {
		return !slices.ContainsFunc(theirs, func(other Difference) bool {
			return other.Setting == own.Setting && other.Old == own.Old
		})
	})
}

// Describe names for each difference the variable that would decide it.
func (d Differences) Describe(s settings.Settings) string {
	var items []string
	for _, found := range d {
		name := s.Name(found.Options[0])
		if strings.HasPrefix(found.Options[0], "extra_") {
			name = fmt.Sprintf("%.60s in %s", found.Setting, name)
		}
		if found.Secret {
			items = append(items, name+" (hidden)")
		} else {
			items = append(items, fmt.Sprintf("%s (%.100s, would be %.100s)",
				name, cmp.Or(found.Old, "unset"), cmp.Or(found.New, "unset")))
		}
	}
	return List(slices.Compact(items))
}
