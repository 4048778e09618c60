---
# The defaults of kubespray's node role are out of scope here, so the settings last applied fill in.
- name: Settle
  vars:
    kube_vip_reuse_settings: true
  block:
    - name: Restore a missing manifest, or move on proof
      ansible.builtin.import_tasks: main.yml

    - name: Move a manifest that was just restored
      ansible.builtin.include_tasks: main.yml
      when: kubevip_result.final is not defined and kubevip_result is not skipped
