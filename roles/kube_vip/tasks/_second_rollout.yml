---
# Private. A manifest that was made again starts from the kubeconfig for bootstrap, until the API gives proof for another.
- name: Move kube-vip on to its final kubeconfig
  ansible.builtin.include_tasks: _rollout.yml
  when: "'tasks' in kubevip_result"
