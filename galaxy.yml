---
namespace: vipboot
name: kubevip
version: 2.0.0
readme: README.md
description: Writes kube-vip's static pod with the right kubeconfig, and changes it without taking the API down.
authors:
  - The vipboot.kubevip contributors
license:
  - Apache-2.0
tags: [infrastructure, linux, networking, kubernetes, kubespray]
# The Go source stays in: an install from git builds the module from it.
build_ignore:
  - .*
  - bin/kubevip_manifest
  - dist
  - pyproject.toml
  - testdata
  - tests
  - "*/testdata"
  - "*_test.go"
  - "*/__pycache__"
