"""Looks at every host's result in one filter, since Ansible takes a millisecond to load each."""

from __future__ import annotations

DOCUMENTATION = r"""
name: _all_done
short_description: Private to the role kube_vip
description: True if no host's C(kubevip_result) names further tasks. Private, so it may change with any release.
author: The vipboot.kubevip contributors
positional: hostvars
options:
  _input:
    description: The hosts' names.
    type: list
    elements: str
    required: true
  hostvars:
    description: Ansible's variable of that name.
    type: dict
    required: true
"""

EXAMPLES = r"""
- name: Say whether anything is left
  ansible.builtin.debug:
    msg: "{{ ansible_play_batch | vipboot.kubevip._all_done(hostvars) }}"
"""

RETURN = r"""
_value:
  description: Whether all are done.
  type: bool
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Any


def all_done(hosts: Iterable[str], hostvars: Mapping[str, Any]) -> bool:
    return not any("tasks" in hostvars[host].get("kubevip_result", {}) for host in hosts)


class FilterModule:
    def filters(self) -> dict[str, Callable[..., bool]]:
        return {"_all_done": all_done}
