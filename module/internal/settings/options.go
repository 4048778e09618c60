// Package settings turns what a user wrote into checked settings for one kube-vip release.
package settings

// Options is the one source for every option. make generate turns it into the module's documentation, the role's
// mapping and the reference page, with each field's comment as its description.
//
// A field's tags:
//   - option is its name, and var the role's variable: "kube_vip_" plus the name unless given, or "-" for none.
//   - env is the variable that carries it to kube-vip. In env and var, "=" stands for the option's name.
//   - for names the only feature that reads it, or "advice" if it only feeds a check.
//   - once marks what holds for one run, and is not stored. default, choices, range and secret are what they seem.
type Options struct {
	VIPOptions        `topic:"The VIP and its mode"`
	ServiceOptions    `topic:"LoadBalancer Services"`
	ElectionOptions   `topic:"Leader election"`
	BalancerOptions   `topic:"Load balancing with IPVS"`
	BGPOptions        `topic:"BGP"`
	MonitoringOptions `topic:"Health checks and metrics"`
	PodOptions        `topic:"The image and the Pod"`
	CredentialOptions `topic:"Credentials"`
	RunOptions        `topic:"Rollouts, handovers, moves and removal"`
	UnitOptions       `topic:"Shutdown, renewal and metrics"`
	PathOptions       `topic:"Paths"`
	NodeOptions       `topic:"The node and the inventory"`
	ClusterOptions    `topic:"The cluster, for the checks"`
	KubesprayOptions  `topic:"kubespray's inventory, for the checks"`
	CallOptions       `topic:"Calling the module"`
}

// VIPOptions is one group of Options.
type VIPOptions struct {
	// The VIP: an IP address, a list of an IPv4 and an IPv6 address, or a DNS name.
	Address string `option:"address" env:"=" for:"controlplane"`
	// The VIP's prefix length, a pair for IPv4 and IPv6, or auto for services only. For an IPv6 VIP, 32 becomes 128.
	CIDR string `option:"cidr" default:"32" env:"vip_subnet,vip_cidr"`
	// The interface that carries the VIP. Unset means that of the default route.
	Interface string `option:"interface" env:"vip_interface"`
	// Which addresses of a DNS name to use.
	DNSMode string `option:"dns_mode" default:"first" choices:"first,ipv4,ipv6,dual" env:"="`
	// Ask DHCP for the address of a VIP that is a DNS name.
	DDNSEnabled bool `option:"ddns_enabled" default:"false" env:"vip_ddns"`
	// Hold the VIP of the API servers.
	ControlplaneEnabled bool `option:"controlplane_enabled" default:"false" env:"cp_enable"`
	// Find an API server through the local one's certificate. Works on port 6443 only.
	CPDetect bool `option:"cp_detect" default:"false" env:"=" for:"controlplane"`
	// Announce addresses by ARP and NDP.
	ARPEnabled bool `option:"arp_enabled" default:"false" env:"vip_arp"`
	// Announce addresses by BGP.
	BGPEnabled bool `option:"bgp_enabled" default:"false" env:"bgp_enable"`
	// Put addresses into a routing table, for a routing daemon to announce.
	TableEnabled bool `option:"table_enabled" default:"false" env:"vip_routingtable"`
}

// ServiceOptions is one group of Options.
type ServiceOptions struct {
	// Hold the addresses of LoadBalancer Services.
	ServicesEnabled bool `option:"services_enabled" default:"false" env:"svc_enable"`
	// The interface for Services, if it differs from the VIP's. With auto, from v0.8.3, each gets that of its subnet.
	ServicesInterface string `option:"services_interface" env:"vip_servicesinterface"`
	// Elect a holder for each Service, not one for all.
	EnableServicesElection bool `option:"enable_services_election" var:"kube_vip_enableServicesElection" default:"false" env:"svc_election" for:"services"`
	// The name of the Services' lease.
	SvcLeasename string `option:"svc_leasename" default:"plndr-svcs-lock" env:"=" for:"services"`
}

// ElectionOptions is one group of Options.
type ElectionOptions struct {
	// Elect one holder. On by default in ARP mode, which elects in any case.
	LeaderElectionEnabled bool `option:"leader_election_enabled" env:"vip_leaderelection"`
	// The name of the control plane's lease.
	Leasename string `option:"leasename" default:"plndr-cp-lock" env:"vip_leasename"`
	// Seconds until others may take a lease that is not renewed.
	Leaseduration int64 `option:"leaseduration" default:"5" range:"1,86400" env:"vip_leaseduration" for:"election"`
	// Seconds for which the holder tries to renew. Below the lease's duration, above 1.2 retry periods.
	Renewdeadline int64 `option:"renewdeadline" default:"3" range:"1,86400" env:"vip_renewdeadline" for:"election"`
	// Seconds between attempts on the lease.
	Retryperiod int64 `option:"retryperiod" default:"1" range:"1,86400" env:"vip_retryperiod" for:"election"`
	// Label the Node that holds the VIP.
	EnableNodeLabeling bool `option:"enable_node_labeling" default:"false" env:"="`
}

// BalancerOptions is one group of Options.
type BalancerOptions struct {
	// Spread API traffic over all control planes with IPVS.
	LBEnable bool `option:"lb_enable" default:"false" env:"="`
	// How IPVS forwards. With masquerade the pod is privileged.
	LBFwdmethod string `option:"lb_fwdmethod" default:"local" choices:"local,masquerade,tunnel,directroute,bypass" env:"="`
}

// BGPOptions is one group of Options.
type BGPOptions struct {
	// The BGP router id. Unset means the node's IPv4 address.
	BGPRouterid string `option:"bgp_routerid" env:"=" for:"bgp"`
	// The interface whose address is the router id.
	BGPRouterinterface string `option:"bgp_routerinterface" env:"=" for:"bgp"`
	// The node's AS number.
	LocalAS int64 `option:"local_as" default:"65000" range:"1,4294967295" env:"bgp_as" for:"bgp"`
	// One BGP peer, besides the listed ones.
	BGPPeeraddress string `option:"bgp_peeraddress" env:"=" for:"bgp"`
	// That peer's AS number.
	BGPPeeras int64 `option:"bgp_peeras" default:"65000" range:"1,4294967295" env:"=" for:"bgp"`
	// That peer's password. It may hold any character.
	BGPPeerpass string `option:"bgp_peerpass" secret:"true" env:"=" for:"bgp"`
	// BGP peers, each as address:as:password:multihop or as a mapping with those four keys.
	Bgppeers []any `option:"bgppeers" secret:"true" env:"bgp_peers" for:"bgp"`
	// The source address of BGP sessions. Excludes a source interface.
	BGPSourceip string `option:"bgp_sourceip" env:"=" for:"bgp"`
	// The source interface of BGP sessions. Excludes a source address.
	BGPSourceif string `option:"bgp_sourceif" env:"=" for:"bgp"`
}

// MonitoringOptions is one group of Options.
type MonitoringOptions struct {
	// A URL such as https://kubernetes:6443/readyz. While it fails the node withdraws its route, and keeps any lease.
	APICheckAddress string `option:"control_plane_health_check_address" env:"="`
	// The file on the node with that URL's CA. Unset means the cluster's.
	APICheckCAPath string `option:"control_plane_health_check_ca_path" env:"=" for:"check"`
	// Seconds between those checks.
	APICheckPeriod int64 `option:"control_plane_health_check_period_seconds" default:"5" range:"1,86400" env:"=" for:"check"`
	// Seconds that one check may take.
	APICheckTimeout int64 `option:"control_plane_health_check_timeout_seconds" default:"3" range:"1,86400" env:"=" for:"check"`
	// Failures in a row before the route is withdrawn.
	APICheckThreshold int64 `option:"control_plane_health_check_failure_threshold" default:"3" range:"1,1000" env:"=" for:"check"`
	// Declare the metrics port. kube-vip listens on 2112 even without this.
	MetricsEnabled bool `option:"metrics_enabled" default:"false"`
	// The metrics port.
	MetricsPort int64 `option:"metrics_port" default:"2112" range:"1,65535" env:"prometheus_server" for:"metrics"`
	// Serve no metrics at all.
	CloseMetricsPort bool `option:"close_metrics_port" default:"false"`
	// Serve /healthz on this port and restart kube-vip when it stops answering.
	HealthCheckPort int64 `option:"health_check_port" range:"1024,65535" env:"="`
}

// PodOptions is one group of Options.
type PodOptions struct {
	// The kube-vip release. An image tag that names a release wins over it.
	Version string `option:"version" default:"1.0.3"`
	// The image without its tag. Unset means ghcr.io/kube-vip/kube-vip, with -iptables for masquerade.
	ImageRepo string `option:"image_repo"`
	// The image's tag, digest, or both. Unset means the version with a leading v.
	ImageTag string `option:"image_tag"`
	// The image's pull policy.
	ImagePullPolicy string `option:"image_pull_policy" var:"k8s_image_pull_policy" default:"IfNotPresent" choices:"Always,IfNotPresent,Never"`
	// Further environment variables, checked against the release.
	ExtraEnv map[string]any `option:"extra_env" secret:"true"`
	// Further arguments for kube-vip manager.
	ExtraArgs []string `option:"extra_args" secret:"true"`
	// The container's requests and limits.
	Resources map[string]any `option:"resources"`
	// A Go template to use in place of the built-in one. The role reads it on the controller,
	// the bare binary on the node.
	Template string `option:"template"`
	// That template's text, in place of its path.
	TemplateText string `option:"template_text" var:"-" secret:"true"`
}

// CredentialOptions is one group of Options.
type CredentialOptions struct {
	// What kube-vip mounts after bootstrap: admin.conf, an identity of its own, or what it bootstrapped with.
	Credentials string `option:"credentials" default:"admin" choices:"admin,scoped,kubespray"`
	// A kubeconfig of your own to mount, as a path or a file name in /etc/kubernetes.
	// It wins over the credentials policy.
	AdminConf string `option:"admin_conf"`
	// The lifetime of the scoped certificate. Unset means as long as the CA.
	CertificateDays int64 `option:"certificate_days" range:"1,36500"`
}

// RunOptions is one group of Options.
type RunOptions struct {
	// With absent, kube-vip and all that this module created are taken away.
	State string `option:"state" once:"true" default:"present" choices:"present,absent"`
	// Remove kube-vip, or write all nodes at once, although the API goes down.
	// Also overrules the network and release checks.
	Force bool `option:"force" once:"true" default:"false"`
	// Seconds to wait for each node's new pod. With 0 all nodes are written at once and nothing is verified.
	RolloutTimeout int64 `option:"rollout_timeout" once:"true" default:"120" range:"0,3600"`
	// Seconds that a new pod must run without a restart.
	RolloutStableSeconds int64 `option:"rollout_stable_seconds" once:"true" default:"5" range:"1,600"`
	// Warn and go on where the cluster's state allows no safe rollout or handover. The wiring sets this where
	// kubespray's work may be the repair.
	BestEffort bool `option:"best_effort" once:"true" default:"false"`
	// The node that a handover moves the VIP away from. Unset means the present holder.
	HandoverFrom string `option:"handover_from" once:"true"`
	// The node that a handover gives the VIP to. Unset means the best one that is able.
	HandoverTo string `option:"handover_to" once:"true"`
	// Have migrate drop the old VIP, once nothing uses it.
	MigrateFinish bool `option:"migrate_finish" once:"true" default:"false"`
}

// UnitOptions is one group of Options.
type UnitOptions struct {
	// Hand over at every clean shutdown or reboot. On by default where a holder is elected,
	// unless the inventory has only one control plane.
	ShutdownHandover bool `option:"shutdown_handover"`
	// Hand over before kubespray's timer renews the certificates, and restart kube-vip afterwards.
	// On by default where that timer exists.
	RenewalHandover bool `option:"renewal_handover"`
	// Hand over when the Node is drained. On by default under Cluster API, which then takes the node out of etcd.
	DrainHandover bool `option:"drain_handover"`
	// The folder of node_exporter's textfile collector. It is made, and gets kubevip.prom every minute.
	TextfileDir string `option:"textfile_dir"`
}

// PathOptions is one group of Options.
type PathOptions struct {
	// The manifest's path. Unset means kube-vip.yml in the manifest directory.
	// A kube-vip that runs from another file there keeps that file.
	Dest string `option:"dest" var:"-"`
	// The manifest's mode, in octal.
	Mode string `option:"mode" var:"-" default:"0640"`
	// The kubelet's directory of static pods.
	ManifestDir string `option:"manifest_dir" var:"kube_manifest_dir" default:"/etc/kubernetes/manifests"`
	// The directory of the cluster's CA.
	CertDir string `option:"cert_dir" var:"kube_cert_dir" default:"/etc/kubernetes/pki"`
	// A directory that stands for the node's root, for trials and image builds.
	NodeRoot string `option:"node_root" once:"true"`
}

// NodeOptions is one group of Options.
type NodeOptions struct {
	// This host's name in the inventory.
	InventoryHostname string `option:"inventory_hostname" var:"="`
	// The Node's name. Unset means the inventory name.
	NodeName string `option:"node_name" var:"kube_override_hostname"`
	// The node's own address, the default BGP router id.
	NodeIP string `option:"node_ip" var:"ip" for:"advice"`
	// The inventory's group of control planes.
	Group string `option:"group" once:"true" default:"kube_control_plane"`
	// The inventory's group of workers, which migrate points at a new endpoint too.
	WorkerGroup string `option:"worker_group" once:"true" default:"kube_node"`
	// The control planes in inventory order. The role passes the hosts of the group.
	ControlPlaneHosts []string `option:"control_plane_hosts" var:"-"`
	// For each control plane, its ip, access_ip and ansible_host. The role passes them.
	ControlPlaneAddresses map[string]any `option:"control_plane_addresses" var:"-" once:"true"`
	// The host that runs kubeadm init. Unset means the first control plane.
	FirstControlPlane string `option:"first_control_plane" var:"first_kube_control_plane"`
	// Whether this node runs kubeadm init, where there is no inventory to tell.
	InitNode bool `option:"init_node" var:"-"`
	// The Kubernetes version. Unset counts as recent.
	KubeVersion string `option:"kube_version" var:"="`
	// Whether super-admin.conf exists. Unset means look at the node.
	SuperAdminConfExists bool `option:"super_admin_conf_exists" var:"-" once:"true"`
	// Whether /var/lib/kubelet/config.yaml exists, the sign that kubeadm has run. Unset means look at the node.
	KubeletConfigExists bool `option:"kubelet_config_exists" var:"-" once:"true"`
}

// ClusterOptions is one group of Options.
type ClusterOptions struct {
	// The port of the node's API server.
	APIServerPort int64 `option:"apiserver_port" var:"kube_apiserver_port" default:"6443" range:"1,65535" env:"port"`
	// The address that the API server listens on. Unset means all.
	APIServerBindAddress string `option:"apiserver_bind_address" var:"kube_apiserver_bind_address"`
	// The cluster's endpoint, as address and port.
	LoadbalancerAPIServer map[string]any `option:"loadbalancer_apiserver" var:"=" env:"lb_port" for:"balancer"`
	// Whether the CA's key is kept off the nodes.
	ExternalCAMode bool `option:"external_ca_mode" var:"kube_external_ca_mode" default:"false" for:"advice"`
	// The mode of kube-proxy. Unset skips the checks on kube-proxy.
	ProxyMode string `option:"proxy_mode" var:"kube_proxy_mode" for:"advice"`
	// Whether kube-proxy uses strict ARP, which ARP mode needs beside IPVS.
	ProxyStrictARP bool `option:"proxy_strict_arp" var:"kube_proxy_strict_arp" for:"advice"`
	// Whether the cluster runs without kube-proxy.
	ProxyRemove bool `option:"proxy_remove" var:"kube_proxy_remove" default:"false" for:"advice"`
	// The ranges whose IPVS rules kube-proxy leaves alone.
	ProxyExcludeCIDRs []string `option:"proxy_exclude_cidrs" var:"kube_proxy_exclude_cidrs" for:"advice"`
	// The phases that kubeadm init skips. With addon/kube-proxy there is no kube-proxy.
	InitPhasesSkip []string `option:"init_phases_skip" var:"kubeadm_init_phases_skip" for:"advice"`
	// The range of the Services' cluster IPs, which must not hold the VIP.
	ServiceAddresses []string `option:"service_addresses" var:"kube_service_addresses" for:"advice"`
	// The same for IPv6.
	ServiceAddressesIPv6 []string `option:"service_addresses_ipv6" var:"kube_service_addresses_ipv6" for:"advice"`
	// The range of the pods' addresses, which must not hold the VIP.
	PodsSubnet []string `option:"pods_subnet" var:"kube_pods_subnet" for:"advice"`
	// The same for IPv6.
	PodsSubnetIPv6 []string `option:"pods_subnet_ipv6" var:"kube_pods_subnet_ipv6" for:"advice"`
	// Whether the cluster has MetalLB.
	MetalLBEnabled bool `option:"metallb_enabled" var:"=" default:"false" for:"advice"`
	// MetalLB's settings. Only the ranges of address_pools are read.
	MetalLBConfig map[string]any `option:"metallb_config" var:"=" for:"advice" secret:"true" once:"true"`
	// MetalLB's ranges, as older inventories give them.
	MetalLBIPRange []string `option:"metallb_ip_range" var:"=" for:"advice"`
}

// KubesprayOptions is one group of Options.
type KubesprayOptions struct {
	// The release of the kubespray that runs the role, which passes it.
	// Unset skips the checks of kubespray's inventory.
	KubesprayVersion string `option:"kubespray_version" var:"-" for:"advice" once:"true"`
	// The tags of the run. They tell whether kubespray goes on to its other tasks.
	RunTags []string `option:"run_tags" var:"ansible_run_tags" for:"advice" once:"true"`
	// Whether the nodes reach the API through a proxy on localhost, which migrate then leaves alone.
	EndpointLocalhost bool `option:"endpoint_localhost" var:"loadbalancer_apiserver_localhost" default:"false" for:"advice" once:"true"`
	// The host of the cluster's endpoint, if that is not the address of loadbalancer_apiserver.
	EndpointName string `option:"endpoint_name" var:"apiserver_loadbalancer_domain_name" for:"advice" once:"true"`
	// Whether systemd limits the addresses that the kubelet may talk to.
	KubeletHardening bool `option:"kubelet_hardening" var:"kubelet_systemd_hardening" default:"false" for:"advice" once:"true"`
	// Those addresses, which must include the VIP.
	KubeletSecureAddresses string `option:"kubelet_secure_addresses" var:"=" for:"advice" once:"true"`
	// Whether kubespray sets its timer for renewals up.
	AutoRenewCertificates bool `option:"auto_renew_certificates" var:"=" default:"false" for:"advice" once:"true"`
	// The cluster's network plugin.
	NetworkPlugin string `option:"network_plugin" var:"kube_network_plugin" for:"advice" once:"true"`
	// Whether the pods get IPv6 addresses.
	IPv6Stack bool `option:"ipv6_stack" var:"=" default:"false" for:"advice" once:"true"`
	// How Calico finds a node's address. It must not find the VIP.
	CalicoIPMethod string `option:"calico_ip_method" var:"calico_ip_auto_method" for:"advice" once:"true"`
	// The same for IPv6.
	CalicoIP6Method string `option:"calico_ip6_method" var:"calico_ip6_auto_method" for:"advice" once:"true"`
}

// CallOptions is one group of Options.
type CallOptions struct {
	// With apply the node is changed, verified and rolled back on failure. status reports on it, handover moves what it
	// holds to another node, and import reads the variables off its running Pod, passwords included.
	Step string `option:"step" var:"-" once:"true" default:"apply" choices:"apply,status,handover,import"`
	// Take what is not given from the settings last applied on the node. The playbooks turn this on.
	ReuseSettings bool `option:"reuse_settings" once:"true" default:"false"`
	// Limits reuse_settings to what neither the inventory nor -e supplied, such as kubespray's defaults.
	// The playbook apply turns this on.
	KeepDefaults bool `option:"keep_defaults" once:"true" default:"false"`
	// For each other control plane, whether it is joined, fresh or unreachable. The role asks when it matters.
	Peers map[string]any `option:"peers" var:"-" once:"true"`
}
