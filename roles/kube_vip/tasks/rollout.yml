---
# Only hosts with a change get here. Nothing is run_once, which could land on a worker.
- name: Order the rollout, followers first and the holder last
  ansible.builtin.set_fact:
    kubevip_change: {}
    kubevip_order: >-
      {{ kubevip_batch | zip(kubevip_batch | map('extract', hostvars) | map(attribute='kubevip_result.rank', default=-1))
         | selectattr('1', 'ge', 0) | sort(attribute='1') | map('first') | list }}
  vars:
    kubevip_batch: "{{ groups['kube_control_plane'] | select('in', ansible_play_batch) | list }}"

- name: Give each node its turn
  ansible.builtin.include_tasks: turn.yml
  loop: "{{ kubevip_order }}"
  loop_control:
    loop_var: kubevip_node
    index_var: kubevip_turn

- name: End the rollout
  vars:
    kubevip_changes: "{{ kubevip_order | map('extract', hostvars) | map(attribute='kubevip_change', default={}) | list }}"
    kubevip_unverified: "{{ kubevip_changes | rejectattr('verified', 'defined') | list }}"
    kubevip_vip_lost: "{{ kubevip_changes | selectattr('vip_lost', 'defined') | list | length > 0 }}"
  block:
    # All are written before any waits: with few forks, the node that blocks the VIP may come last.
    - name: Restore every node that this run changed, then wait for the VIP
      when: kubevip_vip_lost | bool and kubevip_change.backup is defined
      block:
        - name: Restore the previous manifest
          vipboot.kubevip.kubevip_manifest:
            from_variables: kubevip_variable_of
            step: restore
            backup: "{{ kubevip_change.backup }}"
            rollout_timeout: 0

        - name: Wait for the restored pod and the VIP
          vipboot.kubevip.kubevip_manifest:
            from_variables: kubevip_variable_of
            step: restore
            backup: "{{ kubevip_change.backup }}"
          register: kubevip_restore

    # A repair that ran out of time has only warned. It fails the play if it kept another node from its turn.
    - name: Stop, and name the cause
      ansible.builtin.fail:
        msg: >-
          The rollout stopped at {{ kubevip_order[kubevip_changes | length - kubevip_unverified | length] }}.
          {{ kubevip_unverified[0].msg | default('It became unreachable; run again to finish its change.') }}
          {{ 'On this node: ' ~ kubevip_restore.msg if kubevip_restore.msg is defined else '' }}
          {{ '' if kubevip_change else 'The rollout did not touch this node.' }}
      when: kubevip_unverified | rejectattr('ansible_facts', 'defined') | list | length > 0

# This stores the settings and takes away old rights. A node that went back to the
# bootstrap rule may now have proof for one more move, which is a rollout of its own.
- name: Look at the changed nodes again
  ansible.builtin.include_tasks: main.yml
