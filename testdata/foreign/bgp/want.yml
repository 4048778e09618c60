---
# Not kept: bgp_sourceip, which is "<from the kubelet: status.hostIP>". Decide it with kube_vip_bgp_sourceip.
kube_vip_enabled: true
kube_vip_address: 198.51.100.100
kube_vip_controlplane_enabled: true
kube_vip_bgp_enabled: true
kube_vip_leader_election_enabled: true
kube_vip_local_as: 4200000001
kube_vip_bgp_peeraddress: 192.0.2.3
kube_vip_bgp_peerpass: !unsafe "s3cret{{ 1 }}$"
kube_vip_bgppeers:
  - "192.0.2.1:64501:s3cret:false"
  - "[2001:db8::1]:64502"
kube_vip_image_repo: ghcr.io/kube-vip/kube-vip
kube_vip_image_tag: v1.0.4
kube_vip_extra_env:
  bgp_hold_time: 12
