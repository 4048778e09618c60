#!/usr/bin/python
"""Makes a kubespray checkout use the kube_vip role, or undoes that."""

from __future__ import annotations

DOCUMENTATION = r"""
module: kubespray_wiring
short_description: Make a kubespray checkout use the kube_vip role
description:
  - Replaces kubespray's kube-vip tasks with the role, and adds the role's other steps to the tasks that install,
    upgrade, remove and reset a control plane. A tree that an earlier release has wired is brought up to date.
  - The replaced file is kept beside the new one, so that unwiring restores the checkout to the byte.
  - Knows kubespray v2.26 and later. A tree that it does not recognise is refused and left untouched,
    as is one in which an edit of yours would be lost.
author: The vipboot.kubevip contributors
attributes:
  check_mode:
    description: Reports what would change.
    support: full
  diff_mode:
    description: Shows the edits.
    support: full
options:
  path:
    description: The top of the checkout.
    type: path
    required: true
  state:
    description: Whether the checkout is wired.
    type: str
    choices: [present, absent]
    default: present
"""

EXAMPLES = r"""
- name: Wire kubespray
  vipboot.kubevip.kubespray_wiring:
    path: ~/kubespray
"""

import os
import shutil
from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._wiring import (
    FILES,
    NODE_MAIN,
    ORIGINAL,
    TASKS,
    EditedWiringError,
    UnknownTreeError,
    unwired,
    wired,
)


def store(top: Path, name: str, text: str | None) -> None:
    target = top / name
    if text is None:
        target.unlink()
        return
    pending = target.with_name(f".{target.name}.new")
    pending.write_bytes(text.encode())
    like = target if target.exists() else top / TASKS
    shutil.copymode(like, pending)
    if os.geteuid() == 0:
        os.chown(pending, like.stat().st_uid, like.stat().st_gid)
    pending.replace(target)


def outcome(top: Path, wire: bool, changed: bool, check: bool) -> str:
    verb = "already is" if not changed else "would be" if check else "is now"
    if wire:
        return f"{top} {verb} wired, so that its playbooks leave kube-vip to vipboot.kubevip."
    return f"{top} {verb} without the wiring, so that its playbooks run kubespray's own tasks for kube-vip."


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "path": {"type": "path", "required": True},
            "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
        },
        supports_check_mode=True,
    )
    top, wire = Path(module.params["path"]), module.params["state"] == "present"
    # In this order the original is on disk at every moment.
    names = FILES if wire else FILES[::-1]
    try:
        before = {name: (top / name).read_bytes().decode() for name in [NODE_MAIN, *names] if (top / name).exists()}
        after, warnings = wired(before) if wire else (unwired(before), [])
        changed = [name for name in names if before.get(name) != after.get(name)]
        for name in [] if module.check_mode else changed:
            store(top, name, after.get(name))
    except (UnknownTreeError, UnicodeError) as cause:
        module.fail_json(
            msg=f"{top} is not a kubespray checkout that this release knows: {cause}. "
            "Nothing was changed. Give the top of a checkout of v2.26 or later."
        )
    except EditedWiringError as cause:
        module.fail_json(
            msg=f"In {top}, {cause}, and that edit would be lost. Nothing was changed. "
            f"Move your own tasks out of {TASKS} and from between the BEGIN and END lines, or undo the edit."
        )
    except OSError as cause:
        module.fail_json(msg=f"{top} cannot be edited: {cause}. Correct that and run again.")
    diff = [
        {"before_header": name, "after_header": name, "before": before[name], "after": after[name]}
        for name in changed
        if name != ORIGINAL
    ]
    for warning in warnings:
        module.warn(warning)
    module.exit_json(changed=bool(changed), diff=diff, msg=outcome(top, wire, bool(changed), module.check_mode))


if __name__ == "__main__":
    main()
