---
- name: Move the VIP off a node
  ansible.builtin.import_tasks: goal.yml
  vars:
    kubevip_goal: handover
