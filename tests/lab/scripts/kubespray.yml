---
# What a lab needs of kubespray's own variables. mirror.go adds the downloads.

# The nodes share a kernel, whose swap, modules and memory cgroup are not theirs.
kubelet_fail_swap_on: false
kubelet_swap_behavior: NoSwap
kubelet_cgroup_driver: cgroupfs
kubelet_kubelet_cgroups: '""'
kubelet_kubelet_cgroups_cgroupfs: '""'
kubelet_runtime_cgroups: ""
kubelet_runtime_cgroups_cgroupfs: ""
kubelet_custom_flags: [--enforce-node-allocatable=]
kubelet_make_iptables_util_chains: false
kubelet_image_gc_high_threshold: 100
kubelet_config_extra_args: {cgroupsPerQOS: false, oomScoreAdj: 0, localStorageCapacityIsolation: false}
eviction_hard: {nodefs.available: 0%, nodefs.inodesFree: 0%, imagefs.available: 0%}
kubeadm_ignore_preflight_errors: [all]
sysctl_ignore_unknown_keys: true
containerd_use_systemd_cgroup: false
containerd_disable_apparmor: true
containerd_disable_hugetlb_controller: true
containerd_base_runtime_spec_rlimit_nofile: 4096
# The template for containerd 1 reads keys that the default lacks.
containerd_runc_runtime:
  {name: runc, type: io.containerd.runc.v2, engine: "", root: "", base_runtime_spec: cri-base.json, options: {SystemdCgroup: "false"}}
# The second setting has no variable, and belongs in the same table as the first.
containerd_max_container_log_line_size: "16384\nrestrict_oom_score_adj = true"

# The kernel may lack IPVS, and the size of its conntrack table is not the nodes' to set.
kube_proxy_mode: iptables
kube_proxy_conntrack_max_per_core: 0

# There are no images for these. containerd.conf sets the bridge plugin up instead.
kube_network_plugin: cni
dns_mode: none
kubeadm_scale_down_coredns_enabled: false
resolvconf_mode: none
enable_nodelocaldns: false
loadbalancer_apiserver_localhost: false
image_command_tool: crictl

auto_renew_certificates: true
# All members share one disk, so each copy of a program would stall them together.
etcd_extra_vars: "{{ {'unsafe-no-fsync' if etcd_deployment_type == 'kubeadm' else 'ETCD_UNSAFE_NO_FSYNC': 'true'} }}"
reset_restart_network: false
skip_confirmation: true
reset_confirmation: true
