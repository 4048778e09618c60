---
# The results hold passwords. They go to files on the controller, and only messages are shown.
- name: Read the variables off each running kube-vip
  vipboot.kubevip.kubevip_manifest:
    from_variables: kubevip_variable_of
    reuse_settings: true
    step: import
  register: kubevip_import
  failed_when: false
  no_log: true

- name: Fail where there is nothing to import
  ansible.builtin.fail:
    msg: "{{ kubevip_import.msg }}"
  any_errors_fatal: true
  when: kubevip_import.imported is not defined

- name: Fail unless every node has answered
  ansible.builtin.fail:
    msg: >-
      {{ ansible_play_hosts_all | reject('in', ansible_play_hosts) | join(', ') }} could not be asked,
      and may have settings of its own. Correct that, or leave it out with --limit.
  when: ansible_play_hosts | length < ansible_play_hosts_all | length

- name: Part them into what the nodes share and what differs  # noqa: run-once[task]
  vipboot.kubevip.kubevip_manifest:
    step: merge
    node_root: "{{ kube_vip_node_root | default('') }}"
    dest: "{{ kubevip_import.dest }}"
    relay:
      hosts: "{{ groups[kube_vip_group] }}"
      imports: "{{ dict(ansible_play_hosts | zip(ansible_play_hosts | map('extract', hostvars, ['kubevip_import', 'imported']))) }}"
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
      ansible.builtin.file:
        path: "{{ kubevip_folder }}/{{ item }}"
        state: directory
        mode: "0700"
      loop: [group_vars, host_vars]

    - name: Write the variables
      ansible.builtin.copy:
        dest: "{{ kubevip_folder }}/{{ item.name }}"
        content: "{{ item.text }}"
        mode: "0600"
        backup: true
      loop:
        - {name: inventory.yml, text: "{{ {kube_vip_group: {}} | to_nice_yaml }}"}
        - {name: "group_vars/{{ kube_vip_group }}.yml", text: "{{ kubevip_merge.documents.group }}"}
      no_log: true

    - name: Write those of each host
      ansible.builtin.copy:
        dest: "{{ kubevip_folder }}/host_vars/{{ item }}.yml"
        content: "{{ kubevip_merge.documents.hosts[item] }}"
        mode: "0600"
        backup: true
      loop: "{{ ansible_play_hosts }}"
      no_log: true

    - name: Report
      ansible.builtin.debug:
        msg: "{{ kubevip_merge.report + ['The variables are in ' ~ kubevip_folder ~ '. Move them into the inventory, or add that folder with -i.'] }}"
