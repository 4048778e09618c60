{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "kube-vip", "namespace": "kube-system"}, "spec": {
  "hostNetwork": true,
  "containers": [{"name": "kube-vip", "image": "ghcr.io/kube-vip/kube-vip:v1.0.4", "args": ["manager", "--peerPass", "s3cret{{ 1 }}$$"], "env": [
    {"name": "address", "value": "198.51.100.100"},
    {"name": "bgp_as", "value": "4200000001"},
    {"name": "bgp_enable", "value": "1"},
    {"name": "bgp_hold_time", "value": "12"},
    {"name": "bgp_peeraddress", "value": "192.0.2.3"},
    {"name": "bgp_peers", "value": "192.0.2.1:64501:s3cret:false,[2001:db8::1]:64502"},
    {"name": "bgp_routerid", "valueFrom": {"fieldRef": {"fieldPath": "status.hostIP"}}},
    {"name": "bgp_sourceip", "valueFrom": {"fieldRef": {"fieldPath": "status.hostIP"}}},
    {"name": "cp_enable", "value": "T"},
    {"name": "vip_leaderelection", "value": "TRUE"}
  ]}]
}}
