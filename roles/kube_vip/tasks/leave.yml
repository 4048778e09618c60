---
# For control planes that leave the cluster, alive or dead. Whoever gets here has confirmed that, so nothing refuses.
- name: Leave the cluster
  when: kube_vip_group in group_names
  vars:
    kubevip_staying: "{{ groups[kube_vip_group] | reject('in', ansible_play_hosts_all) | list }}"
  block:
    - name: Move the VIP to a node that stays
      ansible.builtin.include_tasks: vacate.yml
      vars: {kube_vip_best_effort: true}
      when: kubevip_staying | length > 0

    - name: Take kube-vip, the VIP and the stored state away
      vipboot.kubevip.kubevip_manifest: {_step: leave}
      ignore_unreachable: true
      ignore_errors: "{{ kube_vip_best_effort | default(false) | bool }}"
      register: kubevip_left

    - name: Delete the node's RBAC from one that stays
      vipboot.kubevip.kubevip_manifest: {_step: forget, inventory_hostname: "{{ kubevip_staying[0] }}"}
      delegate_to: "{{ kubevip_staying[0] | default(inventory_hostname) }}"
      ignore_unreachable: true
      ignore_errors: "{{ kube_vip_best_effort | default(false) | bool }}"
      register: kubevip_forgotten
      when: kubevip_staying | length > 0
