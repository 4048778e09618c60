"""Turns the role's variables into the module's options. It judges no value: that is the module's job."""

from __future__ import annotations

import fcntl
import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.errors import AnsibleError
from ansible.module_utils.parsing.convert_bool import boolean

from ._generated import VARIABLE_OF
from ._internals import Task

# Also as people misspell it. kubevip_ in lower case is the role's own.
MEANT_FOR_US = re.compile(r"((?i:kube[_-]vip)|KUBEVIP)[_-]")
# kubespray's default for the first reads the facts of every host.
READ_ONLY_WITH = {"kubelet_secure_addresses": "kubelet_systemd_hardening"}
# Compiled before Ansible forks, and so not once for each host.
VERSION = re.compile(rb'\bversion"?: *"?(\d[\d.]*)')
WORD = re.compile(r"\w+")
ORIGIN = "_origin"
GROUP = "kube_control_plane"
ADDRESS_VARIABLES = ("ip", "ip6", "access_ip", "access_ip6", "ansible_host")


def is_true(task: Task, name: str, default: bool = False) -> bool:
    value = str(task.value(name)).strip()
    return default if value in ("", "None") else bool(boolean(value, strict=False))


def control_planes(task: Task, among: str = "") -> list[str]:
    """among names one of Ansible's lists of hosts."""
    hosts = task.variables["groups"].get(str(task.value("kube_vip_group", GROUP)), [])
    return [str(host) for host in hosts if not among or host in task.variables[among]]


def options_from(task: Task) -> dict[str, Any]:
    """Reads only the variables that are defined, so that no default of kubespray's is ever shadowed."""
    variables = task.variables
    idle = {name for name, switch in READ_ONLY_WITH.items() if not variables.get(switch)}
    defined = {option: name for option, name in VARIABLE_OF.items() if name in variables and name not in idle}
    options: dict[str, Any] = {}
    unresolved: dict[str, str] = {}
    for option, variable in defined.items():
        try:
            value = task.value(variable)
        except AnsibleError as error:
            if type(error).__name__ != "AnsibleValueOmittedError":
                unresolved[option] = _cause(error)
        else:
            if not (isinstance(value, str) and value.startswith("__omit_place_holder__")):
                options[option] = value

    hosts = [str(host) for host in variables["groups"].get(str(options.get("group", GROUP)), [])]
    options.update(control_plane_hosts=hosts, control_plane_addresses=addresses_of(task, hosts))
    if version := _kubespray_version(task):
        options["kubespray_version"] = version
    inventory, extra = variables["hostvars"][task.host], task.extra_variables()
    defaults = task.role_defaults({name for name in defined.values() if name not in inventory})
    options[ORIGIN] = {
        "from_variables": True,
        "unresolved": unresolved,
        "unread": _unread(variables, set(defined.values())),
        "inventory": [option for option, name in defined.items() if name in inventory and name not in extra],
        "extra": [option for option, name in defined.items() if name in extra],
        "defaults": [option for option, name in defined.items() if name in defaults],
    }
    return options


def _kubespray_version(task: Task) -> str:
    """No variable holds it. Up to v2.27 the role is spelt with a hyphen."""
    for folder in task.role_folders():
        if folder.name in ("kubespray_defaults", "kubespray-defaults"):
            top = folder.parent.parent
            # An installed collection has the second in place of the first.
            for name in ("galaxy.yml", "MANIFEST.json"):
                with suppress(OSError):
                    if found := VERSION.search((top / name).read_bytes()):
                        return found[1].decode()
    return ""


def _cause(error: AnsibleError) -> str:
    """Leaves out Ansible's message, which quotes the value."""
    if undefined := re.search(r"'\w+' is undefined|has no attribute '\w+'", str(error)):
        return f"it refers to something undefined ({undefined[0]}); define that, or gather facts first"
    return f"Ansible cannot evaluate it ({type(error).__name__}); correct its Jinja or vault, or tag it !unsafe"


def _unread(task_vars: dict[str, Any], read: set[str]) -> list[str]:
    """Spares a variable that another kube_vip_ variable refers to."""
    names = [name for name in task_vars if MEANT_FOR_US.match(str(name))]
    unread = [name for name in names if name not in read]
    texts = " ".join(
        repr(task_vars[name]) for name in {*names, *read} if isinstance(task_vars[name], (str, list, dict))
    )
    return sorted({str(name) for name in unread} - set(WORD.findall(texts)))


def addresses_of(task: Task, hosts: list[str]) -> dict[str, dict[str, Any]]:
    """Shares the answer between the hosts of one task, as each would work out the same."""
    name = f"kubevip-addresses-{task.id}-{len(hosts)}"
    with (Path(constants.DEFAULT_LOCAL_TMP) / name).open("a+") as memo:
        fcntl.flock(memo, fcntl.LOCK_EX)
        memo.seek(0)
        addresses: dict[str, dict[str, Any]] = json.loads(memo.read() or "{}")
        if list(addresses) != hosts:
            addresses = _read_addresses(task.variables["hostvars"], hosts)
            memo.truncate(0)
            json.dump(addresses, memo)
    return addresses


def _read_addresses(hostvars: Any, hosts: list[str]) -> dict[str, dict[str, Any]]:
    addresses = {host: {"ansible_host": host} for host in hosts}
    for host in hosts:
        variables = hostvars[host]
        for name in ADDRESS_VARIABLES:
            with suppress(AnsibleError):
                if name in variables and isinstance(value := variables[name], str):
                    addresses[host][name] = str(value)
    return addresses


def stored_options(task: Task) -> dict[str, Any]:
    """The settings last applied fill in for what the variables do not say."""
    return {**options_from(task), "reuse_settings": True}
