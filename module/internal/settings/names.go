package settings

import (
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"vipboot.kubevip/module/internal/kubevip"
)

// kubespray and the playbooks read these themselves.
var otherVariables = []string{"kube_vip_enabled", "kube_vip_digest_checksum", "kube_vip_import_dir"}

// What other roles and tools call an option, as bare gives it.
var synonyms = map[string]string{
	"iface": "interface", "if": "interface", "nic": "interface", "ip": "address", "vip": "address", "virtualip": "address",
	"endpoint": "address", "mask": "cidr", "netmask": "cidr", "prefix": "cidr", "cp": "controlplane_enabled", "tag": "image_tag",
	"image": "image_repo", "bgplocalas": "local_as", "bgpasn": "local_as", "asn": "local_as", "peers": "bgppeers",
	"bgppassword": "bgp_peerpass", "bgppeerpassword": "bgp_peerpass", "env": "extra_env", "args": "extra_args",
	"kubeconfig": "admin_conf", "pullpolicy": "image_pull_policy",
}

// bare leaves out of a name what its spellings differ in.
func bare(name string) string {
	name = strings.TrimPrefix(strings.TrimPrefix(strings.ToLower(shorten(name)), VariablePrefix), "vip_")
	return strings.NewReplacer("_", "", "-", "", "enabled", "", "enable", "").Replace(name)
}

// nearest gives the candidate that a name is a slip for, or "". No guess is better than a wrong one.
func nearest(name string, candidates []string) string {
	distance := func(candidate string) int { return levenshtein.ComputeDistance(bare(name), bare(candidate)) }
	candidates = slices.SortedStableFunc(slices.Values(candidates), func(a, b string) int { return distance(a) - distance(b) })
	if best := distance(candidates[0]); best > min(2, len(bare(name))/4) || (best > 0 && best == distance(candidates[1])) {
		return ""
	}
	return candidates[0]
}

// suggest says what a name that nothing reads may mean: as kube-vip's own name for a setting, as another tool's, or as a slip.
func (c *checker) suggest(name string) string {
	meanings := map[string]string{}
	for env := range kubevip.Env {
		if meanings[bare(env)] = env + " in " + c.Name("extra_env"); OwnerOf(env) != "" {
			meanings[bare(env)] = c.Name(OwnerOf(env))
		}
	}
	for flag, env := range kubevip.Flags {
		if meanings[bare(flag)] == "" {
			meanings[bare(flag)] = meanings[bare(env)]
		}
	}
	for synonym, option := range synonyms {
		meanings[synonym] = c.Name(option)
	}
	for _, field := range Fields() {
		if field.Variable != "" || !c.input.FromVariables {
			meanings[bare(field.Option)] = c.Name(field.Option)
		}
	}
	meanings[""] = "kube_vip_enabled"
	if found := nearest(name, slices.Sorted(maps.Keys(meanings))); found != "" || bare(name) == "" {
		return "Did you mean " + meanings[found] + "?"
	}
	return "docs/reference.md lists the names."
}

func (c *checker) checkNames() {
	const mostNamed = 20
	unknown := slices.DeleteFunc(slices.Sorted(maps.Keys(c.input.Values)), func(name string) bool { return fieldOf(name).Option != "" })
	for _, name := range unknown[:min(len(unknown), mostNamed)] {
		c.refuse("%s is not an option. %s", shorten(name), c.suggest(name))
	}
	for _, name := range c.input.Unread[:min(len(c.input.Unread), mostNamed)] {
		if !slices.Contains(otherVariables, name) {
			c.warn("Nothing reads %s. %s", shorten(name), c.suggest(name))
		}
	}
}

// The option that turns each feature on.
var switches = map[string]string{
	"controlplane": "controlplane_enabled", "services": "services_enabled", "bgp": "bgp_enabled", "metrics": "metrics_enabled",
	"election": "leader_election_enabled", "check": "control_plane_health_check_address",
}

// checkEffect tells of a value that was chosen, and that nothing uses.
func (c *checker) checkEffect() {
	used, defaults, idle := c.features(), Parse(Input{}), map[string][]string{}
	for _, field := range Fields() {
		// kubespray puts the address into the API servers' certificates.
		if switches[field.feature] != "" && !used[field.feature] && field.Option != "address" && !c.isLike(defaults, field) {
			idle[field.feature] = append(idle[field.feature], c.Name(field.Option))
		}
	}
	for _, feature := range slices.Sorted(maps.Keys(idle)) {
		c.warn("Without %s, nothing uses %s. Set the one or unset the other.", c.Name(switches[feature]), strings.Join(idle[feature], " and "))
	}
	if c.CertificateDays != 0 && c.Credentials != "scoped" {
		c.warn("%s is only for %s: scoped. Set that, or unset it.", c.Name("certificate_days"), c.Name("credentials"))
	}
}
