
# BEGIN vipboot.kubevip.wire
- name: Move kube-vip to its final credentials
  ansible.builtin.import_role:
    name: vipboot.kubevip.kube_vip
    tasks_from: settle
  when: kube_vip_enabled | bool
  tags:
    - kube-vip
# END vipboot.kubevip.wire
