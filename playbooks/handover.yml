---
- name: Find the control planes and their variables
  ansible.builtin.import_playbook: shared/groups.yml

- name: Move the VIP off a node
  hosts: kube_control_plane
  gather_facts: false
  tags: [kube-vip]
  tasks:
    - name: Move the VIP off a node
      ansible.builtin.import_role:
        name: vipboot.kubevip.kube_vip
        tasks_from: handover
