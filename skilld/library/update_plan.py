"""Plans `update`, and `install` from the lock file: each skill's new version with its edits, or its pin."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

from skilld.base.paths import tilde, within
from skilld.base.problems import Remedy, SkilldError, UnknownSkillError, attempt
from skilld.base.requests import Delete, Install, ListSkills, Update, exactly
from skilld.base.text import did_you_mean, plural
from skilld.checks.capabilities.model import Capability, kinds_text
from skilld.checks.capabilities.reading import capabilities_of, files_in, gains_between
from skilld.journal.steps import replacing
from skilld.library.fetching.fetcher import FetchedSkill, Fetcher
from skilld.library.installing import propose_new_skill, recording
from skilld.library.merging import Side
from skilld.library.origins import OMITTED_BY_INSTALLERS, find_base
from skilld.library.updating import NewVersion, SkillUpdate, bring_to
from skilld.library.upstream import UpdateState, UpstreamReport, UpstreamSkill, check_upstream, is_pinned
from skilld.operations.operation import (
    LibraryContext,
    Operation,
    batch,
    failed_part,
    or_skipped,
    skipped_part,
    text_part,
)
from skilld.operations.selecting import select
from skilld.skills.lock_file import BUNDLED, LockFileEntry, Origins, is_only_installed
from skilld.skills.tree import read_tree


class UpdatePlan(NamedTuple):
    # By the skill's folder. An operation brings a new folder, changes the lock file alone, or skips a skill.
    parts: Mapping[str, SkillUpdate | Operation]
    report: UpstreamReport = UpstreamReport()
    remarks: tuple[str, ...] = ()


class Updater(NamedTuple):
    """Plans updates. Its fields say what becomes of the user's edits."""

    fetcher: Fetcher
    winner: Side | None = None  # of a conflict; with None, a skill that has one stays as it is
    force: bool = False  # replace the skill, and merge nothing

    @property
    def _origins(self) -> Origins:
        return self.fetcher.context.library.origins

    def plan(self, names: Sequence[str]) -> UpdatePlan:
        """Work out the update of the selected skills, or of all. Raise if one was named, and that fails."""
        folders, failures = select_installed(self.fetcher.context, names)
        report = check_upstream(self.fetcher, folders if names else None)
        parts: dict[str, SkillUpdate | Operation] = {}
        unchanged: list[UpstreamSkill] = []
        for skill in report.skills:
            is_old_news = skill.state is UpdateState.REMOVED and skill.is_reported and not names
            result = None if is_old_news else attempt(partial(self._update_one, skill))
            if result is None:
                unchanged.append(skill)
            elif isinstance(result, SkilldError):
                failures.append((skill.folder, result))
            else:
                parts[skill.folder] = result
        if len(names) == 1 and len(folders) <= 1 and failures:
            raise failures[0][1]
        parts |= {name: failed_part(name, failure) for name, failure in failures}
        staying = [each for each in unchanged if each.state is not UpdateState.OUTDATED]
        remarks = (
            (_unchanged_line(staying, self.fetcher.context),) if staying or not (parts or unchanged) else ()
        )
        return UpdatePlan(parts, report, remarks)

    def gains_of(self, skill: UpstreamSkill) -> list[Capability]:
        """Return what an outdated skill would gain by `update`, with the user's edits merged."""
        source, mask = self._origins.sources.get(skill.folder), self.fetcher.context.mask
        if skill.fetched is None:
            return [gain for _, gain in skill.shared.gains] if skill.shared else []
        if source is None:
            return capabilities_of(files_in(skill.fetched.folder), mask)
        if isinstance(update := attempt(partial(self._update_one, skill)), SkillUpdate):
            return update.gains()
        return gains_between(source.real, skill.fetched.folder, mask)

    def _update_one(self, skill: UpstreamSkill) -> SkillUpdate | Operation | None:
        """Return what changes for one skill, or None if nothing does. Raise if it cannot be updated."""
        context, folder = self.fetcher.context, skill.folder
        _refuse_if_emptied(context, folder)
        if skill.failure:
            raise skill.failure
        if skill.state is UpdateState.REMOVED:
            names = exactly(folder)
            remedy = Remedy("Delete it", Delete(names), "Or keep it", Update(names, pin=True))
            message = f"{folder} was removed from {skill.installed.origin.short}, and stays here."
            raise SkilldError("removed-upstream", folder, message, remedy)
        if folder in self._origins.sources and not (skill.fetched or skill.as_edited):
            return _lock_file_change(context, skill)
        fetched = skill.fetched or self.fetcher.take(skill.latest or skill.installed.origin)
        entry = fetched.entry._replace(pinned=skill.installed.pinned)
        return self._bring(folder, skill.installed, fetched, entry, skill.is_newly_verified)

    def _bring(
        self,
        folder: str,
        installed: LockFileEntry,
        fetched: FetchedSkill,
        entry: LockFileEntry,
        is_adopted: bool = False,
    ) -> SkillUpdate | Operation:
        if source := self._origins.sources.get(folder):
            omitted = OMITTED_BY_INSTALLERS if is_adopted else ""
            version = NewVersion(folder, source, installed, fetched, entry, omitted)
            return bring_to(self.fetcher, version, self.winner, self.force)
        return propose_new_skill(self.fetcher.context, folder, fetched, entry)

    def plan_following_lock_file(self) -> UpdatePlan:
        """Work out what makes the managed root match its lock file, with the user's edits kept."""
        context, origins = self.fetcher.context, self._origins
        listed = context.installed()
        if not (listed or origins.dropped or (context.project and context.sources.entries)):
            message = f"No source was named, and {tilde(context.lock_file)} lists no skills to restore."
            remedy = Remedy("Name a source", Install("OWNER/REPO"))
            raise SkilldError("nothing-locked", context.lock_file, message, remedy)
        folders = [*origins.missing, *origins.behind]
        fetched = self.fetcher.take_each([listed[each].origin for each in folders])
        parts: dict[str, SkillUpdate | Operation] = {}
        for folder in origins.dropped:
            parts[folder] = or_skipped(folder, partial(_dropping, context, folder))
        for folder, skill in zip(folders, fetched, strict=True):
            parts[folder] = or_skipped(folder, partial(self._follow_one, folder, skill))
        return UpdatePlan(parts, remarks=() if parts else ("Every skill in the lock file is here.",))

    def _follow_one(self, folder: str, skill: FetchedSkill | SkilldError) -> SkillUpdate | Operation:
        entry = self._origins.lock_file_entries[folder]
        _refuse_if_emptied(self.fetcher.context, folder)
        if entry.folder_ids and (base := find_base(self.fetcher, entry, None)):
            entry, skill = base.entry, base
        if isinstance(skill, SkilldError):
            raise skill
        if entry.origin.kind == BUNDLED:  # each release of skilld has its own
            entry = entry._replace(hash=skill.entry.hash, lf_hash=skill.entry.lf_hash)
        if not entry.describes(read_tree(skill.folder).hashed()):
            message = f"{folder} from {entry.origin} differs from the lock file's hash."
            remedy = Remedy("See what it holds now, and take that", Update(exactly(folder)))
            raise SkilldError("hash-mismatch", folder, message, remedy)
        return self._bring(folder, self._origins.installed.get(folder, entry), skill, entry)


def hold_back_if_gaining(part: Operation) -> Operation:
    """Return a part that skips this one if it gains anything, and that still says what it would do."""
    if not part.gains:
        return part
    [(folder, _)] = part.lock_file_entries
    kinds = kinds_text([gain for _, gain in part.gains])
    reason = Remedy(f"It gains {kinds}.", "Read it, and decide", Update(exactly(folder)))
    lines = (f"Held back: {part.lines[0]}", *part.lines[1:])
    return skipped_part(folder, reason)._replace(lines=lines, gains=part.gains)


def _unchanged_line(skills: Sequence[UpstreamSkill], context: LibraryContext) -> str:
    """Return the one line for all the skills that stay as they are."""
    wording = {
        UpdateState.CURRENT: "up to date",
        UpdateState.PINNED: "pinned",
        UpdateState.REMOVED: "no longer in the source",
        UpdateState.ELSEWHERE: "from a path on another machine",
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
    return f"{', '.join(parts)}." if parts else nothing_installed(context)


def nothing_installed(context: LibraryContext) -> str:
    return (
        "No skill was installed into the project from a source."
        if context.project
        else "No skills are installed."
    )


def _lock_file_change(context: LibraryContext, skill: UpstreamSkill) -> Operation | None:
    """Return the part for a skill whose files are up to date, if its entry in the lock file is not."""
    folder, is_behind = skill.folder, skill.folder in context.library.origins.behind
    # Only a repository can give an earlier version. For any other source, the lock file follows the source.
    if is_behind and skill.installed.origin.kind == "git":
        return skipped_part(
            folder, Remedy("The lock file has another version of it.", "To get that", Install())
        )
    if skill.latest is None or not (skill.has_moved or skill.is_newly_verified or is_behind):
        return None
    if skill.has_moved:
        line = f"Follow {folder} to {skill.latest.path} in its source. Its files stay as they are."
    else:
        line = f"Record that {folder} comes from {skill.latest}. Its files stay as they are."
    return recording(folder, skill.installed._replace(origin=skill.latest, folder_ids=()), line)


def _refuse_if_emptied(context: LibraryContext, folder: str) -> None:
    """Raise if the installed skill's folder was emptied, as only `restore` can bring back its edits."""
    for loss in context.library.lost_called(folder):
        if loss.emptied and within(loss.path, context.managed.path):
            context.library.refuse_if_lost(loss.path)


def _dropping(context: LibraryContext, folder: str) -> Operation:
    """Return the part for a skill that has left the lock file. It goes to the trash unless it was edited."""
    source, entry = context.library.origins.sources[folder], context.library.origins.installed[folder]
    part = Operation(names=(source.name,), lock_file_entries=((folder, None),))
    if not is_only_installed(source, entry) or os.path.lexists(f"{source.real}/.git"):
        line = f"Keep {folder} as a skill of your own: it has left the lock file, but may have your edits."
        return part._replace(lines=(line,))
    line = f"Move {tilde(source.path)} to the trash, as it has left the lock file."
    return part._replace(steps=(replacing(context.real_place(source), None),), lines=(line,))


def select_installed(
    context: LibraryContext, selectors: Sequence[str]
) -> tuple[list[str], list[tuple[str, SkilldError]]]:
    """Return the lock file's keys that the selectors mean, and an error for each that means none."""
    folders: list[str] = []
    failures = []
    for selector in selectors:
        if isinstance(found := attempt(partial(_installed_folders, context, selector)), SkilldError):
            failures.append((selector, found))
        else:
            folders += found
    return list(dict.fromkeys(folders)), failures


def _installed_folders(context: LibraryContext, selector: str) -> list[str]:
    """Return the keys that one selector means, or raise. A pattern passes over skills without an origin."""
    listed, library = context.installed(), context.library
    selection = select(library, [selector], library.origins.missing)
    folders = []
    for skill in selection.skills:
        if not skill.source or skill.source.root.managed:
            source = library.managed_source(skill.name)
            keys = (os.path.basename(source.path), source.name) if source else (skill.name,)
            folders += [key for key in keys if key in listed][:1]
    if folders:
        return folders
    if not selection.is_one_name:
        remedy = Remedy("See the origins", ListSkills())
        raise SkilldError("no-match", selector, f"{selector} matches no installed skill.", remedy)
    [name] = selection.names
    if library.lost_called(name):
        raise library.unknown_skill_error(name)
    hint = Remedy(did_you_mean(name, listed, "Only an installed skill has an origin to update from."))
    if library.sources.called(name) and context.own_library and context.own_library.sources.called(name):
        hint = Remedy("It is the project's own.", "To replace it with yours", Install(name, force=True))
    raise UnknownSkillError("not-installed", name, f"The lock file has no skill called {name}.", hint)


def set_pinned(context: LibraryContext, selectors: Sequence[str], pinned: bool) -> Operation:
    """Propose that `update` leaves these skills alone, or that it follows their sources again."""
    folders, failures = select_installed(context, selectors)
    parts = [*(failed_part(*each) for each in failures), *(_pin(context, each, pinned) for each in folders)]
    return batch("update --pin" if pinned else "update --unpin", parts)


def _pin(context: LibraryContext, folder: str, pinned: bool) -> Operation:
    entry = context.library.origins.lock_file_entries[folder]
    if is_pinned(entry) == pinned:
        return text_part(f"{folder} is {'pinned already' if pinned else 'not pinned'}.")
    if folder in context.library.origins.behind:
        return skipped_part(
            folder, Remedy(f"The lock file has another version of {folder}.", "First", Install())
        )
    entry = entry._replace(pinned=pinned)
    if pinned:
        line = f"Pin {folder}, so that `update` leaves it as it is."
    else:
        line = f"Unpin {folder}. Afterwards:  {Update(exactly(folder), project=bool(context.project))}"
        if is_pinned(entry):  # its ref is a commit, so it follows the default branch now
            entry = entry._replace(origin=entry.origin._replace(ref=None))
    return recording(folder, entry, line)
