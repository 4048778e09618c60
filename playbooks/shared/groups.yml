---
- name: Check the inventory
  hosts: localhost
  gather_facts: false
  tags: [kube-vip]
  tasks:
    # A play without hosts succeeds, which would pass for a healthy cluster.
    - name: Fail without control planes
      ansible.builtin.fail:
        msg: >-
          The inventory has no host in the group kube_control_plane (formerly kube-master). Give it with -i.
          In a kubespray checkout name the file itself, since .ini files in a directory are ignored there.
      when: groups.kube_control_plane | default([]) | length == 0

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
