package preflight

import (
	"cmp"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpproxy"

	"vipboot.kubevip/module/internal/kubevip"
)

// One dash starts short flags, of which kube-vip has only -n.
var oneDash = regexp.MustCompile(`^-([a-mo-zA-Z][a-zA-Z]+)`)

func (c *checker) checkFlags() {
	const mostNamed = 10
	config, arguments := c.config, c.Settings.Name("extra_args")
	for _, word := range c.container.Args {
		if found := oneDash.FindStringSubmatch(word); found != nil && kubevip.HasFlag(found[1], config.Release) {
			c.refuse("flag "+found[0], "%s in %s has one dash, and kube-vip would exit. Write it with two.",
				found[0], arguments)
		}
	}
	unknown := slices.DeleteFunc(slices.Sorted(maps.Keys(config.Flags)), func(flag string) bool {
		return kubevip.HasFlag(flag, config.Release)
	})
	for _, flag := range unknown[:min(len(unknown), mostNamed)] {
		if name, unjoined := strings.CutSuffix(flag, kubevip.Unjoined); unjoined {
			c.refuse("flag "+name, "--%.60s in %s has its value in the same word with no '=', "+
				"and kube-vip would exit. Write it as --%.60[1]s=VALUE.", name, arguments)
			continue
		}
		// A build of one's own may have it, and a rollout restores a Pod that exits.
		c.warn("kube-vip %s has no flag --%.60s, and would exit. Remove it from %s.", config.Release, flag, arguments)
	}
	for _, flag := range config.Outranked {
		c.warn("--%s in %s has no effect, as the variable %s wins. Remove it, and use %s.",
			flag, arguments, kubevip.Flags[flag], c.name(kubevip.Flags[flag]))
	}
	for _, name := range config.Given() {
		if kubevip.IsUnused(name) {
			c.warn("%s has no effect on kube-vip's manager. Remove it, and give the settings themselves.", name)
		}
	}
	if config.Get("--config-file") != "" && c.Settings.TemplateText == "" {
		c.warn("--config-file in %s names a file that the Pod does not mount. Give the settings as variables.",
			arguments)
	}
	if config.UsesEtcd() {
		c.warn("With --leaderElectionType=etcd kube-vip writes no Lease, so no rollout, "+
			"handover or status can see who leads. Remove it from %s.", arguments)
	}
}

func (c *checker) checkIptables() {
	for _, name := range []string{"enable_service_security", "egress_clean", "EGRESS_CLEAN"} {
		inKernel := name != "enable_service_security" && kubevip.NftablesByDefault.Has(c.config.Release) &&
			c.config.On("egress_withnftables")
		if c.config.On(name) && !inKernel && !strings.Contains(c.container.Image, "iptables") {
			c.warn("%s runs iptables, which the plain image lacks. Point %s at kube-vip-iptables.",
				name, c.Settings.Name("image_repo"))
		}
	}
}

func (c *checker) checkProxy() {
	get := func(name string) string { return cmp.Or(c.config.Get(name), c.config.Get(strings.ToLower(name))) }
	if get("HTTPS_PROXY") == "" || !c.config.On("cp_enable") {
		return
	}
	server := cmp.Or(strings.TrimPrefix(c.config.Get("kubernetes_addr"), "https://"),
		"kubernetes:"+c.config.Get("port"))
	target := &url.URL{Scheme: "https", Host: server}
	proxies := httpproxy.Config{HTTPSProxy: get("HTTPS_PROXY"), NoProxy: get("NO_PROXY")}
	if proxy, _ := proxies.ProxyFunc()(target); proxy != nil {
		c.warn("kube-vip would dial its API server through HTTPS_PROXY. Add %.100s to NO_PROXY in %s.",
			target.Hostname(), c.Settings.Name("extra_env"))
	}
}

func (c *checker) checkLogLevel() {
	const oldTrace, oldInfo = 6, 4
	if !slices.Contains(c.config.Given(), "vip_loglevel") {
		return
	}
	level, isZero := c.config.Number("vip_loglevel"), c.config.Get("vip_loglevel") == "0"
	oldStyle := !isZero && level > 0 && level <= oldTrace
	if modern := kubevip.SlogLevels.Has(c.config.Release); modern && oldStyle && level != oldInfo {
		c.warn("From kube-vip %s a higher vip_loglevel logs less. Write -4 for debug, 0 for info or 4 for warnings.",
			kubevip.SlogLevels.From)
	} else if !modern && !oldStyle {
		c.warn("Before kube-vip %s vip_loglevel goes from 1 to 6, and a higher one logs more. "+
			"Write 4 for info or 5 for debug.", kubevip.SlogLevels.From)
	}
}
