---
# Not kept without a template of your own: the label "team", spec.dnsPolicy, the host alias "kubernetes" for "192.0.2.11", the container's readinessProbe, the mount "/usr/share/zoneinfo" and the right "SYS_TIME".
# kubespray applies k8s_image_pull_policy to its other pods too.
# kube_vip_image_tag ("latest") names no release, so the settings are made for v1.0.3. Set kube_vip_version to the image's release.
kube_vip_enabled: true
kube_vip_address: api.example.com
kube_vip_controlplane_enabled: true
kube_vip_arp_enabled: true
kube_vip_leaseduration: 15
kube_vip_renewdeadline: 10
kube_vip_retryperiod: 2
kube_vip_lb_enable: true
kube_vip_close_metrics_port: true
kube_vip_image_repo: ghcr.io/kube-vip/kube-vip-iptables
kube_vip_image_tag: latest
k8s_image_pull_policy: Always
kube_vip_extra_env:
  "TZ": "on"
kube_vip_extra_args:
  - "--debounceTime=1s"
kube_vip_resources:
  limits:
    memory: "256Mi"
loadbalancer_apiserver:
  address: api.example.com
  port: 443
