# The shape that kube-vip's generator gives, with a node's name from the kubelet.
apiVersion: v1
kind: Pod
metadata: {name: kube-vip, namespace: kube-system}
spec:
  hostNetwork: true
  hostAliases: [{ip: 127.0.0.1, hostnames: [kubernetes]}]
  volumes: [{name: kubeconfig, hostPath: {path: /etc/kubernetes/admin.conf}}]
  containers:
    - name: kube-vip
      image: ghcr.io/kube-vip/kube-vip:v1.2.3
      args: [manager]
      volumeMounts: [{name: kubeconfig, mountPath: /etc/kubernetes/admin.conf}]
      securityContext: {capabilities: {add: [NET_ADMIN, NET_RAW], drop: [ALL]}}
      env:
        - {name: address, value: 127.0.0.100}
        - {name: cp_enable, value: "true"}
        - {name: cp_namespace, value: kube-system}
        - {name: dhcp_mode, value: ipv4}
        - {name: prometheus_server, value: ":2112"}
        - {name: vip_arp, value: "true"}
        - {name: vip_interface, value: lo}
        - {name: vip_leaderelection, value: "true"}
        - {name: vip_nodename, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
