---
- name: Check the inventory
  # With --limit, localhost alone would be left out.
  hosts: localhost:all
  gather_facts: false
  tags: [kube-vip]
  vars:
    # The variable may be set for that group alone, so one host of each group is asked.
    kubevip_group: >-
      {{ groups.values() | select | map('first') | unique | map('extract', hostvars) | selectattr('kube_vip_group', 'defined')
         | map(attribute='kube_vip_group') | first | default(kube_vip_group | default('kube_control_plane')) }}
  tasks:
    # A play without hosts succeeds, which would pass for a healthy cluster.
    - name: Fail without control planes  # noqa: run-once[task]
      ansible.builtin.fail:
        msg: >-
          The play has no host in the group {{ kubevip_group }}. Name the control planes' group in kube_vip_group, check --limit,
          and give the inventory with -i. In a kubespray checkout name the file itself, since .ini files in a directory are ignored there.
      run_once: true
      when: groups[kubevip_group] | default([]) | select('in', ansible_play_hosts_all) | list | length == 0

    # A play's hosts cannot be named by the inventory's variables.
    - name: Take the group that the inventory names
      ansible.builtin.add_host:
        name: "{{ item }}"
        groups: kubevip_control_planes
        kube_vip_group: "{{ kubevip_group }}"
      loop: "{{ groups[kubevip_group] if kubevip_group != 'kube_control_plane' else [] }}"
      changed_when: false

    - name: Add the workers
      ansible.builtin.add_host:
        name: "{{ item }}"
        groups: kubevip_nodes
        kube_vip_group: "{{ kubevip_group }}"
      vars:
        kubevip_workers_group: "{{ hostvars[groups[kubevip_group][0]].kube_vip_worker_group | default('kube_node') }}"
      loop: "{{ groups[kubevip_group] + groups[kubevip_workers_group] | default([]) if kubevip_with_workers is defined else [] }}"
      changed_when: false

- name: Load the cluster's variables
  hosts: >-
    {{ 'kubevip_nodes' if kubevip_with_workers is defined
       else 'kubevip_control_planes' if 'kubevip_control_planes' in groups else kube_vip_group | default('kube_control_plane') }}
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
