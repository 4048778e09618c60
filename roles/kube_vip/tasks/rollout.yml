---
# Only hosts with a change get here. The nodes decide the order; Ansible carries their ledger from one to the next.
- name: Open the rollout
  ansible.builtin.set_fact:
    kubevip_turn: {route: ["{{ inventory_hostname }}"]}

# Where a strategy ignores run_once, each host leads a run of its own, and the lock in the cluster orders those.
- name: Roll out  # noqa: run-once[task]
  ansible.builtin.include_tasks: turn.yml
  run_once: true

- name: Finish the rollout
  vipboot.kubevip.kubevip_manifest:
    step: finish
    node_root: "{{ kube_vip_node_root | default('') }}"
    relay:
      ticket: "{{ kubevip_result.ticket }}"
      ledgers: >-
        {{ (groups[kube_vip_group] + [inventory_hostname]) | map('extract', hostvars)
           | selectattr('kubevip_turn.ledger', 'defined') | map(attribute='kubevip_turn.ledger') | list }}
  register: kubevip_result

- name: Go on with a node that can now move to its final credentials
  ansible.builtin.include_tasks: rollout.yml
  when: "'next' in kubevip_result"
