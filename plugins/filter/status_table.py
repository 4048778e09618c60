"""Lays out the status of several nodes."""

from __future__ import annotations

DOCUMENTATION = r"""
name: status_table
short_description: Lay out the results of the status step as one table
description: Gives the lines of a table with a row for each node, then each problem with its remedy, and each note.
author: The vipboot.kubevip contributors
options:
  _input:
    description: The registered result of each host, by host name.
    type: dict
    required: true
"""

EXAMPLES = r"""
- name: Print the table
  ansible.builtin.debug:
    msg: "{{ {inventory_hostname: result} | vipboot.kubevip.status_table }}"
"""

RETURN = r"""
_value:
  description: The lines.
  type: list
  elements: str
"""

from collections.abc import Callable, Mapping
from itertools import zip_longest
from typing import Any


def status_table(results: Mapping[str, Mapping[str, Any]]) -> list[str]:
    rows = [next((list(result["table"][0]) for result in results.values() if "table" in result), ["NODE"])]
    problems = []
    for host, result in results.items():
        if "table" in result:
            rows.append([host, *list(result["table"][1])[1:]])
            problems += [f"{host}: {found['problem']} {found['remedy']}" for found in result["status"]["problems"]]
            problems += [f"{host}: {note}" for note in result["status"].get("notes", [])]
        else:
            rows.append([host, *["?"] * (len(rows[0]) - 1)])
            problems.append(f"{host}: It could not be examined; correct this and run again. {result.get('msg')}")
    widths = [max(map(len, column)) for column in zip_longest(*rows, fillvalue="")]
    return ["  ".join(map(str.ljust, row, widths)) for row in rows] + problems


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"status_table": status_table}
