"""Finds named skills in the lock file, and works out the proposals of `update --pin` and `--unpin`."""

import os
from collections.abc import Sequence

from skilld.base.problems import Remedy, SkilldError, UnknownSkillError
from skilld.base.requests import Install, Update, exactly
from skilld.base.text import did_you_mean
from skilld.library.upstream import is_pinned
from skilld.operations.operation import (
    LibraryContext,
    Operation,
    combine,
    failed_part,
    journal_command,
    text_part,
)


def installed_folders(
    context: LibraryContext, names: Sequence[str]
) -> tuple[list[str], list[tuple[str, SkilldError]]]:
    """Return the lock file's key for each name that it has, and an error for each that it lacks."""
    listed, library = context.installed(), context.library
    folders, failures = [], []
    for name in names:
        source = library.managed_source(name)
        keys = (os.path.basename(source.path), source.name) if source else (name,)
        if folder := next((key for key in keys if key in listed), None):
            folders.append(folder)
        elif library.lost_called(name):
            failures.append((name, library.unknown_skill_error(name)))
        else:
            remedy = did_you_mean(name, listed, "Only an installed skill has an origin to update from.")
            error = UnknownSkillError(
                "not-installed", name, f"The lock file has no skill called {name}.", remedy
            )
            failures.append((name, error))
    return list(dict.fromkeys(folders)), failures


def set_pinned(
    context: LibraryContext, folders: Sequence[str], failures: Sequence[tuple[str, SkilldError]], pinned: bool
) -> Operation:
    """Propose that `update` leaves these skills alone, or that it follows their sources again."""
    if len(failures) == 1 and not folders:
        raise failures[0][1]
    parts = [failed_part(*each) for each in failures]
    for folder in folders:
        entry = context.library.origins.lock_file_entries[folder]
        if is_pinned(entry) == pinned:
            parts.append(text_part(f"{folder} is {'pinned already' if pinned else 'not pinned'}."))
        elif folder in context.library.origins.behind:
            message = f"The lock file has another version of {folder}."
            parts.append(
                failed_part(folder, SkilldError("lock-differs", folder, message, Remedy("First", Install())))
            )
        else:
            entry = entry._replace(pinned=pinned)
            if is_pinned(entry) and not pinned:  # its ref is a commit, so it follows the default branch now
                entry = entry._replace(origin=entry.origin._replace(ref=None))
            line = f"Pin {folder}, so that `update` leaves it as it is."
            if not pinned:
                line = (
                    f"Unpin {folder}. Afterwards:  {Update(exactly(folder), project=bool(context.project))}"
                )
            parts.append(
                Operation(command="", lines=(line,), names=(folder,), lock_file_entries=((folder, entry),))
            )
    return combine(journal_command("update --pin" if pinned else "update --unpin", folders), parts)
