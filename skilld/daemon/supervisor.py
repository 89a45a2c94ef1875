"""Talks to the service manager that started the daemon. Outside systemd there is nothing to do."""

import os
import socket
from contextlib import suppress

_SYSTEMD_VARIABLES = ("NOTIFY_SOCKET", "WATCHDOG_USEC", "WATCHDOG_PID", "JOURNAL_STREAM")


def notify(message: str) -> None:
    """Send systemd a message about the daemon's state, as sd_notify(3) does."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        if address.startswith("@"):  # an abstract socket
            address = "\0" + address[1:]
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
            channel.settimeout(1)
            channel.sendto(message.encode(), address)


def keepalive_period() -> float | None:
    """Return how often to tell systemd that the daemon is alive: three times within its time limit."""
    microseconds = os.environ.get("WATCHDOG_USEC", "")
    if not microseconds.isdigit() or int(microseconds) == 0:
        return None
    return int(microseconds) / 1_000_000 / 3


def child_environment() -> dict[str, str]:
    """Return the environment without the variables that systemd meant for the daemon alone."""
    return {name: value for name, value in os.environ.items() if name not in _SYSTEMD_VARIABLES}


def has_journal() -> bool:
    """Tell whether standard error goes to systemd's journal.

    Programs whose output goes elsewhere inherit the variable too, so its value must match the stream.
    """
    with suppress(OSError):
        status = os.fstat(2)
        return os.environ.get("JOURNAL_STREAM") == f"{status.st_dev}:{status.st_ino}"
    return False
