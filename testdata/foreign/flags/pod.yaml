# Another name and namespace, an image that a mirror has renamed, and flags that variables override.
apiVersion: v1
kind: Pod
metadata: {name: api-address}
spec:
  hostNetwork: true
  volumes: [{name: config, hostPath: {path: /srv/vip}}]
  containers:
    - {name: shipper, image: registry.example/logs:2}
    - name: vip
      image: registry.example:5000/net/failover:v0.9.1@sha256:ab12
      command: [/kube-vip, manager, --arp, --controlplane=true]
      args: [--address, $(VIP), -n, leases, --port=8443, --leaseDuration, "9", --prometheusHTTPServer, "127.0.0.1:9100", --log, "-4", --services]
      volumeMounts: [{name: config, mountPath: /etc/kubernetes}]
      env:
        - {name: VIP, value: "2001:db8::100"}
        - {name: vip_leaseduration, value: "7"}
        - {name: vip_subnet, value: "32,64"}
        - {name: svc_election, value: "true"}
