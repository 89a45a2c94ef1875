"""Hides skilld's files in a checkout from `git status`, by listing them in git's exclude file."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

from skilld.base.blocks import Markers, find_blocks, remove_blocks
from skilld.base.files import read_if_there, write_file
from skilld.base.git.folders import git_dirs
from skilld.base.paths import checkout_around
from skilld.base.problems import Problem
from skilld.base.statefile import unwritable_file

_PASS_MARKERS = Markers("skilld", "#")
_SANDBOX_MARKERS = Markers("skilld sandbox", "#")
_MARKER_LINES = re.compile(rb"(?m)^# (?:BEGIN|END) skilld(?: sandbox)?\n")


class _ExcludeFile(NamedTuple):
    path: str
    top: str  # the top folder of the checkout that it applies to


def hide_from_git(
    entries: Mapping[str, Iterable[str]], sandbox: bool, is_off_limits: Callable[[str], bool]
) -> Iterator[Problem]:
    """Make skilld's block in each exclude file list these entries. Yield a warning for each write that fails.

    `entries` maps a folder to the names to hide in it. A folder that skilld no longer uses has no names.
    Sandboxes have a block of their own, which only grows, because a pass knows of only one sandbox.
    """
    patterns_by_file: dict[str, set[bytes]] = {}
    for folder, names in entries.items():
        if (file := _exclude_file_for(folder)) and not is_off_limits(file.path):
            paths = (f"{folder}/{name}" for name in names if "\n" not in folder + name)
            patterns_by_file.setdefault(file.path, set()).update(_pattern(file.top, path) for path in paths)
    for path, patterns in patterns_by_file.items():
        try:
            _update_block(path, patterns, sandbox)
        except OSError as failure:
            yield unwritable_file(path, failure)


def hide_permanently(path: str) -> None:
    """Hide a path that a command has made, with lines that no pass changes. The caller holds the lock."""
    if "\n" in path or not (file := _exclude_file_for(os.path.dirname(path))):
        return
    content = read_if_there(file.path) or b""
    lines = _permanent_lines(file.top, path)
    if lines in content:
        return
    if content and not content.endswith(b"\n"):
        content += b"\n"
    _write(file.path, content + lines)


def unhide(top: str, paths: Iterable[str] = (), sandboxes: bool = False) -> None:
    """Undo `hide_permanently` for these paths. With `sandboxes`, also remove the block of the sandboxes."""
    if not (file := _exclude_file_for(top)):
        return
    wanted = content = read_if_there(file.path) or b""
    for path in paths:
        wanted = wanted.replace(_permanent_lines(top, path), b"")
    if sandboxes:
        wanted = remove_blocks(wanted, _marker_line(_SANDBOX_MARKERS))
    if wanted != content:
        _write(file.path, wanted)


def files_with_blocks(folders: Iterable[str]) -> list[str]:
    """Return the exclude files of these folders that have a block of skilld's."""
    paths = dict.fromkeys(file.path for file in map(_exclude_file_for, folders) if file)
    return [path for path in paths if _MARKER_LINES.search(read_if_there(path) or b"")]


def drop_blocks(path: str, keep_patterns: bool) -> None:
    """Take skilld's blocks out of an exclude file. With `keep_patterns`, only their marker lines go."""
    content = read_if_there(path) or b""
    if not keep_patterns:
        for markers in (_PASS_MARKERS, _SANDBOX_MARKERS):
            content = remove_blocks(content, _marker_line(markers))
    _write(path, _MARKER_LINES.sub(b"", content))


def _update_block(path: str, patterns: set[bytes], sandbox: bool) -> None:
    """Write the patterns as the block of one exclude file. With no patterns, remove the block."""
    markers = _SANDBOX_MARKERS if sandbox else _PASS_MARKERS
    marker_line = _marker_line(markers)
    content = read_if_there(path) or b""
    old_blocks = find_blocks(content, marker_line)
    if sandbox:
        patterns = patterns.union(*(block.body.splitlines() for block in old_blocks))
    body = b"".join(pattern + b"\n" for pattern in sorted(patterns))
    new_blocks = [markers.wrap(body)] if patterns else []
    if [block.whole for block in old_blocks] != new_blocks:
        # The block goes at the top, so that the user's last line stays as it is, even without a line end.
        _write(path, b"".join(new_blocks) + remove_blocks(content, marker_line))


def _marker_line(markers: Markers) -> re.Pattern[bytes]:
    """Return the pattern of a marker line for `find_blocks`.

    It also matches the BEGIN line of skilld's other block, without the group `word`, so that one
    block never reaches into the other.
    """
    name = re.escape(markers.name.encode())
    return re.compile(rb"(?m)^# (?:(?P<word>BEGIN|END) %s\n|BEGIN skilld)" % name)


def _exclude_file_for(folder: str) -> _ExcludeFile | None:
    """Return the exclude file of the checkout that holds the folder, or None outside a checkout."""
    top = checkout_around(folder)
    if top and (folders := git_dirs(top)):
        return _ExcludeFile(f"{folders.common}/info/exclude", top)
    return None


def _pattern(top: str, path: str) -> bytes:
    """Return the gitignore pattern that matches exactly this path."""
    return os.fsencode(re.sub(r"([\\*?\[ ])", r"\\\1", path[len(top) :]))


def _permanent_lines(top: str, path: str) -> bytes:
    """Return the two lines with which `hide_permanently` hides a path."""
    return b"# made by skilld\n%s\n" % _pattern(top, path)


def _write(path: str, content: bytes) -> None:
    if os.path.islink(path):
        raise OSError("It is a symlink, which skilld never writes through")
    write_file(path, content, mode=0o644)
