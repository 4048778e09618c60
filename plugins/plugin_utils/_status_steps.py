"""The steps of status."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ansible.errors import AnsibleActionFail

from . import _relay, _status
from ._internals import Task, plain
from ._module import call_module, node_root, registered, try_module
from ._output import reported
from ._variables import stored_options

Result = dict[str, Any]


def status(task: Task) -> Result:
    return _examine(task, {})


def status_again(task: Task) -> Result:
    seen = _relay.pick(registered(task, "kubevip_status", task.variables["ansible_play_batch"]), "status")
    return _examine(task, {"reports": list(seen.values())})


def _examine(task: Task, relay: Result) -> Result:
    task.connection.fail_fast()
    wanted = bool(task.value("kube_vip_report_file"))
    return call_module(task, "status", stored_options(task), {**relay, "bug_report": wanted})


def status_of_worker(task: Task) -> Result:
    return try_module(task, "_status_of_worker", {"node_root": node_root(task), "init_node": False})


def _statuses(task: Task, hosts: Iterable[str]) -> dict[str, Result]:
    again = registered(task, "kubevip_status_again", hosts)
    first = registered(task, "kubevip_status", hosts)
    return {**first, **{host: result for host, result in again.items() if not result.get("skipped")}}


def print_status(task: Task) -> Result:
    """The first host that has answered, and has kube-vip, joins the histories."""
    results = _statuses(task, task.variables["ansible_play_batch"])
    reports = _relay.pick(results, "status")
    ranked = sorted(reports, key=lambda host: not reports[host]["summary"])
    if task.host != [*ranked, *task.variables["ansible_play_batch"]][0]:
        return {"changed": False, "skipped": True}
    lines = _status.table(results) + _status.worker_lines(_workers(task))
    if reports:
        entries = [entry for own in _relay.pick(results, "history").values() for entry in own]
        joined = try_module(
            task, "_explain", stored_options(task), {"reports": [*reports.values()], "history": entries}
        )
        lines = joined.get("report", [f"The history is unknown. {joined.get('msg')}"]) + lines
    result = reported({"report": lines})
    if parts := _relay.pick(results, "bug_report"):
        result["bug_report"] = "\n".join([*lines, "", *parts.values()])
    return result


def _workers(task: Task) -> dict[str, Result]:
    results = plain(task.variables["kubevip_workers"].get("results", []))
    return {result["kubevip_host"]: result for result in results}


def check_status(task: Task) -> Result:
    if failure := _status.failure(task.host, _statuses(task, task.variables["ansible_play_hosts_all"])):
        raise AnsibleActionFail(failure)
    if task.host == task.variables["ansible_play_batch"][0] and (failure := _status.worker_failure(_workers(task))):
        raise AnsibleActionFail(failure)
    return {"changed": False}


STEPS = (status, status_again, status_of_worker, print_status, check_status)
