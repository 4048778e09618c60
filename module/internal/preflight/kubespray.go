package preflight

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"vipboot.kubevip/module/internal/release"
	"vipboot.kubevip/module/internal/settings"
)

// What differs between kubespray's releases.
var (
	// It flattens a list in kube_vip_address into the certificate's names.
	takesAddressList = release.Span{From: release.Version{2, 30, 0}}
	// It has kubeadm validate the certificate's names before it deletes the old certificate.
	validatesSANs = release.Span{From: release.Version{2, 28, 0}}
	// It no longer writes the endpoint's name into /etc/hosts.
	leavesHostsAlone = release.Span{From: release.Version{2, 29, 0}}
)

// checkKubespray finds the inventories with which kubespray's later tasks fail, or cut the cluster off from the VIP.
func (c *checker) checkKubespray() {
	version, err := release.Parse(c.Settings.KubesprayVersion)
	if err != nil {
		return
	}
	c.checkCertSANs(version)
	if c.config.On("cp_enable") && c.Settings.Given("loadbalancer_apiserver") {
		c.checkEndpointName(version)
		c.checkKubeletHardening()
	}
	if c.Settings.NetworkPlugin == "calico" && c.vipInterface() != "lo" {
		c.checkCalico()
	}
}

// refuseForKubespray is for harm that a running kube-vip says nothing about.
// Only a run of its tasks alone is safe from it.
func (c *checker) refuseForKubespray(kind, format string, values ...any) {
	kind += c.config.Get("address")
	if !slices.Equal(c.Settings.RunTags, []string{"kube-vip"}) {
		kind = ""
	}
	c.refuse(kind, format, values...)
}

// checkCertSANs goes by the values as they were written, which kubespray puts into the API servers' certificate.
func (c *checker) checkCertSANs(version release.Version) {
	const harm = "kubeadm rejects it, and before v2.28 kubespray has deleted the API servers' certificates by then"
	s := c.Settings
	list, isList := s.Written("address").([]any)
	several := len(s.Addresses()) > 1
	switch {
	case (isList || several) && !takesAddressList.Has(version):
		c.refuseForKubespray("SANs",
			"kubespray %s takes %s for one name in the certificate: %s. "+
				"Give one address, not as a list, or use kubespray %s or later.",
			version, s.Name("address"), harm, takesAddressList.From)
	case several && !isList:
		c.refuseForKubespray("SANs",
			"kubespray takes %s for one name in the certificate, which kubeadm rejects. "+
				"Write the addresses as a YAML list.", s.Name("address"))
	case slices.ContainsFunc(append(list, s.Written("address")), isNoSAN):
		c.refuseForKubespray("SANs",
			"kubespray puts %s into the certificate as it is written: %s. Leave out brackets and commas.",
			s.Name("address"), harm)
	}
	endpoint := s.LoadbalancerAPIServer["address"]
	if _, isList := endpoint.([]any); isList || isNoSAN(endpoint) {
		c.refuseForKubespray("endpoint",
			"kubespray gives kubeadm the address in %s as it is written, and kubeadm takes one plain address. "+
				"Name one, with no brackets.",
			s.Name("loadbalancer_apiserver"))
	}
	const padded = "The address in %s or %s has a stray space, which kubespray passes on: %s. Take it out."
	switch {
	case !slices.ContainsFunc(append(list, s.Written("address"), endpoint), isPadded):
	case validatesSANs.Has(version):
		c.warn(padded, s.Name("address"), s.Name("loadbalancer_apiserver"), "kubeadm will reject it")
	default:
		c.refuseForKubespray("space", padded, s.Name("address"), s.Name("loadbalancer_apiserver"), harm)
	}
}

func isNoSAN(value any) bool {
	text, _ := value.(string)
	return strings.ContainsAny(text, "[],")
}

func isPadded(value any) bool {
	text, _ := value.(string)
	return strings.TrimSpace(text) != "" && strings.TrimSpace(text) != text
}

func (c *checker) checkEndpointName(version release.Version) {
	s, name := c.Settings, c.Settings.EndpointName
	option, answer := s.Name("endpoint_name"), c.Names[name]
	_, lookedUp := c.Names[name]
	remedy := fmt.Sprintf("Add the record first, or set %s to \"{{ %s }}\".", option, s.Name("address"))
	address, _ := netip.ParseAddr(name)
	switch {
	case address.Is6():
		c.refuse("endpoint for "+c.config.Get("address"),
			"kubespray writes the endpoint %s without brackets, so kubeadm takes its port for a part of the address. "+
				"Set %s to a DNS name for it.", name, option)
	case name == "localhost":
		c.warn("With loadbalancer_apiserver_localhost, kubespray makes localhost the cluster's endpoint, "+
			"and not the VIP. Unset that, or set %s.", option)
	case !leavesHostsAlone.Has(version) || !lookedUp || answer.IsPresent() || c.config.On("vip_ddns") ||
		settings.IsVIP(name, c.config.Addresses()):
	// No DNS server is known to have that name, so one that does not answer changes nothing.
	case answer.IsAbsent() || name == settings.KubesprayEndpointName:
		c.refuse("", "The endpoint %s does not resolve on this node, "+
			"and kubespray %s does not put it into /etc/hosts, so kubeadm would time out. %s", name, version, remedy)
	}
}

func (c *checker) checkKubeletHardening() {
	s := c.Settings
	if !s.KubeletHardening || s.KubeletSecureAddresses == "" || s.EndpointName == "localhost" {
		return
	}
	allowed := strings.Fields(s.KubeletSecureAddresses)
	for _, vip := range c.config.IPs() {
		isEndpoint := settings.IsVIP(s.EndpointAddress(), []string{vip.String()})
		if isEndpoint && !slices.Contains(allowed, "any") && !settings.IsVIP(vip.String(), allowed) &&
			rangeOf(vip, allowed) == "" {
			c.refuseForKubespray("hardening",
				"With %s no kubelet may talk to the VIP, so every node would be NotReady. Add %s to %s.",
				s.Name("kubelet_hardening"), vip, s.Name("kubelet_secure_addresses"))
		}
	}
}

// checkCalico allows for Linux, which lists the newest IPv6 address of an interface first.
func (c *checker) checkCalico() {
	s := c.Settings
	scans := func(method string) bool {
		return method != "kubernetes-internal-ip" && !strings.HasPrefix(method, "can-reach=")
	}
	const text = "Calico may take the VIP for its holder's own address, which breaks the routes to that node's pods. " +
		"Set %s to kubernetes-internal-ip."
	has4, has6 := c.config.Families()
	if has6 && s.IPv6Stack && scans(s.CalicoIP6Method) {
		c.warn(text, s.Name("calico_ip6_method"))
	}
	if has4 && s.CalicoIPMethod != "" && scans(s.CalicoIPMethod) {
		c.warn(text, s.Name("calico_ip_method"))
	}
}
