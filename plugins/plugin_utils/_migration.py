"""The steps of a move. Each round is a survey of every host, a plan, and the plan's steps or its rollout."""

from __future__ import annotations

from typing import Any

from ansible.errors import AnsibleActionFail

from . import _relay
from ._internals import Task, plain
from ._module import call_module, node_root, registered, try_module
from ._output import reported
from ._variables import control_planes, is_true, options_from

Result = dict[str, Any]


def begin_migration(task: Task) -> Result:
    """Takes the place of any earlier move's last plan."""
    if task.host in control_planes(task) and not is_true(task, "kube_vip_enabled", default=True):
        raise AnsibleActionFail("kube_vip_enabled is false, so nothing would be moved. Set it in the inventory.")
    return {"changed": False, "plan": {}}


def survey_endpoint(task: Task) -> Result:
    options = options_from(task) if task.host in control_planes(task) else _worker_options(task)
    return try_module(task, "_survey_endpoint", options, {"migration": {"target": _plan(task).get("target", {})}})


def plan_migration(task: Task) -> Result:
    hosts = task.variables["ansible_play_batch"]
    surveys = registered(task, "kubevip_endpoint", hosts)
    request = {
        "nodes": list(_relay.pick(surveys, "survey").values()),
        "unreached": _relay.pick(surveys, "error"),
        "control_planes": control_planes(task),
        "last": _plan(task),
        "failure": _failure(task),
    }
    options = {"node_root": node_root(task), "init_node": False}
    result = call_module(task, "_plan_migration", options, {"migration": {"request": request}})
    if not {step["host"] for step in result["plan"].get("steps", [])} <= set(hosts):
        raise AnsibleActionFail("The plan names a host that is not in this play. Find out what has changed the node.")
    return result


def migration_step(task: Task) -> Result:
    # Inside the loop, the variable has the result of the step before.
    if error := task.variables.get("kubevip_steps", {}).get("error"):
        return {"changed": False, "skipped": True, "error": str(error)}
    step = plain(task.variables["kubevip_step"])
    options = {"node_root": node_root(task), "manifest_dir": step["manifest_dir"], "reuse_settings": True}
    relay = {"migration": {"step": step, "target": _plan(task)["target"]}}
    return try_module(task, "_migration_step", {**options, "init_node": False}, relay)


def tidy_up(task: Task) -> Result:
    if "survey" in task.variables["kubevip_endpoint"] and not task.check_mode:
        try_module(task, "_tidy_up", _worker_options(task))
    return {"changed": False}


def report_migration(task: Task) -> Result:
    plan = _plan(task)
    result = {"changed": task.check_mode and plan.get("changed", False), "report": plan.get("report", [])}
    if "failure" in plan:
        result.update(failed=True, msg=f"{plan['failure']} {_failure(task)}".strip())
    return reported(result)


def _worker_options(task: Task) -> Result:
    return {"node_root": node_root(task), "manifest_dir": task.value("kube_manifest_dir"), "init_node": False}


def _plan(task: Task) -> Result:
    return dict(plain(task.variables["kubevip_migration"]["plan"]))


def _failure(task: Task) -> str:
    """Says why the last plan was not carried out in full."""
    plan, causes = _plan(task), []
    if "steps" in plan:
        causes = [result["error"] for result in task.variables["kubevip_steps"]["results"] if "error" in result][:1]
    elif "rollout" in plan:
        results = registered(task, "kubevip_result", control_planes(task, "ansible_play_hosts_all")).values()
        causes = [result["msg"] for result in results if result.get("failed")]
    return " ".join(dict.fromkeys(map(str, causes)))


STEPS = (begin_migration, survey_endpoint, plan_migration, migration_step, tidy_up, report_migration)
