package kubevip

import (
	"cmp"
	"io"
	"strings"
	"unicode"

	"github.com/spf13/pflag"

	"vipboot.kubevip/module/internal/release"
)

// Flags is every flag of kube-vip manager that sets a variable of Env, and shares its type and its releases.
var Flags = map[string]string{
	"address": "address", "allowInterfaceNotUp": "vip_allow_interface_not_up", "annotations": "annotation",
	"arp":          "vip_arp",
	"autodetectcp": "cp_detect", "bgp": "bgp_enable", "bgpAttachIPToInterface": "bgp_attach_ip_to_interface",
	"bgpHoldTimer": "bgp_hold_time", "bgpKeepAliveInterval": "bgp_keepalive_interval", "bgpRouterID": "bgp_routerid",
	"cidr": "vip_cidr", "cleanRoutingTable": "vip_cleanroutingtable", "controlplane": "cp_enable",
	"controlPlaneHealthCheckAddress":          "control_plane_health_check_address",
	"controlPlaneHealthCheckCAPath":           "control_plane_health_check_ca_path",
	"controlPlaneHealthCheckFailureThreshold": "control_plane_health_check_failure_threshold",
	"controlPlaneHealthCheckPeriodSeconds":    "control_plane_health_check_period_seconds",
	"controlPlaneHealthCheckTimeoutSeconds":   "control_plane_health_check_timeout_seconds",
	"ddns":                                    "vip_ddns", "dhcpBackoffAttempts": "dhcp_backoff_attempts",
	"dhcpMode":              "dhcp_mode",
	"disableServiceUpdates": "disable_service_updates", "dnsMode": "dns_mode",
	"egressWithNftables": "egress_withnftables",
	"enableEndpoints":    "enable_endpoints", "enableEndpointSlices": "enable_endpointslices",
	"enableLoadBalancer": "lb_enable",
	"enableNodeLabeling": "enable_node_labeling", "healthCheckPort": "health_check_port",
	"instanceName": "instance_name",
	"interface":    "vip_interface", "k8sConfigPath": "k8s_config_file", "lbClassName": "lb_class_name",
	"lbClassNameLegacyHandling": "lb_class_legacy_handling", "lbClassOnly": "lb_class_only",
	"lbForwardingMethod": "lb_fwdmethod",
	"lbPort":             "lb_port", "leaderElection": "vip_leaderelection", "leaseDuration": "vip_leaseduration",
	"leaseName":          "vip_leasename",
	"leaseRenewDuration": "vip_renewdeadline", "leaseRetry": "vip_retryperiod", "localAS": "bgp_as",
	"log":                    "vip_loglevel",
	"loInterfaceGlobalScope": "vip_interfaceloglobal", "loseLeadership": "vip_loseleadership",
	"loseLeadershiptTimeoutSeconds": "vip_loseleadership_timeout_seconds", "metal": "vip_packet",
	"metalProject":   "vip_packetproject",
	"metalProjectID": "vip_packetprojectid", "mirrorDestInterface": "mirror_dest_interface", "multihop": "bgp_multihop",
	"namespace": "cp_namespace", "nodeName": "vip_nodename", "onlyAllowTrafficServicePorts": "enable_service_security",
	"peerAS": "bgp_peeras", "peerPass": "bgp_peerpass", "perServiceElectionOnDemand": "per_service_election_on_demand",
	"port":                        "port",
	"preserveVipOnLeadershipLoss": "vip_preserve_on_leadership_loss", "prometheusHTTPServer": "prometheus_server",
	"provider-config": "provider_config", "routingProtocol": "vip_routingprotocol",
	"serviceInterface": "vip_servicesinterface",
	"services":         "svc_enable", "servicesElection": "svc_election", "servicesLeaseName": "svc_leasename",
	"sourceIF": "bgp_sourceif",
	"sourceIP": "bgp_sourceip", "table": "vip_routingtable", "tableID": "vip_routingtableid",
	"tableType": "vip_routingtabletype",
	"vip":       "vip_address", "vipSubnet": "vip_subnet", "wireguard": "vip_wireguard", "zebra": "zebra_enable",
	"zebraSoftwareName": "zebra_software_name", "zebraUrl": "zebra_url", "zebraVersion": "zebra_version",
}

// The flags that have no variable. A Config keeps them under their own name, with the dashes.
var bareFlags = map[string]release.Span{
	"bgppeers": always, "peerAddress": always, "config-file": from(1, 0, 1), "debounceTime": from(1, 2, 2),
	"leaderElectionType": always, "etcdCACert": always, "etcdCert": always, "etcdKey": always, "etcdEndpoints": always,
	"metalKey": until(always, 0, 9, 0),
}

// IsFlag reports whether any release's manager takes the flag.
func IsFlag(name string) bool {
	_, bare := bareFlags[name]
	return bare || Flags[name] != ""
}

// HasFlag reports whether the release's manager takes the flag. With any other it exits.
func HasFlag(name string, v release.Version) bool {
	if name == "egressWithNftables" {
		return NftablesByDefault.Has(v)
	} else if variable, found := Flags[name]; found {
		return Env[variable].ReadBy.Has(v)
	}
	span, found := bareFlags[name]
	return found && span.Has(v)
}

// Unjoined ends the name of a flag whose value stands in the same word with no '='.
const Unjoined = " ..."

// parseFlags gives the subcommand and the value of each flag, known or not.
func parseFlags(words []string) (command string, values map[string]string) {
	set := pflag.NewFlagSet("kube-vip", pflag.ContinueOnError)
	set.SetOutput(io.Discard)
	set.ParseErrorsAllowlist.UnknownFlags = true
	set.StringP("namespace", "n", "", "")
	set.StringP("config", "c", "", "")
	for index, word := range words {
		name, _, _ := strings.Cut(strings.TrimPrefix(word, "--"), "=")
		if !strings.HasPrefix(word, "--") || name == "" || set.Lookup(name) != nil {
			continue
		}
		set.String(name, "", "")
		_, bare := bareFlags[name]
		standsAlone := index+1 == len(words) || strings.HasPrefix(words[index+1], "-")
		if variable, known := Flags[name]; (known && Env[variable].Kind == Bool) || (!known && !bare && standsAlone) {
			set.Lookup(name).NoOptDefVal = "true"
		}
	}
	// kube-vip would exit at the same word. What comes before it still tells whose Pod this is.
	_ = set.Parse(words)
	values = map[string]string{}
	set.Visit(func(flag *pflag.Flag) {
		// Names are shown, and what follows a space or a colon may be a password.
		if end := strings.IndexFunc(flag.Name, func(r rune) bool { return r == ':' || unicode.IsSpace(r) }); end >= 0 {
			values[flag.Name[:end]+Unjoined] = flag.Name[end+1:]
		} else {
			values[flag.Name] = flag.Value.String()
		}
	})
	return cmp.Or(set.Args()...), values
}
