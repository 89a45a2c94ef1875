"""Says what differs between two states of a skill, as lists of names or as a diff."""

from collections.abc import Callable
from typing import NamedTuple

from skilld.catalog.tree import digest_of
from skilld.history import Contents, EntryKind, SkillEntry
from skilld.system.diffs import DiffSide, compare_sides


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


def diff_side(label: str, contents: Contents, read: Callable[[str], bytes]) -> DiffSide:
    """Return the files and links as one side of a diff. `read` returns the bytes of a file by its name."""
    return DiffSide(label, _identities(contents), read)


def lock_digest(contents: Contents) -> str:
    """Return the hash that the lock file would have for a folder with these contents."""
    return digest_of(_identities(contents))


def _identities(contents: Contents) -> dict[str, str]:
    return {name: identity for name, entry in contents.items() if (identity := _identity(entry))}


def _identity(entry: SkillEntry) -> str | None:
    """Describe a file or a link as `SkillTree.identities` does."""
    if entry.kind is EntryKind.FILE:
        return f"{'script' if entry.mode & 0o100 else 'file'} {entry.content}"
    return f"link {entry.content}" if entry.kind is EntryKind.LINK else None


def diff_lines(old: Contents, new: Contents, old_side: DiffSide, new_side: DiffSide) -> list[str]:
    """Return a unified diff, after a line for each entry whose mode differs."""
    modes = [
        f"{name or '.'}: mode {old[name].mode:o} in {old_side.label}, {new[name].mode:o} in {new_side.label}"
        for name in sorted(old.keys() & new.keys())
        if old[name].kind is new[name].kind and old[name].mode != new[name].mode
    ]
    return [*modes, *compare_sides(old_side, new_side)]
