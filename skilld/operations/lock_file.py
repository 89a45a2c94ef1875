"""Works out the keyed changes to a lock file, and the step that makes them.

They are made by a step, as a lock file may be shared, and so must pass the leak gate.
"""

import json
import os
import stat
from collections.abc import Iterable, Iterator

from skilld.base.addresses import without_credentials
from skilld.base.codec import encode
from skilld.journal.keys import KeyedChange, KeyedFile, with_changes
from skilld.journal.steps import Provenance, Step
from skilld.skills.lock_file import LockFileEntry, Origin, read_lock_file
from skilld.skills.tree import digest_at

_KNOWN_KEYS = (*LockFileEntry._fields, *Origin._fields)


def lock_file_row(entry: LockFileEntry | None) -> dict[str, object] | None:
    return encode(entry.with_source(without_credentials)) if entry else None


def lock_file_changes(path: str, listed: Iterable[tuple[str, LockFileEntry | None]]) -> Iterator[KeyedChange]:
    """Yield the changes that give these folders these entries, or for None no entry.

    The caller holds the lock, so that commands which run side by side keep each other's entries.
    """
    rows = read_lock_file(path)[0]["skills"]
    for folder, entry in dict(listed).items():
        old, row = rows.get(folder), lock_file_row(entry)
        unknown = {key: each for key, each in (old or {}).items() if key not in _KNOWN_KEYS}
        if (new := row and {**unknown, **row}) != old:
            yield KeyedChange(KeyedFile.IN_LOCK_FILE, ("skills", folder), old, new)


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
