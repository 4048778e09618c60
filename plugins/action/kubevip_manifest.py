"""The controller's side of kubevip_manifest. Every decision about a node is the binary's."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from ansible.errors import AnsibleActionFail, AnsibleError
from ansible.plugins.action import ActionBase

from ..plugin_utils.peers import be_impatient
from ..plugin_utils.results import checked
from ..plugin_utils.transport import Transport
from ..plugin_utils.variables import addresses_of, control_planes_of_play, is_switched_off, options_from, plain
from ..plugin_utils.warmth import warm_up

# One byte over the module's limit, so that the module refuses a larger template in its own words.
TEMPLATE_BYTES = (128 << 10) + 1
ONLY_VISIT = ("status", "claim", "forget", "import", "merge", "forecast")

warm_up()


class ActionModule(ActionBase):
    _supports_check_mode = True
    _may_take_turns: Collection[str] = ()

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        task_vars = task_vars or {}
        super().run(tmp, task_vars)
        given: dict[str, Any] = plain(self._task.args)
        # The table comes by name, because templating it would take milliseconds on every host.
        table = given.pop("from_variables", None)
        arguments: dict[str, Any] = {"inventory_hostname": str(task_vars["inventory_hostname"])}
        if table:
            if not isinstance(table, str) or not isinstance(task_vars.get(table), dict):
                raise AnsibleActionFail("from_variables must name a variable that maps options to variables.")
            if given.get("step") == "plan" and is_switched_off(self, task_vars):
                return {"changed": False, "next": "skip", "msg": "kube_vip_enabled is false."}
            arguments.update(options_from(self, task_vars, plain(task_vars[table])))
            if given.get("step") == "plan" and not arguments["control_plane_hosts"]:
                return _without_group(task_vars, arguments.get("group"))
        arguments.update(given, _ansible_check_mode=bool(self._task.check_mode), _ansible_diff=bool(self._task.diff))
        self._attach_template(arguments)

        relay = arguments.get("relay") or {}
        if arguments.get("step") == "turn" and relay.get("route") == []:
            # The role's loop has more items than the run needs.
            carried = {key: relay[key] for key in ("ledger", "lost", "report") if relay.get(key)}
            return {"changed": False, "msg": "no turn is left", "route": [], **carried}
        if arguments.get("step") == "finish" and relay.get("route"):
            # It has fewer. No host is called, since one that is lost could end the play in the middle of the run.
            return {"changed": False, "next": "rollout", "ticket": relay["ticket"]}
        if arguments.get("step") == "turn":
            self._may_take_turns = control_planes_of_play(self, task_vars)
        if arguments.get("step") in ("turn", "claim", "survey"):
            return self._call_peer(arguments)
        if self._task.ignore_unreachable:
            be_impatient(self._connection)
        if table and arguments.get("step") == "plan":
            return self._plan(arguments, task_vars)
        if arguments.get("step") == "finish":
            return self._finish(arguments, relay)
        return self._call(arguments)

    def _plan(self, arguments: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        """The other hosts' variables take long to read, so the module asks for them only when its VIP is new."""
        hosts = task_vars["groups"]["all"]
        relay = arguments.setdefault("relay", {})
        relay["others"] = len(hosts) - len(arguments["control_plane_hosts"])
        result = self._call(arguments)
        if result.get("next") != "inventory":
            return result
        addresses = addresses_of(self, task_vars["hostvars"], [str(host) for host in hosts])
        relay["inventory"] = {host: sorted(set(own.values())) for host, own in addresses.items()}
        return self._call(arguments)

    def _finish(self, arguments: dict[str, Any], relay: dict[str, Any]) -> dict[str, Any]:
        """The other hosts may point to this one for the cause of a failure, which so must show even if it is lost."""
        try:
            return self._call(arguments)
        except AnsibleError as error:
            if causes := [ledger["failure"] for ledger in relay.get("ledgers", []) if "failure" in ledger]:
                raise type(error)(f"{str(error).strip()} Before that, the rollout had stopped. {causes[-1]}") from None
            raise

    def _call_peer(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """A peer that fails must not end the play. For a turn, the news goes to the next host on the route."""
        be_impatient(self._connection)
        relay = arguments.get("relay") or {}
        # Older releases of Ansible turn a null in a template into an empty text.
        relay["ledger"] = relay.get("ledger") or None
        try:
            result = self._call(arguments)
        except AnsibleError as error:
            result = {"failed": True, "msg": str(error).strip()[:300]}
        # The loop's next item would reuse it for a host that differs only by its port.
        if self._connection.connected:
            self._connection.close()
        if not result.get("failed"):
            return result
        lost = {**relay.get("lost", {}), arguments["inventory_hostname"]: result["msg"]}
        carried = {"ledger": relay["ledger"]} if relay["ledger"] else {}
        route = relay.get("route", [])[1:]
        # The next host tells the cause, if there is one.
        told = f"{arguments['inventory_hostname']} could not be called" + ("" if route else f": {result['msg']}")
        message = told if "route" in relay else result["msg"]
        return {"changed": False, "msg": message, "route": route, "lost": lost, **carried}

    def _call(self, arguments: dict[str, Any]) -> dict[str, Any]:
        leaves_nothing = arguments.get("step") in ONLY_VISIT or arguments.get("state") == "absent"
        try:
            result = Transport(self, arguments).run(may_install=not (self._task.check_mode or leaves_nothing))
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)
        return checked(result, self._may_take_turns)

    def _attach_template(self, arguments: dict[str, Any]) -> None:
        name = arguments.get("template")
        if not isinstance(name, str) or not name.strip() or arguments.get("template_text"):
            return
        try:
            with open(self._find_needle("templates", name.strip()), encoding="utf-8-sig") as template:
                text = template.read(TEMPLATE_BYTES)
        except (AnsibleError, OSError, ValueError):
            text = ""
        if text.strip():
            arguments["template_text"] = text
        else:
            del arguments["template"]
            unresolved = arguments.setdefault("_kubevip_origin", {}).setdefault("unresolved", {})
            unresolved["template"] = f"{name!r} is no text file on the controller, or is empty; give its full path"


def _without_group(task_vars: dict[str, Any], group: Any) -> dict[str, Any]:
    """A worker does not see a kube_vip_group that is set for the control planes alone."""
    hostvars = task_vars["hostvars"]
    if any(hosts and hostvars[hosts[0]].get("kube_vip_group") == name for name, hosts in task_vars["groups"].items()):
        return {"changed": False, "next": "skip", "msg": "This host is no control plane."}
    raise AnsibleActionFail(
        f"The inventory has no host in the group {group}, so kube-vip would go nowhere. "
        "Name the control planes' group in kube_vip_group, or set kube_vip_enabled to false."
    )
