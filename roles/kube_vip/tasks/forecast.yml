---
# Check mode. Only hosts with a change get here.
- name: Work out the order  # noqa: run-once[task]
  vipboot.kubevip.kubevip_manifest:
    step: forecast
    node_root: "{{ kube_vip_node_root | default('') }}"
    dest: "{{ kubevip_result.dest }}"
    relay:
      hosts: "{{ groups[kube_vip_group] | select('in', ansible_play_hosts) | list }}"
      ledgers: >-
        {{ groups[kube_vip_group] | select('in', ansible_play_batch) | map('extract', hostvars)
           | selectattr('kubevip_result.ledger', 'defined') | map(attribute='kubevip_result.ledger') | list }}
  run_once: true
  register: kubevip_forecast

- name: Say what a run would do  # noqa: run-once[task]
  ansible.builtin.debug:
    msg: "{{ kubevip_forecast.report | join(' ') }}"
  run_once: true
