"""For calls that must not hang on a host that is down."""

from __future__ import annotations

from typing import Any


def be_impatient(connection: Any) -> None:
    """kubespray tries 100 times, for 5 minutes each. ssh takes the first value of an option."""
    if connection.transport == "ssh":
        impatient = "-o ConnectionAttempts=1 -o ConnectTimeout=10"
        connection.set_option("ssh_args", f"{impatient} {connection.get_option('ssh_args') or ''}")
