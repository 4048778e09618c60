"""What the operator reads."""

from __future__ import annotations

from typing import Any

from ._internals import Task, show

Result = dict[str, Any]


def reported(result: Result) -> Result:
    """Prints the lines of its report. Ansible prints the whole result of a failure, which so must not have them."""
    lines = result["report"]
    if not lines or show(lines):
        del result["report"]
    return {"changed": False, "msg": lines, **result}


def failing_once(task: Task, result: Result) -> Result:
    """Has the hosts that fail alike point to one of them."""
    if result.get("failed") and (first := task.first_to_say(result["msg"])) != task.host:
        return {**result, "msg": f"The result of {first} says why."}
    return result
