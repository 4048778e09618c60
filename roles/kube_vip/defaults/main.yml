---
# Every other default is the module's, so that none of kubespray's is shadowed.
kube_vip_group: kube_control_plane
