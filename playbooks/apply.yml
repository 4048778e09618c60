---
- name: Find the control planes and their variables
  ansible.builtin.import_playbook: shared/groups.yml

- name: Write kube-vip's manifest, and roll out any change
  hosts: "{{ 'kubevip_control_planes' if 'kubevip_control_planes' in groups else kube_vip_group | default('kube_control_plane') }}"
  gather_facts: false
  tags: [kube-vip]
  vars:
    # On a cluster from kubespray, its defaults are out of scope here.
    kube_vip_reuse_settings: true
    kube_vip_keep_defaults: true
  roles: [vipboot.kubevip.kube_vip]
  tasks:
    - name: Fail where the role is switched off
      ansible.builtin.fail:
        msg: kube_vip_enabled is false, so nothing would be written. Set it in the inventory, or add -e kube_vip_enabled=true.
      when: kubevip_result.disabled is defined
