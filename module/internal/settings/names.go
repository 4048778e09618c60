package settings

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/agnivade/levenshtein"

	"vipboot.kubevip/module/internal/kubevip"
)

// kubespray and the playbooks read these themselves.
var otherVariables = []string{
	"kube_vip_enabled", "kube_vip_digest_checksum", "kube_vip_import_dir", "kube_vip_report_file",
}

// What other roles and tools call an option, as bare gives it.
var synonyms = map[string]string{
	"iface": "interface", "if": "interface", "nic": "interface", "ip": "address", "vip": "address",
	"virtualip": "address",
	"endpoint":  "address", "mask": "cidr", "netmask": "cidr", "prefix": "cidr", "cp": "controlplane_enabled",
	"tag":   "image_tag",
	"image": "image_repo", "bgplocalas": "local_as", "bgpasn": "local_as", "asn": "local_as", "peers": "bgppeers",
	"bgppassword": "bgp_peerpass", "bgppeerpassword": "bgp_peerpass", "env": "extra_env", "args": "extra_args",
	"kubeconfig": "admin_conf", "pullpolicy": "image_pull_policy",
}

var (
	// MeantForUs matches the name of a variable that its author took for one of ours.
	MeantForUs = regexp.MustCompile(`^((?i:kube[_-]vip)|KUBEVIP)[_-]`)
	ornaments  = strings.NewReplacer("_", "", "-", "", "enabled", "", "enable", "")
)

// bare leaves out of a name what its spellings differ in.
func bare(name string) string {
	return ornaments.Replace(strings.TrimPrefix(strings.ToLower(MeantForUs.ReplaceAllString(shorten(name), "")),
		"vip_"))
}

// meanings says, by bare name, what to suggest for it.
type meanings map[string]string

// of gives the meaning of the name that this one is a slip for, or "". No guess is better than a wrong one.
func (m meanings) of(name string) string {
	name = bare(name)
	most := min(2, len(name)/4)
	best, found := most+1, ""
	for candidate, meaning := range m {
		if max(len(candidate)-len(name), len(name)-len(candidate)) > most {
			continue
		}
		distance := levenshtein.ComputeDistance(name, candidate)
		switch {
		case distance < best:
			best, found = distance, meaning
		case distance == best:
			found = ""
		}
	}
	return found
}

var envMeanings = sync.OnceValue(func() meanings {
	all := meanings{}
	for _, env := range slices.Sorted(maps.Keys(kubevip.Env)) {
		all[bare(env)] = cmp.Or(all[bare(env)], env)
	}
	return all
})

// optionMeanings has kube-vip's own names for the settings, other tools' names, and ours.
func (c *checker) optionMeanings() meanings {
	all := meanings{}
	for name, env := range envMeanings() {
		all[name] = env + " in " + c.Name("extra_env")
		if OwnerOf(env) != "" {
			all[name] = c.Name(OwnerOf(env))
		}
	}
	for flag, env := range kubevip.Flags {
		all[bare(flag)] = cmp.Or(all[bare(flag)], all[bare(env)])
	}
	for synonym, option := range synonyms {
		all[synonym] = c.Name(option)
	}
	for _, field := range Fields() {
		if field.Variable != "" || !c.input.FromVariables {
			all[bare(field.Option)] = c.Name(field.Option)
		}
	}
	all[""] = "kube_vip_enabled"
	return all
}

// suggest says what a name that nothing reads may mean.
func (c *checker) suggest(name string) string {
	if c.meanings == nil {
		c.meanings = c.optionMeanings()
	}
	if found := c.meanings.of(name); found != "" {
		return "Did you mean " + found + "?"
	}
	return "docs/reference/variables.md lists the names."
}

func (c *checker) checkNames() {
	const mostNamed = 20
	unknown := slices.DeleteFunc(slices.Sorted(maps.Keys(c.input.Values)), func(name string) bool {
		return fieldOf(name).Option != ""
	})
	for _, name := range unknown[:min(len(unknown), mostNamed)] {
		c.refuse("%s is not an option. %s", shorten(name), c.suggest(name))
	}
	for _, name := range c.input.Unread[:min(len(c.input.Unread), mostNamed)] {
		if !slices.Contains(otherVariables, name) {
			c.warn("Nothing reads %s. %s", shorten(name), c.suggest(name))
		}
	}
	for _, field := range Fields() {
		// The keys of the others are checked anyway.
		if mapping, _ := c.input.Values[field.Option].(map[string]any); field.feature != "" {
			for _, name := range slices.Sorted(maps.Keys(mapping)) {
				if MeantForUs.MatchString(name) {
					c.warn("Nothing reads %s, which is indented under %s. Move it to the start of its line.",
						shorten(name), c.Name(field.Option))
				}
			}
		}
	}
}

// The option that turns each feature on.
var switches = map[string]string{
	"controlplane": "controlplane_enabled", "services": "services_enabled", "bgp": "bgp_enabled",
	"metrics":  "metrics_enabled",
	"election": "leader_election_enabled", "check": "control_plane_health_check_address",
}

// checkEffect tells of a value that was chosen, and that nothing uses.
func (c *checker) checkEffect() {
	used, defaults, idle := c.features(), Parse(Input{}), map[string][]string{}
	for _, field := range Fields() {
		// kubespray puts the address into the API servers' certificates.
		if switches[field.feature] != "" && !used[field.feature] && field.Option != "address" &&
			!c.isLike(defaults, field) {
			idle[field.feature] = append(idle[field.feature], c.Name(field.Option))
		}
	}
	for _, feature := range slices.Sorted(maps.Keys(idle)) {
		c.warn("Without %s, nothing uses %s. Set the one or unset the other.",
			c.Name(switches[feature]), strings.Join(idle[feature], " and "))
	}
	if c.CertificateDays != 0 && c.Credentials != "scoped" {
		c.warn("%s is only for %s: scoped. Set that, or unset it.", c.Name("certificate_days"), c.Name("credentials"))
	}
}
