---
- name: Ask the other control planes which addresses and leases they hold
  vipboot.kubevip.kubevip_manifest:
    step: claim
    inventory_hostname: "{{ kubevip_peer }}"
    node_root: "{{ hostvars[kubevip_peer].kube_vip_node_root | default('') }}"
    dest: "{{ kubevip_result.dest }}"
  delegate_to: "{{ kubevip_peer }}"
  loop: "{{ groups[kube_vip_group] | reject('eq', inventory_hostname) | list }}"
  loop_control:
    loop_var: kubevip_peer
  register: kubevip_peers

- name: Write the kube-vip manifest of a node that joins them
  vipboot.kubevip.kubevip_manifest:
    from_variables: kubevip_variable_of
    relay:
      claims: "{{ kubevip_peers.results | selectattr('claim', 'defined') | list | items2dict(key_name='kubevip_peer', value_name='claim') }}"
  register: kubevip_result
