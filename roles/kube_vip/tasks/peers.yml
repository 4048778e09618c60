---
- name: Ask the other control planes whether there already is a cluster
  vipboot.kubevip.kubevip_membership:
    node_root: "{{ hostvars[kubevip_peer].kube_vip_node_root | default('') }}"
  delegate_to: "{{ kubevip_peer }}"
  loop: "{{ groups[kube_vip_group] | reject('eq', inventory_hostname) | list }}"
  loop_control:
    loop_var: kubevip_peer
  register: kubevip_peers

- name: Write the kube-vip manifest of the node that founds the cluster
  vipboot.kubevip.kubevip_manifest:
    from_variables: kubevip_variable_of
    peers: "{{ kubevip_peers.results | items2dict(key_name='kubevip_peer', value_name='membership') }}"
  register: kubevip_result
