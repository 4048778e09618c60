"""The edits that make a kubespray tree use the kube_vip role, as functions of its files' texts."""

from __future__ import annotations

import re
from typing import NamedTuple

NODE_MAIN = "roles/kubernetes/node/tasks/main.yml"
TASKS = "roles/kubernetes/node/tasks/loadbalancer/kube-vip.yml"
ORIGINAL = TASKS + ".unwired"
CONTROL_PLANE_MAIN = "roles/kubernetes/control-plane/tasks/main.yml"
UPGRADE = "playbooks/upgrade_cluster.yml"
PRE_UPGRADE = "roles/upgrade/pre-upgrade/tasks/main.yml"
# From v2.28 the second only imports the first.
PRE_REMOVE = ("roles/remove_node/pre_remove/tasks/main.yml", "roles/remove-node/pre-remove/tasks/main.yml")
RESET = "roles/reset/tasks/main.yml"
FILES = (ORIGINAL, TASKS, CONTROL_PLANE_MAIN, UPGRADE, PRE_UPGRADE, *PRE_REMOVE, RESET)

MARK = "# Written by vipboot.kubevip.wire"
BEGIN, END = "# BEGIN vipboot.kubevip.wire", "# END vipboot.kubevip.wire"
# git and editors change line ends, and trim blank lines and the last line break.
BLOCK = re.compile(
    rf"(?P<before>\r?\n)?^{re.escape(BEGIN)}\s*\n(?P<text>.*?)^{re.escape(END)}[ \t]*(\r?\n|\Z)",
    re.DOTALL | re.MULTILINE,
)

# What kubespray's tasks do, by a word of their names. The role does each; any other task would be lost.
KNOWN_TASK = re.compile(r"Kube-vip +\| .*(cluster settings|BGP source|admin\.conf|kubeadm has|static pod)")

Tree = dict[str, str]


def step(name: str, tasks: str, best_effort: str, *more: str) -> str:
    lines = [
        f"- name: {name}",
        "  ansible.builtin.import_role:",
        "    name: vipboot.kubevip.kube_vip",
        f"    tasks_from: {tasks}",
        f"  vars: {{kube_vip_best_effort: {best_effort}}}",
        *(f"  {line}" for line in more),
    ]
    return "\n".join(lines) + "\n"


ENABLED = "when: kube_vip_enabled | bool"
# What follows may be the repair that the cluster needs. The second step tries again.
FIRST_STEP = f"---\n{MARK}. Undo it with -e unwire=true.\n" + step("Write the kube-vip manifest", "main", "true")
SECOND_STEP = step(
    "Move kube-vip to its final credentials", "settle", '"{{ upgrade_cluster_setup }}"', ENABLED, "tags: [kube-vip]"
)
BEFORE_DRAIN = step("Move the VIP away before the node is drained", "vacate", "true", ENABLED)
BEFORE_RESTART = step(
    "Move the VIP away, should it have come back", "vacate", "true", ENABLED + " and upgrade_cluster_setup | bool"
)
# The operator has said that the node may be broken, or does not use kube-vip.
ANYHOW = (
    '"{{ allow_ungraceful_removal | default(false) | bool or not reset_nodes | default(true) | bool '
    'or not kube_vip_enabled | bool }}"'
)
# kubespray also borrows that role to drain a node that stays, when its container engine changes.
IS_REMOVED = "ansible_parent_role_names | default([]) | reject('search', 'pre.remove') | list == []"
BEFORE_REMOVAL = step("Move the VIP away before the node is removed", "vacate", ANYHOW, f"{ENABLED} and {IS_REMOVED}")
BEFORE_NEW_ENGINE = step(
    "Move the VIP away before the container engine is replaced", "vacate", "true", f"{ENABLED} and not ({IS_REMOVED})"
)
AFTER_DRAIN = step("Take kube-vip off the node", "leave", ANYHOW, f"when: {IS_REMOVED}")
BEFORE_RESET = step("Take kube-vip off the node", "leave", ANYHOW)
# A rollout proves a pod by handing it the VIP, which must not go to a node that is being upgraded.
BEFORE_UPGRADE = """- name: Check kube-vip's settings and roll them out, before any node is cordoned
  hosts: kube_control_plane
  gather_facts: false
  any_errors_fatal: true
  tags: [node, kube-vip]
  tasks:
    - name: Load the defaults of kubespray
      ansible.builtin.import_role: {name: kubespray_defaults}
    - name: Load the defaults of the node role
      ansible.builtin.import_role: {name: kubernetes/node, tasks_from: facts}
      when: false
    - name: Write the kube-vip manifest
      ansible.builtin.import_role: {name: vipboot.kubevip.kube_vip}
      vars: {kube_vip_best_effort: true}
      when: kube_vip_enabled | bool
"""

# What release 1.0.0 wrote.
FIRST_STEP_1 = FIRST_STEP.partition("    tasks_from")[0]
SECOND_STEP_1 = SECOND_STEP.partition("  vars")[0] + f"  {ENABLED}\n  tags:\n    - kube-vip\n"


class Edit(NamedTuple):
    name: str
    # The block goes where this first matches.
    place: str
    text: str
    # Who would miss it.
    playbook: str


FIRST_TASK, LAST = r"^- ", r"\Z"
FIRST_PLAY_THAT_DRAINS = r"^(?=- (?:.*\n(?!- ))*?.*upgrade/pre-upgrade)"


class UnknownTreeError(Exception):
    pass


class EditedWiringError(Exception):
    def __init__(self, name: str, text: str, ours: list[str]) -> None:
        known = {line for own in ours for line in lines(own)}
        line = next((line for line in lines(text) if line not in known), "")
        super().__init__(f"{name} has been edited where it was wired" + (f" ({line.strip()[:100]})" if line else ""))


def lines(text: str) -> list[str]:
    return [line.rstrip() for line in text.lstrip("\ufeff").splitlines() if line.strip()]


def like(model: str, text: str) -> str:
    """Gives the text the model's line ends."""
    return text.replace("\n", "\r\n") if "\r\n" in model else text


def edits(tree: Tree) -> list[Edit]:
    pre_remove = next((name for name in PRE_REMOVE if name in tree), PRE_REMOVE[0])
    # Up to v2.27 the role is spelt with a hyphen.
    defaults = "kubespray-defaults" if "kubespray-defaults" in tree.get(UPGRADE, "") else "kubespray_defaults"
    play = BEFORE_UPGRADE.replace("kubespray_defaults", defaults)
    return [
        Edit(CONTROL_PLANE_MAIN, FIRST_TASK, BEFORE_RESTART, "upgrade-cluster.yml"),
        Edit(CONTROL_PLANE_MAIN, LAST, SECOND_STEP, "cluster.yml"),
        Edit(UPGRADE, FIRST_PLAY_THAT_DRAINS, play, "upgrade-cluster.yml"),
        Edit(PRE_UPGRADE, FIRST_TASK, BEFORE_DRAIN, "upgrade-cluster.yml"),
        Edit(pre_remove, FIRST_TASK, BEFORE_NEW_ENGINE + BEFORE_REMOVAL, "remove-node.yml"),
        Edit(pre_remove, LAST, AFTER_DRAIN, "remove-node.yml"),
        Edit(RESET, FIRST_TASK, BEFORE_RESET, "reset.yml"),
    ]


def wired(tree: Tree) -> tuple[Tree, list[str]]:
    """Also gives a warning for each edit that has no place, since cluster.yml works without those."""
    original = without_wiring(tree)
    if "loadbalancer/kube-vip.yml" not in original[NODE_MAIN]:
        raise UnknownTreeError(f"{NODE_MAIN} does not import the kube-vip tasks")
    if "kubeadm-setup.yml" not in original[CONTROL_PLANE_MAIN]:
        raise UnknownTreeError(f"{CONTROL_PLANE_MAIN} does not import the kubeadm tasks")
    if "kube-vip.manifest.j2" not in original[TASKS] or "super-admin.conf" not in original[TASKS]:
        raise UnknownTreeError(f"{TASKS} does not write the manifest in a known way")
    for task in re.findall(r"^- +(.*)", original[TASKS], re.MULTILINE):
        if not KNOWN_TASK.search(task):
            raise UnknownTreeError(f"{TASKS} has a task that wiring would drop ({task.strip()})")
    result, warnings = {**original, ORIGINAL: original[TASKS], TASKS: first_step(tree[TASKS])}, []
    for edit in edits(original):
        if edit.name in result and (found := re.search(edit.place, result[edit.name], re.MULTILINE)):
            text, at = result[edit.name], found.start()
            result[edit.name] = text[:at] + like(text, f"\n{BEGIN}\n{edit.text}{END}\n") + text[at:]
        else:
            warnings.append(
                f"{edit.name} is missing or not as expected, so {edit.playbook} may take the API down. "
                "Restore that file from git, or run vipboot.kubevip.handover first."
            )
    return result, warnings


def first_step(text: str) -> str:
    """Keeps a wired file that needs no update, with all that its owner has added."""
    if MARK in text and all(line in lines(text) for line in lines(FIRST_STEP)):
        return text
    check_first_step(text)
    return FIRST_STEP


def check_first_step(text: str) -> None:
    if MARK in text and lines(text) not in (lines(FIRST_STEP), lines(FIRST_STEP_1)):
        raise EditedWiringError(TASKS, text, [FIRST_STEP])


def unwired(tree: Tree) -> Tree:
    result = without_wiring(tree)
    check_first_step(tree[TASKS])
    return result


def without_wiring(tree: Tree) -> Tree:
    for name in (NODE_MAIN, TASKS, CONTROL_PLANE_MAIN):
        if name not in tree:
            raise UnknownTreeError(f"it has no {name}")
    is_wired = MARK in tree[TASKS]
    if is_wired and ORIGINAL not in tree:
        raise UnknownTreeError(f"it is wired, but {ORIGINAL} is gone; restore {TASKS} from git")
    # Release 1.1.0 wrote BEFORE_REMOVAL alone.
    ours = [SECOND_STEP_1, BEFORE_REMOVAL, *(edit.text for edit in edits(tree))]
    result = {name: without_blocks(name, text, ours) for name, text in tree.items() if name != ORIGINAL}
    return {**result, TASKS: tree[ORIGINAL if is_wired else TASKS]}


def without_blocks(name: str, text: str, ours: list[str]) -> str:
    def remove(block: re.Match[str]) -> str:
        if lines(block["text"]) not in map(lines, ours):
            raise EditedWiringError(name, block["text"], ours)
        # If the blank line before the block has been trimmed, that line break is the previous line's own.
        joins_lines = block.start() > 0 and text[block.start() - 1] != "\n" and block.end() < len(text)
        return block["before"] if joins_lines else ""

    rest = BLOCK.sub(remove, text)
    if BEGIN in rest or END in rest:
        raise EditedWiringError(name, "", ours)
    return rest
