---
# Private. A fresh node has no kubeconfig yet, so it learns of an existing cluster from the other control planes.
- name: Ask the other control planes what they run
  vipboot.kubevip.kubevip_manifest: {_step: ask_peer, inventory_hostname: "{{ kubevip_host }}"}
  delegate_to: "{{ kubevip_host }}"
  loop: "{{ groups[kube_vip_group] | reject('eq', inventory_hostname) | list }}"
  loop_control: {loop_var: kubevip_host}
  register: kubevip_peers

- name: Write the kube-vip manifest
  vipboot.kubevip.kubevip_manifest: {_step: apply_beside_peers}
  register: kubevip_result
