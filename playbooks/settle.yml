---
- name: Find the control planes and their variables
  ansible.builtin.import_playbook: shared/groups.yml

- name: Move kube-vip to its final credentials
  hosts: kube_control_plane
  gather_facts: false
  tasks:
    - name: Move kube-vip to its final credentials
      ansible.builtin.import_role:
        name: vipboot.kubevip.kube_vip
        tasks_from: settle
