---
# kubevip_result is registered, not a fact, so it is never from an earlier run.
# kubeadm upgrade renews the kubeconfigs, which ends a final state.
- name: Move kube-vip to its final credentials
  ansible.builtin.include_tasks: main.yml
  # The defaults of kubespray's node role are out of scope here, so the settings last applied fill in.
  vars: {kube_vip_reuse_settings: true}
  when:
    - kubevip_result.final is not defined or upgrade_cluster_setup | default(false) | bool
    - kube_vip_group in group_names
