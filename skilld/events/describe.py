"""Words one event for a person."""

import time

from skilld.clock import parse_time
from skilld.events import Record
from skilld.system.paths import tilde
from skilld.text import printable

_COMMON = ("schema", "timestamp", "level", "event", "drift")
_WORDING = {
    "link.created": "{skill} in {target} -> {new} ({cause})",
    "link.updated": "{skill} in {target} -> {new}, was {old} ({cause})",
    "link.removed": "{skill} in {target}, was {old} ({cause})",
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
    fields = {key: tilde(str(value)) for key, value in record.items() if key not in _COMMON}
    try:
        detail = _WORDING[record["event"]].format_map(fields)
    except KeyError:
        detail = " ".join(f"{key}={value}" for key, value in fields.items())
    return printable(f"{record['event']:<15} {'DRIFT ' if record.get('drift') else ''}{detail}".rstrip())


def dated(record: Record) -> str:
    """The same, after the local time."""
    moment = time.localtime(parse_time(record["timestamp"]) or 0)
    return f"{time.strftime('%Y-%m-%d %H:%M:%S', moment)}  {describe(record)}"
