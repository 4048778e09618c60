"""For calls that must not hang on a host that is down."""

from __future__ import annotations

from contextlib import suppress
from typing import Any


def be_impatient(connection: Any) -> None:
    """kubespray tries 100 times, for 5 minutes each. ssh takes the first value of an option."""
    if connection.transport == "ssh":
        impatient = "-o ConnectionAttempts=1 -o ConnectTimeout=10"
        # Mitogen's goes by that name too, and has no such option.
        with suppress(KeyError):
            connection.set_option("ssh_args", f"{impatient} {connection.get_option('ssh_args') or ''}")
