---
- name: Find the control planes and their variables
  ansible.builtin.import_playbook: shared/groups.yml

- name: Move kube-vip to its final credentials
  hosts: "{{ 'kubevip_control_planes' if 'kubevip_control_planes' in groups else kube_vip_group | default('kube_control_plane') }}"
  gather_facts: false
  tags: [kube-vip]
  tasks:
    - name: Move kube-vip to its final credentials
      ansible.builtin.import_role:
        name: vipboot.kubevip.kube_vip
        tasks_from: settle

    - name: Fail where the role is switched off
      ansible.builtin.fail:
        msg: kube_vip_enabled is false, so nothing would be settled. Set it in the inventory, or add -e kube_vip_enabled=true.
      when: kubevip_result.disabled is defined

    - name: Say why a node is not on its final credentials
      ansible.builtin.debug:
        msg: "{{ kubevip_reason | default(kubevip_result.msg) }}"
      when: kubevip_result.final is not defined
