"""Keeps what skilld puts in a checkout out of `git status`, by a block in git's exclude file."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping

from skilld.git.folders import git_dirs
from skilld.problems import Problem
from skilld.system.files import read_if_there, write_file
from skilld.system.paths import path_and_parents
from skilld.system.statefile import unwritable_file


def _block(name: bytes) -> re.Pattern[bytes]:
    """A block whose end somebody has deleted is none, so that it cannot swallow the lines after it."""
    return re.compile(rb"(?m)^# BEGIN %s\n((?:(?!# BEGIN skilld).*\n)*?)# END %s\n" % (name, name))


def _place(folder: str) -> tuple[str, str] | None:
    """The top of the checkout that holds the folder, and its exclude file."""
    top = next((step for step in path_and_parents(folder) if os.path.exists(f"{step}/.git")), None)
    folders = git_dirs(top) if top else None
    return (top, f"{folders[1]}/info/exclude") if top and folders else None


def _pattern(top: str, path: str) -> bytes:
    return os.fsencode(re.sub(r"([\\*?\[ ])", r"\\\1", path[len(top) :]))


def _write(file: str, content: bytes) -> None:
    if os.path.islink(file):
        raise OSError("It is a symlink, which skilld never writes through")
    write_file(file, content, mode=0o644)


def hide_from_git(
    entries: Mapping[str, Iterable[str]], sandbox: bool, is_off_limits: Callable[[str], bool]
) -> Iterator[Problem]:
    """`entries` has the names in each folder, and none for one that skilld has left.

    Sandboxes have a block of their own, which only grows, as no pass knows of more than one of them.
    """
    title = b"skilld sandbox" if sandbox else b"skilld"
    patterns: dict[str, set[bytes]] = {}
    for folder, names in entries.items():
        if (found := _place(folder)) and not is_off_limits(found[1]):
            paths = (f"{folder}/{name}" for name in names if "\n" not in folder + name)
            patterns.setdefault(found[1], set()).update(_pattern(found[0], path) for path in paths)
    for file, lines in patterns.items():
        try:
            content = read_if_there(file) or b""
            if sandbox:
                lines.update(b"".join(_block(title).findall(content)).splitlines())
            block = b"\n".join((b"# BEGIN " + title, *sorted(lines), b"# END %s\n" % title)) if lines else b""
            # At the top, so that the user's own last line, however it ends, stays byte for byte.
            if [match[0] for match in _block(title).finditer(content)] != ([block] if block else []):
                _write(file, block + _block(title).sub(b"", content))
        except OSError as failure:
            yield unwritable_file(file, failure)


def hide_for_good(path: str) -> None:
    """For what a command makes, and a pass does not keep. The caller holds the lock."""
    if "\n" not in path and (found := _place(os.path.dirname(path))):
        content, lines = read_if_there(found[1]) or b"", _lone(found[0], path)
        if lines not in content:
            _write(found[1], content + b"\n" * (content[-1:] not in b"\n") + lines)


def show_again(top: str, paths: Iterable[str] = (), sandboxes: bool = False) -> None:
    """Takes back `hide_for_good` for these paths, or what the sandboxes hid."""
    if found := _place(top):
        wanted = content = read_if_there(found[1]) or b""
        for path in paths:
            wanted = wanted.replace(_lone(top, path), b"")
        if (wanted := _block(b"skilld sandbox").sub(b"", wanted) if sandboxes else wanted) != content:
            _write(found[1], wanted)


def _lone(top: str, path: str) -> bytes:
    return b"# made by skilld\n%s\n" % _pattern(top, path)
