---
# For the goals handover, vacate and drill. A host that fails here stays in the play, since the others may not need it.
- name: Look from each control plane
  vipboot.kubevip.kubevip_manifest:
    from_variables: kubevip_variable_of
    reuse_settings: true
    step: survey
  register: kubevip_survey
  when: kube_vip_group in group_names

- name: Move the VIP  # noqa: run-once[task]
  ansible.builtin.include_tasks: goal_turns.yml
  run_once: true
  when: groups[kube_vip_group] | default([]) | select('in', ansible_play_batch) | list | length > 0
