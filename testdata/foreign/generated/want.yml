---
kube_vip_enabled: true
kube_vip_address: 127.0.0.100
kube_vip_interface: "lo"
kube_vip_controlplane_enabled: true
kube_vip_arp_enabled: true
kube_vip_leaseduration: 15
kube_vip_renewdeadline: 10
kube_vip_retryperiod: 2
kube_vip_image_repo: ghcr.io/kube-vip/kube-vip
kube_vip_image_tag: v1.2.3
