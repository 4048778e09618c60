"""Asks a host whether kubeadm has run on it, with a shell alone: it may be outside --limit and have no Python."""

from __future__ import annotations

from shlex import quote
from typing import Any

from ansible.errors import AnsibleError
from ansible.plugins.action import ActionBase

from ..plugin_utils.peers import be_impatient


class ActionModule(ActionBase):
    _supports_check_mode = True
    _VALID_ARGS = frozenset({"node_root"})

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        directory = quote(f"{self._task.args.get('node_root') or ''}/var/lib/kubelet")
        # A directory that this user cannot enter gives no answer.
        script = (
            f"if [ -e {directory}/config.yaml ]; then echo kubevip-joined; "
            f"elif [ ! -e {directory} ] || [ -x {directory} ]; then echo kubevip-fresh; fi"
        )
        be_impatient(self._connection)
        try:
            words = self._low_level_execute_command(script)["stdout"].split()
        except AnsibleError:
            words = []
        state = next((state for state in ("joined", "fresh") if f"kubevip-{state}" in words), "unreachable")
        return {"changed": False, "membership": state}
