---
# For control planes that leave the cluster, alive or dead. Whoever gets here has confirmed that, so nothing refuses.
- name: Leave the cluster
  when: kube_vip_group in group_names
  vars:
    kubevip_staying: "{{ groups[kube_vip_group] | reject('in', ansible_play_hosts_all) | list }}"
  block:
    - name: Move the VIP to a node that stays
      ansible.builtin.include_tasks: vacate.yml
      vars:
        kube_vip_best_effort: true
      when: kubevip_staying | length > 0

    - name: Take kube-vip, the VIP and the stored state away
      vipboot.kubevip.kubevip_manifest:
        from_variables: kubevip_variable_of
        reuse_settings: true
        state: absent
        force: true
      ignore_unreachable: true
      ignore_errors: "{{ kube_vip_best_effort | default(false) | bool }}"
      register: kubevip_left

    - name: Delete the node's RBAC from one that stays
      vipboot.kubevip.kubevip_manifest:
        step: forget
        reuse_settings: true
        inventory_hostname: "{{ kubevip_staying[0] }}"
        node_root: "{{ hostvars[kubevip_staying[0]].kube_vip_node_root | default('') }}"
        relay:
          leaving: ["{{ kube_override_hostname | default(inventory_hostname, true) }}"]
      delegate_to: "{{ kubevip_staying[0] | default(inventory_hostname) }}"
      ignore_unreachable: true
      ignore_errors: "{{ kube_vip_best_effort | default(false) | bool }}"
      register: kubevip_forgotten
      when: kubevip_staying | length > 0
