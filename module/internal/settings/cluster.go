package settings

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"vipboot.kubevip/module/internal/kubevip"
)

const loopback = "127.0.0.1"

// KubesprayEndpointName is the default up to kubespray v2.29.
const KubesprayEndpointName = "lb-apiserver.kubernetes.local"

// LocalAPIHost is the address on which the node's own API server listens.
func (o Options) LocalAPIHost() string {
	return cmp.Or(BoundAddress(o.APIServerBindAddress), loopback)
}

// BoundAddress reads an API server's --bind-address. It is empty for one that listens on all.
func BoundAddress(text string) string {
	if bound, isIP := parseIP(text); isIP && !bound.IsUnspecified() {
		return bound.String()
	}
	return ""
}

// EndpointAddress is the address by which the inventory says that the cluster is reached, or "".
func (o Options) EndpointAddress() string {
	address, _ := asText(o.LoadbalancerAPIServer["address"])
	return address
}

// MetalLBRanges lists the ranges of MetalLB's pools.
func (o Options) MetalLBRanges() []string {
	ranges := slices.Clone(o.MetalLBIPRange)
	pools, _ := asMapping(o.MetalLBConfig["address_pools"])
	for _, name := range slices.Sorted(maps.Keys(pools)) {
		pool, _ := asMapping(pools[name])
		texts, _ := asTexts(pool["ip_range"])
		ranges = append(ranges, texts...)
	}
	return ranges
}

func (c *checker) checkAPIServer() {
	if _, isIP := parseIP(c.APIServerBindAddress); !isIP && c.APIServerBindAddress != "" {
		c.refuse("%s is not an IP address. Correct it.", c.show("apiserver_bind_address"))
	}
	c.APIHost = c.LocalAPIHost()
	if !c.ControlplaneEnabled {
		return
	}
	if c.APIHost != loopback {
		c.warn("With %s the API server does not listen on the VIP. kube-vip is pointed at that address, "+
			"but clients need a proxy on the VIP. Bind to \"::\" unless you run one.", c.show("apiserver_bind_address"))
	}
	if kubevip.DialsKubeconfigServer.Has(c.Release) && isUnset(c.ExtraEnv["kubernetes_addr"]) {
		c.KubernetesAddr = fmt.Sprintf("https://kubernetes:%d", c.APIServerPort)
	}
	if !c.CPDetect || !kubevip.Env["cp_detect"].ReadBy.Has(c.Release) {
		return
	}
	if c.APIServerPort != kubevip.DetectionPort {
		c.refuse("%s only looks at port %d, not at %s. Set it to false.",
			c.show("cp_detect"), kubevip.DetectionPort, c.show("apiserver_port"))
	}
	if c.APIHost != loopback {
		c.refuse("%s only looks at %s, not at %s. Set it to false.",
			c.show("cp_detect"), loopback, c.show("apiserver_bind_address"))
	}
}

func (c *checker) checkEndpoint() {
	c.LBPort = c.APIServerPort
	if port := c.LoadbalancerAPIServer["port"]; !isUnset(port) {
		var err error
		c.LBPort, err = asInt(port, 1, 65535)
		if err != nil {
			c.refuseOrWarn(c.LBEnable, "The port of %s %v.", c.show("loadbalancer_apiserver"), err)
			return
		}
	}
	endpoint := c.EndpointAddress()
	if !c.ControlplaneEnabled || c.Address == "" {
		return
	}
	_, endpointIsIP := parseIP(endpoint)
	switch {
	case endpoint == "" && c.InitPhasesSkip != nil && !c.misspelt("loadbalancer_apiserver"):
		c.warn("%s has no address, so kubespray will not use the VIP as the cluster's endpoint. Set its address to %s.",
			c.Name("loadbalancer_apiserver"), c.Addresses()[0])
	// A name may well resolve to the VIP.
	case endpointIsIP && len(c.VIPs) == len(c.Addresses()) && !IsVIP(endpoint, c.Addresses()):
		c.warn("%s is not %s. Unless that address leads to the VIP, as a floating one in front of it does, "+
			"the cluster will not use the VIP.", c.show("loadbalancer_apiserver"), c.show("address"))
	case IsVIP(endpoint, c.Addresses()) && c.LBPort != c.APIServerPort && !c.LBEnable:
		c.warn("The port of %s is not %s, and kube-vip maps no ports without %s. "+
			"Make them equal unless a proxy listens there.",
			c.show("loadbalancer_apiserver"), c.show("apiserver_port"), c.Name("lb_enable"))
	}
}

func (c *checker) checkPorts() {
	if c.MetricsEnabled && c.CloseMetricsPort {
		c.refuse("%s contradict each other. Set one to false.", c.showAll("metrics_enabled", "close_metrics_port"))
	}
	if c.MetricsEnabled && c.MetricsPort == c.APIServerPort {
		c.refuse("%s are the same port. Move the metrics.", c.showAll("metrics_port", "apiserver_port"))
	}
	switch {
	case c.HealthCheckPort == c.APIServerPort:
		c.refuse("%s are the same port. Move the health check.", c.showAll("health_check_port", "apiserver_port"))
	case c.MetricsEnabled && c.HealthCheckPort == c.MetricsPort:
		c.refuse("%s are the same port. Move one of them.", c.showAll("health_check_port", "metrics_port"))
	case !c.MetricsEnabled && !c.CloseMetricsPort && c.HealthCheckPort == kubevip.DefaultMetricsPort:
		c.refuse("%s is where kube-vip serves metrics unless %s is true. Choose another port.",
			c.show("health_check_port"), c.Name("close_metrics_port"))
	}
}

func (c *checker) checkKubeProxy() {
	if !strings.EqualFold(c.ProxyMode, "ipvs") || c.ProxyRemove ||
		slices.Contains(c.InitPhasesSkip, "addon/kube-proxy") || c.misspelt("init_phases_skip") {
		return
	}
	// kubespray's default, false, is out of scope where the manifest is written, but its list of phases is not.
	strictARPKnown := (c.Given("proxy_strict_arp") || c.InitPhasesSkip != nil) && !c.misspelt("proxy_strict_arp")
	if c.ARPEnabled && strictARPKnown && !c.ProxyStrictARP {
		c.refuse("With %s and %s, every node would answer ARP for kube-vip's addresses. Set %s to true.",
			c.show("proxy_mode"), c.show("proxy_strict_arp"), c.Name("proxy_strict_arp"))
	}
	for _, vip := range c.VIPs {
		excluded := slices.ContainsFunc(c.ProxyExcludeCIDRs, func(text string) bool {
			prefix, err := netip.ParsePrefix(text)
			return err == nil && prefix.Contains(vip)
		})
		if c.LBEnable && c.ControlplaneEnabled && !excluded {
			c.warn("kube-proxy will delete the IPVS rules of %s. Add %s to %s.",
				c.show("lb_enable"), netip.PrefixFrom(vip, vip.BitLen()), c.Name("proxy_exclude_cidrs"))
		}
	}
}

func (c *checker) checkBalancer() {
	runsIptables := c.LBFwdmethod == "masquerade" && (c.LBEnable || kubevip.IptablesWithoutBalancer.Has(c.Release))
	if runsIptables && !strings.Contains(cmp.Or(c.ImageRepo, c.defaultRepo())+c.ImageTag, "iptables") {
		c.warn("%s runs iptables, which the plain image lacks. Point %s at kube-vip-iptables.",
			c.show("lb_fwdmethod"), c.show("image_repo"))
	}
	if c.LBEnable && c.host.LacksIPVS && !c.host.Elsewhere {
		c.warn("%s needs IPVS, which this node has not loaded. Load the kernel modules ip_vs and ip_vs_rr.",
			c.show("lb_enable"))
	}
}
