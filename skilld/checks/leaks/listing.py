"""Lists the files that would go to other machines: those that git does not ignore, or those staged."""

import os
import re
from collections.abc import Callable, Iterator

from skilld.git.commands import Blob, git, try_git

_GITLINK = "160000"  # the mode of a submodule


def files_in(top: str, unreadable: Callable[[OSError], None]) -> Iterator[str]:
    """Yield each file below `top` that git does not ignore. Call `unreadable` for a folder that fails.

    A symlink counts as a file and is not followed, as its text is what gets shared.
    """
    if not os.path.isdir(top):
        yield top
        return
    if (names := _names_from_git(top)) is not None:
        for name in names:
            path = f"{top}/{name}".rstrip("/")
            if os.path.islink(path) or not os.path.isdir(path):
                yield path
            elif path != f"{top}/.":  # a repository of its own
                yield from files_in(path, unreadable)
        return
    try:
        with os.scandir(top) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
    except OSError as failure:
        unreadable(failure)
        return
    yield from _walk(entries, unreadable)


def _names_from_git(top: str) -> list[str] | None:
    """Return the names in the folder that git does not ignore, or None if git cannot say."""
    # If an outer repository ignores the whole folder, it is shared some other way, so git's list is no guide.
    if try_git(top, "check-ignore", "-q", ".").code != 1:
        return None
    listed = try_git(top, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    if listed.code != 0 or listed.stderr:
        return None
    return sorted(set(listed.stdout.split("\0")) - {""})


def _walk(entries: list[os.DirEntry[str]], unreadable: Callable[[OSError], None]) -> Iterator[str]:
    """Yield the files among and below these entries, in order. Inside a checkout, ask git again."""
    waiting = list(reversed(entries))
    while waiting:
        entry = waiting.pop()
        if entry.name == ".git":
            continue
        if not entry.is_dir(follow_symlinks=False):
            yield entry.path
        elif os.path.lexists(f"{entry.path}/.git"):
            yield from files_in(entry.path, unreadable)
        else:
            try:
                with os.scandir(entry.path) as listing:
                    waiting += sorted(listing, key=lambda each: each.name, reverse=True)
            except OSError as failure:
                unreadable(failure)


def staged_files(top: str) -> list[Blob]:
    """Return the files that are added or changed in git's index.

    A renamed file counts as new, as it may have come from a place that is not shared.
    """
    flags = ("--cached", "--raw", "-z", "--no-abbrev", "--no-renames", "--no-relative", "--diff-filter=du")
    output = git(top, "diff", *flags, in_hook=True)
    object_ids = {}
    # Each file is ":OLD_MODE NEW_MODE OLD_ID NEW_ID STATUS", a NUL, its name and another NUL.
    for info, name in re.findall(r"([^\0]+)\0([^\0]+)\0", output):
        _, new_mode, _, new_id, _ = info.split()
        if new_mode != _GITLINK:
            object_ids[name] = new_id
    request = "".join(f"{object_id}\n" for object_id in object_ids.values()).encode()
    sizes = git(top, "cat-file", "--batch-check=%(objectsize)", in_hook=True, stdin=request).split()
    return [Blob(name, int(size), object_ids[name]) for name, size in zip(object_ids, sizes, strict=True)]
