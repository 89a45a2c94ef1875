"""`update`: works out the new version of each installed skill, with the user's edits merged."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from skilld.actions.outdated import has_moved, outdated, remembered
from skilld.actions.selecting import select
from skilld.capabilities import Capability
from skilld.capabilities.files import files_in
from skilld.capabilities.reading import capabilities_of, gains_between
from skilld.capabilities.wording import kinds_text
from skilld.catalog.lockformat import LockEntry
from skilld.catalog.tree import digest_at
from skilld.engine.recording import open_history
from skilld.engine.store import Store
from skilld.history.folders import write_folder
from skilld.library import pinning
from skilld.library.merging import Side
from skilld.library.new_skill import propose_new_skill
from skilld.library.operation import LibraryContext, Operation, failed_part, skipped_part, text_part
from skilld.library.sources.fetcher import Fetcher, attempt
from skilld.library.updating import NewVersion, SkillUpdate, merge_skill, needs_merge, replace_skill
from skilld.library.upstream import (
    UpdateState,
    UpstreamReport,
    UpstreamSkill,
    verify_adopted,
)
from skilld.problems import Remedy, SkilldError
from skilld.requests import Delete, Install, ListSkills, Update, exactly
from skilld.system.paths import within
from skilld.text import plural


class EditPolicy(NamedTuple):
    """What becomes of the user's edits."""

    winner: Side | None = None  # of a conflict; with None, a skill that has one stays as it is
    overwrite: bool = False  # replace the skill, and merge nothing


class UpdatePlan(NamedTuple):
    updates: Sequence[SkillUpdate]  # the user may take or leave each of these
    rest: Sequence[Operation]  # the other parts: new folders, changes to the lock file alone, and the skipped
    report: UpstreamReport = UpstreamReport(skills=(), new=(), seen={})


def select_installed(
    context: LibraryContext, selectors: Sequence[str]
) -> tuple[list[str], list[tuple[str, SkilldError]]]:
    """Return the lock file's keys that the selectors mean, and an error for each that means none."""
    folders: list[str] = []
    failures = []
    for selector in selectors:
        selection = attempt(partial(select, context.survey, [selector], context.survey.lock.missing))
        if isinstance(selection, SkilldError):
            failures.append((selector, selection))
            continue
        names = [each.name for each in selection.skills if not each.source or each.source.root.managed]
        found, not_installed = pinning.locked_folders(context, names)
        folders += found
        if selection.is_one_name:
            failures += not_installed
        elif not found:  # otherwise a pattern simply passes over the skills that have no origin
            message = f"{selector} matches no installed skill."
            failures.append(
                (
                    selector,
                    SkilldError("no-match", selector, message, Remedy("See the origins", ListSkills())),
                )
            )
    return list(dict.fromkeys(folders)), failures


def plan_update(store: Store, fetcher: Fetcher, names: Sequence[str], policy: EditPolicy) -> UpdatePlan:
    """Work out the update of the selected skills, or of all. Raise if one was named, and that fails."""
    context = fetcher.context
    folders, failures = select_installed(context, names)
    reported = {} if names else remembered(store, context).removed
    report = outdated(store, fetcher, folders if names else None)
    updates: list[SkillUpdate] = []
    rest: list[Operation] = []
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
    if len(names) == 1 and len(folders) <= 1 and failures:
        raise failures[0][1]
    if unchanged or not (report.skills or failures):
        rest.append(text_part(_unchanged_line(unchanged)))
    return UpdatePlan(updates, [*rest, *(failed_part(*each) for each in failures)], report)


def gains_of_update(store: Store, fetcher: Fetcher, skill: UpstreamSkill) -> list[Capability]:
    """Return what an outdated skill would gain by `update`, with the user's edits merged."""
    source = fetcher.context.survey.lock.sources.get(skill.folder)
    if skill.fetched is None:
        return []
    if source is None:
        return capabilities_of(files_in(skill.fetched.folder), fetcher.context.mask)
    update = attempt(partial(_update_one, store, fetcher, skill, EditPolicy()))
    if isinstance(update, SkillUpdate):
        return update.gains()
    return gains_between(source.real, skill.fetched.folder, fetcher.context.mask)


def hold_back_if_gaining(part: Operation) -> Operation:
    """Return a part that skips this one if it gains anything, and that still says what it would do."""
    if not part.gains:
        return part
    [(folder, _)] = part.locked
    kinds = kinds_text([gain for _, gain in part.gains])
    reason = Remedy(f"It gains {kinds}.", "Read it, and decide", Update(exactly(folder)))
    lines = (f"Held back: {part.lines[0]}", *part.lines[1:])
    return skipped_part(folder, reason)._replace(lines=lines, gains=part.gains)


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
        hint = f" To follow its source again:  {Update(exactly(folder), unpin=True)}"
        return f"The skill {folder} is {wording[state]}.{hint if state is UpdateState.PINNED else ''}"
    counts = Counter(skill.state for skill in skills)
    parts = [
        f"{plural(counts[state], 'skill')} {'is' if counts[state] == 1 else 'are'} {words}"
        for state, words in wording.items()
        if counts[state]
    ]
    return f"{', '.join(parts)}." if parts else "No skills are installed."


def _update_one(
    store: Store, fetcher: Fetcher, skill: UpstreamSkill, policy: EditPolicy
) -> SkillUpdate | Operation | None:
    """Return what changes for one skill, or None if nothing does. Raise if it cannot be updated."""
    context, folder = fetcher.context, skill.folder
    lock = context.survey.lock
    refuse_if_emptied(context, folder)
    if skill.failure:
        raise skill.failure
    if skill.state is UpdateState.REMOVED:
        remedy = Remedy("Delete it", Delete(exactly(folder)), "Or keep it", Update(exactly(folder), pin=True))
        message = f"{folder} was removed from {skill.installed.origin.short}, and stays here."
        raise SkilldError("removed-upstream", folder, message, remedy)
    if folder not in lock.sources:
        fetched = skill.fetched or fetcher.take(skill.latest or skill.installed.origin)
        entry = LockEntry(fetched.origin, digest_at(fetched.folder), pinned=skill.installed.pinned)
        return propose_new_skill(context, folder, fetched, entry)
    if skill.fetched:
        entry = LockEntry(skill.fetched.origin, digest_at(skill.fetched.folder))
        return bring_to(
            store,
            fetcher,
            NewVersion(folder, lock.sources[folder], skill.installed, skill.fetched, entry),
            policy,
        )
    return _lock_change(context, skill)


def _lock_change(context: LibraryContext, skill: UpstreamSkill) -> Operation | None:
    """Return the part for a skill whose files are up to date, if its entry in the lock file is not."""
    folder, is_behind = skill.folder, skill.folder in context.survey.lock.behind
    # Only a repository can give an earlier version. For any other source, the lock file follows the source.
    if is_behind and skill.installed.origin.kind == "git":
        return skipped_part(
            folder, Remedy("The lock file has another version of it.", "To get that", Install())
        )
    if skill.latest is None or not (has_moved(skill) or skill.is_newly_verified or is_behind):
        return None
    if has_moved(skill):
        line = f"Follow {folder} to {skill.latest.path} in its source. Its files stay as they are."
    else:
        line = f"Record that {folder} comes from {skill.latest}. Its files stay as they are."
    entry = LockEntry(skill.latest, skill.installed.hash)
    return Operation(command="", lines=(line,), names=(folder,), locked=((folder, entry),))


def refuse_if_emptied(context: LibraryContext, folder: str) -> None:
    """Raise if the installed skill's folder was emptied, as only `restore` can bring back its edits."""
    lost = context.survey.lost_called(folder)
    context.survey.refuse_if_lost(
        *(each.path for each in lost if each.emptied and within(each.path, context.managed.path))
    )


def bring_to(store: Store, fetcher: Fetcher, version: NewVersion, policy: EditPolicy) -> SkillUpdate:
    """Return the update of one skill to this version: a merge if it has edits, and else a replacement."""
    if policy.overwrite or not needs_merge(version):
        return replace_skill(fetcher.context, version)
    base = _base_of(store, fetcher, version.installed)
    return merge_skill(fetcher.context, version, base, policy.winner, resolved={})


def _base_of(store: Store, fetcher: Fetcher, installed: LockEntry) -> str | None:
    """Return a scratch folder with the skill as it was installed: from the history, or else fetched again."""
    context = fetcher.context
    if installed.folder_ids:  # it was adopted, so its hash may include edits
        verified = attempt(partial(verify_adopted, fetcher, installed))
        if not isinstance(verified, LockEntry):
            return None
        installed = verified
    with suppress(SkilldError), open_history(store, context.survey) as history:
        if contents := history.base(installed.hash):
            write_folder(folder := context.new_folder("base"), contents, history.read)
            return folder
    if installed.origin.commit:
        with suppress(SkilldError):
            folder = fetcher.take(installed.origin).folder
            if digest_at(folder) == installed.hash:
                return folder
    return None
