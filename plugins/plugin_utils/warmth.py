"""Each of Ansible's forks, one for each host and task, would load these anew. An action plugin is imported before."""

from __future__ import annotations

from contextlib import suppress

import jinja2
from ansible.errors import AnsibleError
from ansible.plugins.loader import filter_loader, test_loader


def warm_up() -> None:
    jinja2.Environment(trim_blocks=True).parse("{{ 1 }}")
    for loader, name in ((filter_loader, "bool"), (test_loader, "defined")):
        with suppress(AnsibleError, KeyError):
            loader.get(name)
