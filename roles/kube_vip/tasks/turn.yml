---
# A turn never fails, since that could end the play with a node half changed. Each host reports in its finish.
- name: Take a turn on {{ kubevip_turn.route[0] }}
  vipboot.kubevip.kubevip_manifest:
    step: turn
    inventory_hostname: "{{ kubevip_turn.route[0] }}"
    node_root: "{{ hostvars[kubevip_turn.route[0]].kube_vip_node_root | default(kube_vip_node_root | default('')) }}"
    relay:
      route: "{{ kubevip_turn.route }}"
      ledger: "{{ kubevip_turn.ledger | default(None) }}"
      lost: "{{ kubevip_turn.lost | default({}) }}"
      opening: "{{ kubevip_opening | default({}) }}"
      hosts: "{{ groups[kube_vip_group] | select('in', ansible_play_hosts) | list }}"
      batch: "{{ groups[kube_vip_group] | select('in', ansible_play_batch) | list }}"
      tickets: >-
        {{ groups[kube_vip_group] | map('extract', hostvars)
           | selectattr('kubevip_result.ticket', 'defined') | map(attribute='kubevip_result.ticket') | list }}
  delegate_to: "{{ kubevip_turn.route[0] }}"
  register: kubevip_turn

- name: Go on to the next turn
  ansible.builtin.include_tasks: turn.yml
  when: kubevip_turn.route | length > 0
