---
# Even a skipped task costs time on every host, so all but the first call is behind one include.
# The step itself reads kube_vip_enabled, and fails on an empty group.
- name: Write the kube-vip manifest, or plan its rollout
  vipboot.kubevip.kubevip_manifest: {_step: prepare}
  register: kubevip_result
  when: kube_vip_group in group_names or not groups.get(kube_vip_group)

- name: Go on with what involves the other control planes  # noqa: run-once[task]
  ansible.builtin.include_tasks: "{{ kubevip_tasks }}"
  loop: "{{ kubevip_result.get('tasks', []) }}"
  loop_control: {loop_var: kubevip_tasks}
  # If no host has more to do, the first skips this for all. Only that one looks, since a play may have thousands.
  run_once: "{{ inventory_hostname == ansible_play_batch[0] and ansible_play_batch | vipboot.kubevip._all_done(hostvars) }}"
