---
# Private. The nodes decide whose turn it is, and delegate_to is the one public way to another host's connection.
# A turn never fails, since that could end the play with a node half changed. The loop of one prints its line.
- name: Take a turn
  vipboot.kubevip.kubevip_manifest: {_step: turn, inventory_hostname: "{{ kubevip_host }}"}
  delegate_to: "{{ kubevip_host }}"
  loop: ["{{ kubevip_turn.results[0].route[0] | default(inventory_hostname) }}"]
  loop_control:
    loop_var: kubevip_host
    label: "{{ kubevip_turn.msg | default('') }}"
  register: kubevip_turn

- name: Pass the turn on
  ansible.builtin.include_tasks: _turn.yml
  when: kubevip_turn.results[0].route | length > 0
