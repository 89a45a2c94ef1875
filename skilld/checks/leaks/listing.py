"""Lists the files that would go to other machines: those that git does not ignore, or those staged."""

import os
import re
from collections.abc import Callable, Iterator

from skilld.catalog.tree import SPECIAL_FILE, read_tree
from skilld.git.commands import Blob, git, try_git
from skilld.problems import reason
from skilld.system.paths import real_path

_GITLINK = "160000"  # the mode of a submodule


def files_in(top: str, unreadable: Callable[[str, str], None]) -> Iterator[str]:
    """Yield each file below `top` that git does not ignore. `unreadable` gets what fails, and why.

    A symlink counts as a file and is not followed, as its text is what gets shared.
    """
    if not os.path.isdir(top):
        yield top
    elif (names := _names_from_git(top)) is None:
        yield from _outside_git(top, unreadable)
    else:
        for name in names:
            path = f"{top}/{name}".rstrip("/")
            if os.path.islink(path) or not os.path.isdir(path):
                yield path
            elif path != f"{top}/.":  # a repository of its own
                yield from files_in(path, unreadable)


def _names_from_git(top: str) -> list[str] | None:
    """Return the names in the folder that git does not ignore, or None if git cannot say."""
    # If an outer repository ignores the whole folder, it is shared some other way, so git's list is no guide.
    if try_git(top, "check-ignore", "-q", ".").code != 1:
        return None
    listed = try_git(top, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    if listed.code != 0 or listed.stderr:
        return None
    return sorted(set(listed.stdout.split("\0")) - {""})


def _outside_git(top: str, unreadable: Callable[[str, str], None]) -> Iterator[str]:
    """Yield the files of a folder that git has no list of. For a checkout inside it, ask git again."""
    try:
        tree = read_tree(real_path(top))
    except OSError as failure:
        unreadable(top, reason(failure))
        return
    checkouts = sorted(name.removesuffix("/.git") for name in tree.left_out if name.endswith("/.git"))
    tree = tree.without(checkouts)
    checkouts = [name for name in checkouts if name in tree.left_out]  # only the outermost
    others = [name for name in tree.left_out if name not in checkouts]
    tree = tree._replace(left_out=others).all_but([".git"])
    for name, cause in sorted(tree.not_kept.items()):
        if cause != SPECIAL_FILE:
            unreadable(f"{top}/{name}", cause)
    yield from (f"{top}/{name}" for name in tree.files)
    for name in checkouts:
        yield from files_in(f"{top}/{name}", unreadable)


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
