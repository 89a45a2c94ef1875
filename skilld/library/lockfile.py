"""Works out the keyed changes to a lock file, and the step that makes them.

They are made by a step, as a lock file may be shared, and so must pass the leak gate.
"""

import json
import os
import stat
from collections.abc import Iterable, Iterator

from skilld.catalog.lockformat import LockEntry, read_lock_file
from skilld.catalog.tree import digest_at
from skilld.checks.leaks.gate import Provenance
from skilld.library.keys import KeyedChange, KeyedFile, with_changes
from skilld.library.steps import Step
from skilld.system.addresses import without_credentials
from skilld.system.codec import encode


def lock_row(entry: LockEntry | None) -> dict[str, object] | None:
    return encode(entry.with_source(without_credentials)) if entry else None


def lock_changes(path: str, locked: Iterable[tuple[str, LockEntry | None]]) -> Iterator[KeyedChange]:
    """Yield the changes that give these folders these entries, or for None no entry.

    The caller holds the lock, so that commands which run side by side keep each other's entries.
    """
    rows = read_lock_file(path)[0]["skills"]
    for folder, entry in dict(locked).items():
        old, row = rows.get(folder), lock_row(entry)
        unknown = {key: each for key, each in (old or {}).items() if key not in LockEntry._fields}
        if (new := row and {**unknown, **row}) != old:
            yield KeyedChange(KeyedFile.LOCK, ("skills", folder), old, new)


def lock_file_steps(path: str, changes: Iterable[KeyedChange], draft: str) -> list[Step]:
    """Write the changed lock file to `draft`, and return the step for it, or none if nothing changes."""
    digest = digest_at(path) if os.path.isfile(path) else None
    content, _ = read_lock_file(path)
    if (changed := with_changes(content, changes)) == content:
        return []
    with open(draft, "w", encoding="utf-8") as file:
        file.write(json.dumps(changed, indent=2, sort_keys=True) + "\n")
    os.chmod(draft, stat.S_IMODE(os.stat(path).st_mode) if digest else 0o644)
    return [Step(path, expected=digest, new=draft, provenance=Provenance.OTHER)]
