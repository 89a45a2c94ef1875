"""Merges the user's edits of a skill with a new version of it, three ways and file by file."""

import os
import shutil
import stat
from collections.abc import Collection, Iterator, Mapping
from enum import StrEnum
from typing import NamedTuple

from skilld.base import trees
from skilld.base.files import read_file
from skilld.base.git.commands import try_git
from skilld.base.paths import path_and_parents, within
from skilld.operations.operation import LibraryContext
from skilld.skills.private_files import listed_in_own_gitignore
from skilld.skills.tree import identities_at, read_tree

_MOST_CONFLICTS = 127  # `git merge-file` exits with their number, and with a higher code if it cannot merge
_MOST_MERGED_BYTES = 20 << 20
_CONTEXT_LINES = 2
_MARKERS = (b"<<<<<<<", b"|||||||", b"=======", b">>>>>>>")


class Side(StrEnum):
    """Whose change wins a conflict."""

    MINE = "mine"
    THEIRS = "theirs"


class MergeInputs(NamedTuple):
    """The three folders of a merge."""

    base: str | None  # what was installed; without it, any file that differs is a conflict
    mine: str
    theirs: str
    private: Collection[str] = ()  # the files of `mine` that belong to this machine, and never give way


class Merged(NamedTuple):
    folder: str  # it has the user's own version of each file that has a conflict
    conflicts: Mapping[str, bytes | None]  # by name: the text with conflict markers, if the files are text
    kept: Collection[str] = ()  # what stays as it is for the sake of a private file


def merge_folders(
    context: LibraryContext, inputs: MergeInputs, winner: Side | None, resolved: Mapping[str, bytes]
) -> Merged:
    """Make a scratch folder with both sides' changes. `resolved` has the user's own text for some files."""
    base = identities_at(inputs.base) if inputs.base else {}
    mine, theirs = identities_at(inputs.mine), identities_at(inputs.theirs)
    folder = context.new_folder("skill")
    trees.copy(inputs.mine, folder)
    conflicts: dict[str, bytes | None] = {}
    kept = []
    changed = [name for name in {*base, *theirs} if theirs.get(name) not in (base.get(name), mine.get(name))]
    # Removals come first, as they may make room for a folder or a file of the same name.
    for name in sorted(changed, key=lambda name: (name in theirs, name)):
        in_the_way = name in theirs and any(_in_the_way(folder, name))
        is_only_theirs = mine.get(name) == base.get(name) and not in_the_way
        is_private = any(within(each, name) or within(name, each) for each in inputs.private)
        text, is_clean = None, False
        if not is_only_theirs and _is_file(mine.get(name)) and _is_file(theirs.get(name)):
            text, is_clean = _merge_file(
                context,
                inputs,
                name,
                has_base=_is_file(base.get(name)),
                winner=None if is_private else winner,
            )
        if name in resolved or (text is not None and is_clean):
            # The execute bit is that of the side which changed it.
            mode_side = inputs.theirs if base.get(name, "")[:4] == mine[name][:4] else inputs.mine
            _write(
                f"{folder}/{name}", resolved.get(name, text or b""), os.stat(f"{mode_side}/{name}").st_mode
            )
        elif is_private and not is_only_theirs:
            kept.append(name)
        elif is_only_theirs or winner is Side.THEIRS:
            _take(inputs.theirs, folder, name)
        elif winner is None:
            conflicts[name] = text
    return Merged(folder, conflicts, [*kept, *_keep_ignoring(inputs, folder)])


def with_private_files(context: LibraryContext, inputs: MergeInputs) -> Merged:
    """Make a scratch folder with the new version, and of the user's files only the private ones."""
    trees.copy(inputs.theirs, folder := context.new_folder("skill"))
    kept = [name for name in inputs.private if os.path.lexists(f"{folder}/{name}")]
    for name in inputs.private:
        _take(inputs.mine, folder, name)
    return Merged(folder, {}, [*kept, *_keep_ignoring(inputs, folder)])


def _keep_ignoring(inputs: MergeInputs, folder: str) -> list[str]:
    """Put the user's `.gitignore` files back if git would otherwise commit a private file. Return them."""
    if not inputs.private:
        return []
    rules = [name for name in read_tree(inputs.mine).files if os.path.basename(name) == ".gitignore"]
    names = [*rules, *(name for name in inputs.private if os.path.lexists(f"{folder}/{name}"))]
    if listed_in_own_gitignore(inputs.mine, names) <= listed_in_own_gitignore(folder, names):
        return []
    for name in rules:
        _take(inputs.mine, folder, name)
    return rules


def first_marker_line(text: bytes, inputs: MergeInputs, name: str) -> int | None:
    """Return the number of the first line in a file's edited text that is a conflict marker.

    A line that either side has too is no marker: `=======` may underline a heading.
    """
    own_lines = {
        line for side in (inputs.mine, inputs.theirs) for line in read_file(f"{side}/{name}").splitlines()
    }
    lines = enumerate(text.splitlines(), 1)
    return next(
        (number for number, line in lines if line.lstrip().startswith(_MARKERS) and line not in own_lines),
        None,
    )


def conflict_regions(text: bytes) -> Iterator[tuple[int, list[str]]]:
    """Yield each conflict in a merged text: its line's number, and its lines with a few around them."""
    lines = [line.removesuffix("\r") for line in text.decode(errors="surrogateescape").split("\n")]
    start = None
    for index, line in enumerate(lines):
        if line == f"<<<<<<< {Side.MINE}":
            start = index
        elif line == f">>>>>>> {Side.THEIRS}" and start is not None:
            yield start + 1, lines[max(0, start - _CONTEXT_LINES) : index + 1 + _CONTEXT_LINES]
            start = None


def _is_file(identity: str | None) -> bool:
    return identity is not None and not identity.startswith("link ")


def _in_the_way(folder: str, name: str) -> Iterator[str]:
    """Yield the entries that keep a file from having this name: a folder there, or a file above it."""
    for step in reversed(list(path_and_parents(f"/{name}"))):
        path = folder + step
        is_folder = os.path.isdir(path) and not os.path.islink(path)
        if os.path.lexists(path) and is_folder == (step == f"/{name}"):
            yield path
            return


def _merge_file(
    context: LibraryContext, inputs: MergeInputs, name: str, has_base: bool, winner: Side | None
) -> tuple[bytes | None, bool]:
    """Return the merged text and whether it is free of conflicts. A binary or huge file has no text."""
    if os.path.getsize(f"{inputs.mine}/{name}") > _MOST_MERGED_BYTES:
        return None, False
    mine, theirs = read_file(f"{inputs.mine}/{name}"), read_file(f"{inputs.theirs}/{name}")
    base = read_file(f"{inputs.base}/{name}") if has_base else b""
    # An editor that saves with Windows line ends has not changed every line.
    has_new_line_ends = b"\r\n" in mine and b"\r\n" not in base + theirs and b"\0" not in mine
    if has_new_line_ends:
        mine = mine.replace(b"\r\n", b"\n")
    options = {None: (), Side.MINE: ("--ours",), Side.THEIRS: ("--theirs",)}[winner]
    labels = ("-L", "mine", "-L", "installed", "-L", "theirs")
    files = map(context.new_file, (mine, base, theirs))
    result = try_git(context.scratch, "merge-file", "--stdout", *options, *labels, *files)
    if result.code is None or not 0 <= result.code <= _MOST_CONFLICTS or (result.code and not result.stdout):
        return None, False
    text = result.stdout.encode(errors="surrogateescape")
    return text.replace(b"\n", b"\r\n") if has_new_line_ends else text, result.code == 0


def _write(path: str, content: bytes, mode: int) -> None:
    os.unlink(path)
    with open(path, "xb") as file:
        file.write(content)
    os.chmod(path, stat.S_IMODE(mode))


def _take(side: str, folder: str, name: str) -> None:
    """Make one entry of the merged folder as one side has it."""
    path, original = f"{folder}/{name}", f"{side}/{name}"
    exists = os.path.lexists(original) and not any(_in_the_way(side, name))
    for each in (*_in_the_way(folder, name), path) if exists else (path,):
        trees.erase(each)
    if exists:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        shutil.copy(original, path, follow_symlinks=False)
        return
    for parent in path_and_parents(os.path.dirname(f"/{name}")):
        if os.listdir(folder + parent):
            return
        os.rmdir(folder + parent)
