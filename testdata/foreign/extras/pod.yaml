apiVersion: v1
kind: Pod
metadata:
  name: kube-vip
  namespace: kube-system
  labels: {team: network}
spec:
  hostNetwork: true
  dnsPolicy: Default
  hostAliases: [{ip: 192.0.2.11, hostnames: [kubernetes]}]
  volumes:
    - {name: kubeconfig, hostPath: {path: /etc/kubernetes/super-admin.conf}}
    - {name: zones, hostPath: {path: /usr/share/zoneinfo}}
  containers:
    - name: kube-vip
      image: ghcr.io/kube-vip/kube-vip-iptables
      args: [manager, --debounceTime=1s, --prometheusHTTPServer=]
      resources: {limits: {memory: 0.25Gi}}
      readinessProbe: {tcpSocket: {port: 6443}}
      securityContext: {capabilities: {add: [NET_ADMIN, SYS_TIME]}}
      volumeMounts:
        - {name: kubeconfig, mountPath: /etc/kubernetes/admin.conf}
        - {name: zones, mountPath: /usr/share/zoneinfo}
      env:
        - {name: TZ, value: "on"}
        - {name: address, value: api.example.com}
        - {name: cp_enable, value: "true"}
        - {name: lb_enable, value: "true"}
        - {name: lb_port, value: "443"}
        - {name: vip_arp, value: "true"}
