"""Works out the proposals of `install` and `update`, which fetch skills into the managed root."""

import os
from collections.abc import Collection, Sequence

from skilld.library import trees
from skilld.library.drafts import with_lint_notes
from skilld.library.lockformat import Locked, Origin
from skilld.library.names import check_free
from skilld.library.new_skill import propose_new_skill
from skilld.library.proposal import LibraryContext, Proposal, combine, skipped_part, text_part
from skilld.library.sources.fetcher import Fetcher
from skilld.library.sources.offers import identify
from skilld.library.transaction import Step, refuse_foreign_folders
from skilld.problems import SkilldError
from skilld.system.paths import tilde
from skilld.text import did_you_mean, quote

_LONGEST_COMMAND = 200  # in characters, as the journal shows it


def install(
    context: LibraryContext, fetcher: Fetcher, source: Origin, names: Sequence[str], everything: bool
) -> Proposal:
    """Propose to install the named skills of a source, or with `everything` all of them.

    A name that is taken raises an error. With `everything`, that skill is skipped instead.
    """
    context.installed()  # a lock file that is not valid refuses the command before anything is fetched
    parts = []
    locked: dict[str, Locked] = {}
    for offer in fetcher.choose(source, names, everything):
        draft, origin = fetcher.take(offer.origin)
        name, folder, _ = identify(draft, offer.folder)
        entry = Locked(origin, trees.digest(draft))
        if _is_installed(context, folder, entry):
            parts.append(text_part(f"{name} is installed already."))
            continue
        try:
            if folder.casefold() in map(str.casefold, locked):
                raise SkilldError(
                    "name-taken", name, f"{origin} has a name that another has too.", "Install one."
                )
            check_free(context, folder, name)
        except SkilldError as refusal:
            if not everything:
                raise
            parts.append(skipped_part(name, refusal.problem.message))
            continue
        locked[folder] = entry
        parts.append(propose_new_skill(context, folder, name, draft, origin))
    parts.append(text_part(*dict.fromkeys(fetcher.remarks)))
    proposal = combine(f"install {' '.join(locked)}"[:_LONGEST_COMMAND], parts)
    return with_lint_notes(context, proposal)._replace(locked=tuple(locked.items()))


def _is_installed(context: LibraryContext, folder: str, entry: Locked) -> bool:
    """Tell whether the managed root has a skill in this folder, with exactly the entry's content."""
    place = context.in_managed(folder)
    if not (context.survey.managed_source(folder) and os.path.isdir(place)):
        return False
    return trees.digest(os.path.realpath(place)) == entry.hash


def restore(context: LibraryContext, fetcher: Fetcher) -> Proposal:
    """Propose to install each skill that the lock file has and the managed root lacks, exactly as it was."""
    installed = context.installed()
    if not installed:
        message = f"No source was named, and {tilde(context.lock_file)} lists no skills to restore."
        remedy = "Name a source:  skilld install OWNER/REPO"
        raise SkilldError("nothing-locked", context.lock_file, message, remedy)
    parts = []
    for folder, entry in installed.items():
        if os.path.lexists(context.in_managed(folder)) or context.survey.managed_source(folder):
            continue
        draft, _ = fetcher.take(entry.origin)
        if trees.digest(draft) != entry.hash:
            message = (
                f"{folder} from {entry.origin} differs from the lock file's hash, so nothing was installed."
            )
            remedy = f"See what it holds now, and take that:  skilld update {quote(folder)}"
            raise SkilldError("hash-mismatch", folder, message, remedy)
        name, _, _ = identify(draft, folder)
        parts.append(propose_new_skill(context, folder, name, draft, entry.origin))
    proposal = combine("install", parts or [text_part("Every skill in the lock file is here.")])
    return with_lint_notes(context, proposal)


def _locked_folder(context: LibraryContext, installed: Collection[str], name: str) -> str:
    """Return the folder under which the lock file has this skill. Raise if it has none."""
    source = context.survey.managed_source(name)
    folder = os.path.basename(source.path) if source else name
    if folder in installed:
        return folder
    remedy = did_you_mean(name, installed, "Only skills from `skilld install` have an origin to update from.")
    raise SkilldError("not-installed", name, f"The lock file has no skill called {name}.", remedy)


def update(context: LibraryContext, fetcher: Fetcher, name: str | None, overwrite: bool) -> Proposal:
    """Propose to update one installed skill, or all of them.

    `overwrite` lets it replace local edits, which then go to the trash.
    """
    installed = context.installed()
    parts = []
    folders: Collection[str] = [_locked_folder(context, installed, name)] if name else installed
    locked: dict[str, Locked] = {}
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
    command = f"update {' '.join(locked)}"[:_LONGEST_COMMAND]
    proposal = combine(command, parts or [text_part("No skills are installed.")])
    return with_lint_notes(context, proposal)._replace(locked=tuple(locked.items()))


def _update_one(
    context: LibraryContext, fetcher: Fetcher, folder: str, old: Locked, overwrite: bool
) -> tuple[Proposal, Locked]:
    """Fetch one skill again, and return its part of the proposal with its entry for the lock file."""
    draft, origin = fetcher.take_latest(old.origin, folder)
    new = Locked(origin, trees.digest(draft))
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
        diff=tuple(trees.compare(content, draft, f"old/{folder}", f"new/{folder}")),
        names=(name,),
    )
    return part, new
