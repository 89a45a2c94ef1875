"""Works out the proposal of `update`, which fetches installed skills again."""

import os
from collections.abc import Collection

from skilld.library.drafts import with_lint_notes
from skilld.library.installing import LONGEST_COMMAND
from skilld.library.lockformat import LockEntry
from skilld.library.new_skill import propose_new_skill
from skilld.library.proposal import LibraryContext, Proposal, combine, skipped_part, text_part
from skilld.library.sources.fetcher import Fetcher
from skilld.library.sources.offers import identify
from skilld.library.transaction import Step, refuse_foreign_folders
from skilld.problems import SkilldError
from skilld.system import diffs, trees
from skilld.system.paths import within
from skilld.text import did_you_mean, quote


def _locked_folder(context: LibraryContext, installed: Collection[str], name: str) -> str:
    """Return the folder under which the lock file has this skill. Raise if it has none."""
    source = context.survey.managed_source(name)
    folder = os.path.basename(source.path) if source else name
    if folder in installed:
        return folder
    context.survey.refuse_if_lost(*(loss.path for loss in context.survey.lost_called(name)))
    remedy = did_you_mean(name, installed, "Only skills from `skilld install` have an origin to update from.")
    raise SkilldError("not-installed", name, f"The lock file has no skill called {name}.", remedy)


def update(context: LibraryContext, fetcher: Fetcher, name: str | None, overwrite: bool) -> Proposal:
    """Propose to update one installed skill, or all of them.

    `overwrite` lets it replace local edits, which then go to the trash.
    """
    installed = context.installed()
    parts = []
    folders: Collection[str] = [_locked_folder(context, installed, name)] if name else installed
    locked: dict[str, LockEntry] = {}
    for folder in folders:
        try:
            part, entry = _update_one(context, fetcher, folder, installed[folder], overwrite)
        except SkilldError as refusal:
            if name:
                raise
            part = skipped_part(folder, f"{refusal.problem.message} {refusal.problem.remedy}")
        if part.steps:
            locked[folder] = entry
        parts.append(part)
    command = f"update {' '.join(locked)}"[:LONGEST_COMMAND]
    proposal = combine(command, parts or [text_part("No skills are installed.")])
    return with_lint_notes(context, proposal)._replace(locked=tuple(locked.items()))


def _update_one(
    context: LibraryContext, fetcher: Fetcher, folder: str, old: LockEntry, overwrite: bool
) -> tuple[Proposal, LockEntry]:
    """Fetch one skill again, and return its part of the proposal with its entry for the lock file."""
    lost = context.survey.lost_called(folder)
    context.survey.refuse_if_lost(
        *(loss.path for loss in lost if loss.emptied and within(loss.path, context.managed.path))
    )
    draft, origin = fetcher.take_latest(old.origin, folder)
    new = LockEntry(origin, trees.digest(draft))
    source = context.survey.managed_source(folder)
    if source and os.path.basename(source.path) == folder:
        place = context.real_place(source)  # the user may have moved it into a category folder
    else:
        place = context.in_managed(folder)
    name, _, _ = identify(draft, folder)
    if not os.path.lexists(place):
        return propose_new_skill(context, folder, name, draft, origin), new
    if new.hash == old.hash:
        return text_part(f"{folder} is up to date."), old
    refuse_foreign_folders(place)
    content = os.path.realpath(place)
    old_name, _, _ = identify(content, folder)
    if name.casefold() != old_name.casefold():
        message = f"{old_name} is now called {name}, which its disables and filters would not follow."
        raise SkilldError("renamed", folder, message, "Delete it, and install it again.")
    edited = trees.digest(content) not in (old.hash, new.hash) or os.path.lexists(f"{content}/.git")
    if edited and not overwrite:
        remedy = f"To see the diff and replace them:  skilld update --force {quote(folder)}"
        raise SkilldError("local-edits", folder, f"{folder} has an update, and local edits.", remedy)
    lines = [f"Update {folder} from {origin}."]
    if edited:
        lines.append("  Your local edits go to the trash.")
    part = Proposal(
        command="",
        steps=(Step(place, expected=trees.digest(place), new=draft),),
        lines=tuple(lines),
        diff=tuple(diffs.compare(content, draft, f"old/{folder}", f"new/{folder}")),
        names=(name,),
    )
    return part, new
