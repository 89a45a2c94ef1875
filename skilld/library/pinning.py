"""Finds named skills in the lock file, and works out the proposals of `update --pin` and `--unpin`."""

import os
from collections.abc import Sequence
from functools import partial

from skilld.base.problems import Remedy, SkilldError, UnknownSkillError, attempt
from skilld.base.requests import Install, ListSkills, Update, exactly
from skilld.base.text import did_you_mean
from skilld.library.installing import recording
from skilld.library.upstream import is_pinned
from skilld.operations.operation import (
    LibraryContext,
    Operation,
    combine,
    failed_part,
    journal_command,
    skipped_part,
    text_part,
)
from skilld.operations.selecting import select


def select_installed(
    context: LibraryContext, selectors: Sequence[str]
) -> tuple[list[str], list[tuple[str, SkilldError]]]:
    """Return the lock file's keys that the selectors mean, and an error for each that means none."""
    folders: list[str] = []
    failures = []
    for selector in selectors:
        if isinstance(found := attempt(partial(_installed_folders, context, selector)), SkilldError):
            failures.append((selector, found))
        else:
            folders += found
    return list(dict.fromkeys(folders)), failures


def _installed_folders(context: LibraryContext, selector: str) -> list[str]:
    """Return the keys that one selector means, or raise. A pattern passes over skills without an origin."""
    listed, library = context.installed(), context.library
    selection = select(library, [selector], library.origins.missing)
    folders = []
    for skill in selection.skills:
        if not skill.source or skill.source.root.managed:
            source = library.managed_source(skill.name)
            keys = (os.path.basename(source.path), source.name) if source else (skill.name,)
            folders += [key for key in keys if key in listed][:1]
    if folders:
        return folders
    if not selection.is_one_name:
        remedy = Remedy("See the origins", ListSkills())
        raise SkilldError("no-match", selector, f"{selector} matches no installed skill.", remedy)
    [name] = selection.names
    if library.lost_called(name):
        raise library.unknown_skill_error(name)
    hint = Remedy(did_you_mean(name, listed, "Only an installed skill has an origin to update from."))
    if library.sources.called(name) and context.own_library and context.own_library.sources.called(name):
        hint = Remedy("It is the project's own.", "To replace it with yours", Install(name, force=True))
    raise UnknownSkillError("not-installed", name, f"The lock file has no skill called {name}.", hint)


def set_pinned(context: LibraryContext, selectors: Sequence[str], pinned: bool) -> Operation:
    """Propose that `update` leaves these skills alone, or that it follows their sources again."""
    folders, failures = select_installed(context, selectors)
    if len(failures) == 1 and not folders:
        raise failures[0][1]
    parts = [*(failed_part(*each) for each in failures), *(_pin(context, each, pinned) for each in folders)]
    return combine(journal_command("update --pin" if pinned else "update --unpin", folders), parts)


def _pin(context: LibraryContext, folder: str, pinned: bool) -> Operation:
    entry = context.library.origins.lock_file_entries[folder]
    if is_pinned(entry) == pinned:
        return text_part(f"{folder} is {'pinned already' if pinned else 'not pinned'}.")
    if folder in context.library.origins.behind:
        return skipped_part(
            folder, Remedy(f"The lock file has another version of {folder}.", "First", Install())
        )
    entry = entry._replace(pinned=pinned)
    if pinned:
        line = f"Pin {folder}, so that `update` leaves it as it is."
    else:
        line = f"Unpin {folder}. Afterwards:  {Update(exactly(folder), project=bool(context.project))}"
        if is_pinned(entry):  # its ref is a commit, so it follows the default branch now
            entry = entry._replace(origin=entry.origin._replace(ref=None))
    return recording(folder, entry, line)
