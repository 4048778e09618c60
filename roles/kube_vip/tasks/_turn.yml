---
# Private. One node works until another must go on, and names that one first in next_hosts.
# delegate_to is the only public way to that host's connection.
# The task never fails, because a failure could end the play while a node is half changed.
- name: Take a turn
  vipboot.kubevip.kubevip_manifest: {_step: turn, inventory_hostname: "{{ kubevip_host }}"}
  delegate_to: "{{ kubevip_host }}"
  # Here kubevip_turn is still the previous turn's result.
  loop: ["{{ kubevip_turn.results[0].next_hosts[0] | default(inventory_hostname) }}"]
  loop_control:
    loop_var: kubevip_host
    # Here it is this turn's. The loop has one item, and exists to print this label.
    label: "{{ kubevip_turn.msg | default('') }}"
  register: kubevip_turn

- name: Pass the turn on
  ansible.builtin.include_tasks: _turn.yml
  when: kubevip_turn.results[0].next_hosts | length > 0
