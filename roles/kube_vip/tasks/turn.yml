---
- name: Take the turn if the node before was verified
  when:
    - inventory_hostname == kubevip_node
    - kubevip_turn == 0 or hostvars[kubevip_order[kubevip_turn - 1]].kubevip_change.verified is defined
  block:
    # A failure is reported when the rollout ends, after the other nodes are restored.
    - name: Change kube-vip, then wait for the new pod, its rights and the VIP, on {{ kubevip_node }}
      vipboot.kubevip.kubevip_manifest:
        from_variables: kubevip_variable_of
        step: change
      register: kubevip_attempt
      failed_when: false

    # The skipped turns of other nodes overwrite what was registered.
    - name: Keep the outcome for {{ kubevip_node }}
      ansible.builtin.set_fact:
        kubevip_change: "{{ kubevip_attempt }}"
