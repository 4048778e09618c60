---
galaxy_info:
  author: The vipboot.kubevip contributors
  description: Writes kube-vip's static pod on the control planes.
  license: Apache-2.0
  min_ansible_version: "2.14"
dependencies: []
