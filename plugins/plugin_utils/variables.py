"""Turns the role's variables into the module's options. It judges no value: that is the module's job."""

from __future__ import annotations

import fcntl
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.errors import AnsibleError
from ansible.module_utils.parsing.convert_bool import boolean
from ansible.plugins.action import ActionBase

# Also as people misspell it. kubevip_ in lower case is the role's own.
MEANT_FOR_US = re.compile(r"((?i:kube[_-]vip)|KUBEVIP)[_-]")
# kubespray's default for the first reads the facts of every host.
READ_ONLY_WITH = {"kubelet_secure_addresses": "kubelet_systemd_hardening"}
GROUP = "kube_control_plane"
ADDRESS_VARIABLES = ("ip", "ip6", "access_ip", "access_ip6", "ansible_host")


def plain(value: Any) -> Any:
    """Gives JSON's types, opening vault values on the way."""
    if value is None or isinstance(value, (bool, int)):
        return value
    if isinstance(value, float):
        return value if abs(value) < float("inf") else str(value)
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple, set)):
        return [plain(item) for item in value]
    return str(value)


def is_switched_off(action: ActionBase, task_vars: dict[str, Any]) -> bool:
    """Whoever applies the role without setting kube_vip_enabled means it to run."""
    value = str(_evaluate(action, task_vars.get("kube_vip_enabled", True))).strip()
    return value not in ("", "None") and not boolean(value, strict=False)


def control_planes_of_play(action: ActionBase, task_vars: dict[str, Any]) -> set[str]:
    """Includes those that have failed, as a run that began earlier may still call them."""
    group = str(_evaluate(action, task_vars.get("kube_vip_group", GROUP)))
    return set(task_vars["groups"].get(group, [])) & set(task_vars["ansible_play_hosts_all"])


def options_from(action: ActionBase, task_vars: dict[str, Any], variable_of: Mapping[str, str]) -> dict[str, Any]:
    """Reads only the variables that are defined, so that no default of kubespray's is ever shadowed."""
    # Folding constants costs more than it saves in a template that runs once. Since 2.19 Ansible does none.
    if environment := vars(action._templar).get("environment"):
        environment.optimized = False
    idle = {name for name, switch in READ_ONLY_WITH.items() if not task_vars.get(switch)}
    defined = {option: name for option, name in variable_of.items() if name in task_vars and name not in idle}
    options: dict[str, Any] = {}
    unresolved: dict[str, str] = {}
    for option, variable in defined.items():
        try:
            value = _evaluate(action, task_vars[variable])
        except AnsibleError as error:
            if type(error).__name__ != "AnsibleValueOmittedError":
                unresolved[option] = _cause(error)
        else:
            if not (isinstance(value, str) and value.startswith("__omit_place_holder__")):
                options[option] = value

    hosts = [str(host) for host in task_vars["groups"].get(str(options.get("group", GROUP)), [])]
    options["control_plane_hosts"] = hosts
    options["control_plane_addresses"] = addresses_of(action, task_vars["hostvars"], hosts)
    inventory = task_vars["hostvars"][task_vars["inventory_hostname"]]
    extra_vars = action._task.get_variable_manager().extra_vars
    if version := _kubespray_version(action):
        options["kubespray_version"] = version
    defaults = _role_defaults(action, task_vars, {name for name in defined.values() if name not in inventory})
    options["_kubevip_origin"] = {
        "from_variables": True,
        "unresolved": unresolved,
        "unread": _unread(task_vars, set(defined.values())),
        "inventory": [option for option, name in defined.items() if name in inventory and name not in extra_vars],
        "extra": [option for option, name in defined.items() if name in extra_vars],
        "defaults": [option for option, name in defined.items() if name in defaults],
    }
    return options


def _roles(action: ActionBase) -> list[Any]:
    task = action._task
    return [*task._parent._play.get_roles(), *filter(None, [task._role]), *(task.get_dep_chain() or [])]


def _kubespray_version(action: ActionBase) -> str:
    """No variable holds it. Up to v2.27 the role is spelt with a hyphen."""
    for role in _roles(action):
        folder = Path(role._role_path)
        if folder.name in ("kubespray_defaults", "kubespray-defaults"):
            top = folder.parent.parent
            # An installed collection has the second in place of the first.
            for name in ("galaxy.yml", "MANIFEST.json"):
                with suppress(OSError):
                    if found := re.search(rb'\bversion"?: *"?(\d[\d.]*)', (top / name).read_bytes()):
                        return found[1].decode()
    return ""


def _role_defaults(action: ActionBase, task_vars: dict[str, Any], names: set[str]) -> set[str]:
    """Picks the variables that have the value of some role's default, and that neither the play nor a task sets."""
    task, play = action._task, action._task._parent._play
    roles = _roles(action)
    found: set[str] = set()
    for role in roles:
        for defaults in (each._default_vars for each in (role, *role.get_all_dependencies())):
            found.update(name for name in names & defaults.keys() if defaults[name] == task_vars[name])
    if found:
        found -= {*task.get_vars(), *play.get_vars()}
        found -= {name for role in roles for name in role.get_role_params()}
    return found


def _evaluate(action: ActionBase, value: Any) -> Any:
    if value is None or isinstance(value, (bool, int)) or (isinstance(value, str) and "{" not in value):
        return plain(value)
    return plain(action._templar.template(value))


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
    return sorted({str(name) for name in unread} - set(re.findall(r"\w+", texts)))


def addresses_of(action: ActionBase, hostvars: Any, hosts: list[str]) -> dict[str, dict[str, Any]]:
    """Shares the answer between the hosts of one task, as each would work out the same."""
    name = f"kubevip-addresses-{action._task._uuid}-{len(hosts)}"
    with (Path(constants.DEFAULT_LOCAL_TMP) / name).open("a+") as memo:
        fcntl.flock(memo, fcntl.LOCK_EX)
        memo.seek(0)
        addresses: dict[str, dict[str, Any]] = json.loads(memo.read() or "{}")
        if list(addresses) != hosts:
            addresses = _read_addresses(hostvars, hosts)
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
