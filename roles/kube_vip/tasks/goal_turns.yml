---
- name: Take turns
  vars:
    kubevip_hosts: "{{ groups[kube_vip_group] | select('in', ansible_play_batch) | list }}"
    kubevip_looks: "{{ dict(kubevip_hosts | zip(kubevip_hosts | map('extract', hostvars, 'kubevip_survey'))) | dict2items }}"
    kubevip_seen: "{{ kubevip_looks | selectattr('value.ledger', 'defined') | list }}"
    kubevip_unseen: "{{ kubevip_looks | rejectattr('value.ledger', 'defined') | list }}"
    kubevip_opening:
      goal: "{{ kubevip_goal }}"
      surveys: "{{ kubevip_seen | map(attribute='value.ledger') | list }}"
      unreached: "{{ dict(kubevip_unseen | map(attribute='key') | zip(kubevip_unseen | map(attribute='value.msg'))) }}"
  block:
    # Any host may begin. A holder saves a call.
    - name: Open the run
      ansible.builtin.set_fact:
        kubevip_turn:
          route: "{{ kubevip_seen | sort(attribute='value.rank', reverse=true) | map(attribute='key') | list }}"
          lost: "{{ kubevip_opening.unreached }}"

    - name: Take the first turn
      ansible.builtin.include_tasks: turn.yml
      when: kubevip_turn.route | length > 0

- name: Report
  ansible.builtin.debug:
    msg: "{{ kubevip_turn.report | default('Warning: nothing was handed over, as no call succeeded: ' ~ kubevip_turn.lost | default({}) | to_json) }}"
  when: "'report' in kubevip_turn or ('ledger' not in kubevip_turn and kube_vip_best_effort | default(false) | bool)"

# What follows a handover is maintenance, which no host must go on to.
- name: Fail unless the run has reached its goal
  ansible.builtin.fail:
    msg: >-
      {{ kubevip_turn.ledger.failure | default('No control plane could be called: ' ~ kubevip_turn.lost | default({}) | to_json) }}
  any_errors_fatal: true
  when:
    - kubevip_turn.ledger.ended is not defined or kubevip_turn.ledger.failure is defined
    # The node may be dead.
    - kubevip_turn.ledger is defined or not kube_vip_best_effort | default(false) | bool
