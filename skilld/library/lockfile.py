"""The lock file in the managed root: where each installed skill came from, and what it held."""

import json
import os
import stat
from collections.abc import Mapping
from typing import Any, NamedTuple

from skilld.catalog import is_plain
from skilld.files import read_file
from skilld.library import trees
from skilld.library.proposal import Bench
from skilld.library.transaction import Step
from skilld.paths import tilde
from skilld.problems import SkilldError, reason
from skilld.statefile import expect, too_new
from skilld.text import decode

NAME = "skilld.lock.json"
VERSION = 1


class Origin(NamedTuple):
    kind: str  # git, folder, archive, supermarket or bundled
    source: str
    path: str = ""  # the skill's folder in the source, or its id in a Supermarket
    ref: str | None = None
    commit: str | None = None

    def __str__(self) -> str:
        place = f"{self.source} ({self.path})" if self.path else self.source
        return place + (f" at {self.commit[:12]}" if self.commit else "")


class Locked(NamedTuple):
    origin: Origin
    hash: str


class LockFile:
    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self.path = os.path.realpath(bench.in_managed(NAME))
        self._digest = trees.digest(self.path) if os.path.isfile(self.path) else None
        try:
            text = decode(read_file(self.path)) if os.path.lexists(self.path) else ""
            self._content: dict[str, Any] = json.loads(text) if text else {"version": VERSION, "skills": {}}
            if expect(self._content["version"], int) > VERSION:
                raise too_new(self.path, self._content["version"])
            self.skills = {name: _locked(name, row) for name, row in self._content["skills"].items()}
        except (OSError, ValueError, TypeError, LookupError, AttributeError, RecursionError) as failure:
            fault = (
                reason(failure) if isinstance(failure, OSError) else f"{type(failure).__name__}: {failure}"
            )
            message = f"{tilde(self.path)} is not a valid lock file ({fault})."
            raise SkilldError(
                "lock-invalid", self.path, message, "Mend it, or restore it from your history."
            ) from failure

    def changed(self, changes: Mapping[str, Locked | None]) -> tuple[Step, ...]:
        """The step that records these, if any is needed. None removes a name."""
        rows = dict(self._content["skills"])
        for name, locked in changes.items():
            if locked is None:
                rows.pop(name, None)
            else:
                rows[name] = {**rows.get(name, {}), **locked.origin._asdict(), "hash": locked.hash}
        if rows == self._content["skills"]:
            return ()
        text = json.dumps({**self._content, "skills": rows}, indent=2, sort_keys=True) + "\n"
        mode = stat.S_IMODE(os.stat(self.path).st_mode) if self._digest else 0o644
        return (Step(self.path, self._digest, self._bench.new_file(text.encode(), mode)),)


def _locked(name: str, row: dict[str, Any]) -> Locked:
    if not is_plain(name) or name == NAME:
        raise ValueError(f"{name} is not a plain name")
    texts = [expect(row.get(key) or "", str) for key in Origin._fields]
    if "\0" in "".join(texts):
        raise ValueError(f"{name} has a NUL in its origin")
    kind, source, path, ref, commit = texts
    return Locked(Origin(kind, source, path, ref or None, commit or None), expect(row["hash"], str))
