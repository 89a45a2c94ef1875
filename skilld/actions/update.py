"""`outdated` and `update`, and `install` with no source, which makes the library match its lock file."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from skilld.catalog.installed import is_modified
from skilld.catalog.lockformat import LockEntry, Origin
from skilld.engine.recording import open_history
from skilld.engine.store import Store
from skilld.history.folders import write_folder
from skilld.library import pinning
from skilld.library.merging import Side
from skilld.library.new_skill import propose_new_skill
from skilld.library.proposal import LibraryContext, Proposal, failed_part, skipped_part, text_part
from skilld.library.sources.fetcher import FetchedSkill, Fetcher, attempt
from skilld.library.sources.offers import skill_folders
from skilld.library.transaction import replacing
from skilld.library.updating import NewVersion, SkillUpdate, merge_skill, needs_merge, replace_skill
from skilld.library.upstream import (
    UpdateState,
    UpstreamMemory,
    UpstreamReport,
    UpstreamSkill,
    check_upstream,
    source_key,
)
from skilld.problems import SkilldError
from skilld.system import trees
from skilld.system.paths import tilde, within
from skilld.system.statefile import StateFile, expect
from skilld.text import command_line, plural


class EditPolicy(NamedTuple):
    """What becomes of the user's edits."""

    winner: Side | None = None  # of a conflict; with None, a skill that has one stays as it is
    overwrite: bool = False  # replace the skill, and merge nothing


class UpdatePlan(NamedTuple):
    updates: Sequence[SkillUpdate]  # the user may take or leave each of these
    rest: Sequence[Proposal]  # the other parts: new folders, changes to the lock file alone, and the skipped
    report: UpstreamReport = UpstreamReport(skills=(), new=(), seen={})


def _memory(store: Store) -> StateFile[UpstreamMemory]:
    def decode(content: dict[str, Any]) -> UpstreamMemory:
        seen = {key: [expect(each, str) for each in items] for key, items in content["seen"].items()}
        return UpstreamMemory(expect(content["current"], dict), expect(content["removed"], dict), seen)

    return store.file("upstream.json", UpstreamMemory(), decode, UpstreamMemory._asdict)


def outdated(store: Store, fetcher: Fetcher, folders: Sequence[str] | None) -> UpstreamReport:
    """Return the state of these skills of the lock file, or of all. It stores nothing."""
    context = fetcher.context
    locked, lock = context.installed(), context.survey.lock
    entries = {}
    for folder in locked if folders is None else folders:
        installed = lock.installed.get(folder, locked[folder]) if folder in lock.sources else locked[folder]
        # A skill that is behind the lock file follows the source and the pin that the lock file has.
        is_same_source = source_key(installed.origin) == source_key(locked[folder].origin)
        origin = installed.origin if is_same_source else locked[folder].origin._replace(commit=None)
        entries[folder] = installed._replace(origin=origin, pinned=locked[folder].pinned)
    return check_upstream(fetcher, entries, _memory(store).load(), with_new=folders is None)


def remember_offers(store: Store, fetcher: Fetcher, origin: Origin) -> None:
    """Store which skills a folder or an archive has, so that `outdated` can tell when it gains one."""
    if origin.kind in ("folder", "archive"):
        with suppress(SkilldError):
            paths = skill_folders(fetcher.open(origin._replace(path="")).tree, "")
            remember_upstream(store, fetcher.context, UpstreamReport((), (), {source_key(origin): paths}))


def remember_upstream(store: Store, context: LibraryContext, report: UpstreamReport) -> None:
    """Store what a check has found, so that the next need not fetch or report it again.

    Call it once the update has run. One that the user only looked at must not use up a report.
    """

    def verdicts(old: Mapping[str, str], state: UpdateState) -> dict[str, str]:
        new = {
            each.folder: each.verdict_key
            for each in report.skills
            if each.state is state and not _has_moved(each)
        }
        return {folder: key for folder, key in {**old, **new}.items() if folder in context.survey.lock.locked}

    with suppress(SkilldError), store.lock():
        file = _memory(store)
        old = file.load()
        current, removed = (
            verdicts(old.current, UpdateState.CURRENT),
            verdicts(old.removed, UpdateState.REMOVED),
        )
        file.save(UpstreamMemory(current, removed, {**old.seen, **report.seen}))


def _has_moved(skill: UpstreamSkill) -> bool:
    return skill.latest is not None and skill.latest.path != skill.installed.origin.path


def plan_update(store: Store, fetcher: Fetcher, names: Sequence[str], policy: EditPolicy) -> UpdatePlan:
    """Work out the update of the named skills, or of all. Raise if the only named one cannot be updated."""
    context = fetcher.context
    folders, failures = pinning.locked_folders(context, names)
    reported = {} if names else _memory(store).load().removed
    report = outdated(store, fetcher, folders if names else None)
    updates: list[SkillUpdate] = []
    rest: list[Proposal] = []
    unchanged: list[UpstreamSkill] = []
    for skill in report.skills:
        is_known_removal = skill.state is UpdateState.REMOVED and _is_same_removal(
            reported.get(skill.folder), skill
        )
        result = None if is_known_removal else attempt(partial(_update_one, store, fetcher, skill, policy))
        if result is None:
            unchanged.append(skill)
        elif isinstance(result, SkilldError):
            failures.append((skill.folder, result))
        elif isinstance(result, SkillUpdate):
            updates.append(result)
        else:
            rest.append(result)
    if len(names) == 1 and failures:
        raise failures[0][1]
    if unchanged or not (report.skills or failures):
        rest.append(text_part(_unchanged_line(unchanged)))
    return UpdatePlan(updates, [*rest, *(failed_part(*each) for each in failures)], report)


def _is_same_removal(reported_key: str | None, skill: UpstreamSkill) -> bool:
    """Tell whether this removal was reported before. The key's last word is the source's commit."""
    return (
        reported_key is not None and reported_key.rpartition(" ")[0] == skill.verdict_key.rpartition(" ")[0]
    )


def _unchanged_line(skills: Sequence[UpstreamSkill]) -> str:
    """Return the one line for all the skills that stay as they are."""
    wording = {
        UpdateState.CURRENT: "up to date",
        UpdateState.PINNED: "pinned",
        UpdateState.REMOVED: "no longer in the source",
    }
    if len(skills) == 1:
        folder, state = skills[0].folder, skills[0].state
        hint = f" To follow its source again:  {command_line('update --unpin', folder)}"
        return f"{folder} is {wording[state]}.{hint if state is UpdateState.PINNED else ''}"
    counts = Counter(skill.state for skill in skills)
    parts = [
        f"{plural(counts[state], 'skill')} {'is' if counts[state] == 1 else 'are'} {words}"
        for state, words in wording.items()
        if counts[state]
    ]
    return f"{', '.join(parts)}." if parts else "No skills are installed."


def _update_one(
    store: Store, fetcher: Fetcher, skill: UpstreamSkill, policy: EditPolicy
) -> SkillUpdate | Proposal | None:
    """Return what changes for one skill, or None if nothing does. Raise if it cannot be updated."""
    context, folder = fetcher.context, skill.folder
    lock = context.survey.lock
    _refuse_if_emptied(context, folder)
    if skill.failure:
        raise skill.failure
    if skill.state is UpdateState.REMOVED:
        remedy = f"Delete it:  skilld delete {folder}    Or keep it:  skilld update {folder} --pin"
        message = f"{folder} was removed from {skill.installed.origin.short}, and stays here."
        raise SkilldError("removed-upstream", folder, message, remedy)
    if folder not in lock.sources:
        fetched = skill.fetched or fetcher.take(skill.latest or skill.installed.origin)
        entry = LockEntry(fetched.origin, trees.digest(fetched.folder), pinned=skill.installed.pinned)
        return propose_new_skill(context, folder, fetched, entry)
    if skill.fetched:
        entry = LockEntry(skill.fetched.origin, trees.digest(skill.fetched.folder))
        return _bring_to(
            store,
            fetcher,
            NewVersion(folder, lock.sources[folder], skill.installed, skill.fetched, entry),
            policy,
        )
    if skill.latest and _has_moved(skill):
        line = f"Follow {folder} to {skill.latest.path} in its source. Its files stay as they are."
        entry = LockEntry(skill.latest, skill.installed.hash)
        return Proposal(command="", lines=(line,), names=(folder,), locked=((folder, entry),))
    if folder in lock.behind:
        return skipped_part(folder, "The lock file has another version of it. To get that:  skilld install")
    return None


def _refuse_if_emptied(context: LibraryContext, folder: str) -> None:
    lost = context.survey.lost_called(folder)
    context.survey.refuse_if_lost(
        *(each.path for each in lost if each.emptied and within(each.path, context.managed.path))
    )


def _bring_to(store: Store, fetcher: Fetcher, version: NewVersion, policy: EditPolicy) -> SkillUpdate:
    if policy.overwrite or not needs_merge(version):
        return replace_skill(fetcher.context, version)
    base = _base_of(store, fetcher, version.installed)
    return merge_skill(fetcher.context, version, base, policy.winner, resolved={})


def _base_of(store: Store, fetcher: Fetcher, installed: LockEntry) -> str | None:
    """Return a scratch folder with the skill as it was installed: from the history, or else fetched again."""
    context = fetcher.context
    if not installed.folder_ids:  # for an adopted skill, the hash may include edits
        with suppress(SkilldError), open_history(store, context.survey) as history:
            if contents := history.base(installed.hash):
                write_folder(folder := context.new_folder("base"), contents, history.read)
                return folder
    if installed.origin.commit:
        with suppress(SkilldError):
            folder = fetcher.take(installed.origin).folder
            if installed.folder_ids or trees.digest(folder) == installed.hash:
                return folder
    return None


def plan_following_lock(store: Store, fetcher: Fetcher, policy: EditPolicy) -> UpdatePlan:
    """Work out what makes the managed root match its lock file, with the user's edits kept."""
    context = fetcher.context
    locked, lock = context.installed(), context.survey.lock
    if not (locked or lock.dropped):
        message = f"No source was named, and {tilde(context.lock_file)} lists no skills to restore."
        raise SkilldError(
            "nothing-locked", context.lock_file, message, "Name a source:  skilld install OWNER/REPO"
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
) -> SkillUpdate | Proposal:
    context = fetcher.context
    lock = context.survey.lock
    entry = lock.locked[folder]
    _refuse_if_emptied(context, folder)
    if isinstance(skill, SkilldError):
        raise skill
    if trees.digest(skill.folder) != entry.hash:
        message = f"{folder} from {entry.origin} differs from the lock file's hash."
        remedy = f"See what it holds now, and take that:  {command_line('update', folder)}"
        raise SkilldError("hash-mismatch", folder, message, remedy)
    if folder not in lock.sources:
        return propose_new_skill(context, folder, skill, entry)
    return _bring_to(
        store, fetcher, NewVersion(folder, lock.sources[folder], lock.installed[folder], skill, entry), policy
    )


def _dropped_parts(context: LibraryContext) -> Iterator[Proposal]:
    """Yield a part for each skill that has left the lock file. It goes to the trash unless it was edited."""
    lock = context.survey.lock
    for folder in lock.dropped:
        source = lock.sources[folder]
        part = Proposal(command="", names=(source.name,), locked=((folder, None),))
        if is_modified(source, lock.installed[folder]) is not False or os.path.lexists(f"{source.real}/.git"):
            line = f"Keep {folder} as a skill of your own: it has left the lock file, but you have edited it."
            yield part._replace(lines=(line,))
        elif isinstance(step := attempt(partial(replacing, context.real_place(source), None)), SkilldError):
            yield failed_part(folder, step)
        else:
            line = f"Move {tilde(source.path)} to the trash, as it has left the lock file."
            yield part._replace(steps=(step,), lines=(line,))
