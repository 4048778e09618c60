"""Runs the binary on a node: the resident copy where that works, an uploaded one where not."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from contextlib import suppress
from shlex import quote
from typing import Any, Optional

from ansible.errors import AnsibleActionFail
from ansible.module_utils.common.text.converters import to_text

from . import _binaries
from ._binaries import NAME, Binary
from ._internals import Connection

STATE_DIRECTORY = "/var/lib/vipboot.kubevip"
STDIN = "-"

Result = Optional[dict[str, Any]]


class Transport:
    def __init__(self, connection: Connection, arguments: dict[str, Any]) -> None:
        self._connection = connection
        self._arguments = json.dumps(arguments)
        self._directory = str(arguments.get("node_root") or "").strip() + STATE_DIRECTORY
        self._source = STDIN
        self._complaint = ""

    def run(self, may_install: bool) -> dict[str, Any]:
        if not self._connection.carries_input():
            self._upload_arguments()
        result = self._run_resident(_binaries.at_hand()) or self._run_otherwise(may_install)
        if result is None:
            raise AnsibleActionFail(
                f"{NAME} could not be run on the node: {self._complaint or 'it printed nothing'}. "
                f"It needs become, and a file system without noexec for {self._directory} or for Ansible's remote_tmp."
            )
        return result

    def _answer(self, script: Callable[[], str]) -> Result:
        result = _result_in(self._exchange(script()))
        if result and result.get("no_input") and self._source == STDIN:
            # The connection has dropped the arguments without a word.
            self._upload_arguments()
            return self._answer(script)
        return result

    def _run_resident(self, candidates: list[Binary]) -> Result:
        """Runs no file that another user could have written."""
        return self._answer(lambda: "".join(map(self._attempt, candidates)))

    def _attempt(self, binary: Binary) -> str:
        directory, path = quote(self._directory + "/."), self._resident(binary)
        open_to_others = f"find {directory} {path} -prune '(' -type l -o -perm -020 -o -perm -002 ')'"
        trusted = f'[ -O {path} ] && [ -O {directory} ] && [ -z "$({open_to_others})" ]'
        return f"if {trusted}; then {self._call(binary, path)}; fi; "

    def _run_otherwise(self, may_install: bool) -> Result:
        if machine := re.search(r"^machine (\S+)", self._exchange('echo machine "$(uname -m)"; '), re.MULTILINE):
            return self._run_uploaded(_binaries.for_machine(machine[1]), may_install)
        if self._source != STDIN:
            return None
        # Not even the shell ran, so standard input may be to blame.
        self._upload_arguments()
        return self._run_resident(_binaries.at_hand()) or self._run_otherwise(may_install)

    def _run_uploaded(self, binary: Binary, may_install: bool) -> Result:
        upload = self._connection.upload(NAME, binary.path)
        result = None
        if may_install and self._install(binary, upload):
            result = self._run_resident([binary])
            # A refusal leaves the node as it was, and a copy that cannot run is of no use.
            if result is None or result.get("refused"):
                self._connection.run(f"rm -f {self._resident(binary)}; rmdir {quote(self._directory)}")
        return result or self._answer(lambda: self._call(binary, quote(upload)) + "; ")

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
        return bool(self._connection.run(f"{' && '.join(steps)} || {{ rm -f {pending}; false; }}")["rc"] == 0)

    def _resident(self, binary: Binary) -> str:
        return quote(f"{self._directory}/{binary.resident_name}")

    def _call(self, binary: Binary, path: str) -> str:
        # The run is too short to gain from threads or from collecting garbage early.
        return f"GOMAXPROCS=1 GOGC=400 KUBEVIP_CRC32={binary.crc32} {path} {quote(self._source)}"

    def _exchange(self, script: str) -> str:
        if self._source == STDIN:
            # Ansible takes a pipe that closes before it has written for a lost connection.
            ran = self._connection.run(script + "while read -r _; do :; done", self._arguments.encode())
        else:
            ran = self._connection.run(script + ":")
        # Mitogen gives bytes.
        self._complaint = (to_text(ran["stderr"]) + ran["stdout"]).strip().split("\n")[0].strip()[:300]
        return str(ran["stdout"])

    def _upload_arguments(self) -> None:
        self._source = self._connection.upload("args", self._arguments)


def _result_in(output: str) -> Result:
    for line in output.split("\n"):
        if line.startswith('{"changed":'):
            with suppress(ValueError):
                return dict(json.loads(line))
    return None
