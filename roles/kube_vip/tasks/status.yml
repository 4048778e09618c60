---
- name: Examine kube-vip
  vipboot.kubevip.kubevip_manifest:
    from_variables: kubevip_variable_of
    reuse_settings: true
    step: status
  register: kubevip_status
  failed_when: false
  ignore_unreachable: true

- name: Print the table
  ansible.builtin.debug:
    msg: >-
      {{ dict(ansible_play_batch | zip(ansible_play_batch | map('extract', hostvars, 'kubevip_status')))
         | vipboot.kubevip.status_table }}
  when: inventory_hostname == ansible_play_batch[0]

- name: Fail on any problem
  ansible.builtin.fail:
    msg: kube-vip has a problem on this node. The table above gives its remedy.
  when: kubevip_status.status is not defined or kubevip_status.status.problems | length > 0
