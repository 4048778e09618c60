---
- name: Make sure that no node refuses
  vipboot.kubevip.kubevip_manifest: &removal
    from_variables: kubevip_variable_of
    reuse_settings: true
    state: absent
  check_mode: true
  diff: false
  changed_when: false
  any_errors_fatal: true

- name: Take kube-vip away
  vipboot.kubevip.kubevip_manifest: *removal
