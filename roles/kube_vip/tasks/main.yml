---
# Even a skipped task costs time on every host, so all but the first call is behind one include.
# So does any Jinja filter or test, which is why the plan step itself heeds kube_vip_enabled, and fails on an empty group.
- name: Write the kube-vip manifest, or plan its rollout
  vipboot.kubevip.kubevip_manifest:
    from_variables: kubevip_variable_of
    step: plan
  register: kubevip_result
  when: kube_vip_group in group_names or not groups.get(kube_vip_group)

- name: Go on with what involves the other control planes
  ansible.builtin.include_tasks: "{{ kubevip_result.next }}.yml"
  when: "'next' in kubevip_result"
