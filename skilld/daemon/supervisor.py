"""Talks to whoever started the daemon: systemd's notify socket, the journal, or a terminal."""

import json
import os
import socket
import sys
from contextlib import suppress

from skilld.events.describe import dated, describe
from skilld.text import printable

_OWN_VARIABLES = ("NOTIFY_SOCKET", "WATCHDOG_USEC", "WATCHDOG_PID", "JOURNAL_STREAM")
_PRIORITIES = {"error": 3, "warning": 4}
_MOST_LINES = 40


def tell(message: str) -> None:
    """sd_notify(3). Does nothing outside systemd."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
            channel.settimeout(1)
            channel.sendto(message.encode(), "\0" + address[1:] if address[0] == "@" else address)


def watchdog_period() -> float | None:
    microseconds = os.environ.get("WATCHDOG_USEC", "")
    return int(microseconds) / 3e6 if microseconds.isdigit() and int(microseconds) else None


def child_environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _OWN_VARIABLES}


def has_journal() -> bool:
    """The variable is inherited by programs whose output goes elsewhere, so it must match."""
    with suppress(OSError):
        status = os.fstat(2)
        return os.environ.get("JOURNAL_STREAM") == f"{status.st_dev}:{status.st_ino}"
    return False


def echo(lines: list[str]) -> None:
    """Show a batch of events: all of them in the journal, and a screenful anywhere else."""
    if has_journal():
        records = map(json.loads, lines)
        _write([f"<{_PRIORITIES.get(record['level'], 6)}>{describe(record)}" for record in records])
        return
    _write([dated(json.loads(line)) for line in lines[:_MOST_LINES]])
    if len(lines) > _MOST_LINES:
        say(f"... and {len(lines) - _MOST_LINES:,} more. See them:  skilld log -n {len(lines)}")


def say(line: str) -> None:
    _write([printable(line)])


def _write(lines: list[str]) -> None:
    with suppress(OSError):  # a closed terminal is no reason to stop
        sys.stderr.write("".join(f"{line}\n" for line in lines))
        sys.stderr.flush()
