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
