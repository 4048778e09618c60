# Names that later releases have dropped, and one that this release does not have yet.
apiVersion: v1
kind: Pod
metadata: {name: kube-vip, namespace: kube-system}
spec:
  hostNetwork: true
  containers:
    - name: kube-vip
      image: plndr/kube-vip:v0.8.0
      args: [manager]
      env:
        - {name: cp_enable, value: "true"}
        - {name: dhcp_mode, value: dual}
        - {name: enableUPNP, value: "true"}
        - {name: vip_address, value: 192.0.2.100}
        - {name: vip_arp, value: "true"}
        - {name: vip_startleader, value: "true"}
        - {name: vip_subnet, value: /24}
