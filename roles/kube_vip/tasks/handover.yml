---
# A host that fails here stays in the play, since the others may not need it.
- name: Look from each control plane
  vipboot.kubevip.kubevip_manifest: {_step: survey}
  register: kubevip_survey
  when: kube_vip_group in group_names

- name: Move the VIP
  when: groups[kube_vip_group] | default([]) | select('in', ansible_play_batch) | list | length > 0
  block:
    - name: Hand over  # noqa: run-once[task]
      ansible.builtin.include_tasks: _turn.yml
      run_once: true

    - name: Report  # noqa: run-once[task]
      vipboot.kubevip.kubevip_manifest: {_step: report_maintenance}
      run_once: true
      any_errors_fatal: true
