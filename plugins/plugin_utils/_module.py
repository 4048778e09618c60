"""One call of the binary."""

from __future__ import annotations

import getpass
import os
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from ansible.errors import AnsibleError

from ._generated import LEAVES_NOTHING
from ._internals import Task, plain
from ._results import checked
from ._transport import Transport
from ._variables import ORIGIN, control_planes

# One byte over the module's limit, so that the module refuses a larger template in its own words.
TEMPLATE_BYTES = (128 << 10) + 1


def call_module(
    task: Task, step: str = "", options: dict[str, Any] | None = None, relay: dict[str, Any] | None = None
) -> dict[str, Any]:
    """The task's own arguments win over the options."""
    arguments = {"inventory_hostname": task.host, **(options or {}), **task.arguments}
    arguments.update(_ansible_check_mode=task.check_mode, _ansible_diff=task.diff)
    arguments["_kubevip"] = {"step": step, "origin": arguments.pop(ORIGIN, {}), "relay": relay or {}, "user": _user()}
    _attach_template(task, arguments)
    operation = "remove" if arguments.get("state") == "absent" else step or str(arguments.get("step"))
    try:
        result = Transport(task.connection, arguments).run(not task.check_mode and operation not in LEAVES_NOTHING)
    finally:
        task.connection.remove_uploads()
    # A host that has failed counts too, as a run that began earlier may still call it.
    return checked(result, control_planes(task, "ansible_play_hosts_all") if result.get("next_hosts") else ())


def _user() -> str:
    """Is for the history. A container's user may have no name."""
    name = str(os.getuid())
    with suppress(KeyError, OSError):
        name = os.environ.get("SUDO_USER") or getpass.getuser()
    return f"{name}@{os.uname().nodename}"


def try_module(task: Task, step: str, options: dict[str, Any], relay: dict[str, Any] | None = None) -> dict[str, Any]:
    """For a host whose failure must not end the play. The cause is then under the key error."""
    task.connection.fail_fast()
    try:
        result = call_module(task, step, options, relay)
    except AnsibleError as error:
        result = {"failed": True, "msg": str(error).strip()[:300]}
    # A loop's next item would reuse the connection for a host that differs only by its port.
    task.connection.close()
    return {"changed": False, "msg": result["msg"], "error": result["msg"]} if result.get("failed") else result


def node_root(task: Task) -> str:
    """Is that of the host that is called, which for a delegated task its argument inventory_hostname names."""
    called = task.variables["hostvars"][task.arguments.get("inventory_hostname", task.host)]
    return str(called.get("kube_vip_node_root") or task.value("kube_vip_node_root") or "")


def registered(task: Task, name: str, hosts: Iterable[str]) -> dict[str, dict[str, Any]]:
    found = {str(host): task.variables["hostvars"][host].get(name) for host in hosts}
    return {host: plain(result) for host, result in found.items() if result}


def _attach_template(task: Task, arguments: dict[str, Any]) -> None:
    name = arguments.get("template")
    if not isinstance(name, str) or not name.strip() or arguments.get("template_text"):
        return
    try:
        with open(task.find_template(name.strip()), encoding="utf-8-sig") as template:
            text = template.read(TEMPLATE_BYTES)
    except (AnsibleError, OSError, ValueError):
        text = ""
    if text.strip():
        arguments["template_text"] = text
    else:
        del arguments["template"]
        unresolved = arguments["_kubevip"]["origin"].setdefault("unresolved", {})
        unresolved["template"] = f"{name!r} is no text file on the controller, or is empty; give its full path"
