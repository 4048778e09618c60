#!/usr/bin/python
"""Makes a kubespray checkout use the kube_vip role, or undoes that."""

from __future__ import annotations

DOCUMENTATION = r"""
module: kubespray_wiring
short_description: Make a kubespray checkout use the kube_vip role
description:
  - Replaces kubespray's kube-vip tasks with the role, and adds the role's second step after the control-plane tasks.
  - The replaced file is kept beside the new one, so that unwiring restores the checkout to the byte.
  - Knows kubespray v2.26 and later. A tree that it does not recognise is refused and left untouched.
author: The vipboot.kubevip contributors
attributes:
  check_mode:
    description: Reports what would change.
    support: full
  diff_mode:
    description: Shows both edits.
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
import re
import shutil
from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

NODE_MAIN = "roles/kubernetes/node/tasks/main.yml"
TASKS = "roles/kubernetes/node/tasks/loadbalancer/kube-vip.yml"
ORIGINAL = TASKS + ".unwired"
CONTROL_PLANE_MAIN = "roles/kubernetes/control-plane/tasks/main.yml"

MARK = "# Written by vipboot.kubevip.wire"
FIRST_STEP = f"""---
{MARK}. Undo it with -e unwire=true.
- name: Write the kube-vip manifest
  ansible.builtin.import_role:
    name: vipboot.kubevip.kube_vip
"""
SECOND_STEP = """
# BEGIN vipboot.kubevip.wire
- name: Move kube-vip to its final credentials
  ansible.builtin.import_role:
    name: vipboot.kubevip.kube_vip
    tasks_from: settle
  when: kube_vip_enabled | bool
  tags:
    - kube-vip
# END vipboot.kubevip.wire
"""
ANY_SECOND_STEP = re.compile(r"\n# BEGIN vipboot\.kubevip\.wire\n.*?# END vipboot\.kubevip\.wire\n", re.DOTALL)

# What kubespray's tasks do, by a word of their names. The role does each; any other task would be lost.
KNOWN_TASK = re.compile(r"Kube-vip +\| .*(cluster settings|BGP source|admin\.conf|kubeadm has|static pod)")

Tree = dict[str, str]


class UnknownTreeError(Exception):
    pass


def wired(tree: Tree) -> Tree:
    original = unwired(tree)
    if "loadbalancer/kube-vip.yml" not in original[NODE_MAIN]:
        raise UnknownTreeError(f"{NODE_MAIN} does not import the kube-vip tasks")
    if "kubeadm-setup.yml" not in original[CONTROL_PLANE_MAIN]:
        raise UnknownTreeError(f"{CONTROL_PLANE_MAIN} does not import the kubeadm tasks")
    if "kube-vip.manifest.j2" not in original[TASKS] or "super-admin.conf" not in original[TASKS]:
        raise UnknownTreeError(f"{TASKS} does not write the manifest in a known way")
    for task in re.findall(r"^- +(.*)", original[TASKS], re.MULTILINE):
        if not KNOWN_TASK.search(task):
            raise UnknownTreeError(f"{TASKS} has a task that wiring would drop ({task.strip()})")
    steps = original[CONTROL_PLANE_MAIN] + SECOND_STEP
    return {**original, ORIGINAL: original[TASKS], TASKS: FIRST_STEP, CONTROL_PLANE_MAIN: steps}


def unwired(tree: Tree) -> Tree:
    for name in (NODE_MAIN, TASKS, CONTROL_PLANE_MAIN):
        if name not in tree:
            raise UnknownTreeError(f"it has no {name}")
    is_wired = MARK in tree[TASKS]
    if is_wired and ORIGINAL not in tree:
        raise UnknownTreeError(f"it is wired, but {ORIGINAL} is gone; restore {TASKS} from git")
    return {
        NODE_MAIN: tree[NODE_MAIN],
        TASKS: tree[ORIGINAL if is_wired else TASKS],
        CONTROL_PLANE_MAIN: ANY_SECOND_STEP.sub("", tree[CONTROL_PLANE_MAIN]),
    }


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
    names = [ORIGINAL, TASKS, CONTROL_PLANE_MAIN] if wire else [CONTROL_PLANE_MAIN, TASKS, ORIGINAL]
    try:
        before = {name: (top / name).read_bytes().decode() for name in [NODE_MAIN, *names] if (top / name).exists()}
        after = wired(before) if wire else unwired(before)
        changed = [name for name in names if before.get(name) != after.get(name)]
        for name in [] if module.check_mode else changed:
            store(top, name, after.get(name))
    except (UnknownTreeError, UnicodeError) as cause:
        module.fail_json(
            msg=f"{top} is not a kubespray checkout that this release knows: {cause}. "
            "Nothing was changed. Give the top of a checkout of v2.26 or later."
        )
    except OSError as cause:
        module.fail_json(msg=f"{top} cannot be edited: {cause}. Correct that and run again.")
    diff = [
        {"before_header": name, "after_header": name, "before": before[name], "after": after[name]}
        for name in changed
        if name != ORIGINAL
    ]
    module.exit_json(changed=bool(changed), diff=diff)


if __name__ == "__main__":
    main()
