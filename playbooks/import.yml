---
- name: Find the control planes and their variables
  ansible.builtin.import_playbook: shared/groups.yml

- name: Import the settings of a running kube-vip
  hosts: "{{ 'kubevip_control_planes' if 'kubevip_control_planes' in groups else kube_vip_group | default('kube_control_plane') }}"
  gather_facts: false
  tags: [kube-vip]
  tasks:
    - name: Import the settings of a running kube-vip
      ansible.builtin.import_role:
        name: vipboot.kubevip.kube_vip
        tasks_from: import
