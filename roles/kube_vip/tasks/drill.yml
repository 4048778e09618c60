---
- name: Give the VIP to each control plane in turn
  ansible.builtin.import_tasks: handover.yml
  vars: {kubevip_workflow: drill}
