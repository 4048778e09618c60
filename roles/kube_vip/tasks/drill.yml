---
- name: Give the VIP to each control plane in turn
  ansible.builtin.import_tasks: goal.yml
  vars:
    kubevip_goal: drill
