"""Reads the stored verdict: what a survey found, with a mark of everything that it rests on.

While every mark holds, another survey would find the same. So the daemon's rescan does without a pass, and
`status --short` and completion answer at once. `reports/verdict.py` writes the file. A shell's prompt waits
for this module, so it imports little, and its stored value is a dict: `typing` alone takes 5 ms.
"""

import json
import os
import stat
import sys
import zlib
from contextlib import suppress

import skilld
from skilld.base import vitals
from skilld.base.files import read_file, stamp, write_file
from skilld.base.own_folders import own_paths, state_folder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypedDict

    class Answers(TypedDict):
        process: list[object]  # `process_facts` of a command for which they are right
        variables: dict[str, str]  # the same for its environment
        daemon: tuple[int, float] | None  # its pid, and the seconds of silence after which it is hung
        line: str  # of `status --short`
        exit_code: int
        names: dict[str, list[str]]  # for completion, by their kind

    class Verdict(TypedDict):
        mounts: list[str]
        marks: list[tuple[str, bool, int]]  # a real path, whether its content matters, and its `mark_of`
        daemon_lock: str
        running: bool
        answers: Answers | None  # None if they rest on more than files


_VERSION = 1
VERDICT_FILE = "verdict.json"


def mark_of(path: str, with_content: bool) -> int:
    """Return a number that changes with the entry, and also with its content if that is asked for."""
    try:
        status = os.lstat(path)
    except OSError as failure:
        return failure.errno or 0
    if with_content or stat.S_ISLNK(status.st_mode):
        return hash(stamp(status))
    return hash((status.st_dev, status.st_ino, status.st_mode, status.st_uid, status.st_gid))


def _sealed(value: bytes) -> bytes:
    """Return a cache file's content. Its checksum covers the value and this very installation of skilld."""
    code = ascii((skilld.__version__, skilld.__file__, mark_of(skilld.__file__, True))).encode()
    return b'{"version":%d,"seal":%d,"value":%b}' % (_VERSION, zlib.crc32(code + value), value)


def read_cached(path: str) -> "Any":
    """Return the value in a cache file, or None if that is damaged or another installation has written it."""
    with suppress(OSError):
        data = read_file(path)
        value = data.partition(b'"value":')[2][:-1]
        if data == _sealed(value):
            return json.loads(value)
    return None


def write_cached(path: str, value: object) -> None:
    """Store the value. Without the file, skilld is only slower."""
    with suppress(OSError):
        write_file(path, _sealed(json.dumps(value, separators=(",", ":")).encode()), durable=False)


def standing_verdict(cache: str) -> "Verdict | None":
    """Return the verdict in this cache folder, if it is about this process's state and nothing has changed.

    A folder's mark comes before those of its entries, and no symlink is followed. So this stops at a path
    that now leads elsewhere, before it could enter a mount that hangs.
    """
    verdict: Verdict | None = read_cached(f"{cache}/{VERDICT_FILE}")
    if (
        verdict
        and os.path.dirname(verdict["daemon_lock"]) == state_folder()
        and verdict["mounts"] == vitals.remote_mount_points()
        and all(mark_of(path, with_content) == mark for path, with_content, mark in verdict["marks"])
        and verdict["running"] == vitals.is_held(verdict["daemon_lock"])
    ):
        return verdict
    return None


def process_facts(config: str, data: str) -> list[object]:
    """Return what a survey takes from its process and the system. Generated files name the Python."""
    return [config, data, os.path.expanduser("~"), os.geteuid(), sys.executable, vitals.is_disk_full(data)]


def standing_answers() -> "Answers | None":
    """Return the stored answers, if a survey by this process would give the same."""
    config, _, data, _, cache = own_paths()
    verdict = standing_verdict(cache)
    if not (verdict and (answers := verdict["answers"])):
        return None
    if answers["daemon"]:
        pid, patience = answers["daemon"]
        if vitals.is_stopped(pid) or vitals.seconds_since_beat(verdict["daemon_lock"]) > patience:
            return None
    has_variables = all(os.environ.get(name, "") == value for name, value in answers["variables"].items())
    return answers if has_variables and answers["process"] == process_facts(config, data) else None
