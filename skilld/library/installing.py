"""Works out the proposals of `install`, which fetches skills into the managed root."""

import os
from collections.abc import Sequence

from skilld.catalog.losses import SKILL_LOST
from skilld.library.drafts import with_lint_notes
from skilld.library.lockformat import LockEntry, Origin
from skilld.library.names import check_free
from skilld.library.new_skill import propose_new_skill
from skilld.library.proposal import LibraryContext, Proposal, combine, skipped_part, text_part
from skilld.library.sources.fetcher import Fetcher
from skilld.library.sources.offers import identify
from skilld.problems import SkilldError
from skilld.system import trees
from skilld.system.paths import tilde
from skilld.text import quote

LONGEST_COMMAND = 200  # in characters, as the journal shows it


def install(
    context: LibraryContext, fetcher: Fetcher, source: Origin, names: Sequence[str], everything: bool
) -> Proposal:
    """Propose to install the named skills of a source, or with `everything` all of them.

    A name that is taken raises an error. With `everything`, that skill is skipped instead.
    """
    context.installed()  # a lock file that is not valid refuses the command before anything is fetched
    parts = []
    locked: dict[str, LockEntry] = {}
    for offer in fetcher.choose(source, names, everything):
        draft, origin = fetcher.take(offer.origin)
        name, folder, _ = identify(draft, offer.folder)
        entry = LockEntry(origin, trees.digest(draft))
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
            problem = refusal.problem
            why = f"{problem.message} {problem.remedy}" if problem.code == SKILL_LOST else problem.message
            parts.append(skipped_part(name, why))
            continue
        locked[folder] = entry
        parts.append(propose_new_skill(context, folder, name, draft, origin))
    parts.append(text_part(*dict.fromkeys(fetcher.remarks)))
    proposal = combine(f"install {' '.join(locked)}"[:LONGEST_COMMAND], parts)
    return with_lint_notes(context, proposal)._replace(locked=tuple(locked.items()))


def _is_installed(context: LibraryContext, folder: str, entry: LockEntry) -> bool:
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
    emptied = {loss.path: loss for loss in context.survey.losses if loss.emptied}
    for folder, entry in installed.items():
        if loss := emptied.get(f"{context.managed.path}/{folder}"):
            parts.append(skipped_part(folder, f"{loss.message} {loss.remedy}"))
            continue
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
