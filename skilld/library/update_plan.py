"""Plans `update`, and `install` from the lock file: the new version of each skill, with the user's edits."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from skilld.base.paths import tilde, within
from skilld.base.problems import Remedy, SkilldError, attempt
from skilld.base.requests import Delete, Install, ListSkills, Update, exactly
from skilld.base.statefile import StateFile
from skilld.base.text import plural
from skilld.checks.capabilities.files import files_in
from skilld.checks.capabilities.model import Capability, kinds_text
from skilld.checks.capabilities.reading import capabilities_of, gains_between
from skilld.history.folders import write_folder
from skilld.history.recording import open_history
from skilld.journal.steps import replacing
from skilld.library import pinning
from skilld.library.fetching.fetcher import FetchedSkill, Fetcher
from skilld.library.fetching.offers import skill_folders
from skilld.library.installing import propose_new_skill
from skilld.library.merging import Side
from skilld.library.updating import (
    NewVersion,
    SkillUpdate,
    base_in_own_folder,
    merge_skill,
    needs_merge,
    replace_skill,
)
from skilld.library.upstream import (
    UpdateState,
    UpstreamMemory,
    UpstreamReport,
    UpstreamSkill,
    check_upstream,
    upstream_key,
    verify_adopted,
)
from skilld.links.store import Store
from skilld.operations.operation import LibraryContext, Operation, failed_part, skipped_part, text_part
from skilld.operations.selecting import select
from skilld.skills.lock_file import BUNDLED, LockFileEntry, Origin, is_modified
from skilld.skills.tree import digest_at


def upstream_memory(store: Store) -> StateFile[UpstreamMemory]:
    """Return the state file with what this machine has seen of the sources."""
    return store.state_file("upstream.json", UpstreamMemory, UpstreamMemory())


def outdated(store: Store, fetcher: Fetcher, folders: Sequence[str] | None) -> UpstreamReport:
    """Return the state of these skills of the lock file, or of all. It stores nothing."""
    context = fetcher.context
    listed, origins = context.installed(), context.library.origins
    entries = {}
    for folder in listed if folders is None else folders:
        installed = (
            origins.installed.get(folder, listed[folder]) if folder in origins.sources else listed[folder]
        )
        # A skill that is behind the lock file follows the source and the pin that the lock file has.
        is_same_upstream = upstream_key(installed.origin) == upstream_key(listed[folder].origin)
        origin = installed.origin if is_same_upstream else listed[folder].origin._replace(commit=None)
        entries[folder] = installed._replace(origin=origin, pinned=listed[folder].pinned)
    return check_upstream(fetcher, entries, remembered(store, context), with_new=folders is None)


def remembered(store: Store, context: LibraryContext) -> UpstreamMemory:
    """Return what this machine has seen of the sources. Nothing is kept for a project's."""
    return UpstreamMemory() if context.project else upstream_memory(store).load()


def remember_offers(store: Store, fetcher: Fetcher, origin: Origin) -> None:
    """Store which skills a folder or an archive has, so that `outdated` can tell when it gains one."""
    if origin.kind in ("folder", "archive"):
        with suppress(SkilldError):
            tree, _, origin = fetcher.open(origin._replace(path=""))
            paths = skill_folders(tree, "")
            remember_upstream(store, fetcher.context, UpstreamReport((), (), {upstream_key(origin): paths}))


def remember_upstream(store: Store, context: LibraryContext, report: UpstreamReport) -> None:
    """Store what a check has found, so that the next need not fetch or report it again.

    Call it once the update has run. One that the user only looked at must not use up a report.
    """

    def verdicts(old: Mapping[str, str], state: UpdateState) -> dict[str, str]:
        new = {
            each.folder: each.verdict_key
            for each in report.skills
            if each.state is state and not (has_moved(each) or each.is_newly_verified)
        }
        return {
            folder: key
            for folder, key in {**old, **new}.items()
            if folder in context.library.origins.lock_file_entries
        }

    if context.project:
        return
    with suppress(SkilldError), store.lock():
        file = upstream_memory(store)
        old = file.load()
        current, removed = (
            verdicts(old.current, UpdateState.CURRENT),
            verdicts(old.removed, UpdateState.REMOVED),
        )
        file.save(UpstreamMemory(current, removed, {**old.seen, **report.seen}))


def has_moved(skill: UpstreamSkill) -> bool:
    return skill.latest is not None and skill.latest.path != skill.installed.origin.path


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
        selection = attempt(partial(select, context.library, [selector], context.library.origins.missing))
        if isinstance(selection, SkilldError):
            failures.append((selector, selection))
            continue
        names = [each.name for each in selection.skills if not each.source or each.source.root.managed]
        found, not_installed = pinning.installed_folders(context, names)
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
    source = fetcher.context.library.origins.sources.get(skill.folder)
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
    [(folder, _)] = part.lock_file_entries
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
    origins = context.library.origins
    refuse_if_emptied(context, folder)
    if skill.failure:
        raise skill.failure
    if skill.state is UpdateState.REMOVED:
        remedy = Remedy("Delete it", Delete(exactly(folder)), "Or keep it", Update(exactly(folder), pin=True))
        message = f"{folder} was removed from {skill.installed.origin.short}, and stays here."
        raise SkilldError("removed-upstream", folder, message, remedy)
    if folder not in origins.sources:
        fetched = skill.fetched or fetcher.take(skill.latest or skill.installed.origin)
        entry = LockFileEntry(fetched.origin, digest_at(fetched.folder), pinned=skill.installed.pinned)
        return propose_new_skill(context, folder, fetched, entry)
    if skill.fetched:
        entry = LockFileEntry(skill.fetched.origin, digest_at(skill.fetched.folder))
        return bring_to(
            store,
            fetcher,
            NewVersion(folder, origins.sources[folder], skill.installed, skill.fetched, entry),
            policy,
        )
    return _lock_file_change(context, skill)


def _lock_file_change(context: LibraryContext, skill: UpstreamSkill) -> Operation | None:
    """Return the part for a skill whose files are up to date, if its entry in the lock file is not."""
    folder, is_behind = skill.folder, skill.folder in context.library.origins.behind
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
    entry = LockFileEntry(skill.latest, skill.installed.hash)
    return Operation(command="", lines=(line,), names=(folder,), lock_file_entries=((folder, entry),))


def refuse_if_emptied(context: LibraryContext, folder: str) -> None:
    """Raise if the installed skill's folder was emptied, as only `restore` can bring back its edits."""
    lost = context.library.lost_called(folder)
    context.library.refuse_if_lost(
        *(each.path for each in lost if each.emptied and within(each.path, context.managed.path))
    )


def bring_to(store: Store, fetcher: Fetcher, version: NewVersion, policy: EditPolicy) -> SkillUpdate:
    """Return the update of one skill to this version: a merge if it has edits, and else a replacement."""
    if policy.overwrite or not needs_merge(version):
        return replace_skill(fetcher.context, version)
    base = _base_of(store, fetcher, version)
    return merge_skill(fetcher.context, version, base, policy.winner, resolved={})


def _base_of(store: Store, fetcher: Fetcher, version: NewVersion) -> str | None:
    """Return a scratch folder with the skill as it was installed: from wherever that can be had."""
    context, installed = fetcher.context, version.installed
    if installed.folder_ids:  # it was adopted, so its hash may include edits
        verified = attempt(partial(verify_adopted, fetcher, installed))
        if not isinstance(verified, LockFileEntry):
            return None
        installed = verified
    with suppress(SkilldError), open_history(store, context.library) as history:
        if contents := history.base(installed.hash):
            write_folder(folder := context.new_folder("base"), contents, history.read)
            return folder
    if installed.origin.commit:
        with suppress(SkilldError):
            folder = fetcher.take(installed.origin).folder
            if digest_at(folder) == installed.hash:
                return folder
    return base_in_own_folder(context, version)


def plan_following_lock_file(store: Store, fetcher: Fetcher, policy: EditPolicy) -> UpdatePlan:
    """Work out what makes the managed root match its lock file, with the user's edits kept."""
    context = fetcher.context
    listed, origins = context.installed(), context.library.origins
    if not (listed or origins.dropped or (context.project and context.sources.entries)):
        message = f"No source was named, and {tilde(context.lock_file)} lists no skills to restore."
        raise SkilldError(
            "nothing-locked", context.lock_file, message, Remedy("Name a source", Install("OWNER/REPO"))
        )
    folders = [*origins.missing, *origins.behind]
    updates: list[SkillUpdate] = []
    rest = list(_dropped_parts(context))
    for folder, skill in zip(
        folders, fetcher.take_each([listed[each].origin for each in folders]), strict=True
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
    origins = context.library.origins
    entry = origins.lock_file_entries[folder]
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
    if folder not in origins.sources:
        return propose_new_skill(context, folder, skill, entry)
    return bring_to(
        store,
        fetcher,
        NewVersion(folder, origins.sources[folder], origins.installed[folder], skill, entry),
        policy,
    )


def _dropped_parts(context: LibraryContext) -> Iterator[Operation]:
    """Yield a part for each skill that has left the lock file. It goes to the trash unless it was edited."""
    origins = context.library.origins
    for folder in origins.dropped:
        source = origins.sources[folder]
        part = Operation(command="", names=(source.name,), lock_file_entries=((folder, None),))
        entry = origins.installed[folder]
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
