---
# For all control planes and all workers together.
- name: Begin the move
  vipboot.kubevip.kubevip_manifest: {_step: begin_migration}
  register: kubevip_migration
  any_errors_fatal: true

- name: Go in rounds
  ansible.builtin.include_tasks: _migration_round.yml

- name: Take the binary off the hosts that have no kube-vip
  vipboot.kubevip.kubevip_manifest: {_step: tidy_up}

- name: Report  # noqa: run-once[task]
  vipboot.kubevip.kubevip_manifest: {_step: report_migration}
  run_once: true
  any_errors_fatal: true
