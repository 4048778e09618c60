---
- name: Examine kube-vip
  vipboot.kubevip.kubevip_manifest:
    from_variables: kubevip_variable_of
    reuse_settings: true
    step: status
  register: kubevip_status
  failed_when: false
  ignore_unreachable: true

- name: Go on where this node could not see enough
  ansible.builtin.include_tasks: witness.yml
  when: "'next' in kubevip_status"

- name: Print the table
  ansible.builtin.debug:
    msg: >-
      {{ dict(ansible_play_batch | zip(ansible_play_batch | map('extract', hostvars, 'kubevip_status')))
         | vipboot.kubevip.status_table }}
  when: inventory_hostname == ansible_play_batch[0]

- name: Fail on any problem
  ansible.builtin.fail:
    msg: kube-vip has a problem on this node. The table above gives its remedy.
  when: kubevip_status.status.problems | default([]) | length > 0

- name: Fail unless some node has seen that the VIP works
  ansible.builtin.fail:
    msg: This node could not be examined, and no other has seen that the VIP works.
  when:
    - kubevip_status.status is not defined
    - >-
      ansible_play_hosts_all | map('extract', hostvars) | map(attribute='kubevip_status.status.vip_works', default=false)
      | select | list | length == 0
