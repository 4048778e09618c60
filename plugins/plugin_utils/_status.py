"""Joins the results of status on several nodes."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import zip_longest
from typing import Any

Results = Mapping[str, Mapping[str, Any]]


def table(results: Results) -> list[str]:
    """Gives a row for each node, then each problem with its remedy, and each note."""
    rows = [next((result["table"][0] for result in results.values() if "table" in result), ["NODE"])]
    problems = []
    for host, result in results.items():
        if "table" in result:
            rows.append([host, *result["table"][1][1:]])
            problems += [f"{host}: {found['problem']} {found['remedy']}" for found in result["status"]["problems"]]
            problems += [f"{host}: {note}" for note in result["status"].get("notes", [])]
        else:
            rows.append([host, *["?"] * (len(rows[0]) - 1)])
            problems.append(f"{host}: It could not be examined; correct this and run again. {result.get('msg')}")
    widths = [max(map(len, column)) for column in zip_longest(*rows, fillvalue="")]
    return ["  ".join(map(str.ljust, row, widths)) for row in rows] + problems


def failure(host: str, results: Results) -> str:
    """A node that could not be examined has no say, unless no other has seen the VIP work."""
    if own := results[host].get("status"):
        return "kube-vip has a problem on this node. The table above gives its remedy." if own["problems"] else ""
    if any(result.get("status", {}).get("vip_works") for result in results.values()):
        return ""
    return "This node could not be examined, and no other has seen that the VIP works."
