"""Turns an event into one line of text for a person."""

import time

from skilld.clock import parse_time
from skilld.events import Record
from skilld.system.paths import tilde
from skilld.text import printable

_COMMON_FIELDS = ("schema", "timestamp", "level", "event", "drift")
_WORDING = {
    "link.created": "{skill} in {target} -> {new} ({cause})",
    "link.updated": "{skill} in {target} -> {new}, was {old} ({cause})",
    "link.removed": "{skill} in {target}, was {old} ({cause})",
    "copy.created": "{skill} in {target}, from {new} ({cause})",
    "copy.updated": "{skill} in {target}, from {new} ({cause})",
    "copy.removed": "{skill} in {target}, was from {old} ({cause})",
    "file.created": "{path}",
    "file.updated": "{path}",
    "file.removed": "{path}",
    "workspace.connected": "{agent} in {checkout}",
    "workspace.disconnected": "{agent} in {checkout}",
    "skill.added": "{skill} in root {root}",
    "skill.changed": "{skill} in root {root}",
    "skill.removed": "{skill} in root {root}",
    "skill.found": "{skill} at {path}",
    "problem.opened": "{code}: {message}",
    "problem.closed": "{code}: {subject}",
    "check.finished": "{check}: {status}",
    "library.changed": "{command}",
    "library.recovered": "{command}: {state}",
    "config.reloaded": "{path}",
    "daemon.started": "pid {pid}, version {version}",
    "daemon.stopped": "{cause}",
}


def describe(record: Record) -> str:
    """Return the event's name and details as one line that is safe to print."""
    fields = {key: tilde(str(value)) for key, value in record.items() if key not in _COMMON_FIELDS}
    try:
        detail = _WORDING[record["event"]].format_map(fields)
    except KeyError:  # the event has no wording of its own, or lacks a field
        detail = " ".join(f"{key}={value}" for key, value in fields.items())
    if record.get("drift"):
        detail = f"DRIFT {detail}"
    return printable(f"{record['event']:<15} {detail}".rstrip())


def dated(record: Record) -> str:
    """Return the event's local time, followed by its description."""
    return f"{local_time(record['timestamp'])}  {describe(record)}"


def local_time(timestamp: str) -> str:
    """Return an ISO 8601 timestamp as a local date and time, to the second."""
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(parse_time(timestamp) or 0))
