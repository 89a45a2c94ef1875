"""`install` with no source: makes the managed root match its lock file."""

import os
from collections.abc import Iterator
from functools import partial

from skilld.actions.update import EditPolicy, UpdatePlan, bring_to, refuse_if_emptied
from skilld.catalog.installed import is_modified
from skilld.catalog.lockformat import BUNDLED
from skilld.catalog.tree import digest_at
from skilld.engine.store import Store
from skilld.library.new_skill import propose_new_skill
from skilld.library.operation import LibraryContext, Operation, failed_part, text_part
from skilld.library.sources.fetcher import FetchedSkill, Fetcher, attempt
from skilld.library.steps import replacing
from skilld.library.updating import NewVersion, SkillUpdate
from skilld.library.upstream import verify_adopted
from skilld.problems import Remedy, SkilldError
from skilld.requests import Install, Update, exactly
from skilld.system.paths import tilde


def plan_following_lock(store: Store, fetcher: Fetcher, policy: EditPolicy) -> UpdatePlan:
    """Work out what makes the managed root match its lock file, with the user's edits kept."""
    context = fetcher.context
    locked, lock = context.installed(), context.survey.lock
    if not (locked or lock.dropped or (context.project and context.catalog.entries)):
        message = f"No source was named, and {tilde(context.lock_file)} lists no skills to restore."
        raise SkilldError(
            "nothing-locked", context.lock_file, message, Remedy("Name a source", Install("OWNER/REPO"))
        )
    folders = [*lock.missing, *lock.behind]
    updates: list[SkillUpdate] = []
    rest = list(_dropped_parts(context))
    for folder, skill in zip(
        folders, fetcher.take_each([locked[each].origin for each in folders]), strict=True
    ):
        result = attempt(partial(_follow_one, store, fetcher, folder, skill, policy))
        if isinstance(result, SkillUpdate):
            updates.append(result)
        else:
            rest.append(failed_part(folder, result) if isinstance(result, SkilldError) else result)
    return UpdatePlan(
        updates, rest if rest or updates else [text_part("Every skill in the lock file is here.")]
    )


def _follow_one(
    store: Store, fetcher: Fetcher, folder: str, skill: FetchedSkill | SkilldError, policy: EditPolicy
) -> SkillUpdate | Operation:
    context = fetcher.context
    lock = context.survey.lock
    entry = lock.locked[folder]
    refuse_if_emptied(context, folder)
    if entry.folder_ids and (verified := verify_adopted(fetcher, entry)):
        entry, skill = verified, fetcher.take(verified.origin)
    if isinstance(skill, SkilldError):
        raise skill
    if entry.origin.kind == BUNDLED:  # each release of skilld has its own
        entry = entry._replace(hash=digest_at(skill.folder))
    if digest_at(skill.folder) != entry.hash:
        message = f"{folder} from {entry.origin} differs from the lock file's hash."
        remedy = Remedy("See what it holds now, and take that", Update(exactly(folder)))
        raise SkilldError("hash-mismatch", folder, message, remedy)
    if folder not in lock.sources:
        return propose_new_skill(context, folder, skill, entry)
    return bring_to(
        store, fetcher, NewVersion(folder, lock.sources[folder], lock.installed[folder], skill, entry), policy
    )


def _dropped_parts(context: LibraryContext) -> Iterator[Operation]:
    """Yield a part for each skill that has left the lock file. It goes to the trash unless it was edited."""
    lock = context.survey.lock
    for folder in lock.dropped:
        source = lock.sources[folder]
        part = Operation(command="", names=(source.name,), locked=((folder, None),))
        entry = lock.installed[folder]
        if (
            entry.folder_ids
            or is_modified(source, entry) is not False
            or os.path.lexists(f"{source.real}/.git")
        ):
            line = (
                f"Keep {folder} as a skill of your own: it has left the lock file, but may have your edits."
            )
            yield part._replace(lines=(line,))
        elif isinstance(step := attempt(partial(replacing, context.real_place(source), None)), SkilldError):
            yield failed_part(folder, step)
        else:
            line = f"Move {tilde(source.path)} to the trash, as it has left the lock file."
            yield part._replace(steps=(step,), lines=(line,))
