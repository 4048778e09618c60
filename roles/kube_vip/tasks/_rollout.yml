---
# Private. Only hosts with a change get here.
# Where a strategy ignores run_once, each host leads a run of its own, and the lock in the cluster orders those.
- name: Roll out  # noqa: run-once[task]
  ansible.builtin.include_tasks: _turn.yml
  run_once: true
  vars: {kubevip_workflow: rollout}

- name: Finish the rollout
  vipboot.kubevip.kubevip_manifest: {_step: finish}
  register: kubevip_result

- name: Sum up  # noqa: run-once[task]
  vipboot.kubevip.kubevip_manifest: {_step: sum_up}
  register: kubevip_summary
  run_once: true
