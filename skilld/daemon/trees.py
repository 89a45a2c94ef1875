"""Lists and counts the folders of a tree without following symlinks, which could lead into a hung mount."""

import os
from collections.abc import Container
from contextlib import suppress
from typing import AnyStr

# Folders of these names can be huge, and the scan of a root never enters them.
UNWATCHED = frozenset(("node_modules", ".git", ".venv"))


def entries_of(folder: AnyStr) -> list[os.DirEntry[AnyStr]]:
    """Return a folder's entries, or none if it cannot be read.

    `os.walk` will not do, because it looks at what each symlink leads to.
    """
    try:
        with os.scandir(folder) as entries:
            return list(entries)
    except OSError:
        return []


def has_more_folders(top: str, limit: int, skipped_names: Container[str]) -> bool:
    """Tell whether more than `limit` folders lie below `top`. Raise OSError if one vanishes meanwhile."""
    count = 0
    waiting = [top]
    while waiting:
        with suppress(PermissionError, NotADirectoryError), os.scandir(waiting.pop()) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False) and entry.name not in skipped_names:
                    waiting.append(entry.path)
                    count += 1
                    if count > limit:
                        return True
    return False
