"""`restore`: chooses a version of a skill in the history, and proposes to bring it back."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from skilld.base.clock import ago
from skilld.base.paths import tilde
from skilld.base.problems import Remedy, SkilldError
from skilld.base.requests import Delete, Restore, ShowHistory, exactly
from skilld.history.database import History
from skilld.history.folders import FolderLister
from skilld.history.model import SkillVersion
from skilld.history.recording import open_history, record_history
from skilld.history.versions import by_skill, still_called, whole_versions
from skilld.library.restoring import destination_of, propose_restore
from skilld.library.versions import select_recorded, versions_of
from skilld.links.store import Store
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


@contextmanager
def _present_history(store: Store, context: LibraryContext) -> Iterator[History]:
    """Yield the history, once it has the skills as they are now."""
    record_history(store, context.library)
    with open_history(store, context.library) as history:
        yield history


def restore(
    store: Store, context: LibraryContext, selectors: Sequence[str], version_id: int | None, at: float | None
) -> Operation:
    """Propose to restore each selected skill to the version with this id, or to its state at this time.

    With neither, it is the last whole version that differs from what is there now.
    """
    with _present_history(store, context) as history:
        selection = select_recorded(history, context.library, selectors)
        lister = FolderLister(context.library)

        def restore_one(skill: Selected) -> Operation:
            name = skill.label
            skills = versions_of(history, context.library, [name])
            if skill.source:  # a root can have several skills of one name
                skills = [each for each in skills if each[-1].path == skill.source.path] or skills
            if version_id is None:
                part = _restore_likeliest(context, history, lister, name, skills, at, len(selection.skills))
            else:
                versions, version = _find_version(skills, name, version_id)
                destination = destination_of(context, history, lister, versions[-1])
                part = propose_restore(context, history, version, destination)
            return combine(journal_command("restore", [name]), [part])

        return propose_for_each("restore", selection, restore_one)


def _find_version(
    skills: Sequence[Sequence[SkillVersion]], name: str, version_id: int
) -> tuple[Sequence[SkillVersion], SkillVersion]:
    for versions in skills:
        for version in versions:
            if version.id == version_id:
                return versions, version
    remedy = Remedy("See its versions", ShowHistory(exactly(name)))
    raise SkilldError("unknown-version", name, f"{name} has no version {version_id}.", remedy)


def _restore_likeliest(
    context: LibraryContext,
    history: History,
    lister: FolderLister,
    name: str,
    skills: Sequence[Sequence[SkillVersion]],
    at: float | None,
    one_of: int,
) -> Operation:
    """Propose a version of the likeliest skill of this name that has one to go back to."""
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
        "no-version",
        name,
        message,
        Remedy("See them all, and restore one by its number", ShowHistory(exactly(name))),
    )


def _likeliest_first(
    context: LibraryContext, name: str, skills: Sequence[Sequence[SkillVersion]]
) -> list[Sequence[SkillVersion]]:
    """Sort the skills of one name: a lost one first, and then the one that changed or went last.

    A skill that only once had the name counts only if none has it now.
    """
    lost = {loss.path for loss in context.library.losses}
    effective = {
        entry.source.path for entry in context.sources.called(name) if entry.state is State.EFFECTIVE
    }

    def likelihood(versions: Sequence[SkillVersion]) -> tuple[bool, float, bool]:
        last = versions[-1]
        changed = last.ended or (last.at if len(versions) > 1 else 0)
        return last.path in lost, changed, last.path in effective

    return sorted(still_called(skills, name), key=likelihood, reverse=True)


def restore_lost(store: Store, context: LibraryContext) -> Operation:
    """Propose to bring back every lost skill that is not dismissed. One that cannot be is skipped."""
    losses = context.library.open_losses
    if not losses:
        return text_part("Each lost skill is dismissed." if context.library.losses else "No skill is lost.")
    with _present_history(store, context) as history:
        lister = FolderLister(context.library)
        skills = sorted(by_skill(history.versions()), key=lambda versions: versions[-1].id)
        at_path = {versions[-1].path: versions for versions in skills}

        def restore_one(loss: Loss) -> Operation:
            if loss.path not in at_path:
                remedy = Remedy("To accept the loss", Delete(context.library.selecting_loss(loss)))
                return skipped_part(
                    loss.name, Remedy(f"The history has no version of {tilde(loss.path)}.", remedy)
                )
            try:
                return _restore_likeliest(
                    context, history, lister, loss.name, [at_path[loss.path]], None, len(losses)
                )
            except SkilldError as refusal:
                return failed_part(loss.name, refusal)

        return combine("restore --lost", list(map(restore_one, losses)))
