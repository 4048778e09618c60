---
version: 1.2.3
arp_enabled: false
bgp_enabled: true
node_ip: 192.0.2.11
bgp_peeraddress: 192.0.2.1
bgp_peerpass: 'pa$$ "word"'
bgppeers: [{address: "2001:db8::1", as: 64512, password: $(port)}]
control_plane_health_check_address: https://127.0.0.1:6443/readyz
