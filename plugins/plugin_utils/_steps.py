"""The steps that the role's tasks name. Each gathers what earlier tasks have registered, and calls the binary."""

from __future__ import annotations

from collections.abc import Callable
from shlex import quote
from typing import Any

from ansible.errors import AnsibleActionFail, AnsibleError

from . import _migration, _relay, _status_steps
from ._internals import Task, plain
from ._module import call_module, node_root, registered, try_module
from ._output import failing_once, reported
from ._variables import addresses_of, control_planes, is_true, options_from, stored_options

Result = dict[str, Any]

TASKS_FOR = {
    "membership": ["_peers.yml"],
    "claims": ["_peers.yml"],
    "rollout": ["_rollout.yml"],
    "rollouts": ["_rollout.yml", "_second_rollout.yml"],
}


def prepare(task: Task) -> Result:
    # Whoever applies the role without setting kube_vip_enabled means it to run.
    if not is_true(task, "kube_vip_enabled", default=True):
        return {"changed": False, "disabled": True, "msg": "kube_vip_enabled is false."}
    options = options_from(task)
    if not options["control_plane_hosts"]:
        return _without_group(task, options.get("group"))
    hosts = task.variables["groups"]["all"]
    relay: Result = {"other_hosts": len(hosts) - len(options["control_plane_hosts"])}
    if rollout := task.value("kubevip_migration_rollout"):
        relay["migration"] = {"rollout": rollout}
    result = call_module(task, "_prepare", options, relay)
    # The other hosts' variables take long to read, so the module asks for them only when its VIP is new.
    if result.get("next") == "inventory":
        addresses = addresses_of(task, plain(hosts))
        relay["inventory"] = {host: sorted(set(own.values())) for host, own in addresses.items()}
        result = call_module(task, "_prepare", options, relay)
    return failing_once(task, _with_tasks(result))


def ask_peer(task: Task) -> Result:
    own = task.variables["kubevip_result"]
    if own["next"] == "claims":
        return try_module(task, "_claim", {"node_root": node_root(task), "dest": str(own["dest"])})
    # The peer may be outside --limit, and is asked with a shell alone. A directory that is locked gives no answer.
    directory = quote(node_root(task) + "/var/lib/kubelet")
    task.connection.fail_fast()
    try:
        words = task.connection.run(
            f"if [ -e {directory}/config.yaml ]; then echo kubevip-joined; "
            f"elif [ ! -e {directory} ] || [ -x {directory} ]; then echo kubevip-fresh; fi"
        )["stdout"].split()
    except AnsibleError:
        words = []
    membership = next((state for state in ("joined", "fresh") if f"kubevip-{state}" in words), "unreachable")
    return {"changed": False, "membership": membership}


def apply_beside_peers(task: Task) -> Result:
    answers = {answer["kubevip_host"]: answer for answer in plain(task.variables["kubevip_peers"]["results"])}
    if task.variables["kubevip_result"]["next"] == "claims":
        return call_module(task, "apply", options_from(task), {"claims": _relay.pick(answers, "claim")})
    return call_module(task, "apply", {**options_from(task), "peers": _relay.pick(answers, "membership")})


def turn(task: Task) -> Result:
    last, host = _last_turn(task.variables), task.arguments["inventory_hostname"]
    if not last.get("next_hosts"):
        last = _begin(task)
    if last["next_hosts"][:1] != [host]:
        return {"changed": False, "msg": "the run begins", **last}
    relay = {"state": last.get("run"), "opening": last.get("opening", {}), "lost": last.get("lost", {})}
    result = try_module(task, "_turn", {"node_root": node_root(task)}, relay)
    if "error" in result:
        result = _relay.after_lost_call(last, result["error"])
    if not result.get("next_hosts"):
        task.end_loop()
    return result


def _begin(task: Task) -> Result:
    workflow, batch = task.value("kubevip_workflow", "handover"), control_planes(task, "ansible_play_batch")
    if workflow != "rollout":
        return _relay.begin_maintenance(workflow, registered(task, "kubevip_survey", batch))
    results = registered(task, "kubevip_result", control_planes(task))
    hosts, migration = control_planes(task, "ansible_play_hosts"), "kubevip_migration_rollout" in task.variables
    return _relay.begin_rollout(task.host, results, hosts, batch, migration)


def finish(task: Task) -> Result:
    # Under the strategy free each host leads a run. This host's goes last, because the binary takes the last match.
    hosts = sorted(control_planes(task, "ansible_play_batch"), key=lambda host: host == task.host)
    turns = [_last_turn(task.variables["hostvars"][host]) for host in hosts]
    relay = {"state": plain(task.variables["kubevip_result"]["run"]), "ended": [t["run"] for t in turns if "run" in t]}
    options = options_from(task) if task.check_mode else {"node_root": node_root(task)}
    try:
        return _with_tasks(call_module(task, "_finish", options, relay))
    except AnsibleError as error:
        # The other hosts point to this one for the cause, which so must show even if this one is lost.
        if cause := turns[-1].get("failure"):
            raise type(error)(f"{str(error).strip()} Before that, the rollout had stopped. {cause}") from None
        raise


def sum_up(task: Task) -> Result:
    """Where a second rollout follows, only the last word on the VIP is printed."""
    lines = plain(task.variables["kubevip_result"]["report"])
    if task.variables["kubevip_tasks"] == "_second_rollout.yml":
        lines = plain(task.variables["kubevip_summary"].get("held_back", [])) + lines
    results = registered(task, "kubevip_result", control_planes(task, "ansible_play_batch")).values()
    if any("_rollout.yml" in result.get("tasks", []) for result in results):
        return {"changed": False, "held_back": lines[:1]}
    return reported({"report": [" ".join(lines)]})


def survey(task: Task) -> Result:
    return try_module(task, "_survey", stored_options(task))


def report_maintenance(task: Task) -> Result:
    return reported(_relay.maintenance_report(_last_turn(task.variables), is_true(task, "kube_vip_best_effort")))


def import_running(task: Task) -> Result:
    return call_module(task, "import", stored_options(task))


def check_import(task: Task) -> Result:
    own = task.variables["kubevip_import"]
    if "imported" not in own:
        raise AnsibleActionFail(str(own["msg"]))
    if lost := sorted(set(task.variables["ansible_play_hosts_all"]) - set(task.variables["ansible_play_hosts"])):
        raise AnsibleActionFail(
            f"{', '.join(lost)} could not be asked, and may have settings of its own. "
            "Correct that, or leave it out with --limit."
        )
    return {"changed": False}


def merge_imports(task: Task) -> Result:
    imports = _relay.pick(registered(task, "kubevip_import", task.variables["ansible_play_hosts"]), "imported")
    options = {"node_root": node_root(task), "dest": str(task.variables["kubevip_import"]["dest"])}
    relay = {"imports": imports, "complete": len(imports) >= len(control_planes(task))}
    result = call_module(task, "_merge", options, relay)
    if documents := result.pop("documents", None):
        result["files"] = _relay.inventory_files(task.value("kube_vip_group"), documents, list(imports))
    return result


def report(task: Task) -> Result:
    return reported({"report": task.arguments["lines"]})


def remove(task: Task) -> Result:
    return failing_once(task, call_module(task, "remove", {**stored_options(task), "state": "absent"}))


def leave(task: Task) -> Result:
    task.connection.fail_fast()
    task.arguments["force"] = True
    return remove(task)


def forget(task: Task) -> Result:
    task.connection.fail_fast()
    leaving = task.value("kube_override_hostname") or task.host
    return call_module(task, "_forget", {"reuse_settings": True, "node_root": node_root(task)}, {"leaving": [leaving]})


def _with_tasks(result: Result) -> Result:
    return {**result, "tasks": TASKS_FOR[result["next"]]} if result.get("next") in TASKS_FOR else result


def _last_turn(variables: Any) -> Result:
    """The variable is one turn's result inside the loop of turns, and has the list of them after it."""
    registered = variables.get("kubevip_turn", {})
    taken = [result for result in registered.get("results", [registered]) if "next_hosts" in result]
    return dict(plain(taken[-1])) if taken else {}


def _without_group(task: Task, group: Any) -> Result:
    """A worker does not see a kube_vip_group that is set for the control planes alone."""
    hostvars, groups = task.variables["hostvars"], task.variables["groups"]
    if any(hosts and hostvars[hosts[0]].get("kube_vip_group") == name for name, hosts in groups.items()):
        return {"changed": False, "msg": "This host is no control plane."}
    raise AnsibleActionFail(
        f"The inventory has no host in the group {group}, so kube-vip would go nowhere. "
        "Name the control planes' group in kube_vip_group, or set kube_vip_enabled to false."
    )


STEPS: dict[str, Callable[[Task], Result]] = {
    step.__name__: step
    for step in (
        *(prepare, ask_peer, apply_beside_peers, turn, finish, sum_up, survey, report_maintenance),
        *(import_running, check_import, merge_imports, report, remove, leave, forget),
        *_status_steps.STEPS,
        *_migration.STEPS,
    )
}
