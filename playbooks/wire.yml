---
- name: Wire a kubespray checkout to the kube_vip role
  # It may stand before cluster.yml in one command, where neither --limit nor --tags must leave it out.
  hosts: localhost:all
  tags: [always]
  gather_facts: false
  become: false
  any_errors_fatal: true
  tasks:
    - name: Edit the checkout  # noqa: run-once[task]
      run_once: true
      delegate_to: localhost
      vars:
        ansible_connection: local
        ansible_become: false
        ansible_python_interpreter: "{{ ansible_playbook_python }}"
      vipboot.kubevip.kubespray_wiring:
        path: "{{ kubespray_dir | mandatory('Name the checkout with -e kubespray_dir=DIR.') | expanduser | realpath }}"
        state: "{{ 'absent' if unwire | default(false) | bool else 'present' }}"
      diff: true
      register: kubevip_wiring

    - name: Report  # noqa: run-once[task]
      vipboot.kubevip.kubevip_manifest: {_step: report, lines: ["{{ kubevip_wiring.msg }}"]}
      run_once: true
