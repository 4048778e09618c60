---
- name: Check the inventory
  # With --limit, localhost alone would be left out.
  hosts: localhost:all
  gather_facts: false
  tags: [kube-vip]
  tasks:
    # A play without hosts succeeds, which would pass for a healthy cluster.
    - name: Fail without control planes  # noqa: run-once[task]
      ansible.builtin.fail:
        msg: >-
          The play has no host in the group kube_control_plane (formerly kube-master). Check --limit, and give the inventory with -i.
          In a kubespray checkout name the file itself, since .ini files in a directory are ignored there.
      run_once: true
      when: groups.kube_control_plane | default([]) | select('in', ansible_play_hosts_all) | list | length == 0

- name: Load the cluster's variables
  hosts: kube_control_plane
  gather_facts: false
  tags: [kube-vip]
  tasks:
    # kubespray keeps kube_vip_* in group_vars/k8s_cluster, and makes that group only as it runs.
    - name: Join the group k8s_cluster
      ansible.builtin.group_by:
        key: k8s_cluster
      changed_when: false

    # kubespray has this among its roles' defaults, which are out of scope here.
    - name: Go by way of kubespray's bastion
      ansible.builtin.set_fact:
        ansible_ssh_common_args: "-o {{ ('ProxyCommand=' ~ kubevip_proxy | map('string') | map('quote') | join(' ')) | quote }}"
      vars:
        kubevip_bastion: "{{ hostvars['bastion'] }}"
        kubevip_key: >-
          {{ kubevip_bastion.ansible_ssh_private_key_file | default(ansible_ssh_private_key_file | default(none), true)
             or lookup('config', 'DEFAULT_PRIVATE_KEY_FILE') or '' }}
        kubevip_proxy: >-
          {{ ['ssh', '-W', '[%h]:%p']
             + (['-p', kubevip_bastion.ansible_port] if 'ansible_port' in kubevip_bastion else [])
             + (['-l', kubevip_bastion.ansible_user] if 'ansible_user' in kubevip_bastion else [])
             + (['-i', kubevip_key] if kubevip_key else [])
             + ([] if lookup('config', 'HOST_KEY_CHECKING') else ['-o', 'StrictHostKeyChecking=no', '-o', 'UserKnownHostsFile=/dev/null'])
             + ['--', kubevip_bastion.ansible_host | default('bastion')] }}
      when:
        - "'bastion' in groups['all']"
        - inventory_hostname != 'bastion'
        - hostvars[inventory_hostname].ansible_ssh_common_args is not defined
