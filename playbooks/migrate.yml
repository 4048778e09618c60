---
- name: Find the nodes and their variables
  ansible.builtin.import_playbook: shared/groups.yml
  vars: {kubevip_with_workers: true}

- name: Move the cluster to the inventory's VIP
  hosts: kubevip_nodes
  gather_facts: false
  tags: [kube-vip]
  vars:
    # On a cluster from kubespray, its defaults are out of scope here.
    kube_vip_reuse_settings: true
    kube_vip_keep_defaults: true
  tasks:
    - name: Move the cluster to the inventory's VIP
      ansible.builtin.import_role:
        name: vipboot.kubevip.kube_vip
        tasks_from: migrate
