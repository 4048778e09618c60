---
# The results hold passwords. They go to files on the controller, and only messages are shown.
- name: Read the variables off each running kube-vip
  vipboot.kubevip.kubevip_manifest: {_step: import_running}
  register: kubevip_import
  failed_when: false
  no_log: true

- name: Fail unless every node has been read
  vipboot.kubevip.kubevip_manifest: {_step: check_import}
  any_errors_fatal: true

- name: Split them into what the nodes share and what differs  # noqa: run-once[task]
  vipboot.kubevip.kubevip_manifest: {_step: merge_imports}
  run_once: true
  register: kubevip_merge
  no_log: true

- name: Store them on the controller
  run_once: true  # noqa: run-once[task]
  delegate_to: localhost
  vars:
    ansible_connection: local
    ansible_become: false
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
    kubevip_folder: "{{ kube_vip_import_dir | default('.') | expanduser | realpath }}/kube-vip-import"
  block:
    - name: Make the folders
      ansible.builtin.file: {path: "{{ kubevip_folder }}/{{ item }}", state: directory, mode: "0700"}
      loop: [group_vars, host_vars]

    - name: Write the variables
      ansible.builtin.copy: {dest: "{{ kubevip_folder }}/{{ item.name }}", content: "{{ item.text }}", mode: "0600", backup: true}
      loop: "{{ kubevip_merge.files }}"
      no_log: true

    - name: Report
      vipboot.kubevip.kubevip_manifest:
        _step: report
        lines: "{{ kubevip_merge.report + ['The variables are in ' ~ kubevip_folder ~ '. Move them into the inventory, or add that folder with -i.'] }}"
