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
from skilld.base.problems import SkilldError
from skilld.operations.operation import LibraryContext
from skilld.skills.line_ends import CRLF, LF, MOST_TEXT_BYTES, converted, converted_identities, line_ends_of
from skilld.skills.private_files import listed_in_own_gitignore
from skilld.skills.tree import identities_at, read_tree

_MOST_CONFLICTS = 127  # `git merge-file` exits with their number, and with a higher code if it cannot merge
_CONTEXT_LINES = 2
_MARKERS = (b"<<<<<<<", b"|||||||", b"=======", b">>>>>>>")


class Side(StrEnum):
    """Whose change wins a conflict."""

    MINE = "mine"
    THEIRS = "theirs"


class Merged(NamedTuple):
    folder: str  # it has the user's own version of each file that has a conflict
    conflicts: Mapping[str, bytes | None] = {}  # by name: the text with conflict markers, if it is text
    kept: Collection[str] = ()  # what stays as it is for the sake of a private file


class Merge(NamedTuple):
    """The three folders of a merge."""

    context: LibraryContext
    base: str | None  # what was installed; without it, any file that differs is a conflict
    mine: str
    theirs: str
    private: Collection[str] = ()  # the files of `mine` that belong to this machine, and never give way

    def result(self, winner: Side | None, resolved: Mapping[str, bytes] = {}) -> Merged:
        """Make a scratch folder with both sides' changes. `resolved` has the user's text for some files."""
        base = identities_at(self.base) if self.base else {}
        mine, theirs = identities_at(self.mine), identities_at(self.theirs)
        trees.copy(self.mine, folder := self.context.new_folder("skill"))
        conflicts: dict[str, bytes | None] = {}
        kept = []
        changed = [each for each in base | theirs if theirs.get(each) not in (base.get(each), mine.get(each))]
        unedited = self._unedited()
        # Removals come first, as they may make room for a folder or a file of the same name.
        for name in sorted(changed, key=lambda name: (name in theirs, name)):
            are_files = _is_file(mine.get(name)) and _is_file(theirs.get(name))
            # A file that was only converted is merged if it can be, so that it keeps its line ends.
            gives_way = mine.get(name) == base.get(name) or (name in unedited and not are_files)
            if gives_way and not (name in theirs and _in_the_way(folder, name)):
                take_entry(self.theirs, folder, name)
                continue
            is_private = any(within(each, name) or within(name, each) for each in self.private)
            text, is_clean = None, False
            if are_files:
                base_text = read_file(f"{self.base}/{name}") if _is_file(base.get(name)) else b""
                text, is_clean = self._of_file(name, base_text, None if is_private else winner)
            if name in resolved or is_clean:
                # The execute bit is that of the side which changed it.
                mode_side = self.theirs if base.get(name, "")[:4] == mine[name][:4] else self.mine
                mode = stat.S_IMODE(os.stat(f"{mode_side}/{name}").st_mode)
                os.replace(self.context.new_file(resolved.get(name, text or b""), mode), f"{folder}/{name}")
            elif is_private:
                kept.append(name)
            elif winner is Side.THEIRS:
                take_entry(self.theirs, folder, name)
            elif winner is None:
                conflicts[name] = text
        return Merged(folder, conflicts, [*kept, *self._keep_ignoring(folder)])

    def _unedited(self) -> set[str]:
        """Return the files that are as they were installed, but for their line ends."""
        if self.base is None:
            return set()
        base, mine = (converted_identities(read_tree(side).hashed()) for side in (self.base, self.mine))
        return {name for name, _ in base.items() & mine.items()}

    def _of_file(self, name: str, base: bytes, winner: Side | None) -> tuple[bytes | None, bool]:
        if os.path.getsize(f"{self.mine}/{name}") > MOST_TEXT_BYTES:
            return None, False
        mine, theirs = read_file(f"{self.mine}/{name}"), read_file(f"{self.theirs}/{name}")
        return merge_texts(self.context, base, mine, theirs, winner)

    def whole_conflict(self, name: str) -> str:
        """Say why a file is in conflict as a whole, and not in some of its lines."""
        if not os.path.lexists(f"{self.theirs}/{name}"):
            return f"You changed {name}, and the new version deletes it."
        if _in_the_way(self.mine, name):
            return f"The new version has the file {name}, and something of yours is in its way."
        if not os.path.lexists(f"{self.mine}/{name}"):
            return f"You deleted {name}, and the new version changes it."
        return f"You and the new version both changed {name}, which cannot be merged line by line."

    def only_private(self) -> Merged:
        """Make a scratch folder with the new version, and of the user's files only the private ones."""
        trees.copy(self.theirs, folder := self.context.new_folder("skill"))
        kept = [name for name in self.private if os.path.lexists(f"{folder}/{name}")]
        for name in self.private:
            take_entry(self.mine, folder, name)
        return Merged(folder, kept=[*kept, *self._keep_ignoring(folder)])

    def _keep_ignoring(self, folder: str) -> list[str]:
        """Put back and return the user's `.gitignore` files, if git would otherwise commit a private file."""
        private = [name for name in self.private if os.path.lexists(f"{folder}/{name}")]
        rules = [name for name in read_tree(self.mine).files if os.path.basename(name) == ".gitignore"]
        names = [*rules, *private] if private else []
        if listed_in_own_gitignore(self.mine, names) <= listed_in_own_gitignore(folder, names):
            return []
        for name in rules:
            take_entry(self.mine, folder, name)
        return rules

    def refuse_markers(self, name: str, text: bytes) -> None:
        """Raise if a file's edited text still has a conflict marker.

        A line that either side has too is no marker: `=======` may underline a heading.
        """
        own = {line for side in (self.mine, self.theirs) for line in read_file(f"{side}/{name}").splitlines()}
        for number, line in enumerate(text.splitlines(), 1):
            if line.lstrip().startswith(_MARKERS) and line not in own:
                message = f"{name} still has a conflict marker, at line {number}."
                remedy = "Keep the lines that you want, and remove it."
                raise SkilldError("merge-conflict", name, message, remedy)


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


def _in_the_way(folder: str, name: str) -> str | None:
    """Return the entry that keeps a file from having this name: a folder there, or a file above it."""
    for step in reversed(list(path_and_parents(f"/{name}"))):
        path = folder + step
        is_folder = os.path.isdir(path) and not os.path.islink(path)
        if os.path.lexists(path) and is_folder == (step == f"/{name}"):
            return path
    return None


def merge_texts(
    context: LibraryContext, base: bytes, mine: bytes, theirs: bytes, winner: Side | None = None
) -> tuple[bytes | None, bool]:
    """Return the merged text and whether it is free of conflicts. A binary file has no text."""
    # Neither git's conversion nor an editor that saves with other line ends has changed every line.
    old, of_mine, of_theirs = map(line_ends_of, (base, mine, theirs))
    end = b""
    if of_mine != old or (of_theirs != old and len(of_theirs) == 1):
        end = CRLF if CRLF in (of_mine if of_mine != old else of_theirs) else LF
        base, mine, theirs = (converted(each, LF) for each in (base, mine, theirs))
    options = {None: (), Side.MINE: ("--ours",), Side.THEIRS: ("--theirs",)}[winner]
    labels = ("-L", "mine", "-L", "installed", "-L", "theirs")
    files = map(context.new_file, (mine, base, theirs))
    result = try_git(context.scratch, "merge-file", "--stdout", *options, *labels, *files)
    if result.code is None or not 0 <= result.code <= _MOST_CONFLICTS or (result.code and not result.stdout):
        return None, False
    text = result.stdout.encode(errors="surrogateescape")
    return converted(text, end) if end else text, result.code == 0


def take_entry(side: str, folder: str, name: str) -> None:
    """Make one entry of the merged folder as one side has it."""
    path, original = f"{folder}/{name}", f"{side}/{name}"
    exists = os.path.lexists(original) and not _in_the_way(side, name)
    trees.erase((_in_the_way(folder, name) or path) if exists else path)
    if exists:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        shutil.copy(original, path, follow_symlinks=False)
        return
    for parent in path_and_parents(os.path.dirname(f"/{name}")):
        if os.listdir(folder + parent):
            return
        os.rmdir(folder + parent)
