---
- name: Move the VIP off the hosts that are about to be worked on
  ansible.builtin.import_tasks: handover.yml
  vars: {kubevip_workflow: vacate}
