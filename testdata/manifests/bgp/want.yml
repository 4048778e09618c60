# Written by vipboot.kubevip. The next run undoes edits, and the kubelet runs any copy left in this directory.
apiVersion: v1
kind: Pod
metadata:
  name: kube-vip
  namespace: kube-system
  labels:
    k8s-app: kube-vip
    addonmanager.kubernetes.io/mode: Reconcile
spec:
  hostNetwork: true
  hostAliases:
    - ip: "127.0.0.1"
      hostnames: [kubernetes]
  priority: 2000001000
  priorityClassName: system-node-critical
  containers:
    - name: kube-vip
      image: "ghcr.io/kube-vip/kube-vip:v1.2.3"
      imagePullPolicy: "IfNotPresent"
      args:
        - manager
      env:
        - {name: "vip_nodename", value: "cp1"}
        - {name: "port", value: "6443"}
        - {name: "address", value: "127.0.0.100"}
        - {name: "vip_subnet", value: "32"}
        - {name: "dns_mode", value: "first"}
        - {name: "vip_interface", value: "lo"}
        - {name: "cp_enable", value: "true"}
        - {name: "cp_namespace", value: "kube-system"}
        - {name: "bgp_enable", value: "true"}
        - {name: "bgp_as", value: "65000"}
        - {name: "bgp_routerid", value: "192.0.2.11"}
        - {name: "bgp_peers", value: "[2001:db8::1]:64512:$$(port):false"}
        - {name: "bgp_peeraddress", value: "192.0.2.1"}
        - {name: "bgp_peeras", value: "65000"}
        - {name: "bgp_peerpass", value: "pa$$$$ \"word\""}
        - {name: "control_plane_health_check_address", value: "https://127.0.0.1:6443/readyz"}
        - {name: "control_plane_health_check_ca_path", value: "/etc/kubernetes/pki/ca.crt"}
        - {name: "control_plane_health_check_period_seconds", value: "5"}
        - {name: "control_plane_health_check_timeout_seconds", value: "3"}
        - {name: "control_plane_health_check_failure_threshold", value: "3"}
        - {name: "lb_fwdmethod", value: "local"}
      securityContext:
        capabilities:
          drop: [ALL]
          add: [NET_ADMIN, NET_RAW]
      volumeMounts:
        - {name: kubeconfig, mountPath: /etc/kubernetes/admin.conf, readOnly: true}
        - {name: health-check-ca, mountPath: "/etc/kubernetes/pki/ca.crt", readOnly: true}
  volumes:
    - name: kubeconfig
      hostPath:
        path: "/etc/kubernetes/super-admin.conf"
        type: File
    - name: health-check-ca
      hostPath:
        path: "/etc/kubernetes/pki/ca.crt"
        type: File
