"""All use of Ansible's private names."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

import jinja2
from ansible import constants
from ansible.errors import AnsibleError
from ansible.plugins.action import ActionBase
from ansible.plugins.loader import filter_loader, test_loader
from ansible.utils.display import Display


def preload() -> None:
    """Each of Ansible's forks, one for each host and task, would load these anew. An action is imported before."""
    jinja2.Environment(trim_blocks=True).parse("{{ 1 }}")
    for loader, name in ((filter_loader, "bool"), (test_loader, "defined")):
        with suppress(AnsibleError, KeyError):
            loader.get(name)


def _tune(environment: Any) -> None:
    """For templates that run once, as kubespray's defaults do in each fork."""
    # Folding constants costs more than it saves.
    environment.optimized = False
    # Ansible reads all its plugins again before it takes a filter or test of Jinja's, unless it has seen that name.
    for table, loader, own in (
        (environment.filters, filter_loader, jinja2.filters.FILTERS),
        (environment.tests, test_loader, jinja2.tests.TESTS),
    ):
        with suppress(AttributeError):
            if plugins := loader._cached_non_collection_wrappers:
                table._seen_it.update(own.keys() - plugins.keys())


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


def show(lines: list[str]) -> bool:
    """Prints them as they are, where Ansible would quote them. That would break the output of a callback for JSON."""
    if "json" in constants.DEFAULT_STDOUT_CALLBACK:
        return False
    Display().display("\n".join(lines))
    return True


class Task:
    """One task on one host."""

    def __init__(self, action: ActionBase, variables: dict[str, Any]) -> None:
        self._action, self._task = action, action._task
        self.variables = variables
        self.host = str(variables["inventory_hostname"])
        self.arguments: dict[str, Any] = plain(self._task.args)
        self.check_mode, self.diff = bool(self._task.check_mode), bool(self._task.diff)
        self.id = str(self._task._uuid)
        self.connection = Connection(action)
        # Since 2.19 Ansible has no such attribute.
        if environment := vars(action._templar).get("environment"):
            _tune(environment)

    def value(self, name: str, default: Any = None) -> Any:
        value = self.variables.get(name, default)
        if value is None or isinstance(value, (bool, int)) or (isinstance(value, str) and "{" not in value):
            return plain(value)
        return plain(self._action._templar.template(value))

    def end_loop(self) -> None:
        """Drops the items after this one, which Ansible would list as skipped. It goes through this very list."""
        loop = self.variables["ansible_loop"]
        del loop["allitems"][loop["index"] :]

    def first_to_say(self, message: str) -> str:
        """Names the host that was first with the message in this task. Each host has a process of its own."""
        mark = Path(constants.DEFAULT_LOCAL_TMP, f"kubevip-{self.id}-{sha256(message.encode()).hexdigest()}")
        with suppress(FileExistsError):
            mark.symlink_to(self.host)
        return str(mark.readlink())

    def find_template(self, name: str) -> str:
        return str(self._action._find_needle("templates", name))

    def extra_variables(self) -> Mapping[str, Any]:
        return self._task.get_variable_manager().extra_vars  # type: ignore[no-any-return]

    def role_folders(self) -> list[Path]:
        return [Path(role._role_path) for role in self._roles()]

    def role_defaults(self, names: set[str]) -> set[str]:
        """Picks the variables that have the value of some role's default, and that neither the play nor a task sets."""
        roles = self._roles()
        found: set[str] = set()
        for role in roles:
            for defaults in (each._default_vars for each in (role, *role.get_all_dependencies())):
                found.update(name for name in names & defaults.keys() if defaults[name] == self.variables[name])
        if found:
            found -= {*self._task.get_vars(), *self._task._parent._play.get_vars()}
            found -= {name for role in roles for name in role.get_role_params()}
        return found

    def _roles(self) -> list[Any]:
        task = self._task
        return [*task._parent._play.get_roles(), *filter(None, [task._role]), *(task.get_dep_chain() or [])]


class Connection:
    """The way to the host that a task runs on, or is delegated to."""

    def __init__(self, action: ActionBase) -> None:
        self._action, self._connection = action, action._connection

    def run(self, script: str, data: bytes | None = None) -> dict[str, Any]:
        return dict(self._action._low_level_execute_command(script, in_data=data))

    def carries_input(self) -> bool:
        """Where sudo needs a terminal, standard input cannot be used. Pipelining is the user's word that it can."""
        connection = self._connection
        if not connection.has_pipelining or not connection.become:
            return bool(connection.has_pipelining)
        # Ansible's own answer is private, and fails an assertion under Mitogen.
        with suppress(KeyError):
            return bool(connection.get_option("pipelining")) and connection.become.name != "su"
        return False

    def upload(self, name: str, content: Path | str) -> str:
        """Gives the path of a temporary file that the user of become can read."""
        action, shell = self._action, self._connection._shell
        path = str(shell.join_path(shell.tmpdir or action._make_tmp_path(), name))
        if isinstance(content, Path):
            action._transfer_file(str(content), path)
        else:
            action._transfer_data(path, content)
        action._fixup_perms2([shell.tmpdir, path])
        return path

    def remove_uploads(self) -> None:
        self._action._remove_tmp_path(self._connection._shell.tmpdir)

    def fail_fast(self) -> None:
        """For a host that may be down. kubespray tries 100 times, for 5 minutes each; ssh takes the first value."""
        if self._connection.transport == "ssh":
            # Mitogen's goes by that name too, and has no such option.
            with suppress(KeyError):
                given = self._connection.get_option("ssh_args") or ""
                self._connection.set_option("ssh_args", f"-o ConnectionAttempts=1 -o ConnectTimeout=10 {given}")

    def close(self) -> None:
        if self._connection.connected:
            self._connection.close()
