---
# Options on top of a sound ARP control plane, and the fields, refusal or warnings that they give.
# A case with neither "refused" nor "warns" must be silent. No message may hold "s3cret".
sound: {gives: {Image: "ghcr.io/kube-vip/kube-vip:v1.0.3", Mask: "32", First: "true", LeaderElectionEnabled: "true"}}

booleans as text: {given: {arp_enabled: " YES ", services_enabled: "off", cp_detect: 0}, gives: {ARPEnabled: "true", ServicesEnabled: "false"}}
numbers as text: {given: {leaseduration: " 15", renewdeadline: "10.0"}, gives: {Leaseduration: "15", Renewdeadline: "10"}}
empty is unset: {given: {leasename: "", cidr: null, leader_election_enabled: ""}, gives: {Leasename: plndr-cp-lock, LeaderElectionEnabled: "true"}}
choices in any case: {given: {lb_fwdmethod: Masquerade, image_pull_policy: never}, gives: {ImagePullPolicy: Never, Image: "ghcr.io/kube-vip/kube-vip-iptables:v1.0.3"}}
hosts as one string: {given: {control_plane_hosts: "cp2, cp1"}, gives: {First: "false"}}
arguments as one string: {given: {extra_args: "--a=1,2, --b"}, gives: {ExtraArgs: "[--a=1,2 --b]"}}
mode as a number: {given: {mode: 384}, gives: {FileMode: -rw-------}}
wrong types and absurd numbers:
  given: {arp_enabled: maybe, leaseduration: 5s, apiserver_port: 1e30, interface: [eth0], resources: 3, adress: x}
  refused: ['kube_vip_arp_enabled ("maybe")', kube_vip_leaseduration, kube_apiserver_port, kube_vip_interface, kube_vip_resources, Did you mean kube_vip_address]
a fault in an unused setting: {given: {local_as: none}, warns: [kube_vip_local_as]}
version that YAML has cut: {given: {kube_version: 1.3}, refused: [kube_version, quotes]}
version that is none: {given: {kube_version: stable}, refused: [kube_version]}
no position: {given: {control_plane_hosts: null}, refused: [control_plane_hosts]}
not a control plane: {given: {inventory_hostname: w1}, refused: [w1]}
hidden manifest: {given: {dest: /etc/kubernetes/manifests/.kube-vip.yml}, refused: [dest]}

tag wins over version: {given: {version: 0.8.0, image_tag: v0.9.1-corp.2}, gives: {MaskName: vip_subnet}}
tag with a digest: {given: {image_tag: "v0.8.10@sha256:ab12"}, gives: {MaskName: vip_cidr, Image: "ghcr.io/kube-vip/kube-vip:v0.8.10@sha256:ab12"}}
digest alone: {given: {version: 0.8.9, image_tag: "sha256:ab12"}, gives: {Release: v0.8.9, Image: "ghcr.io/kube-vip/kube-vip@sha256:ab12"}}
digest as kubespray joins it: {given: {version: 1.0.3, image_repo: "r.example:5000/kv@sha256", image_tag: ab12}, gives: {Image: "r.example:5000/kv@sha256:ab12"}}
opaque tag: {given: {image_tag: latest}, warns: [kube_vip_version]}
doubled v: {given: {version: v1.0.4, image_tag: vv1.0.4}, gives: {Image: "ghcr.io/kube-vip/kube-vip:v1.0.4"}}
tag in the repository: {given: {image_repo: "r.example/kv:v1"}, refused: [kube_vip_image_repo]}
v1.2.2: {given: {version: 1.2.2}, gives: {KubernetesAddr: "https://kubernetes:6443"}}
a later release: {given: {version: 1.9.0}, gives: {KubernetesAddr: "", MaskName: vip_subnet}}
too new but harmless: {given: {version: 0.6.4, cp_detect: true}, warns: [kube_vip_cp_detect, v0.7.0]}
too new: {given: {version: 1.1.2, control_plane_health_check_address: "http://127.0.0.1/"}, refused: [v1.2.0], warns: [only acts on a control-plane VIP under BGP]}

IPv6: {given: {address: "[2001:DB8::100]"}, gives: {Address: "2001:db8::100", Mask: "128"}}
IPv6 with a prefix: {given: {address: "2001:db8::100", cidr: /64}, gives: {Mask: "64"}}
IPv6 with services: {given: {address: "2001:db8::100", services_enabled: true}, gives: {Mask: "32,128"}}
IPv6 first: {given: {address: ["2001:db8::100", 192.0.2.100], cidr: "64,24"}, gives: {Mask: "24,64"}}
dual stack with one mask: {given: {address: "192.0.2.100, 2001:db8::100", cidr: 24}, gives: {Mask: "24,128"}}
dual stack on old BGP: {given: {address: "192.0.2.100,2001:db8::100", version: 0.8.9, arp_enabled: false, bgp_enabled: true, bgp_peeraddress: 192.0.2.1}, refused: [v0.9.0]}
name with both families: {given: {address: api.example.com, dns_mode: dual}, gives: {Mask: "32,128"}}
name by DDNS: {given: {address: api, dns_mode: dual, ddns_enabled: true}, gives: {Mask: "32"}}
letter in an address: {given: {address: 192.0.2.1O0}, refused: [kube_vip_address]}
three numbers: {given: {address: 192.0.100}, refused: [kube_vip_address]}
address with a port: {given: {address: "192.0.2.100:6443"}, refused: [kube_vip_address]}
multicast: {given: {address: 224.0.0.1}, refused: [kube_vip_address]}
prefix too long: {given: {cidr: 64}, refused: [kube_vip_cidr]}
auto with an address: {given: {cidr: auto}, refused: [kube_vip_cidr]}
auto for services: {given: {cidr: auto, address: null, controlplane_enabled: false, services_enabled: true}, gives: {Mask: auto}}
a node's address: {given: {control_plane_addresses: {cp1: {}, cp2: {access_ip: 192.0.2.100}}}, refused: [access_ip of cp2]}
the only node's address: {given: {control_plane_hosts: [cp1], control_plane_addresses: {cp1: {ip: 192.0.2.100}}}, warns: [ip of cp1]}
absent interface: {given: {services_interface: ens3}, refused: [ens3, "lo, eth0, eth1"]}
interface that is down: {given: {interface: eth2, address: 198.51.100.1}, warns: [down]}
subnet on another interface: {given: {address: 203.0.113.100}, warns: [kube_vip_interface to eth1]}

two modes on v1.0: {given: {table_enabled: true}, warns: [kube_vip_table_enabled]}
ARP and BGP on v1.1: {given: {version: 1.1.0, bgp_enabled: true, bgp_peeraddress: 192.0.2.1}, refused: [kube_vip_bgp_enabled]}
two modes on v1.2.2: {given: {version: 1.2.2, table_enabled: true}, refused: [kube_vip_table_enabled]}
table before v0.8.4: {given: {version: 0.8.3, arp_enabled: false, table_enabled: true}, refused: [v0.8.4]}
retry too slow: {given: {leaseduration: 9, renewdeadline: 6, retryperiod: 5}, refused: [kube_vip_retryperiod]}
lease name in capitals: {given: {leasename: My_Lock}, refused: [kube_vip_leasename]}
lease in a namespace before v1.1: {given: {leasename: other/lock}, refused: [v1.1.0]}

balancer follows the endpoint: {given: {lb_enable: true, loadbalancer_apiserver: {address: 192.0.2.100, port: "8443"}}, gives: {LBPort: "8443"}}
endpoint on another port: {given: {loadbalancer_apiserver: {address: 192.0.2.100, port: 8443}}, warns: [maps no ports]}
endpoint by name: {given: {loadbalancer_apiserver: {address: api.example.com}}}
no endpoint in kubespray: {given: {init_phases_skip: [addon/coredns]}, warns: [loadbalancer_apiserver]}
bound to all: {given: {apiserver_bind_address: "::"}, gives: {APIHost: 127.0.0.1}}
detection with a bound address: {given: {apiserver_bind_address: 192.0.2.11, cp_detect: true}, refused: [kube_vip_cp_detect], warns: [kube_apiserver_bind_address]}
metrics on the API's port: {given: {metrics_enabled: true, metrics_port: 6443}, refused: [kube_vip_metrics_port]}
health on the hidden metrics port: {given: {health_check_port: 2112}, refused: [kube_vip_close_metrics_port]}
health on the closed metrics port: {given: {health_check_port: 2112, close_metrics_port: true}}
strict ARP unknown: {given: {proxy_mode: ipvs}}
strict ARP unset in kubespray: {given: {proxy_mode: ipvs, init_phases_skip: [addon/coredns], loadbalancer_apiserver: {address: 192.0.2.100}}, refused: [kube_proxy_strict_arp]}
no kube-proxy: {given: {proxy_mode: ipvs, proxy_strict_arp: false, proxy_remove: true}}
VIP excluded from kube-proxy: {given: {proxy_mode: ipvs, lb_enable: true, proxy_exclude_cidrs: [192.0.2.0/24]}}
masquerade on the plain image: {given: {lb_enable: true, lb_fwdmethod: masquerade, image_repo: r.example/kube-vip}, warns: [iptables]}

router id from the node:
  given: &bgp {arp_enabled: false, bgp_enabled: true, bgppeers: "192.0.2.1:64512"}
  gives: {BGPRouterid: 192.0.2.11}
router id from an interface: {given: {<<: *bgp, bgp_routerinterface: eth1}, gives: {BGPRouterid: ""}}
router id that is IPv6: {given: {<<: *bgp, bgp_routerid: "2001:db8::1"}, refused: [kube_vip_bgp_routerid]}
peers as mappings:
  given: {<<: *bgp, bgppeers: [{address: "2001:db8::1", as: "64512", password: 123, multihop: "yes"}, "192.0.2.1:1"]}
  gives: {PeerList: "[2001:db8::1]:64512:123:true,192.0.2.1:1"}
colon in a listed password: {given: {<<: *bgp, bgppeers: [{address: 192.0.2.1, as: 1, password: "s3cret:1"}]}, refused: [kube_vip_bgp_peerpass]}
comma in a listed password: {given: {<<: *bgp, bgppeers: ["192.0.2.1:1:a,s3cret"]}, refused: [Peer 1]}
peer that YAML took for a mapping: {given: {<<: *bgp, bgppeers: [{"192.0.2.1:1:s3cret": false}]}, refused: [Peer 1]}
whole peer as the address: {given: {<<: *bgp, bgp_peeraddress: "192.0.2.1:1:s3cret"}, refused: [kube_vip_bgp_peeraddress]}
password keeps its spaces: {given: {<<: *bgp, bgp_peeraddress: 192.0.2.2, bgp_peerpass: " a "}, gives: {BGPPeerpass: " a "}}
password that YAML has changed: {given: {<<: *bgp, bgp_peeraddress: 192.0.2.2, bgp_peerpass: true}, refused: [quotes]}
health check trusts the cluster's CA:
  given: {<<: *bgp, version: 1.2.3, control_plane_health_check_address: "https://127.0.0.1:6443/readyz"}
  gives: {APICheckCAPath: /etc/kubernetes/pki/ca.crt}
health check under election:
  given: {<<: *bgp, version: 1.2.3, leader_election_enabled: true, control_plane_health_check_address: "https://kubernetes:6443/readyz"}
  warns: [withdraws its route but keeps the lease]

extra env is spelt for kube-vip:
  given: {extra_env: {lb_class_only: "yes", vip_leaseannotations: {a: b}, GOGC: 50}}
  gives: {Env: 'map[GOGC:50 lb_class_only:true vip_leaseannotations:{"a":"b"}]'}
extra env of the wrong type: {given: {extra_env: {vip_arpRate: 3s}}, refused: [vip_arpRate]}
extra env too new: {given: {extra_env: {vip_skipdad: true}}, refused: [v1.2.3]}
extra env that was dropped: {given: {extra_env: {enable_endpointslices: true}}, warns: [dropped]}
extra env that is managed: {given: {extra_env: {bgp_peerpass: s3cret, bgp_peers: [s3cret], vip_nodename: x}}, refused: [kube_vip_bgp_peerpass, kube_override_hostname]}
resources above their limit: {given: {resources: {requests: {memory: 1Gi}, limits: {memory: 64Mi}}}, refused: [more memory]}
resources with a wrong unit: {given: {resources: {requests: {memory: 32MB}}}, refused: [kube_vip_resources]}

an interface for each Service: {given: {services_enabled: true, services_interface: auto}}
an interface for each Service, too early: {given: {version: 0.8.2, services_interface: auto}, refused: [v0.8.3]}
no carrier: {given: {services_interface: eth3}, warns: [eth3, no carrier]}
a port with no effect: {given: {metrics_port: 9100, local_as: 65000}, warns: ["Without kube_vip_metrics_enabled, nothing uses kube_vip_metrics_port."]}
days with no effect: {given: {certificate_days: 30}, warns: [scoped]}
leases in another namespace: {given: {extra_env: {cp_namespace: vip}}}
a namespace that is none: {given: {extra_env: {cp_namespace: "../x"}}, refused: [cp_namespace]}

a mapping as JSON text: {given: {extra_env: '{"vip_arpRate": 1500, "vip_preserve_on_leadership_loss": false}'}, gives: {Env: "map[vip_arpRate:1500 vip_preserve_on_leadership_loss:false]"}}
lists as JSON text: {given: {extra_args: '["--log=-4"]', address: '["192.0.2.100", "2001:db8::100"]'}, gives: {ExtraArgs: "[--log=-4]", Address: "192.0.2.100,2001:db8::100"}}
a mapping as other text: {given: {extra_env: "{'bgp_multihop': s3cret"}, refused: [kube_vip_extra_env, no JSON]}
a placeholder: {given: {address: x.x.x.x}, refused: [kube_vip_address]}
half a placeholder: {given: {address: 10.0.X.Y}, refused: [kube_vip_address]}
a null that a template has made text: {given: {address: None}, refused: [kube_vip_address]}
a placeholder is quoted as typed: {given: {address: <VIP>}, refused: [<VIP>]}
a variable under the endpoint: {given: {loadbalancer_apiserver: {kube_vip_interface: eth1}}, warns: [kube_vip_interface, indented under loadbalancer_apiserver]}
a VIP in no subnet: {given: {address: 198.51.100.100}, warns: [No subnet of this node]}
two VIPs on two links: {given: {address: "192.0.2.100,203.0.113.100"}, warns: [one interface]}
an API address of one's own on v1.2.2: {given: {version: 1.2.2, extra_env: {kubernetes_addr: "192.0.2.11:6443"}}, gives: {KubernetesAddr: "", Env: "map[kubernetes_addr:192.0.2.11:6443]"}}
the same, nulled: {given: {version: 1.2.2, extra_env: {kubernetes_addr: null}}, gives: {KubernetesAddr: "https://kubernetes:6443"}}
a prefix on an old release: {given: {version: 0.6.4, cidr: 24}, gives: {LinkMask: /24}}
a prefix that vip_cidr sets: {given: {version: 0.8.5, cidr: 24}, gives: {LinkMask: ""}}
