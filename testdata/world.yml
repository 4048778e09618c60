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
