"""Finds the versions of a skill, tells which are whole, and says what differs between two."""

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from skilld.base.diffs import DiffSide, compare_sides
from skilld.base.files import read_file
from skilld.history.database import History
from skilld.history.folders import hash_file
from skilld.history.model import Contents, EntryKind, SkillEntry, SkillVersion
from skilld.skills import SKILL_FILE
from skilld.skills.frontmatter import OverLimitError, Shape, read_frontmatter
from skilld.skills.tree import digest_of


class EntryChanges(NamedTuple):
    """The names of the entries that differ. A folder that comes or goes with its files is not listed."""

    added: tuple[str, ...]
    changed: tuple[str, ...]
    removed: tuple[str, ...]


def entry_changes(old: Contents, new: Contents) -> EntryChanges:
    parents = {name.rpartition("/")[0] for name in (*old, *new)}
    return EntryChanges(
        added=tuple(sorted(new.keys() - old.keys() - parents)),
        changed=tuple(sorted(name or "." for name in old.keys() & new.keys() if old[name] != new[name])),
        removed=tuple(sorted(old.keys() - new.keys() - parents)),
    )


def not_kept(contents: Contents) -> dict[str, str]:
    """Return why each entry is not kept, by its name."""
    return {name: each.content for name, each in sorted(contents.items()) if each.kind is EntryKind.NOT_KEPT}


def lock_file_digest(contents: Contents) -> str:
    """Return the hash that the lock file would have for a folder with these contents."""
    return digest_of(_identities(contents))


def _identities(contents: Contents) -> dict[str, str]:
    return {name: identity for name, entry in contents.items() if (identity := _identity(entry))}


def _identity(entry: SkillEntry) -> str | None:
    """Describe a file or a link as `SkillTree.identities` does."""
    if entry.kind is EntryKind.FILE:
        return f"{'script' if entry.mode & 0o100 else 'file'} {entry.content}"
    return f"link {entry.content}" if entry.kind is EntryKind.LINK else None


def diff_lines(
    old: Contents, new: Contents, labels: tuple[str, str], history: History, old_folder: str = ""
) -> list[str]:
    """Return a unified diff, after a line for each entry whose mode differs.

    The files are read from the history, but the old ones from `old_folder` if there is one.
    """

    def read_old(name: str) -> bytes:
        return read_file(f"{old_folder}/{name}") if old_folder else history.read(old[name])

    modes = [
        f"{name or '.'}: mode {old[name].mode:o} in {labels[0]}, {new[name].mode:o} in {labels[1]}"
        for name in sorted(old.keys() & new.keys())
        if old[name].kind is new[name].kind and old[name].mode != new[name].mode
    ]
    new_side = DiffSide(labels[1], _identities(new), lambda name: history.read(new[name]))
    return [*modes, *compare_sides(DiffSide(labels[0], _identities(old), read_old), new_side)]


SHORT_LIVED = 60.0  # seconds; a version that stood longer is not taken for a step of a deletion
_LONGEST_SAVE = 3.0  # seconds
_EMPTY_FILE = hash_file(b"")


def by_skill(versions: Iterable[SkillVersion]) -> list[list[SkillVersion]]:
    """Return a list of the versions of each skill, in the order given."""
    skills: dict[int, list[SkillVersion]] = {}
    for version in versions:
        skills.setdefault(version.skill, []).append(version)
    return list(skills.values())


def names_of(version: SkillVersion) -> set[str]:
    """Return what a version can be called, case-folded: its name, ROOT/NAME, and its folder."""
    names = (version.name, f"{version.root}/{version.name}", os.path.basename(version.path))
    return {name.casefold() for name in names}


def still_called(skills: Sequence[Sequence[SkillVersion]], name: str) -> Sequence[Sequence[SkillVersion]]:
    """Return those of the skills that have the name now, or all of them if none has."""
    return [versions for versions in skills if name.casefold() in names_of(versions[-1])] or skills


def whole_versions(history: History, versions: Sequence[SkillVersion]) -> Iterator[SkillVersion]:
    """Yield the versions of one skill that are neither half saved nor half deleted, newest first."""
    return (versions[index] for index in reversed(range(len(versions))) if is_whole(history, versions, index))


def has_later_edits(history: History, versions: Sequence[SkillVersion], first_id: int) -> bool:
    """Tell whether a skill's last version differs from the first of its versions with at least this id."""
    first = next((each for each in versions if each.id >= first_id), versions[-1])
    return first != versions[-1] and history.contents(first) != history.contents(versions[-1])


def last_whole(history: History, versions: Sequence[SkillVersion]) -> SkillVersion | None:
    return next(whole_versions(history, versions), None)


def is_whole(history: History, versions: Sequence[SkillVersion], index: int) -> bool:
    """Tell whether the version at this index of one skill's versions is a state that somebody meant."""
    version = versions[index]
    contents = history.contents(version)
    if _is_cut_short(history, contents) or (version.busy and not _has_settled_edit(history, versions, index)):
        return False
    if index == 0 or not version.ended_within(SHORT_LIVED):
        return True
    deleted = _only_deleted(history.contents(versions[index - 1]), contents, version.busy)
    if not deleted:
        return True
    if version.gone or index + 1 == len(versions):
        return False
    # It was a step on the way if the deleting went on, or if what it lacks came back.
    later = history.contents(versions[index + 1])
    came_back = any(_has_content(later, name) for name in deleted)
    return not (came_back or _only_deleted(contents, later, versions[index + 1].busy))


def _has_settled_edit(history: History, versions: Sequence[SkillVersion], index: int) -> bool:
    """Tell whether a version has a finished edit, beside a file such as a log that never rests."""
    version = versions[index]
    if SKILL_FILE in version.busy or version.ended_within(_LONGEST_SAVE):
        return False
    old = history.contents(versions[index - 1]) if index else {}
    return any(
        name not in version.busy and old.get(name) != each for name, each in history.contents(version).items()
    )


def _is_cut_short(history: History, contents: Contents) -> bool:
    """Tell whether the SKILL.md is missing or empty, or ends inside its frontmatter."""
    entry = contents.get(SKILL_FILE)
    if entry is None or entry.kind is not EntryKind.FILE:
        return entry is None or entry.kind is EntryKind.NOT_KEPT
    try:
        return read_frontmatter(history.read(entry)).shape in (Shape.EMPTY, Shape.UNCLOSED)
    except OverLimitError:
        return False


def _only_deleted(old: Contents, new: Contents, busy: frozenset[str]) -> set[str]:
    """Return the entries that were removed or emptied, unless another has changed too that was not busy."""
    differing = {name for name in {*old, *new} - busy if old.get(name) != new.get(name)}
    is_deletion = all(name in old and not _has_content(new, name) for name in differing)
    return differing if is_deletion else set()


def _has_content(contents: Contents, name: str) -> bool:
    return name in contents and contents[name].content != _EMPTY_FILE
