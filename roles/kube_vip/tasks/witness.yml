---
- name: Examine kube-vip again, with what the other nodes have seen
  vipboot.kubevip.kubevip_manifest:
    from_variables: kubevip_variable_of
    reuse_settings: true
    step: status
    relay:
      reports: >-
        {{ ansible_play_batch | map('extract', hostvars)
           | selectattr('kubevip_status.status', 'defined') | map(attribute='kubevip_status.status') | list }}
  register: kubevip_status
  failed_when: false
  ignore_unreachable: true
