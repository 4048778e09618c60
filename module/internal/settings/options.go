// Package settings turns what a user wrote into checked settings for one kube-vip release.
package settings

// Options is the one source for every option. The module's documentation, the role's
// mapping and the reference page are generated from it.
//
// Tags: option is the name; var is the role's variable, "kube_vip_" plus the name unless
// given, or "-" for none; default, choices, range and secret say what they seem to; env
// is the kube-vip variable that carries it; for names the only feature that reads it, or
// "advice" if it only feeds a warning; once marks what is not stored as a setting.
type Options struct {
	Address             string `option:"address" env:"address" for:"controlplane" doc:"The VIP: an IP address, a list of an IPv4 and an IPv6 address, or a DNS name."`
	CIDR                string `option:"cidr" default:"32" env:"vip_subnet,vip_cidr" doc:"The VIP's prefix length, a pair for IPv4 and IPv6, or auto for services only. For an IPv6 VIP, 32 becomes 128."`
	Interface           string `option:"interface" env:"vip_interface" doc:"The interface that carries the VIP. Unset means that of the default route."`
	DNSMode             string `option:"dns_mode" default:"first" choices:"first,ipv4,ipv6,dual" env:"dns_mode" doc:"Which addresses of a DNS name to use."`
	DDNSEnabled         bool   `option:"ddns_enabled" default:"false" env:"vip_ddns" doc:"Ask DHCP for the address of a VIP that is a DNS name."`
	ControlplaneEnabled bool   `option:"controlplane_enabled" default:"false" env:"cp_enable" doc:"Hold the VIP of the API servers."`
	CPDetect            bool   `option:"cp_detect" default:"false" env:"cp_detect" for:"controlplane" doc:"Find an API server through the local one's certificate. Works on port 6443 only."`
	ARPEnabled          bool   `option:"arp_enabled" default:"false" env:"vip_arp" doc:"Announce addresses by ARP and NDP."`
	BGPEnabled          bool   `option:"bgp_enabled" default:"false" env:"bgp_enable" doc:"Announce addresses by BGP."`
	TableEnabled        bool   `option:"table_enabled" default:"false" env:"vip_routingtable" doc:"Put addresses into a routing table, for a routing daemon to announce."`

	ServicesEnabled        bool   `option:"services_enabled" default:"false" env:"svc_enable" doc:"Hold the addresses of LoadBalancer Services."`
	ServicesInterface      string `option:"services_interface" env:"vip_servicesinterface" doc:"The interface for Services, if it differs from the VIP's. With auto, from v0.8.3, each gets that of its subnet."`
	EnableServicesElection bool   `option:"enable_services_election" var:"kube_vip_enableServicesElection" default:"false" env:"svc_election" for:"services" doc:"Elect a holder for each Service, not one for all."`
	SvcLeasename           string `option:"svc_leasename" default:"plndr-svcs-lock" env:"svc_leasename" for:"services" doc:"The name of the Services' lease."`

	LeaderElectionEnabled bool   `option:"leader_election_enabled" env:"vip_leaderelection" doc:"Elect one holder. On by default in ARP mode, which elects in any case."`
	Leasename             string `option:"leasename" default:"plndr-cp-lock" env:"vip_leasename" doc:"The name of the control plane's lease."`
	Leaseduration         int64  `option:"leaseduration" default:"5" range:"1,86400" env:"vip_leaseduration" for:"election" doc:"Seconds until others may take a lease that is not renewed."`
	Renewdeadline         int64  `option:"renewdeadline" default:"3" range:"1,86400" env:"vip_renewdeadline" for:"election" doc:"Seconds for which the holder tries to renew. Below the lease's duration, above 1.2 retry periods."`
	Retryperiod           int64  `option:"retryperiod" default:"1" range:"1,86400" env:"vip_retryperiod" for:"election" doc:"Seconds between attempts on the lease."`
	EnableNodeLabeling    bool   `option:"enable_node_labeling" default:"false" env:"enable_node_labeling" doc:"Label the Node that holds the VIP."`

	LBEnable    bool   `option:"lb_enable" default:"false" env:"lb_enable" doc:"Spread API traffic over all control planes with IPVS."`
	LBFwdmethod string `option:"lb_fwdmethod" default:"local" choices:"local,masquerade,tunnel,directroute,bypass" env:"lb_fwdmethod" doc:"How IPVS forwards. With masquerade the pod is privileged."`

	BGPRouterid        string `option:"bgp_routerid" env:"bgp_routerid" for:"bgp" doc:"The BGP router id. Unset means the node's IPv4 address."`
	BGPRouterinterface string `option:"bgp_routerinterface" env:"bgp_routerinterface" for:"bgp" doc:"The interface whose address is the router id."`
	LocalAS            int64  `option:"local_as" default:"65000" range:"1,4294967295" env:"bgp_as" for:"bgp" doc:"The node's AS number."`
	BGPPeeraddress     string `option:"bgp_peeraddress" env:"bgp_peeraddress" for:"bgp" doc:"One BGP peer, besides the listed ones."`
	BGPPeeras          int64  `option:"bgp_peeras" default:"65000" range:"1,4294967295" env:"bgp_peeras" for:"bgp" doc:"That peer's AS number."`
	BGPPeerpass        string `option:"bgp_peerpass" secret:"true" env:"bgp_peerpass" for:"bgp" doc:"That peer's password. It may hold any character."`
	Bgppeers           []any  `option:"bgppeers" secret:"true" env:"bgp_peers" for:"bgp" doc:"BGP peers, each as address:as:password:multihop or as a mapping with those four keys."`
	BGPSourceip        string `option:"bgp_sourceip" env:"bgp_sourceip" for:"bgp" doc:"The source address of BGP sessions. Excludes a source interface."`
	BGPSourceif        string `option:"bgp_sourceif" env:"bgp_sourceif" for:"bgp" doc:"The source interface of BGP sessions. Excludes a source address."`

	APICheckAddress   string `option:"control_plane_health_check_address" env:"control_plane_health_check_address" doc:"A URL such as https://kubernetes:6443/readyz. While it fails the node withdraws its route, and keeps any lease."`
	APICheckCAPath    string `option:"control_plane_health_check_ca_path" env:"control_plane_health_check_ca_path" for:"check" doc:"The file on the node with that URL's CA. Unset means the cluster's."`
	APICheckPeriod    int64  `option:"control_plane_health_check_period_seconds" default:"5" range:"1,86400" env:"control_plane_health_check_period_seconds" for:"check" doc:"Seconds between those checks."`
	APICheckTimeout   int64  `option:"control_plane_health_check_timeout_seconds" default:"3" range:"1,86400" env:"control_plane_health_check_timeout_seconds" for:"check" doc:"Seconds that one check may take."`
	APICheckThreshold int64  `option:"control_plane_health_check_failure_threshold" default:"3" range:"1,1000" env:"control_plane_health_check_failure_threshold" for:"check" doc:"Failures in a row before the route is withdrawn."`

	MetricsEnabled   bool  `option:"metrics_enabled" default:"false" doc:"Declare the metrics port. kube-vip listens on 2112 even without this."`
	MetricsPort      int64 `option:"metrics_port" default:"2112" range:"1,65535" env:"prometheus_server" for:"metrics" doc:"The metrics port."`
	CloseMetricsPort bool  `option:"close_metrics_port" default:"false" doc:"Serve no metrics at all."`
	HealthCheckPort  int64 `option:"health_check_port" range:"1024,65535" env:"health_check_port" doc:"Serve /healthz on this port and restart kube-vip when it stops answering."`

	Version         string         `option:"version" default:"1.0.3" doc:"The kube-vip release. An image tag that names a release wins over it."`
	ImageRepo       string         `option:"image_repo" doc:"The image without its tag. Unset means ghcr.io/kube-vip/kube-vip, with -iptables for masquerade."`
	ImageTag        string         `option:"image_tag" doc:"The image's tag, digest, or both. Unset means the version with a leading v."`
	ImagePullPolicy string         `option:"image_pull_policy" var:"k8s_image_pull_policy" default:"IfNotPresent" choices:"Always,IfNotPresent,Never" doc:"The image's pull policy."`
	ExtraEnv        map[string]any `option:"extra_env" secret:"true" doc:"Further environment variables, checked against the release."`
	ExtraArgs       []string       `option:"extra_args" secret:"true" doc:"Further arguments for kube-vip manager."`
	Resources       map[string]any `option:"resources" doc:"The container's requests and limits."`
	Template        string         `option:"template" doc:"A Go template to use in place of the built-in one. The role reads it on the controller, the bare binary on the node."`
	TemplateText    string         `option:"template_text" var:"-" secret:"true" doc:"That template's text, in place of its path."`

	Credentials     string `option:"credentials" default:"admin" choices:"admin,scoped,kubespray" doc:"What kube-vip mounts after bootstrap: admin.conf, an identity of its own, or what it bootstrapped with."`
	AdminConf       string `option:"admin_conf" doc:"A kubeconfig of your own to mount, as a path or a file name in /etc/kubernetes. It wins over the credentials policy."`
	CertificateDays int64  `option:"certificate_days" range:"1,36500" doc:"The lifetime of the scoped certificate. Unset means as long as the CA."`

	State                string `option:"state" once:"true" default:"present" choices:"present,absent" doc:"With absent, kube-vip and all that this module created are taken away."`
	Force                bool   `option:"force" once:"true" default:"false" doc:"Remove kube-vip, or write all nodes at once, although the API goes down. Also overrules the network and release checks."`
	RolloutTimeout       int64  `option:"rollout_timeout" once:"true" default:"120" range:"0,3600" doc:"Seconds to wait for each node's new pod. With 0 all nodes are written at once and nothing is verified."`
	RolloutStableSeconds int64  `option:"rollout_stable_seconds" once:"true" default:"5" range:"1,600" doc:"Seconds that a new pod must run without a restart."`
	BestEffort           bool   `option:"best_effort" once:"true" default:"false" doc:"Warn and go on where the cluster's state allows no safe rollout or handover. The wiring sets this where kubespray's work may be the repair."`
	HandoverFrom         string `option:"handover_from" once:"true" doc:"The node that a handover moves the VIP away from. Unset means the present holder."`
	HandoverTo           string `option:"handover_to" once:"true" doc:"The node that a handover gives the VIP to. Unset means the best one that is able."`

	Dest        string `option:"dest" var:"-" doc:"The manifest's path. Unset means kube-vip.yml in the manifest directory. A kube-vip that runs from another file there keeps that file."`
	Mode        string `option:"mode" var:"-" default:"0640" doc:"The manifest's mode, in octal."`
	ManifestDir string `option:"manifest_dir" var:"kube_manifest_dir" default:"/etc/kubernetes/manifests" doc:"The kubelet's directory of static pods."`
	CertDir     string `option:"cert_dir" var:"kube_cert_dir" default:"/etc/kubernetes/pki" doc:"The directory of the cluster's CA."`
	NodeRoot    string `option:"node_root" once:"true" doc:"A directory that stands for the node's root, for trials and image builds."`

	InventoryHostname     string         `option:"inventory_hostname" var:"inventory_hostname" doc:"This host's name in the inventory."`
	NodeName              string         `option:"node_name" var:"kube_override_hostname" doc:"The Node's name. Unset means the inventory name."`
	NodeIP                string         `option:"node_ip" var:"ip" for:"advice" doc:"The node's own address, the default BGP router id."`
	Group                 string         `option:"group" once:"true" default:"kube_control_plane" doc:"The inventory's group of control planes."`
	ControlPlaneHosts     []string       `option:"control_plane_hosts" var:"-" doc:"The control planes in inventory order. The role passes the hosts of the group."`
	ControlPlaneAddresses map[string]any `option:"control_plane_addresses" var:"-" once:"true" doc:"For each control plane, its ip, access_ip and ansible_host. The role passes them."`
	FirstControlPlane     string         `option:"first_control_plane" var:"first_kube_control_plane" doc:"The host that runs kubeadm init. Unset means the first control plane."`
	InitNode              bool           `option:"init_node" var:"-" doc:"Whether this node runs kubeadm init, where there is no inventory to tell."`
	KubeVersion           string         `option:"kube_version" var:"kube_version" doc:"The Kubernetes version. Unset counts as recent."`
	SuperAdminConfExists  bool           `option:"super_admin_conf_exists" var:"-" once:"true" doc:"Whether super-admin.conf exists. Unset means look at the node."`
	KubeletConfigExists   bool           `option:"kubelet_config_exists" var:"-" once:"true" doc:"Whether /var/lib/kubelet/config.yaml exists, the sign that kubeadm has run. Unset means look at the node."`

	APIServerPort         int64          `option:"apiserver_port" var:"kube_apiserver_port" default:"6443" range:"1,65535" env:"port" doc:"The port of the node's API server."`
	APIServerBindAddress  string         `option:"apiserver_bind_address" var:"kube_apiserver_bind_address" doc:"The address that the API server listens on. Unset means all."`
	LoadbalancerAPIServer map[string]any `option:"loadbalancer_apiserver" var:"loadbalancer_apiserver" env:"lb_port" for:"balancer" doc:"The cluster's endpoint, as address and port."`
	ExternalCAMode        bool           `option:"external_ca_mode" var:"kube_external_ca_mode" default:"false" for:"advice" doc:"Whether the CA's key is kept off the nodes."`
	ProxyMode             string         `option:"proxy_mode" var:"kube_proxy_mode" for:"advice" doc:"The mode of kube-proxy. Unset skips the checks on kube-proxy."`
	ProxyStrictARP        bool           `option:"proxy_strict_arp" var:"kube_proxy_strict_arp" for:"advice" doc:"Whether kube-proxy uses strict ARP, which ARP mode needs beside IPVS."`
	ProxyRemove           bool           `option:"proxy_remove" var:"kube_proxy_remove" default:"false" for:"advice" doc:"Whether the cluster runs without kube-proxy."`
	ProxyExcludeCIDRs     []string       `option:"proxy_exclude_cidrs" var:"kube_proxy_exclude_cidrs" for:"advice" doc:"The ranges whose IPVS rules kube-proxy leaves alone."`
	InitPhasesSkip        []string       `option:"init_phases_skip" var:"kubeadm_init_phases_skip" for:"advice" doc:"The phases that kubeadm init skips. With addon/kube-proxy there is no kube-proxy."`

	ServiceAddresses     []string       `option:"service_addresses" var:"kube_service_addresses" for:"advice" doc:"The range of the Services' cluster IPs, which must not hold the VIP."`
	ServiceAddressesIPv6 []string       `option:"service_addresses_ipv6" var:"kube_service_addresses_ipv6" for:"advice" doc:"The same for IPv6."`
	PodsSubnet           []string       `option:"pods_subnet" var:"kube_pods_subnet" for:"advice" doc:"The range of the pods' addresses, which must not hold the VIP."`
	PodsSubnetIPv6       []string       `option:"pods_subnet_ipv6" var:"kube_pods_subnet_ipv6" for:"advice" doc:"The same for IPv6."`
	MetalLBEnabled       bool           `option:"metallb_enabled" var:"metallb_enabled" default:"false" for:"advice" doc:"Whether the cluster has MetalLB."`
	MetalLBConfig        map[string]any `option:"metallb_config" var:"metallb_config" for:"advice" secret:"true" once:"true" doc:"MetalLB's settings. Only the ranges of address_pools are read."`
	MetalLBIPRange       []string       `option:"metallb_ip_range" var:"metallb_ip_range" for:"advice" doc:"MetalLB's ranges, as older inventories give them."`

	KubesprayVersion       string   `option:"kubespray_version" var:"-" for:"advice" once:"true" doc:"The release of the kubespray that runs the role, which passes it. Unset skips the checks of kubespray's inventory."`
	RunTags                []string `option:"run_tags" var:"ansible_run_tags" for:"advice" once:"true" doc:"The tags of the run. They tell whether kubespray goes on to its other tasks."`
	EndpointName           string   `option:"endpoint_name" var:"apiserver_loadbalancer_domain_name" for:"advice" once:"true" doc:"The host that kubespray gives kubeadm as the cluster's endpoint."`
	KubeletHardening       bool     `option:"kubelet_hardening" var:"kubelet_systemd_hardening" default:"false" for:"advice" once:"true" doc:"Whether systemd limits the addresses that the kubelet may talk to."`
	KubeletSecureAddresses string   `option:"kubelet_secure_addresses" var:"kubelet_secure_addresses" for:"advice" once:"true" doc:"Those addresses, which must include the VIP."`
	NetworkPlugin          string   `option:"network_plugin" var:"kube_network_plugin" for:"advice" once:"true" doc:"The cluster's network plugin."`
	IPv6Stack              bool     `option:"ipv6_stack" var:"ipv6_stack" default:"false" for:"advice" once:"true" doc:"Whether the pods get IPv6 addresses."`
	CalicoIPMethod         string   `option:"calico_ip_method" var:"calico_ip_auto_method" for:"advice" once:"true" doc:"How Calico finds a node's address. It must not find the VIP."`
	CalicoIP6Method        string   `option:"calico_ip6_method" var:"calico_ip6_auto_method" for:"advice" once:"true" doc:"The same for IPv6."`

	Step          string         `option:"step" var:"-" once:"true" default:"apply" choices:"apply,plan,turn,finish,change,restore,status,claim,handover,survey,forget,import,merge,forecast" doc:"With apply the node is changed, verified and restored in one go. The role rolls out with plan, turn and finish. change is apply without storing the settings or taking rights away. handover moves what this node holds to another. forget deletes the RBAC of nodes that leave the cluster. import reads the variables off the running Pod, passwords included, and merge joins those of several nodes. With these two, status, claim, survey and forecast nothing changes."`
	ReuseSettings bool           `option:"reuse_settings" once:"true" default:"false" doc:"Take what is not given from the settings last applied on the node. The playbooks turn this on."`
	KeepDefaults  bool           `option:"keep_defaults" once:"true" default:"false" doc:"Limits reuse_settings to what neither the inventory nor -e supplied, such as kubespray's defaults. The playbook apply turns this on."`
	Peers         map[string]any `option:"peers" var:"-" once:"true" doc:"For each other control plane, whether it is joined, fresh or unreachable. The role asks when it matters."`
	Relay         map[string]any `option:"relay" var:"-" once:"true" doc:"What the role carries from one call to the next. Its content may change with any release."`
	Backup        string         `option:"backup" var:"-" once:"true" doc:"The backup that the restore step brings back, as the change step returned it."`
}
