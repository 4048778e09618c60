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
      image: "ghcr.io/kube-vip/kube-vip:v1.2.2"
      imagePullPolicy: "IfNotPresent"
      args:
        - manager
      env:
        - {name: "vip_nodename", value: "cp1"}
        - {name: "port", value: "8443"}
        - {name: "kubernetes_addr", value: "https://kubernetes:8443"}
        - {name: "address", value: "127.0.0.100"}
        - {name: "vip_subnet", value: "32"}
        - {name: "dns_mode", value: "first"}
        - {name: "vip_interface", value: "lo"}
        - {name: "vip_arp", value: "true"}
        - {name: "cp_enable", value: "true"}
        - {name: "cp_namespace", value: "kube-system"}
        - {name: "vip_leaderelection", value: "true"}
        - {name: "vip_leasename", value: "plndr-cp-lock"}
        - {name: "vip_leaseduration", value: "5"}
        - {name: "vip_renewdeadline", value: "3"}
        - {name: "vip_retryperiod", value: "1"}
        - {name: "lb_fwdmethod", value: "local"}
      securityContext:
        capabilities:
          drop: [ALL]
          add: [NET_ADMIN, NET_RAW]
      volumeMounts:
        - {name: kubeconfig, mountPath: /etc/kubernetes/admin.conf, readOnly: true}
  volumes:
    - name: kubeconfig
      hostPath:
        path: "/etc/kubernetes/admin.conf"
        type: File
