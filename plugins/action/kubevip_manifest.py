"""The controller's side of kubevip_manifest. It gathers and carries; every decision about a node is the binary's."""

from __future__ import annotations

from typing import Any

from ansible.errors import AnsibleActionFail
from ansible.plugins.action import ActionBase

from ..plugin_utils._internals import Task, preload
from ..plugin_utils._module import call_module
from ..plugin_utils._steps import STEPS

preload()


class ActionModule(ActionBase):
    _supports_check_mode = True

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        task = Task(self, task_vars or {})
        # Only the role's own tasks name a step.
        step = task.arguments.pop("_step", None)
        if step is None:
            return call_module(task)
        if step not in STEPS:
            raise AnsibleActionFail("_step is private to the role kube_vip. Use one of the role's entry points.")
        return STEPS[step](task)
