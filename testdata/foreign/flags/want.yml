---
# Not kept without a template of your own: the Pod's name "default/api-address", the container "shipper" and the mount "/etc/kubernetes".
# kube-vip v0.9.1 does not read VIP in kube_vip_extra_env. Remove it, unless the image is a build of your own.
kube_vip_enabled: true
kube_vip_address: "2001:db8::100"
kube_vip_cidr: "32,64"
kube_vip_controlplane_enabled: true
kube_vip_arp_enabled: true
kube_vip_services_enabled: true
kube_vip_leaseduration: 7
kube_vip_image_repo: "registry.example:5000/net/failover"
kube_vip_image_tag: "v0.9.1@sha256:ab12"
kube_vip_extra_env:
  "VIP": "2001:db8::100"
  cp_namespace: leases
  vip_loglevel: -4
kube_vip_extra_args:
  - "--prometheusHTTPServer=127.0.0.1:9100"
kube_vip_admin_conf: /srv/vip/admin.conf
kube_apiserver_port: 8443
