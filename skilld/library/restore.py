"""`restore`: chooses a version of a skill in the history, and proposes to bring it back."""

import os
from collections.abc import Callable, Sequence
from functools import partial

from skilld.base.clock import ago
from skilld.base.paths import tilde
from skilld.base.problems import Remedy, SkilldError, attempt
from skilld.base.requests import Delete, Restore, ShowHistory, exactly
from skilld.history.database import History
from skilld.history.folders import FolderLister
from skilld.history.model import SkillVersion
from skilld.history.recording import open_history, record_history
from skilld.history.versions import has_later_edits, still_called, whole_versions
from skilld.library.restoring import destination_of, propose_restore
from skilld.library.versions import RecordedSkills, select_recorded
from skilld.links.store import Store
from skilld.links.survey import Library
from skilld.operations.batches import propose_for_each
from skilld.operations.operation import (
    LibraryContext,
    Operation,
    combine,
    failed_part,
    journal_command,
    skipped_part,
    text_part,
)
from skilld.operations.selecting import Selected
from skilld.skills import State
from skilld.skills.losses import Loss


def restore(store: Store, context: LibraryContext, request: Restore) -> Operation:
    """Propose to restore each selected skill, or every lost one that is not dismissed."""
    library = context.library
    if request.lost and not library.open_losses:
        return text_part("Each lost skill is dismissed." if library.losses else "No skill is lost.")
    record_history(store, library)  # so that it has the skills as they are now
    with open_history(store, library) as history:
        propose = partial(_restore_one, context, history, FolderLister(library), request)
        recorded = RecordedSkills(history, library)
        if request.lost:
            skills = sorted(recorded.all, key=lambda versions: versions[-1].id)
            at_path = {versions[-1].path: versions for versions in skills}
            parts = [
                _restore_loss(library, loss, at_path.get(loss.path), propose) for loss in library.open_losses
            ]
            return combine("restore --lost", parts)
        selection = select_recorded(history, library, request.names)

        def restore_selected(skill: Selected) -> Operation:
            skills = recorded.called(skill.label)
            # A root can have several skills of one name.
            skills = [each for each in skills if each[-1].path == skill.path] or skills
            part = propose(skill.label, skills, len(selection.skills))
            return part._replace(command=journal_command("restore", [skill.label]))

        return propose_for_each("restore", selection, restore_selected)


def _restore_loss(
    library: Library, loss: Loss, versions: Sequence[SkillVersion] | None, propose: Callable[..., Operation]
) -> Operation:
    if not versions:
        accept = Remedy("To accept the loss", Delete(library.selecting_loss(loss)))
        return skipped_part(loss.name, Remedy(f"The history has no version of {tilde(loss.path)}.", accept))
    part = attempt(partial(propose, loss.name, [versions], len(library.losses)))
    return failed_part(loss.name, part) if isinstance(part, SkilldError) else part


def _restore_one(
    context: LibraryContext,
    history: History,
    lister: FolderLister,
    request: Restore,
    name: str,
    skills: Sequence[Sequence[SkillVersion]],
    one_of: int,
) -> Operation:
    """Propose the version with the request's id, or that of its time, of one of the skills with this name.

    With neither, it is the likeliest skill's last whole version that differs from what is there now.
    """
    at, see_all = request.at, ShowHistory(exactly(name))
    if request.version is not None:
        for versions in skills:
            if version := next((each for each in versions if each.id == request.version), None):
                destination = destination_of(context, history, lister, versions[-1])
                part = propose_restore(context, history, version, destination)
                if part.steps and has_later_edits(history, versions, version.id + 1):
                    note = "  It was changed more than once since then, and all those changes are taken back."
                    return part._replace(lines=(part.lines[0], note, *part.lines[1:]))
                return part
        message = f"{name} has no version {request.version}."
        raise SkilldError("unknown-version", name, message, Remedy("See its versions", see_all))
    for versions in _likeliest_first(context, name, skills):
        destination = destination_of(context, history, lister, versions[-1])
        for version in whole_versions(history, versions):
            if at is None:
                is_wanted = not destination.is_skill or destination.differs_from(history.contents(version))
            else:
                is_wanted = version.at <= at
            if is_wanted:
                part = propose_restore(context, history, version, destination, one_of)
                if destination.is_skill or at is not None or version == versions[-1]:
                    return part
                last = Restore(exactly(name), versions[-1].id)
                note = f"  Its last version was half saved or half deleted. To get that one:  {last}"
                return part._replace(lines=(*part.lines, note))
    if at is None:
        message = f"The history has no earlier version of {name} that is whole."
    else:
        first = min(versions[0].at for versions in skills)
        message = f"The history has no whole version of {name} from that time. Its first is of {ago(first)}."
    raise SkilldError(
        "no-version", name, message, Remedy("See them all, and restore one by its number", see_all)
    )


def _likeliest_first(
    context: LibraryContext, name: str, skills: Sequence[Sequence[SkillVersion]]
) -> list[Sequence[SkillVersion]]:
    """Sort the skills of one name: a lost one first, and then the one that changed or went last.

    A skill that only once had the name counts only if none has it now.
    """
    effective = {
        entry.source.path for entry in context.sources.called(name) if entry.state is State.EFFECTIVE
    }

    def likelihood(versions: Sequence[SkillVersion]) -> tuple[bool, float, bool]:
        last = versions[-1]
        changed = last.ended or (last.at if len(versions) > 1 else 0)
        lost = {loss.path for loss in context.library.lost_called(os.path.basename(last.path))}
        return last.path in lost, changed, last.path in effective

    return sorted(still_called(skills, name), key=likelihood, reverse=True)
