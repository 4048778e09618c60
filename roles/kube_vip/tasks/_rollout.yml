---
# Private. Only hosts with a change get here.
# Where a strategy ignores run_once, each host leads a run of its own, and the lock in the cluster orders those.
- name: Roll out  # noqa: run-once[task]
  ansible.builtin.include_tasks: _turn.yml
  run_once: true
  vars: {kubevip_workflow: rollout, kubevip_turns_per_node: 2}

- name: Finish the rollout
  vipboot.kubevip.kubevip_manifest: {_step: finish}
  register: kubevip_result

- name: Sum up  # noqa: run-once[task]
  ansible.builtin.debug:
    msg: "{{ kubevip_result.report | join(' ') }}"
  run_once: true
