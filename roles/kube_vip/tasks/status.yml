---
- name: Examine kube-vip
  vipboot.kubevip.kubevip_manifest: {_step: status}
  register: kubevip_status
  failed_when: false
  ignore_unreachable: true

- name: Examine it again, with what the other nodes have seen
  vipboot.kubevip.kubevip_manifest: {_step: status_again}
  register: kubevip_status_again
  when: "'next' in kubevip_status"
  failed_when: false
  ignore_unreachable: true

# A worker that is Ready has an endpoint that works.
- name: Examine the workers that are not Ready  # noqa: run-once[task]
  vipboot.kubevip.kubevip_manifest: {_step: status_of_worker, inventory_hostname: "{{ kubevip_host }}"}
  delegate_to: "{{ kubevip_host }}"
  loop: "{{ kubevip_status.silent_workers | default([]) | select('in', groups['all']) | list }}"
  loop_control: {loop_var: kubevip_host}
  register: kubevip_workers
  run_once: true

- name: Print the table
  vipboot.kubevip.kubevip_manifest: {_step: print_status}
  register: kubevip_table

- name: Write the report for a bug
  ansible.builtin.copy: {dest: "{{ kube_vip_report_file | expanduser | realpath }}", content: "{{ kubevip_table.bug_report }}", mode: "0600"}
  when: "'bug_report' in kubevip_table"
  delegate_to: localhost
  check_mode: false
  diff: false
  vars:
    ansible_connection: local
    ansible_become: false
    ansible_python_interpreter: "{{ ansible_playbook_python }}"

- name: Fail on any problem
  vipboot.kubevip.kubevip_manifest: {_step: check_status}
