"""Runs the binary on a node: the resident copy where that works, an uploaded one where not."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from shlex import quote
from typing import Any

from ansible.errors import AnsibleActionFail
from ansible.plugins.action import ActionBase

from . import binaries
from .binaries import NAME, Binary

STATE_DIRECTORY = "/var/lib/vipboot.kubevip"
STDIN = "-"
# Ends every script. Its absence means that not even the shell ran.
MACHINE_MARK = "kubevip-machine"


@dataclass(frozen=True)
class Reply:
    result: dict[str, Any] | None
    machine: str | None
    complaint: str


class Transport:
    def __init__(self, action: ActionBase, arguments: dict[str, Any]) -> None:
        self._action = action
        self._arguments = json.dumps(arguments)
        self._directory = str(arguments.get("node_root") or "").strip() + STATE_DIRECTORY
        self._source = STDIN

    def run(self, may_install: bool) -> dict[str, Any]:
        # Where sudo needs a terminal, standard input cannot be used; pipelining is the user's word that it can.
        if self._action._connection.become and not self._action._is_pipelining_enabled("new"):
            self._upload_arguments()
        reply = self._run_resident(binaries.at_hand())
        if reply.result is None and reply.machine is None and self._source == STDIN:
            self._upload_arguments()
            reply = self._run_resident(binaries.at_hand())
        if reply.result is None and reply.machine is not None:
            reply = self._run_uploaded(binaries.for_machine(reply.machine), may_install)
        if reply.result is None:
            raise AnsibleActionFail(
                f"{NAME} could not be run on the node: {reply.complaint or 'it printed nothing'}. "
                f"It needs become, and a file system without noexec for {self._directory} or for Ansible's remote_tmp."
            )
        return reply.result

    def _run_resident(self, candidates: list[Binary]) -> Reply:
        """Runs no file that another user could have written."""
        directory = quote(self._directory + "/.")
        attempts = []
        for binary in candidates:
            path = self._resident(binary)
            open_to_others = f"find {directory} {path} -prune '(' -type l -o -perm -020 -o -perm -002 ')'"
            trusted = f'[ -O {path} ] && [ -O {directory} ] && [ -z "$({open_to_others})" ]'
            attempts.append(f"if {trusted}; then {self._call(binary, path)}; fi; ")
        return self._exchange("".join(attempts))

    def _run_uploaded(self, binary: Binary, may_install: bool) -> Reply:
        upload = self._temporary(NAME)
        self._action._transfer_file(str(binary.path), upload)
        self._share(upload)
        if may_install and self._install(binary, upload):
            reply = self._run_resident([binary])
            # A refusal leaves the node as it was, and a copy that cannot run is of no use.
            if reply.result is None or reply.result.get("refused"):
                self._shell(f"rm -f {self._resident(binary)}; rmdir {quote(self._directory)}")
            if reply.result is not None:
                return reply
        return self._exchange(self._call(binary, quote(upload)) + "; ")

    def _install(self, binary: Binary, upload: str) -> bool:
        directory = quote(self._directory)
        pending = f"{directory}/{NAME}-new.$$"
        steps = [
            f"mkdir -p {directory}",
            f'chown "$(id -u)" {directory}',
            f"chmod 700 {directory}",
            f"rm -rf {directory}/{NAME}-*",
            f"cp {quote(upload)} {pending}",
            f"chmod 700 {pending}",
            f"mv -f {pending} {self._resident(binary)}",
        ]
        return bool(self._shell(f"{' && '.join(steps)} || {{ rm -f {pending}; false; }}")["rc"] == 0)

    def _resident(self, binary: Binary) -> str:
        return quote(f"{self._directory}/{binary.resident_name}")

    def _call(self, binary: Binary, path: str) -> str:
        return f"KUBEVIP_CRC32={binary.crc32} {path} {quote(self._source)}"

    def _exchange(self, script: str) -> Reply:
        data = self._arguments.encode() if self._source == STDIN else None
        # Ansible takes a pipe that closes before it has written for a lost connection.
        drain = "cat >/dev/null; " if data else ""
        ran = self._shell(f'{script}{drain}echo; echo {MACHINE_MARK} "$(uname -m)"', data)
        machine = re.search(rf"^{MACHINE_MARK} (\S+)", ran["stdout"], re.MULTILINE)
        complaint = (ran["stderr"] + ran["stdout"].partition(MACHINE_MARK)[0]).strip().split("\n")[0][:300]
        return Reply(_result_in(ran["stdout"]), machine[1] if machine else None, complaint.strip())

    def _shell(self, script: str, data: bytes | None = None) -> dict[str, Any]:
        ran: dict[str, Any] = self._action._low_level_execute_command(script, in_data=data)
        return ran

    def _upload_arguments(self) -> None:
        self._source = self._temporary("args")
        self._action._transfer_data(self._source, self._arguments)
        self._share(self._source)

    def _temporary(self, name: str) -> str:
        shell = self._action._connection._shell
        return str(shell.join_path(shell.tmpdir or self._action._make_tmp_path(), name))

    def _share(self, path: str) -> None:
        self._action._fixup_perms2([self._action._connection._shell.tmpdir, path])


def _result_in(output: str) -> dict[str, Any] | None:
    for line in output.split("\n"):
        if line.startswith('{"changed":'):
            with suppress(ValueError):
                return dict(json.loads(line))
    return None
