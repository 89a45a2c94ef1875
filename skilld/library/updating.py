"""Works out how one installed skill gets to another version, with the user's edits kept."""

import os
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from skilld.base import diffs, trees
from skilld.base.files import read_file
from skilld.base.problems import Remedy, SkilldError
from skilld.base.requests import Update, exactly
from skilld.base.text import Mask, plural, some_of
from skilld.checks.capabilities.model import Capability, gain_lines
from skilld.checks.capabilities.reading import gains_between
from skilld.journal.steps import Step, refuse_foreign_folders
from skilld.library.fetching.extracting import unmet_needs
from skilld.library.fetching.fetcher import FetchedSkill
from skilld.library.fetching.offers import identify
from skilld.library.merging import (
    Merged,
    MergeInputs,
    Side,
    conflict_regions,
    merge_folders,
    with_private_files,
)
from skilld.operations.operation import LibraryContext, Operation
from skilld.skills import Source
from skilld.skills.lock_file import LockFileEntry
from skilld.skills.private_files import is_environment_file
from skilld.skills.tree import compare_folders, digest_at, digest_of, identities_at, read_tree


class NewVersion(NamedTuple):
    """An installed skill, and the version that it is to get."""

    folder: str  # its key in the lock file
    source: Source
    installed: LockFileEntry
    fetched: FetchedSkill
    entry: LockFileEntry  # for the lock file


class SkillUpdate(NamedTuple):
    """The result of bringing one skill to a new version. Nothing is changed until its `part` is applied."""

    version: NewVersion
    step: Step
    mask: Mask
    outcome_for_edits: str = ""  # a few words on what becomes of the user's edits, if there are any
    merge: MergeInputs | None = None
    conflicts: Mapping[str, bytes | None] = {}  # as in `Merged`

    def gains(self) -> list[Capability]:
        """Return what the skill can do afterwards and cannot now. In a conflict, the new lines count."""
        assert self.step.new is not None
        result = self.version.fetched.folder if self.conflicts else self.step.new
        return gains_between(self.version.source.real, result, self.mask)

    def part(self, verbose: bool) -> Operation:
        """Return the part for `combine`, with a line on what changes, and then what the skill gains."""
        assert self.step.new is not None
        assert not self.conflicts
        version = self.version
        changes_files = digest_at(self.step.new) != digest_at(version.source.real)
        gains = self.gains()
        return Operation(
            command="",
            steps=(self.step,) if changes_files or not self.merge else (),
            lines=(self._headline(self.step.new), *gain_lines(gains, verbose), *self._new_needs()),
            names=(version.source.name,),
            lock_file_entries=((version.folder, version.entry),),
            bases=(version.fetched.folder,),
            gains=tuple((version.source.name, each) for each in gains),
        )

    def diff(self) -> list[str]:
        """Return the diff from the skill as it is to the result, with changes of white space folded away."""
        assert self.step.new is not None
        folder = self.version.folder
        return compare_folders(
            self.version.source.real, self.step.new, f"old/{folder}", f"new/{folder}", fold_space=True
        )

    def conflict_text(self) -> str:
        names = some_of(sorted(self.conflicts))
        if self.merge and self.merge.base is None:
            return (
                f"The new version differs from yours in {names}, and what was installed is no longer known."
            )
        return f"Your edits conflict with the new version in {names}."

    def conflict_diff(self) -> Iterator[str]:
        """Yield the diff from each file that has a conflict to its merged text, with the conflict markers."""
        for name, text in sorted(self.conflicts.items()):
            if text is not None:
                label = f"{self.version.folder}/{name}"
                mine = read_file(f"{self.version.source.real}/{name}")
                yield from diffs.unified(mine, text, f"old/{label}", f"new/{label}", fold_space=True)

    def conflict_excerpts(self) -> Iterator[tuple[str, list[str]]]:
        """Yield the place and the lines of each conflict, without the changes that merge by themselves."""
        for name, text in sorted(self.conflicts.items()):
            for number, lines in conflict_regions(text or b""):
                yield f"{self.version.folder}/{name}:{number}", lines

    def _headline(self, result: str) -> str:
        version = self.version
        old, new = identities_at(version.source.real), identities_at(result)
        names = {
            "changes": [name for name in new if name in old and old[name] != new[name]],
            "adds": [name for name in new if name not in old],
            "removes": [name for name in old if name not in new],
        }
        facts = [
            f"{verb} {', '.join(each) if len(each) < 3 else plural(len(each), 'file')}"
            for verb, each in names.items()
            if each
        ]
        if version.entry.origin.path != version.installed.origin.path:
            facts.append(f"moved to {version.entry.origin.path} in its source")
        facts += filter(None, [self.outcome_for_edits])
        return f"Update {version.folder}: {'; '.join(facts) or 'its files stay as they are'}."

    def _new_needs(self) -> list[str]:
        """Return a line on what the new version needs and will not have, if the old one did not need it."""
        known = set(unmet_needs(self.version.source.real))
        sentences = [sentence for sentence in self.version.fetched.lacks if sentence not in known]
        return [f"  {' '.join(sentences)}"] if sentences else []


def needs_merge(version: NewVersion) -> bool:
    """Tell whether the skill's folder may hold something that a plain replacement would take away."""
    folder, installed = version.source.real, version.installed
    if os.path.lexists(f"{folder}/.git"):
        return True
    digest = digest_at(folder)
    return digest != version.entry.hash and (digest != installed.hash or bool(installed.folder_ids))


def _private_files(version: NewVersion) -> set[str]:
    """Return the skill's files that belong to this machine, such as its `.env`."""
    tree = read_tree(version.source.real)
    return tree.hashed().files.keys() - tree.leaving().files.keys()


def base_in_own_folder(context: LibraryContext, version: NewVersion) -> str | None:
    """Return a scratch folder with the skill as it was installed, if the user has only added files to it."""
    mine, private = identities_at(version.source.real), _private_files(version)
    only_mine = mine.keys() - read_tree(version.fetched.folder).hashed().files.keys()
    # git may ignore a file that was installed, and the new version may lack one, so only the hash can tell.
    for added in (private, private & only_mine, set(filter(is_environment_file, private)), only_mine):
        if digest_of({name: mine[name] for name in mine.keys() - added}) == version.installed.hash:
            trees.copy(version.source.real, base := context.new_folder("base"), without=added)
            return base
    return None


def _merge_inputs(version: NewVersion, base: str | None) -> MergeInputs:
    private = _private_files(version)
    if base is None:  # an ignored file that the new version has too may well have been installed
        theirs = read_tree(version.fetched.folder).hashed().files
        private = {name for name in private if name not in theirs or is_environment_file(name)}
    return MergeInputs(base, version.source.real, version.fetched.folder, private)


def _with_kept(outcome: str, merged: Merged) -> str:
    return f"{outcome}; keeps your {some_of(sorted(merged.kept))}" if merged.kept else outcome


def replace_skill(context: LibraryContext, version: NewVersion) -> SkillUpdate:
    """Return the update that puts the new version in the skill's place. Only private files stay."""
    step = _step(context, version, version.fetched.folder)
    if not needs_merge(version):
        return SkillUpdate(version, step, context.mask)
    merged = with_private_files(context, _merge_inputs(version, None))
    outcome = _with_kept("your edits go to the trash", merged)
    return SkillUpdate(version, step._replace(new=merged.folder), context.mask, outcome)


def merge_skill(
    context: LibraryContext,
    version: NewVersion,
    base: str | None,
    winner: Side | None,
    resolved: Mapping[str, bytes],
) -> SkillUpdate:
    """Return the update that merges the new version into the skill. `base` holds what was installed."""
    step = _step(context, version, None)  # first, so that an edit during the merge is noticed
    inputs = _merge_inputs(version, base)
    merged = merge_folders(context, inputs, winner, resolved)
    has_edits = digest_at(merged.folder) != version.entry.hash
    outcome = {
        None: "your edits are kept" if has_edits else "",
        Side.MINE: "your edits win any conflict",
        Side.THEIRS: "your edits are kept unless they conflict",
    }[winner]
    step = step._replace(new=merged.folder)
    if not merged.conflicts:
        context.shared.admit(step, merged.folder)
    return SkillUpdate(version, step, context.mask, _with_kept(outcome, merged), inputs, merged.conflicts)


def _step(context: LibraryContext, version: NewVersion, new: str | None) -> Step:
    """Return the step that replaces the skill. Raise if it cannot be, or if its name would change."""
    place, old_name = context.real_place(version.source), version.source.name
    refuse_foreign_folders(place)
    name, _ = identify(version.fetched.folder, os.path.basename(version.source.path))
    if name.casefold() not in (old_name.casefold(), version.folder.casefold()):
        message = f"{old_name} is now called {name} in its source, so it is not the skill that you installed."
        remedy = Remedy(
            "Delete it and install it anew, or keep it", Update(exactly(version.folder), pin=True)
        )
        raise SkilldError("renamed", version.folder, message, remedy)
    step = Step(
        place, expected=digest_at(place), new=new, provenance=version.fetched.provenance, is_sorted_out=True
    )
    if new:
        context.shared.admit(step, new)
    return step
