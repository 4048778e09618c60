---
- name: Make sure that no node refuses
  vipboot.kubevip.kubevip_manifest: {_step: remove}
  check_mode: true
  diff: false
  changed_when: false
  any_errors_fatal: true

- name: Take kube-vip away
  vipboot.kubevip.kubevip_manifest: {_step: remove}
