---
# Options on top of a sound ARP control plane, and what the checks against the world say of them.
# The node has 192.0.2.11/24 and the gateway 192.0.2.1. A case with neither "refused" nor "warns" must be silent.
sound: {}

gateway: {given: {address: 192.0.2.1}, refused: [kube_vip_address, gateway]}
broadcast: {given: {address: 192.0.2.255}, refused: [broadcast address of 192.0.2.0/24]}
network: {given: {address: 192.0.2.0}, refused: [network address]}
an end of a link between two: {given: {address: 203.0.113.1}}
the last address of another network: {given: {address: 198.51.100.255}}
localhost: {given: {address: 127.0.0.1}, refused: [own]}
localhost in IPv6: {given: {address: "::1"}, refused: [own]}
a worker: {given: {address: 192.0.2.21}, refused: [worker]}
the pods' range: {given: {pods_subnet: "10.0.0.0/8, 192.0.2.96/28"}, refused: [kube_pods_subnet (192.0.2.96/28)]}
the Services' range: {given: {address: "192.0.2.100,2001:db8::100", service_addresses_ipv6: "2001:db8::/116"}, refused: [kube_service_addresses_ipv6]}
a range, with no control plane: {given: {controlplane_enabled: false, services_enabled: true, pods_subnet: 192.0.2.0/24}}
a pool of MetalLB:
  given: {metallb_enabled: true, metallb_config: {address_pools: {main: {ip_range: [192.0.2.90 - 192.0.2.110]}}, layer3: {password: s3cret}}}
  warns: [pool 192.0.2.90 - 192.0.2.110]
a pool beside the VIP: {given: {metallb_enabled: true, metallb_ip_range: [192.0.2.101-192.0.2.110, "2001:db8::/64"]}}
two that serve Services: {given: {metallb_enabled: true, services_enabled: true}, warns: [metallb_enabled, kube_vip_services_enabled]}
two that serve a class each: {given: {metallb_enabled: true, services_enabled: true, extra_args: --lbClassOnly}}

no MAC address: {given: {interface: wg0}, warns: [wg0 has no MAC]}
no MAC address, under BGP: {given: &bgp {arp_enabled: false, bgp_enabled: true, bgp_peeraddress: 192.0.2.1, interface: wg0}}
InfiniBand: {given: {interface: ib0}, warns: [v1.2.2]}
InfiniBand, later: {given: {interface: ib0, version: 1.2.2}}
several paths: {multipath: true, refused: [kube_vip_interface, v1.0.4]}
several paths, later: {multipath: true, given: {version: 1.0.4}}
several paths, and an interface: {multipath: true, given: {interface: eth0}}

BGP and a name: {given: {<<: *bgp, address: api.example.com}, refused: [kube_vip_address, v1.0.4]}
BGP and a name, elected: {given: {<<: *bgp, address: api.example.com, leader_election_enabled: true}}
BGP and a name, later: {given: {<<: *bgp, address: api.example.com, version: 1.0.4}}
BGP alone: {given: {<<: *bgp, version: 1.1.0}, refused: [v1.1.1]}
BGP with Services by a flag: {given: {<<: *bgp, version: 1.1.0, extra_args: --services}}
the balancer of v0.7.0: {given: {version: 0.7.0, lb_enable: true}, refused: [v0.7.1]}
the balancer of v0.8.5: {given: {version: 0.8.5, extra_args: --enableLoadBalancer}, refused: [kube_vip_lb_enable, v0.8.6]}
the balancer in between: {given: {version: 0.8.4, lb_enable: true}}
the balancer for IPv6: {given: {version: 0.7.2, lb_enable: true, address: "2001:db8::100"}, warns: [v0.8.0]}
both families: {given: {version: 0.8.4, address: "192.0.2.100,2001:db8::100"}, refused: [v0.8.5]}
both families by a name: {given: {version: 0.7.0, address: api.example.com, dns_mode: dual}, refused: [v0.8.5]}
a table for both: {given: {arp_enabled: false, table_enabled: true, services_enabled: true, version: 1.0.4}, refused: [v1.1.0]}
DHCP in v0.7: {given: {version: 0.7.2, address: api.example.com, ddns_enabled: true}, warns: [v0.8.0]}
DHCP in v0.9: {given: {version: 0.9.2, address: api.example.com, ddns_enabled: true}, warns: [v1.0.2]}
detection over IPv6: {given: {version: 0.8.2, address: "2001:db8::100", cp_detect: true}, warns: [v0.8.3]}
the health port: {given: {version: 1.1.0, health_check_port: 9989}, warns: [kube_vip_health_check_port, No release has a fix]}
the health port, earlier: {given: {version: 1.0.4, health_check_port: 9989}}
a release that only the version names: {given: {<<: *bgp, version: 1.1.0, image_tag: stable}, refused: [v1.1.1]}

a flag that no release has: {given: {extra_args: --nonsense=s3cret}, warns: [no flag --nonsense]}
a flag of a later release: {given: {extra_args: --loseLeadership}, warns: [no flag --loseLeadership]}
a flag that loses: {given: {extra_args: --leaseDuration 9}, warns: [--leaseDuration, kube_vip_leaseduration]}
a flag for the generator: {given: {<<: *bgp, extra_args: "--bgppeers=192.0.2.2:1:s3cret"}, warns: [--bgppeers has no effect]}
a file by a variable: {given: {extra_env: {config_file: /vip.yml}}, warns: [config_file has no effect]}
a file by a flag: {given: {extra_args: --config-file /vip.yml}, warns: [does not mount]}
etcd: {given: {extra_args: --leaderElectionType etcd}, warns: [no Lease]}
iptables: {given: {extra_args: --onlyAllowTrafficServicePorts}, warns: [kube-vip-iptables]}
iptables in its image: {given: {extra_env: {enable_service_security: true}, image_repo: ghcr.io/kube-vip/kube-vip-iptables}}
a proxy: {given: {extra_env: {https_proxy: "http://u:s3cret@192.0.2.3:3128", NO_PROXY: 127.0.0.1}}, warns: [kubernetes to NO_PROXY]}
a proxy that is passed by: {given: {extra_env: {HTTPS_PROXY: "192.0.2.3:3128", no_proxy: "a, kubernetes"}}}
an old level: {given: {extra_env: {vip_loglevel: 5}}, warns: [-4 for debug]}
a new level: {given: {version: 0.8.9, extra_env: {vip_loglevel: 0}}, warns: [5 for debug]}
a level that fits: {given: {extra_env: {vip_loglevel: -4}}}
peers that never listen:
  given: {<<: *bgp, bgp_peeraddress: 192.0.2.12, control_plane_addresses: {cp2: {ip: 192.0.2.12}}}
  warns: [never listens]
a router among them: {given: {<<: *bgp, bgppeers: "192.0.2.12:1", control_plane_addresses: {cp2: {ip: 192.0.2.12}}}}

a health check that leaks: {given: &checked {<<: *bgp, version: 1.2.3, control_plane_health_check_address: "https://kubernetes:6443/readyz"}, warns: [leaks memory]}
a label that is never set: {given: {enable_node_labeling: true}, warns: [kube_vip_enable_node_labeling, v1.2.0]}
a label from the Services' holder: {given: {enable_node_labeling: true, services_enabled: true}}
one lease for both: {given: {services_enabled: true, svc_leasename: plndr-cp-lock}, warns: [kube_vip_svc_leasename, v1.1.0]}
one lease for both, later: {given: {services_enabled: true, svc_leasename: plndr-cp-lock, version: 1.1.0}}

a VIP of a family that no peer has: {given: &six {<<: *bgp, address: "2001:db8::100"}, refused: [kube_vip_bgppeers, never be announced]}
the same, with both families in one session: {given: {<<: *six, extra_env: {mpbgp_nexthop: fixed, mpbgp_ipv6: "2001:db8::11"}}}
the same, with a peer by its interface: {given: {<<: *six, version: 1.2.3, bgppeers: "unnumbered:eth0"}}
a peer beside itself: {given: {<<: *bgp, bgppeers: "192.0.2.1:65000:s3cret"}, refused: [twice, kube_vip_bgp_peeraddress]}
a peer twice in the list: {given: {<<: *bgp, bgppeers: "192.0.2.2:1,192.0.2.2:2"}, refused: [192.0.2.2 is given twice]}
a peer that is the VIP: {given: {<<: *bgp, bgppeers: "192.0.2.100:1"}, refused: [kube_vip_address itself]}
a peer that lacks a colon: {given: {<<: *bgp, bgppeers: "192.0.2.2:1:false"}, warns: [Peer 1 of kube_vip_bgppeers, two colons]}
a password that is meant: {given: {<<: *bgp, bgppeers: "192.0.2.2:1:false:false"}}
a peer that is far away: {given: {<<: *bgp, bgppeers: "198.51.100.1:1"}, warns: [multihop]}
the same, with multihop or in our AS: {given: {<<: *bgp, bgppeers: "198.51.100.1:1::true,198.51.100.2:65000"}}
a next hop with no address: {given: {<<: *bgp, extra_env: {mpbgp_nexthop: fixed}}, refused: [mpbgp_ipv4]}
a next hop with a bad address: {given: {<<: *bgp, extra_env: {mpbgp_nexthop: fixed, mpbgp_ipv4: x}}, refused: [mpbgp_ipv4]}
a next hop of no kind: {given: {<<: *bgp, extra_env: {mpbgp_nexthop: auto}}, refused: [auto_sourceip]}
a next hop with no source address: {given: {<<: *bgp, extra_env: {mpbgp_nexthop: auto_sourceip}}, refused: [kube_vip_bgp_sourceip]}
a next hop with no source interface: {given: {<<: *bgp, extra_env: {mpbgp_nexthop: auto_sourceif}}, refused: [kube_vip_bgp_sourceif]}
a hold time that BGP lacks: {given: {<<: *bgp, extra_env: {bgp_hold_time: 2}}, refused: [bgp_hold_time]}
a router id of zero: {given: {<<: *bgp, bgp_routerid: 0.0.0.0}, refused: [kube_vip_bgp_routerid]}
a router interface with no address: {given: {<<: *bgp, bgp_routerinterface: lo}, refused: [kube_vip_bgp_routerinterface]}
a router interface with one: {given: {<<: *bgp, bgp_routerinterface: eth0}}
another node's source address: {given: {<<: *bgp, bgp_sourceip: 192.0.2.12}, refused: [no address of this node]}
a source address of another family: {given: {<<: *bgp, bgp_sourceip: "2001:db8::11"}, refused: [family of kube_vip_bgp_sourceip]}
the node's source address: {given: {<<: *bgp, bgp_sourceip: 192.0.2.11}}

IPv6 is off: {given: {interface: old0, address: "2001:db8::100"}, refused: [IPv6 is disabled on old0]}
a name that DNS lacks: {given: {address: absent.example.com}, refused: [no such name]}
a name that DHCP will add: {given: {address: absent.example.com, ddns_enabled: true}}
a name that DNS is silent about: {given: {address: slow.example.com}}
the API server's port: {apiserver: {secure-port: "8443"}, warns: [kube_apiserver_port to 8443]}
the API server's address: {apiserver: {bind-address: 192.0.2.11}, warns: [listens only on 192.0.2.11]}
an API server as expected: {apiserver: {secure-port: "6443", bind-address: "::", anonymous-auth: "false"}}
a health check that is denied: {given: *checked, apiserver: {anonymous-auth: "false"}, refused: [anonymous], warns: [leaks]}

a tag with no v: {given: {image_tag: 1.0.3}, refused: [kube_vip_image_tag, Write v1.0.3]}
the same in a mirror: {given: {image_tag: 1.0.3, image_repo: mirror.example/kube-vip/kube-vip}, warns: [Write v1.0.3]}
the same in an image of one's own: {given: {image_tag: 1.0.3, image_repo: mirror.example/vip}}
a limit in millibytes: {given: {resources: {limits: {memory: 64m}}}, refused: [kube_vip_resources, 64Mi]}
a request in bytes: {given: {resources: {requests: {memory: 64}}}, warns: [64Mi]}
cores in megabytes: {given: {resources: {requests: {cpu: 100M}}}, refused: [100m]}
a flag and its value in one word: {given: {<<: *bgp, extra_args: [--peerPass s3cret]}, refused: [--peerPass=VALUE]}
the same with a colon: {given: {<<: *bgp, extra_args: ["--peerPass:s3cret"]}, refused: [--peerPass=VALUE]}
a flag with one dash: {given: {<<: *bgp, extra_args: [-peerPass=s3cret]}, refused: [one dash]}

kubespray: {given: &spray {kubespray_version: 2.30.0, loadbalancer_apiserver: {address: 192.0.2.100}, endpoint_name: 192.0.2.100}}
two addresses in one text: {given: &text {<<: *spray, address: "192.0.2.100,2001:db8::100"}, refused: [YAML list], always: true}
the same, with none of kubespray's other tasks: {given: {<<: *text, run_tags: [kube-vip]}, refused: [YAML list]}
two addresses in a list: {given: &list {<<: *spray, address: [192.0.2.100, "2001:db8::100"]}}
a list for an older kubespray: {given: {<<: *list, kubespray_version: 2.27.1}, refused: [v2.30.0, deleted], always: true}
an address in brackets: {given: {<<: *spray, address: [192.0.2.100, "[2001:db8::100]"]}, refused: [brackets], always: true}
a stray space: {given: &padded {<<: *spray, address: "192.0.2.100 "}, warns: [stray space]}
the same where kubespray does not validate: {given: {<<: *padded, kubespray_version: 2.27.1}, refused: [stray space, deleted], always: true}
a list as the endpoint: {given: {<<: *list, loadbalancer_apiserver: {address: [192.0.2.100, "2001:db8::100"]}}, refused: [Name one], always: true}
an IPv6 endpoint: {given: {<<: *list, endpoint_name: "2001:db8::100"}, refused: [apiserver_loadbalancer_domain_name]}
localhost as the endpoint: {given: {<<: *spray, endpoint_name: localhost}, warns: [loadbalancer_apiserver_localhost]}
a name that v2.29 leaves out of the hosts file:
  given: &named {<<: *spray, kubespray_version: 2.29.1, endpoint_name: lb-apiserver.kubernetes.local}
  refused: [apiserver_loadbalancer_domain_name]
  always: true
a name that v2.28 puts there: {given: {<<: *named, kubespray_version: 2.28.1}}
an endpoint that DNS lacks: {given: {<<: *spray, endpoint_name: absent.example.com}, refused: [does not resolve], always: true}
an endpoint that DNS has: {given: {<<: *spray, endpoint_name: api.example.com}}
a hardened kubelet:
  given: &hardened {<<: *spray, kubelet_hardening: true, kubelet_secure_addresses: localhost link-local 192.0.2.11}
  refused: [Add 192.0.2.100 to kubelet_secure_addresses]
  always: true
one that uses a local proxy: {given: {<<: *hardened, endpoint_name: localhost}, warns: [loadbalancer_apiserver_localhost]}
one that may reach the subnet: {given: {<<: *hardened, kubelet_secure_addresses: localhost 192.0.2.0/24}}
one that may reach the VIP: {given: {<<: *hardened, kubelet_secure_addresses: localhost 192.0.2.100}}
Calico and IPv6: {given: &calico {<<: *list, network_plugin: calico, ipv6_stack: true}, warns: [calico_ip6_auto_method]}
Calico by the Node's address: {given: {<<: *calico, calico_ip6_method: kubernetes-internal-ip}}
Calico by an interface: {given: {<<: *spray, network_plugin: calico, calico_ip_method: interface=eth0}, warns: [calico_ip_auto_method]}
