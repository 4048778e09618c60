---
# Private. No survey, step or rollout ends the play, because the next plan says what follows from a failure.
- name: Find what names the endpoint
  vipboot.kubevip.kubevip_manifest: {_step: survey_endpoint}
  register: kubevip_endpoint

- name: Plan the next steps  # noqa: run-once[task]
  vipboot.kubevip.kubevip_manifest: {_step: plan_migration, inventory_hostname: "{{ groups[kube_vip_group][0] }}"}
  delegate_to: "{{ groups[kube_vip_group][0] }}"
  register: kubevip_migration
  run_once: true
  any_errors_fatal: true

- name: Take them  # noqa: run-once[task]
  vipboot.kubevip.kubevip_manifest: {_step: migration_step, inventory_hostname: "{{ kubevip_step.host }}"}
  delegate_to: "{{ kubevip_step.host }}"
  loop: "{{ kubevip_migration.plan.steps | default([]) }}"
  loop_control: {loop_var: kubevip_step, label: "{{ kubevip_step.text }}"}
  register: kubevip_steps
  run_once: true

- name: Roll kube-vip out
  when: "'rollout' in kubevip_migration.plan"
  block:
    - name: "{{ kubevip_migration.plan.rollout.text | default('Roll kube-vip out') }}"
      ansible.builtin.include_tasks: main.yml
      vars: {kubevip_migration_rollout: "{{ kubevip_migration.plan.rollout }}"}
  rescue:
    - name: Leave the failure to the next plan
      ansible.builtin.meta: noop

- name: Go on to the next round
  ansible.builtin.include_tasks: _migration_round.yml
  when: "'ended' not in kubevip_migration.plan"
