---
# Even a skipped task costs time on every host, so all but the first call is behind one include.
- name: Write the kube-vip manifest, or plan its rollout
  vipboot.kubevip.kubevip_manifest:
    from_variables: "{{ kubevip_variable_of }}"
    reuse_settings: "{{ kubevip_settling is defined }}"
    step: plan
  register: kubevip_result
  when: "'kube_control_plane' in group_names and kube_vip_enabled | default(true) | bool"

- name: Go on with what involves the other control planes
  ansible.builtin.include_tasks: "{{ kubevip_result.next }}.yml"
  when: kubevip_result.next is defined
