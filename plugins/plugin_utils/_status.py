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
            problems += _findings(host, result["status"])
        else:
            rows.append([host, *["?"] * (len(rows[0]) - 1)])
            problems.append(f"{host}: It could not be examined; correct this and run again. {result.get('msg')}")
    widths = [max(map(len, column)) for column in zip_longest(*rows, fillvalue="")]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows] + problems


def _findings(host: str, status: Mapping[str, Any]) -> list[str]:
    problems = [f"{found['problem']} {found['remedy']}" for found in status["problems"]]
    return [f"{host}: {line}" for line in [*problems, *status.get("notes", [])]]


def worker_lines(results: Results) -> list[str]:
    """Is for the workers that are not Ready."""
    lines = []
    for host, result in results.items():
        if "status" in result:
            lines += _findings(host, result["status"])
        else:
            lines.append(f"{host}: It is not Ready, and which endpoint it uses is unknown. {result['msg']}")
    return lines


def worker_failure(results: Results) -> str:
    hosts = [host for host, result in results.items() if result.get("status", {}).get("problems")]
    return f"The endpoint of {', '.join(hosts)} is gone. The table above gives the remedy." if hosts else ""


def failure(host: str, results: Results) -> str:
    """A node that could not be examined has no say, unless no other has seen the VIP work."""
    if own := results[host].get("status"):
        return "kube-vip has a problem on this node. The table above gives its remedy." if own["problems"] else ""
    if any(result.get("status", {}).get("vip_works") for result in results.values()):
        return ""
    return "This node could not be examined, and no other has seen that the VIP works."
