"""From the results of some calls to the input of the next. A run's state is opaque here."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

Result = dict[str, Any]


def pick(results: Mapping[str, Result], key: str) -> dict[str, Any]:
    return {host: result[key] for host, result in results.items() if key in result}


def begin_rollout(
    first: str, results: Mapping[str, Result], hosts: list[str], batch: list[str], migration: bool
) -> Result:
    parts = list(pick(results, "run").values())
    failed = [host for host, result in results.items() if result.get("failed")]
    opening = {"workflow": "rollout", "hosts": hosts, "batch": batch, "parts": parts, "failed": failed}
    return {"next_hosts": [first], "opening": {**opening, "migration": migration}}


def begin_maintenance(workflow: str, surveys: Mapping[str, Result]) -> Result:
    """Any host may begin. One that names itself in next_hosts saves a turn."""
    parts, unreached = pick(surveys, "run"), pick(surveys, "error")
    return {
        "next_hosts": sorted(parts, key=lambda host: not surveys[host].get("next_hosts")),
        "opening": {"workflow": workflow, "parts": list(parts.values()), "unreached": unreached},
        "lost": unreached,
    }


def after_lost_call(last: Result, cause: str) -> Result:
    """The next of the hosts gets the same state, and tells the cause."""
    host, *next_hosts = last["next_hosts"]
    return {
        **{key: last[key] for key in ("run", "opening", "failure") if key in last},
        "changed": False,
        "msg": f"{host} could not be called" + ("" if next_hosts else f": {cause}"),
        "next_hosts": next_hosts,
        "lost": {**last.get("lost", {}), host: cause},
    }


def maintenance_report(last: Result, best_effort: bool) -> Result:
    """What follows a handover is maintenance, which no host must go on to unless the run has ended well."""
    lines, lost = last.get("report", []), "; ".join(map(": ".join, last.get("lost", {}).items()))
    if "run" not in last and best_effort:
        return {"report": [f"Warning: nothing was handed over, as no call succeeded: {lost}"]}
    if last.get("ended") and "failure" not in last:
        return {"report": lines}
    return {"failed": True, "msg": last.get("failure", f"No control plane could be called: {lost}"), "report": lines}


def inventory_files(group: str, documents: Result, hosts: list[str]) -> list[dict[str, str]]:
    return [
        {"name": "inventory.yml", "text": f"{json.dumps(group)}: {{}}\n"},
        {"name": f"group_vars/{group}.yml", "text": documents["group"]},
        *({"name": f"host_vars/{host}.yml", "text": documents["hosts"][host]} for host in hosts),
    ]
