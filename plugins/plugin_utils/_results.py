"""Lets through only what the module documents, since the controller obeys keys such as add_host and next."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

from ansible.errors import AnsibleActionFail

from ._generated import RESULT


def checked(result: dict[str, Any], hosts: Collection[str]) -> dict[str, Any]:
    """hosts are those that the next turn may go to."""
    fault = _fault(result, RESULT, "the result")
    if not fault and not set(result.get("next_hosts", [])) <= set(hosts):
        fault = "next_hosts names a host that is no control plane of this play"
    if fault:
        raise AnsibleActionFail(
            f"The node's answer is not one that kubevip_manifest gives: {fault}. "
            "Delete /var/lib/vipboot.kubevip/kubevip_manifest-* there, and find out what has changed the node."
        )
    return result


def _fault(value: Any, shape: Any, name: str) -> str:
    """A shape is a type, a tuple of choices, a list with the shape of its items, or a mapping of keys to shapes."""
    if isinstance(shape, Mapping) and isinstance(value, dict):
        if unknown := sorted(value.keys() - shape.keys()):
            return f"{name} has the key {unknown[0][:50]!r}"
        return next(filter(None, (_fault(item, shape[key], key) for key, item in value.items())), "")
    if isinstance(shape, list) and isinstance(value, list):
        return next(filter(None, (_fault(item, shape[0], name) for item in value)), "")
    if value in shape if isinstance(shape, tuple) else type(value) is shape:
        return ""
    return f"{name} has a value that is not documented"
