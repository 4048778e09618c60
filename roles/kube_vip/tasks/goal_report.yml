---
- name: Tell how it ended
  vars:
    kubevip_end: "{{ kubevip_turn.results[-1] }}"
    kubevip_lost: "{{ kubevip_end.lost | default({}) | to_json }}"
    # The node may be dead.
    kubevip_excused: "{{ 'ledger' not in kubevip_end and kube_vip_best_effort | default(false) | bool }}"
  block:
    - name: Report
      ansible.builtin.debug:
        msg: "{{ kubevip_end.report | default('Warning: nothing was handed over, as no call succeeded: ' ~ kubevip_lost) }}"
      when: "'report' in kubevip_end or kubevip_excused | bool"

    # What follows a handover is maintenance, which no host must go on to.
    - name: Fail unless the run has reached its goal
      ansible.builtin.fail:
        msg: "{{ kubevip_end.ledger.failure | default('No control plane could be called: ' ~ kubevip_lost) }}"
      any_errors_fatal: true
      when:
        - kubevip_end.ledger.ended is not defined or kubevip_end.ledger.failure is defined
        - not kubevip_excused | bool
