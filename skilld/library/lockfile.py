"""Works out the step that brings the lock file up to date."""

import json
import os
import stat
from collections.abc import Iterable

from skilld.catalog.lockformat import LockEntry, read_lock_file
from skilld.catalog.tree import digest_at
from skilld.checks.leaks.gate import Provenance
from skilld.library.steps import Step
from skilld.system.addresses import without_credentials


def lock_file_steps(path: str, changes: Iterable[tuple[str, LockEntry | None]], draft: str) -> list[Step]:
    """Write the changed lock file to `draft`, and return the step for it, or none if nothing changes.

    Each change is a skill's folder with its new entry, or with None to remove the entry. The caller holds
    the lock, so that commands which run side by side keep each other's entries.
    """
    digest = digest_at(path) if os.path.isfile(path) else None
    content, _ = read_lock_file(path)
    rows = dict(content["skills"])
    for name, locked in changes:
        if locked is None:
            rows.pop(name, None)
        else:
            unknown = {key: each for key, each in rows.get(name, {}).items() if key not in LockEntry._fields}
            rows[name] = {**unknown, **locked.with_source(without_credentials).to_row()}
    if rows == content["skills"]:
        return []
    with open(draft, "w", encoding="utf-8") as file:
        file.write(json.dumps({**content, "skills": rows}, indent=2, sort_keys=True) + "\n")
    os.chmod(draft, stat.S_IMODE(os.stat(path).st_mode) if digest else 0o644)
    return [Step(path, expected=digest, new=draft, provenance=Provenance.OTHER)]
