---
- name: Take turns
  ansible.builtin.import_tasks: turn.yml
  vars:
    kubevip_hosts: "{{ groups[kube_vip_group] | select('in', ansible_play_batch) | list }}"
    kubevip_looks: "{{ dict(kubevip_hosts | zip(kubevip_hosts | map('extract', hostvars, 'kubevip_survey'))) | dict2items }}"
    kubevip_seen: "{{ kubevip_looks | selectattr('value.ledger', 'defined') | list }}"
    kubevip_unseen: "{{ kubevip_looks | rejectattr('value.ledger', 'defined') | list }}"
    kubevip_opening:
      goal: "{{ kubevip_goal }}"
      surveys: "{{ kubevip_seen | map(attribute='value.ledger') | list }}"
      unreached: "{{ dict(kubevip_unseen | map(attribute='key') | zip(kubevip_unseen | map(attribute='value.msg'))) }}"
    # Any host may begin. A holder saves a call.
    kubevip_start:
      route: "{{ kubevip_seen | sort(attribute='value.rank', reverse=true) | map(attribute='key') | list }}"
      lost: "{{ kubevip_opening.unreached }}"
    kubevip_slots: "{{ groups[kube_vip_group] | length + 1 }}"

- name: Go on, or report
  ansible.builtin.include_tasks: "{{ 'goal_turns' if kubevip_turn.results[-1].route | default([]) else 'goal_report' }}.yml"
