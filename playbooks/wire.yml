---
- name: Wire a kubespray checkout to the kube_vip role
  hosts: localhost
  connection: local
  gather_facts: false
  become: false
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  tasks:
    - name: Edit the checkout
      vipboot.kubevip.kubespray_wiring:
        path: "{{ kubespray_dir | mandatory('Name the checkout with -e kubespray_dir=DIR.') | expanduser | realpath }}"
        state: "{{ 'absent' if unwire | default(false) | bool else 'present' }}"
      diff: true
