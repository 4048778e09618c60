"""Documentation only. The action plugin of the same name does the work."""

DOCUMENTATION = r"""
module: kubevip_membership
short_description: Ask a host whether kubeadm has run on it
description:
  - The kube_vip role asks this of the other control planes before a fresh first node founds a cluster.
  - It changes nothing, needs only a shell, and does not fail on a host that cannot be reached.
author: The vipboot.kubevip contributors
options:
  node_root:
    description: A directory that stands for the node's root.
    type: str
"""

EXAMPLES = r"""
- name: Ask the second control plane
  vipboot.kubevip.kubevip_membership:
  delegate_to: "{{ groups['kube_control_plane'][1] }}"
"""

RETURN = r"""
membership:
  description: One of joined, fresh and unreachable.
  returned: always
  type: str
"""
