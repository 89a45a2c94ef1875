"""Which files would go to other machines: those in a folder that git does not ignore, or those staged."""

import os
from collections.abc import Callable, Iterator

from skilld.git.commands import Blob, git, try_git

_GITLINK = "160000"


def files_in(top: str, unreadable: Callable[[OSError], None]) -> Iterator[str]:
    """A symlink counts as a file, and is not followed: its text is what travels."""
    if not os.path.isdir(top):
        yield top
        return
    # If an outer repository ignores the whole folder, it travels some other way, and git has no say.
    listed = try_git(top, "check-ignore", "-q", ".").code == 1 and try_git(
        top, "ls-files", "-z", "--cached", "--others", "--exclude-standard"
    )
    if listed and listed.code == 0 and not listed.stderr:
        for name in sorted(set(listed.stdout.split("\0")) - {""}):
            path = f"{top}/{name}".rstrip("/")
            if not os.path.islink(path) and os.path.isdir(path):  # a repository of its own
                yield from files_in(path, unreadable) if path != f"{top}/." else ()
            else:
                yield path
        return
    try:
        with os.scandir(top) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
    except OSError as failure:
        unreadable(failure)
        return
    yield from _walk(entries, unreadable)


def _walk(entries: list[os.DirEntry[str]], unreadable: Callable[[OSError], None]) -> Iterator[str]:
    waiting = entries[::-1]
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
    """A rename counts as a new file, as it may have come from a place that is not shared."""
    flags = ("--cached", "--raw", "-z", "--no-abbrev", "--no-renames", "--no-relative", "--diff-filter=du")
    fields = git(top, "diff", *flags, in_hook=True).split("\0")
    entries = [(name, *info.split()[1:4:2]) for info, name in zip(fields[::2], fields[1::2], strict=False)]
    entries = [entry for entry in entries if entry[1] != _GITLINK]
    blobs = "".join(f"{blob}\n" for *_, blob in entries).encode()
    sizes = git(top, "cat-file", "--batch-check=%(objectsize)", in_hook=True, stdin=blobs).split()
    return [Blob(name, int(size), blob) for (name, _, blob), size in zip(entries, sizes, strict=True)]
