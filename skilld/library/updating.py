"""Works out how one installed skill gets to another version, with the user's edits kept."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from skilld.base import diffs, trees
from skilld.base.files import read_file
from skilld.base.paths import tilde
from skilld.base.problems import Remedy, SkilldError, attempt
from skilld.base.requests import Command, Update, exactly
from skilld.base.text import plural, some_of
from skilld.checks.capabilities.model import Capability, gain_lines
from skilld.checks.capabilities.reading import gains_between
from skilld.history.folders import write_folder
from skilld.history.recording import open_history
from skilld.journal.steps import Step, replacing
from skilld.library.fetching.extracting import unmet_needs
from skilld.library.fetching.fetcher import FetchedSkill, Fetcher
from skilld.library.fetching.offers import identify
from skilld.library.merging import Merge, Merged, Side
from skilld.library.origins import OMITTED_BY_INSTALLERS, find_base, without_copying_changes
from skilld.links.store import Store
from skilld.operations.operation import LibraryContext, Operation
from skilld.skills import Source
from skilld.skills.lock_file import LockFileEntry, has_edits, is_modified
from skilld.skills.private_files import is_environment_file
from skilld.skills.tree import compare_folders, compare_trees, digest_at, identities_at, read_tree

_MOST_EXPLAINED = 3


class NewVersion(NamedTuple):
    """An installed skill, and the version that it is to get."""

    folder: str  # its key in the lock file
    source: Source
    installed: LockFileEntry
    fetched: FetchedSkill
    entry: LockFileEntry  # for the lock file
    omitted: str = (
        ""  # if somebody else copied the skill here: a pattern for the names that they may leave out
    )


class SkillUpdate(NamedTuple):
    """The result of bringing one skill to a new version. Nothing is changed until its `part` is applied."""

    context: LibraryContext
    version: NewVersion
    step: Step  # as of before the merge, so that an edit meanwhile is noticed
    merge: Merge
    result: Merged
    outcome_for_edits: str = ""  # a few words on what becomes of the user's edits, if there are any

    @property
    def conflicts(self) -> Mapping[str, bytes | None]:
        return self.result.conflicts

    def merged(self, winner: Side | None, resolved: Mapping[str, bytes] = {}) -> "SkillUpdate":
        """Return the update with both sides' changes. `resolved` has the user's own text for some files."""
        result = self.merge.result(winner, resolved)
        outcome = {
            None: "your edits are kept" if is_modified(result.folder, self.version.entry) else "",
            Side.MINE: "your edits win any conflict",
            Side.THEIRS: "your edits are kept unless they conflict",
        }[winner]
        if not result.conflicts:
            self.context.shared.admit(self.step, result.folder)
        return self._replace(result=result, outcome_for_edits=outcome)

    def gains(self) -> list[Capability]:
        """Return what the skill can do afterwards and cannot now. In a conflict, the new lines count."""
        result = self.merge.theirs if self.conflicts else self.result.folder
        return gains_between(self.version.source.real, result, self.context.mask)

    def part(self) -> Operation:
        """Return the part for `combine`, with a line on what changes, and then what the skill gains."""
        assert not self.conflicts
        version, gains, changes = self.version, self.gains(), self._changes_of_files()
        facts = list(changes)
        if version.entry.origin.path != version.installed.origin.path:
            facts.append(f"moved to {version.entry.origin.path} in its source")
        facts += filter(None, [self.outcome_for_edits])
        if self.merge.mine != version.source.real:
            facts.append("puts back what the copy had lost or rewritten")
        if self.result.kept:
            facts.append(f"keeps your {some_of(sorted(self.result.kept))}")
        headline = f"Update {version.folder}: {'; '.join(facts) or 'its files stay as they are'}."
        return Operation(
            steps=(self.step._replace(new=self.result.folder),) if changes else (),
            lines=(headline, *gain_lines(gains, self.context.verbose), *self._new_needs()),
            names=(version.source.name,),
            lock_file_entries=((version.folder, version.entry),),
            bases=(version.fetched.folder,),
            gains=tuple((version.source.name, each) for each in gains),
        )

    def diff(self) -> Iterator[str]:
        """Yield the diff from the skill as it is to the result, with changes of white space folded away.

        If there are conflicts, it has only their files, with the conflict markers.
        """
        old, new = f"old/{self.version.folder}", f"new/{self.version.folder}"
        if not self.conflicts:
            yield from compare_folders(
                self.version.source.real, self.result.folder, old, new, fold_space=True
            )
        for name, text in sorted(self.conflicts.items()):
            if text is not None:
                mine = read_file(f"{self.merge.mine}/{name}")
                yield from diffs.unified(mine, text, f"{old}/{name}", f"{new}/{name}", fold_space=True)

    @property
    def conflicts_only_in_lines(self) -> bool:
        return None not in self.conflicts.values()

    def conflict_text(self) -> str:
        names = some_of(sorted(self.conflicts))
        if self.merge.base is None:
            return (
                f"The new version differs from yours in {names}, and what was installed is no longer known."
            )
        in_lines = sorted(name for name, text in self.conflicts.items() if text is not None)
        sentences = [f"Your edits conflict with the new version in {some_of(in_lines)}."] if in_lines else []
        whole = sorted(self.conflicts.keys() - in_lines)
        sentences += map(self.merge.whole_conflict, whole[:_MOST_EXPLAINED])
        if others := whole[_MOST_EXPLAINED:]:
            sentences.append(f"You must also choose for {some_of(others)}.")
        return " ".join(sentences)

    def _changes_of_files(self) -> list[str]:
        old, new = identities_at(self.version.source.real), identities_at(self.result.folder)
        names = {
            "changes": [name for name in new if name in old and old[name] != new[name]],
            "adds": [name for name in new if name not in old],
            "removes": [name for name in old if name not in new],
        }
        return [
            f"{verb} {', '.join(each) if len(each) < 3 else plural(len(each), 'file')}"
            for verb, each in names.items()
            if each
        ]

    def _new_needs(self) -> list[str]:
        """Return a line on what the new version needs and will not have, if the old one did not need it."""
        known = set(unmet_needs(self.merge.mine))
        sentences = [sentence for sentence in self.version.fetched.lacks if sentence not in known]
        return [f"  {' '.join(sentences)}"] if sentences else []


def bring_to(fetcher: Fetcher, version: NewVersion, winner: Side | None, force: bool) -> SkillUpdate:
    """Return the update to this version. With `force` nothing is merged, and only private files stay."""
    context, mine, theirs = fetcher.context, version.source.real, version.fetched.folder
    merge = Merge(context, None, mine, theirs)
    update = SkillUpdate(context, version, _step(context, version), merge, Merged(theirs))
    is_edited = _may_have_edits(version)
    if force or not is_edited:
        context.shared.admit(update.step, theirs)
    if not is_edited:
        return update
    tree = read_tree(mine)
    private = tree.hashed().files.keys() - tree.leaving().files.keys()
    base = (
        None
        if force
        else installed_version(fetcher, version.installed, mine) or _unedited(merge, version, private)
    )
    if base is None:  # an ignored file that the new version has too may well have been installed
        new_files = read_tree(theirs).hashed().files
        private = {name for name in private if name not in new_files or is_environment_file(name)}
    omitted = version.omitted or (OMITTED_BY_INSTALLERS if version.installed.folder_ids else "")
    if omitted and not force:
        mine = without_copying_changes(context, mine, base or theirs, omitted)
    merge = merge._replace(base=base, mine=mine, private=private)
    if force:
        return update._replace(result=merge.only_private(), outcome_for_edits="your edits go to the trash")
    return update._replace(merge=merge).merged(winner)


def _may_have_edits(version: NewVersion) -> bool:
    """Tell whether the skill's folder may hold something that a plain replacement would take away."""
    folder, installed = version.source.real, version.installed
    if os.path.lexists(f"{folder}/.git"):
        return True
    digest = digest_at(folder)
    return digest != version.entry.hash and (digest != installed.hash or bool(installed.folder_ids))


def _step(context: LibraryContext, version: NewVersion) -> Step:
    """Return the step that replaces the skill. Raise if it cannot be, or if its name would change."""
    fetched, old_name = version.fetched, version.source.name
    step = replacing(context.real_place(version.source), fetched.folder)
    name, _ = identify(fetched.folder, os.path.basename(version.source.path))
    if name.casefold() not in (old_name.casefold(), version.folder.casefold()):
        message = f"{old_name} is now called {name} in its source, so it is not the skill that you installed."
        remedy = Remedy(
            "Delete it and install it anew, or keep it", Update(exactly(version.folder), pin=True)
        )
        raise SkilldError("renamed", version.folder, message, remedy)
    return step._replace(provenance=fetched.provenance, is_sorted_out=True)


def installed_version(fetcher: Fetcher, entry: LockFileEntry, mine: str) -> str | None:
    """Return a scratch folder with the skill as it was installed: from the history, or else fetched again."""
    context = fetcher.context
    if entry.folder_ids:  # it was adopted, so its hash may include edits
        base = attempt(partial(find_base, fetcher, entry, mine))
        return base.folder if isinstance(base, FetchedSkill) else None
    with suppress(SkilldError), open_history(Store(context.places), context.library) as history:
        if contents := history.base(entry.hash):
            write_folder(folder := context.new_folder("base"), contents, history.read)
            return folder
    with suppress(SkilldError):
        if (fetched := fetcher.take(entry.origin)).entry.hash == entry.hash:
            return fetched.folder
    return None


def edits_diff(fetcher: Fetcher, source: Source) -> list[str]:
    """Return the diff from a skill as it was installed to what it is now, without this machine's files."""
    past = Remedy("See its versions", Command("history", exactly(source.name), flags=("--diff",)))
    if (entry := fetcher.context.library.origins.installed_for(source)) is None:
        raise SkilldError(
            "not-installed", source.name, f"{source.label} was not installed from a source.", past
        )
    if has_edits(source, entry) is False:
        return []
    if (base := installed_version(fetcher, entry, source.real)) is None:
        message = f"Neither the history nor {entry.origin.short} has {source.name} as it was installed."
        raise SkilldError("no-version", source.name, message, past)
    old, mine = read_tree(base).hashed(), source.real
    not_edits = set(read_tree(mine).leaving().left_out).difference(old.statuses)
    if entry.folder_ids:
        mine = without_copying_changes(fetcher.context, mine, base, OMITTED_BY_INSTALLERS)
    return compare_trees(
        old, read_tree(mine).hashed().without(not_edits), f"installed/{source.name}", tilde(source.path)
    )


def _unedited(merge: Merge, version: NewVersion, private: set[str]) -> str | None:
    """Return a scratch folder with the skill as it was installed, if the user has only added files to it."""
    if version.installed.folder_ids:  # its hash may include edits
        return None
    mine = read_tree(merge.mine).hashed()
    only_mine = mine.files.keys() - read_tree(merge.theirs).hashed().files.keys()
    # git may ignore a file that was installed, and the new version may lack one, so only the hash can tell.
    for added in (private, private & only_mine, set(filter(is_environment_file, private)), only_mine):
        if version.installed.describes(mine.without(added)):
            trees.copy(merge.mine, base := merge.context.new_folder("base"), without=added)
            return base
    return None
