---
# Left out: dhcp_mode, which kube-vip v0.8.0 does not read.
kube_vip_enabled: true
kube_vip_address: 192.0.2.100
kube_vip_cidr: "24"
kube_vip_controlplane_enabled: true
kube_vip_arp_enabled: true
kube_vip_image_repo: plndr/kube-vip
kube_vip_image_tag: v0.8.0
kube_vip_extra_env:
  enableUPNP: true
