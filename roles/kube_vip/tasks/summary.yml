---
- name: Sum up  # noqa: run-once[task]
  ansible.builtin.debug:
    msg: "{{ kubevip_result.report | join(' ') }}"
  run_once: true
