"""Keeps what skilld puts in a checkout out of `git status`, by a block in git's exclude file."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

from skilld.files import read_file, write_file
from skilld.gitdirs import git_dirs
from skilld.paths import lineage
from skilld.problems import Problem
from skilld.reconcile.generated import unwritable_file

_BLOCK = re.compile(rb"^# BEGIN skilld\n(.*?)^# END skilld\n", re.DOTALL | re.MULTILINE)


def _place(folder: str) -> tuple[str, str] | None:
    """The top of the checkout that holds the folder, and its exclude file."""
    top = next((step for step in lineage(folder) if os.path.exists(f"{step}/.git")), None)
    folders = git_dirs(top) if top else None
    return (top, f"{folders[1]}/info/exclude") if top and folders else None


def _pattern(top: str, path: str) -> bytes:
    return os.fsencode(re.sub(r"([\\*?\[ ])", r"\\\1", path[len(top) :]))


def _content(file: str) -> bytes:
    with suppress(FileNotFoundError):
        return read_file(file)
    return b""


def _write(file: str, content: bytes) -> None:
    if os.path.islink(file):
        raise OSError("It is a symlink, which skilld never writes through")
    write_file(file, content, mode=0o644)


def hide_from_git(entries: Mapping[str, Iterable[str]], only_add: bool = False) -> Iterator[Problem]:
    """`entries` has the names in each folder, and none for one that skilld has left."""
    patterns: dict[str, set[bytes]] = {}
    for folder, names in entries.items():
        if found := _place(folder):
            paths = (f"{folder}/{name}" for name in names if "\n" not in folder + name)
            patterns.setdefault(found[1], set()).update(_pattern(found[0], path) for path in paths)
    for file, lines in patterns.items():
        try:
            content = _content(file)
            if only_add:
                lines.update(b"".join(_BLOCK.findall(content)).splitlines())
            block = b"\n".join((b"# BEGIN skilld", *sorted(lines), b"# END skilld\n")) if lines else b""
            # At the top, so that the user's own last line, however it ends, stays byte for byte.
            if (wanted := block + _BLOCK.sub(b"", content)) != content:
                _write(file, wanted)
        except OSError as failure:
            yield unwritable_file(file, failure)


def hide_for_good(path: str) -> None:
    """For what a command makes, and then is the user's. The caller holds the lock."""
    if "\n" not in path and (found := _place(os.path.dirname(path))):
        content, line = _content(found[1]), _pattern(found[0], path)
        if line not in _BLOCK.sub(b"", content).splitlines():
            _write(found[1], content + b"\n" * (content[-1:] not in b"\n") + line + b"\n")
