---
# Each item is one turn, on the host that the item before it named. The caller gives kubevip_start and kubevip_slots.
# A turn never fails, since that could end the play with a node half changed. Each host reports in its finish.
- name: Take turns
  vipboot.kubevip.kubevip_manifest:
    step: turn
    inventory_hostname: "{{ kubevip_next }}"
    node_root: "{{ hostvars[kubevip_next].kube_vip_node_root | default(kube_vip_node_root | default('')) }}"
    relay:
      route: "{{ kubevip_state.route }}"
      ledger: "{{ kubevip_state.ledger | default(None) }}"
      lost: "{{ kubevip_state.lost | default({}) }}"
      report: "{{ kubevip_state.report | default([]) }}"
      opening: "{{ kubevip_opening | default({}) }}"
      hosts: "{{ groups[kube_vip_group] | select('in', ansible_play_hosts) | list }}"
      batch: "{{ groups[kube_vip_group] | select('in', ansible_play_batch) | list }}"
      tickets: >-
        {{ groups[kube_vip_group] | map('extract', hostvars)
           | selectattr('kubevip_result.ticket', 'defined') | map(attribute='kubevip_result.ticket') | list }}
  vars:
    kubevip_last: "{{ kubevip_turn.results[-1] if kubevip_turn.results is defined else kubevip_turn | default({}) }}"
    kubevip_state: "{{ kubevip_last if kubevip_item[0] > 0 or kubevip_last.route | default([]) | length > 0 else kubevip_start }}"
    kubevip_next: "{{ kubevip_state.route[0] | default(inventory_hostname) }}"
  # ansible-core 2.14 loads the variables of each item's host before the first item runs, and so must be shown every host.
  delegate_to: >-
    {{ kubevip_next if kubevip_item[0] == 0 or kubevip_turn.route is defined
       else groups[kube_vip_group][kubevip_item[0] % groups[kube_vip_group] | length] }}
  # The stage marks the results as this run's.
  loop: "{{ range(kubevip_slots | int) | product([kubevip_result.ticket.stage | default('')]) | map('list') | list }}"
  loop_control:
    loop_var: kubevip_item
    label: "{{ kubevip_turn.msg | default('') }}"
  register: kubevip_turn
