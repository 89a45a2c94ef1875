"""Works out the proposal of `install SOURCE`, which fetches skills into the managed root."""

from collections.abc import Sequence
from functools import partial

from skilld.catalog.installed import is_modified
from skilld.catalog.lockformat import LockEntry
from skilld.catalog.tree import digest_at
from skilld.library.drafts import with_lint_notes
from skilld.library.new_skill import propose_new_skill
from skilld.library.operation import (
    LibraryContext,
    Operation,
    combine,
    failed_part,
    journal_command,
    text_part,
)
from skilld.library.sources.choosing import Choice, choose
from skilld.library.sources.fetcher import FetchedSkill, Fetcher, attempt
from skilld.library.sources.locating import Location
from skilld.library.sources.offers import identify
from skilld.problems import Remedy, SkilldError
from skilld.requests import Update, exactly


def install(
    context: LibraryContext, fetcher: Fetcher, location: Location, names: Sequence[str], everything: bool
) -> Operation:
    """Propose to install the named skills of a source, or with `everything` all that it offers."""
    context.installed()  # a lock file that is not valid refuses the command before anything is fetched
    choice = choose(fetcher, location.origin, [*filter(None, [location.skill]), *names], everything)
    return install_chosen(context, fetcher, choice._replace(remarks=[*location.remarks, *choice.remarks]))


def install_chosen(context: LibraryContext, fetcher: Fetcher, choice: Choice) -> Operation:
    """Propose to install these skills. One that cannot be is skipped, or raises if it is the only one."""
    parts = []
    failures = list(choice.failures)
    folders: set[str] = set()
    fetched = fetcher.take_each([offer.origin for offer in choice.skills])
    for offer, skill in zip(choice.skills, fetched, strict=True):
        if isinstance(skill, SkilldError):
            failures.append((offer.name, skill))
            continue
        part = attempt(partial(_install_one, context, offer.folder, skill, folders))
        if isinstance(part, SkilldError):
            failures.append((offer.name, part))
        else:
            parts.append(part)
    if len(failures) == 1 and not parts:
        raise failures[0][1]
    proposal = combine("", [*parts, text_part(*choice.remarks), *(failed_part(*each) for each in failures)])
    command = journal_command("install", [folder for folder, _ in proposal.locked])
    proposal = with_lint_notes(context, proposal._replace(command=command), parts)
    # Only the author can shorten a skill, so that advice would just stand between the user and the question.
    notes = (note for note in proposal.notes if context.verbose or note.rule != "long-file")
    return proposal._replace(notes=tuple(notes))


def _install_one(
    context: LibraryContext, source_folder: str, skill: FetchedSkill, folders: set[str]
) -> Operation:
    """Return the part for one skill, and add its folder to `folders`, which the others have taken."""
    name, folder = identify(skill.folder, source_folder)
    if folder.casefold() in folders:
        raise SkilldError(
            "name-taken", name, f"{skill.origin} has a name that another has too.", "Install one."
        )
    folders.add(folder.casefold())
    entry, lock = LockEntry(skill.origin, digest_at(skill.folder)), context.survey.lock
    locked, present = lock.locked.get(folder), context.survey.managed_source(folder)
    is_same_origin = locked and locked.origin._replace(commit=None) == skill.origin._replace(commit=None)
    if present and locked and is_same_origin:
        if entry.hash == lock.installed.get(folder, locked).hash or is_modified(present, entry) is False:
            return text_part(f"{name} is installed already.")
        message = f"{name} is installed already, in another version."
        raise SkilldError("name-taken", name, message, Remedy("Get this one", Update(exactly(name))))
    if present and is_modified(present, entry) is False:
        line = f"{name} is installed already. Record that it comes from {skill.origin}."
        return Operation(
            command="", lines=(line,), names=(name,), locked=((folder, entry),), bases=(skill.folder,)
        )
    return propose_new_skill(context, folder, skill, entry)
