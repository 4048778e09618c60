---
# Written by vipboot.kubevip.wire. Undo it with -e unwire=true.
- name: Write the kube-vip manifest
  ansible.builtin.import_role:
    name: vipboot.kubevip.kube_vip
