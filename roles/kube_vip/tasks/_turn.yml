---
# Private. One node works until another must go on, and names that one first in next_hosts.
# delegate_to is the only public way to that host's connection. A loop makes each turn one line of output.
# A turn never fails, because a failure could end the play while a node is half changed.
- name: Take turns
  vipboot.kubevip.kubevip_manifest: {_step: turn, inventory_hostname: "{{ kubevip_host }}"}
  # Inside the loop, kubevip_turn is the latest turn's result. Before it, that is the last of the previous loop's results.
  register: kubevip_turn
  vars:
    kubevip_host: "{{ kubevip_turn.next_hosts[0] | default(kubevip_turn.results[-1].next_hosts[0]) | default(inventory_hostname) }}"
  # ansible-core 2.14 loads the variables of each item's host before the loop begins, so then it must be shown every host.
  delegate_to: >-
    {{ kubevip_host if kubevip_count == 0 or kubevip_turn.next_hosts is defined
       else groups[kube_vip_group][kubevip_count % groups[kube_vip_group] | length] }}
  # This many turns are enough, unless another run is waited for.
  loop: "{{ range((groups[kube_vip_group] | length + 1) * 3) | list }}"
  loop_control:
    loop_var: kubevip_count
    label: "{{ kubevip_turn.msg | default('') }}"
    # With this the last turn ends the loop.
    extended: true
  when: kubevip_count == 0 or kubevip_turn.next_hosts | default([]) | length > 0

- name: Take more turns
  ansible.builtin.include_tasks: _turn.yml
  when: kubevip_turn.results[-1].next_hosts | default([]) | length > 0
