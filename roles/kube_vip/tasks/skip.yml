---
# A module may no longer call itself skipped, and playbooks ask whether kubevip_result is.
- name: Note that there is nothing to do
  ansible.builtin.set_fact:
    kubevip_result: {changed: false, failed: false, skipped: true, msg: "{{ kubevip_result.msg }}"}
