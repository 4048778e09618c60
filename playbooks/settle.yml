---
- name: Find the control planes and their variables
  ansible.builtin.import_playbook: shared/groups.yml

- name: Move kube-vip to its final credentials
  hosts: kube_control_plane
  gather_facts: false
  tags: [kube-vip]
  tasks:
    - name: Fail where the role would skip
      ansible.builtin.fail:
        msg: kube_vip_enabled is false, so nothing would be settled. Set it in the inventory, or add -e kube_vip_enabled=true.
      when:
        - kube_vip_enabled | default('') not in ['', none]
        - not kube_vip_enabled | bool

    - name: Move kube-vip to its final credentials
      ansible.builtin.import_role:
        name: vipboot.kubevip.kube_vip
        tasks_from: settle
