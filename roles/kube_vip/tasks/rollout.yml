---
# Only hosts with a change get here. The nodes decide the order; Ansible carries their ledger from one to the next.
# Where a strategy ignores run_once, each host leads a run of its own, and the lock in the cluster orders those.
# On the turns themselves, run_once would register one run's ledger over the others'.
- name: Roll out  # noqa: run-once[task]
  ansible.builtin.include_tasks: turn.yml
  run_once: true
  vars:
    kubevip_start: {route: ["{{ inventory_hostname }}"]}
    # Enough for an ordinary change. A run that needs more comes back here.
    kubevip_slots: "{{ 2 * groups[kube_vip_group] | length + 2 }}"

- name: Finish the rollout
  vipboot.kubevip.kubevip_manifest:
    step: finish
    node_root: "{{ kube_vip_node_root | default('') }}"
    relay:
      route: "{{ kubevip_runs | map(attribute='route') | flatten }}"
      ticket: "{{ kubevip_result.ticket }}"
      ledgers: "{{ kubevip_runs | selectattr('ledger', 'defined') | map(attribute='ledger') | list }}"
  vars:
    kubevip_ends: >-
      {{ groups[kube_vip_group] | select('in', ansible_play_batch) | map('extract', hostvars)
         | selectattr('kubevip_turn.results', 'defined') | map(attribute='kubevip_turn.results') | map('last') | list }}
    kubevip_runs: "{{ kubevip_ends | selectattr('kubevip_item.1', 'eq', kubevip_result.ticket.stage) | list or kubevip_ends }}"
  register: kubevip_result

- name: Go on, or sum up
  ansible.builtin.include_tasks: "{{ kubevip_result.next | default('summary') }}.yml"
