"""`restore`: chooses a version of a skill in the history, and proposes to bring it back.

The skill's folder is replaced in one step, unless it holds something that the history lacks. Such a folder
stays, and only the entries in it that differ are replaced. A followed link stays a link, and what it leads to
is restored in the same way, where it is.
"""

import math
import os
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from skilld.base import trees
from skilld.base.clock import ago
from skilld.base.files import read_file
from skilld.base.paths import path_and_parents, read_link, real_entry, real_path, tilde, within, within_any
from skilld.base.problems import Remedy, SkilldError
from skilld.base.requests import Command, Delete, Restore, ShowHistory, Sync, exactly
from skilld.base.text import join_words, plural, quote
from skilld.checks.capabilities.model import gain_lines
from skilld.checks.capabilities.reading import gains_between
from skilld.history.database import History
from skilld.history.folders import FolderLister, behind_link, read_folder, with_bare_links, write_folder
from skilld.history.model import Contents, EntryKind, SkillEntry, SkillVersion
from skilld.history.recording import open_history, record_history
from skilld.history.versions import diff_lines, has_later_edits, not_kept, still_called, whole_versions
from skilld.journal.steps import Provenance, Step, replacing
from skilld.library.versions import RecordedSkills, select_recorded
from skilld.links.store import Store
from skilld.links.survey import Library
from skilld.operations.drafts import screened
from skilld.operations.operation import (
    LibraryContext,
    Operation,
    combine,
    journal_command,
    or_skipped,
    propose_for_each,
    skipped_part,
    text_part,
)
from skilld.operations.selecting import Selected
from skilld.skills import State
from skilld.skills.lock_file import LockFileEntry
from skilld.skills.losses import Loss

_MOST_ADDED_LINES = 200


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
    return or_skipped(loss.name, partial(propose, loss.name, [versions], len(library.losses)))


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
                destination = _destination_of(context, history, lister, versions[-1])
                part = _propose_version(context, history, version, destination)
                if part.steps and has_later_edits(history, versions, version.id + 1):
                    note = "  It was changed more than once since then, and all those changes are taken back."
                    return part._replace(lines=(part.lines[0], note, *part.lines[1:]))
                return part
        message = f"{name} has no version {request.version}."
        raise SkilldError("unknown-version", name, message, Remedy("See its versions", see_all))
    for versions in _likeliest_first(context, name, skills):
        destination = _destination_of(context, history, lister, versions[-1])
        for version in whole_versions(history, versions):
            if at is None:
                is_wanted = not destination.is_skill or destination.differs_from(history.contents(version))
            else:
                is_wanted = version.at <= at
            if is_wanted:
                part = _propose_version(context, history, version, destination, one_of)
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


class Destination(NamedTuple):
    """The place that a skill is restored to, and what is there now."""

    path: str  # as the user knows it
    real: str
    is_skill: bool = False  # the skill is there, and not gone
    contents: Contents = {}  # empty if there is no folder
    left_out: Collection[str] = ()  # the entries that are no part of a skill, such as `.git`
    unrecorded: Collection[str] = ()  # the entries that came or changed after the skill was gone
    last: Contents = {}  # the skill's last version

    def staying(self, version: Contents) -> set[str]:
        """Return the entries that restoring this version leaves as they are."""
        unrecorded = (name for name in self.unrecorded if name not in version and name not in self.last)
        # A version that has only the text of a link says nothing about what that leads to.
        same_links = (
            name
            for name, each in self.contents.items()
            if version.get(name) == SkillEntry(EntryKind.LINK, 0, each.link)
        )
        return {*self.left_out, *unrecorded, *same_links, *not_kept(self.contents), *not_kept(version)}

    def with_bare_links(self) -> "Destination":
        """Return the skill's folder itself, without what its followed links lead to."""
        below = tuple(f"{name}/" for name, entry in self.contents.items() if entry.link)
        return self._replace(
            contents=with_bare_links(self.contents),
            left_out=[name for name in self.left_out if not name.startswith(below)],
            last=with_bare_links(self.last),
        )

    def differs_from(self, version: Contents) -> bool:
        """Tell whether restoring this version would change anything."""
        staying = self.staying(version)
        return _without(self.contents, staying) != _without(version, staying)


def _destination_of(
    context: LibraryContext, history: History, lister: FolderLister, last: SkillVersion
) -> Destination:
    """Return where the skill with this last version is, or would go. Raise if it cannot go there."""
    library, path = context.library, last.path
    if any(within(path, source.path) for source in library.holds.sources):
        message = f"{last.name} belongs at {tilde(path)}, which cannot be read just now."
        remedy = Remedy("See why", Command("status"), "If its root is gone for good, first", Sync(force=True))
        raise SkilldError("root-unavailable", last.name, message, remedy)
    roots = (*context.config.roots, *(each.root for each in library.plugins.installed))
    is_given_up = not any(within(path, root.path) for root in roots)
    if is_given_up or library.is_in_replaced_plugin(real_path(path), last.at):
        path = f"{context.managed.path}/{os.path.basename(path)}"
    present = library.readings.get(path)
    if present and (path != last.path or (last.gone and present.name != last.name)):
        message = f"{last.name} would go to {tilde(path)}, where {present.name} is now."
        raise SkilldError("name-taken", last.name, message, "Move that away.")
    if not present and read_link(path) in library.readings:  # skilld's own link, in a root that is a target
        return Destination(path, real_entry(path))
    real = real_path(path)
    if not os.path.isdir(real):
        return Destination(path, real)
    listing, _ = lister.list_with_links(real)
    contents, last_contents = read_folder(listing).contents, history.contents(last)
    unrecorded = [name for name, each in contents.items() if not present and last_contents.get(name) != each]
    return Destination(path, real, present is not None, contents, listing.left_out, unrecorded, last_contents)


def _without(contents: Contents, names: Collection[str]) -> Contents:
    """Return the contents without these entries and what lies in them."""
    tops = {f"/{name}" for name in names}
    return {name: entry for name, entry in contents.items() if not within_any(f"/{name}", tops)}


def _propose_version(
    context: LibraryContext,
    history: History,
    version: SkillVersion,
    destination: Destination,
    one_of: int = 1,
) -> Operation:
    """Return a part for `combine` that makes the destination hold this version.

    `one_of` is the number of skills that the command restores. They share the room for diffs that only add.
    """
    _refuse_other_release(context, version, destination)
    recorded = history.contents(version)
    staying = destination.staying(recorded)
    old, new = _without(destination.contents, staying), _without(recorded, staying)
    draft = context.new_folder("skill")
    write_folder(draft, new, history.read)
    own, own_version = destination.with_bare_links(), with_bare_links(recorded)
    own_staying, own_draft = own.staying(own_version), context.new_folder("skill")
    write_folder(own_draft, _without(own_version, own_staying), history.read)
    steps, folders = _steps(context, own, own_draft, own_version, own_staying)
    behind_links = _behind_links(context, destination, recorded, draft)
    steps += behind_links.steps
    notes = [
        *behind_links.lines,
        *_differences_that_remain(destination, recorded, folders),
        *_earlier_copies(history, version),
    ]
    if not steps:
        return text_part(f"{version.name} has the files of version {version.id} already.", *notes)
    files = sum(entry.kind is not EntryKind.FOLDER for entry in new.values())
    headline = (
        f"Restore {version.name} at {tilde(destination.path)} to version {version.id}, "
        f"recorded {ago(version.at)} ({plural(files, 'file')})."
    )
    diff = diff_lines(old, new, ("current", f"version-{version.id}"), history, destination.real)
    only_adds = all(new.get(name) == entry for name, entry in old.items())
    if only_adds and not context.verbose and len(diff) * one_of > _MOST_ADDED_LINES:
        notes.append(f"  It only adds files. To see the {len(diff):,} lines of the diff, add -v.")
        diff = []
    gains = (
        gains_between(_as_recorded(context, destination), draft, context.mask) if destination.is_skill else []
    )
    part = Operation(
        steps=steps,
        lines=(headline, *gain_lines(gains, context.verbose), *notes),
        gains=tuple((version.name, each) for each in gains),
        diff=tuple(diff),
        names=(version.name,),
        lock_file_entries=_lock_file_changes(context, version, destination),
    )
    return screened(context, part)


def _refuse_other_release(context: LibraryContext, version: SkillVersion, destination: Destination) -> None:
    """skilld repairs a plugin, and never mixes two of its releases."""
    since = version.at if version.path == destination.path else -math.inf
    if context.library.is_in_replaced_plugin(destination.real, since):
        message = (
            f"Version {version.id} of {version.name} is not from the plugin's release that is installed."
        )
        remedy = "skilld does not mix two releases. To repair the plugin or go back, install it in its agent."
        raise SkilldError("in-plugin", version.name, message, remedy)


def _as_recorded(context: LibraryContext, skill: Destination) -> str:
    """Return a folder that has the present skill as a version would, with what its followed links lead to."""
    if not any(entry.link for entry in skill.contents.values()):
        return skill.real
    paths = {entry: f"{skill.real}/{name}" for name, entry in skill.contents.items()}
    write_folder(folder := context.new_folder("skill"), skill.contents, lambda entry: read_file(paths[entry]))
    return folder


def _behind_links(context: LibraryContext, skill: Destination, recorded: Contents, draft: str) -> Operation:
    """Return the steps and the notes for what the followed links of a version lead to."""
    lister = FolderLister(context.library)
    texts = {name: entry.link for name, entry in recorded.items() if entry.link}
    reals = lister.destinations(skill.real, texts)
    lines = [
        f"  {name} comes back only as a link, as it now leads to a place that skilld does not follow."
        for name in sorted(texts.keys() - reals.keys())
    ]
    steps: list[Step] = []
    done: list[str] = []
    for link, real in sorted(reals.items(), key=lambda each: each[1]):  # a folder comes before what it holds
        if within_any(real, done):
            continue
        done.append(real)
        place = Destination(real, real)
        if os.path.lexists(real):
            listing = lister.list(real)
            place = place._replace(contents=read_folder(listing).contents, left_out=listing.left_out)
        wanted = behind_link(recorded, link)
        staying = place.staying(wanted)
        staying.update(name[len(link) + 1 :] for name in skill.staying(recorded) if within(name, link))
        if "" not in staying and (more := _steps(context, place, f"{draft}/{link}", wanted, staying)[0]):
            steps += more
            lines.append(f"  {link} stays a link, and {tilde(real)} is restored.")
    return Operation(steps=tuple(steps), lines=tuple(lines))


def _steps(
    context: LibraryContext, place: Destination, draft: str, wanted: Contents, staying: set[str]
) -> tuple[tuple[Step, ...], set[str]]:
    """Return the steps that give a place the wanted contents from the draft, and its folders that stay."""
    old, new = _without(place.contents, staying), _without(wanted, staying)
    folders, steps = _folders_that_stay(context, place, staying), []
    for name in _to_replace("", old, new, folders):
        path, content = trees.join(place.real, name), trees.join(draft, name) if name in new else None
        step = replacing(path, content) if os.path.lexists(path) else Step(path, None, content)
        steps.append(step._replace(provenance=Provenance.RETURNING))
    return tuple(steps), folders


def _folders_that_stay(context: LibraryContext, destination: Destination, staying: set[str]) -> set[str]:
    """Return the folders that must not be replaced: a root, and each that holds an entry which stays."""
    present = [name for name in staying if name in destination.contents or name in destination.left_out]
    is_root = any(scan.real == destination.real for scan in context.library.scans)
    if not (destination.contents and (present or is_root)):
        return set()
    return {"", *(folder[1:] for name in present for folder in path_and_parents(os.path.dirname(f"/{name}")))}


def _to_replace(name: str, old: Contents, new: Contents, folders_that_stay: set[str]) -> Iterator[str]:
    """Yield the entries to replace as a whole, at or below this one."""

    def below(contents: Contents) -> Contents:
        return {each: entry for each, entry in contents.items() if not name or within(each, name)}

    if name in folders_that_stay:
        for child in sorted(each for each in {*old, *new} if each and os.path.dirname(each) == name):
            yield from _to_replace(child, old, new, folders_that_stay)
    elif below(old) != below(new):
        yield name


def _differences_that_remain(
    destination: Destination, recorded: Contents, folders_that_stay: set[str]
) -> Iterator[str]:
    """Yield a line for each thing in which the result will differ from the version."""
    for name, cause in sorted({**not_kept(recorded), **not_kept(destination.contents)}.items()):
        result = "stays as it is" if name in destination.contents else "cannot be brought back"
        yield f"  {name} {result}: the history does not keep it, as {cause}."
    extra = set(destination.unrecorded) - recorded.keys() - destination.last.keys()
    replaced = (
        name
        for name in destination.unrecorded
        if name not in extra and destination.contents[name].kind is EntryKind.FILE
    )
    if edited := sorted(name for name in replaced if destination.contents[name] != recorded.get(name)):
        yield f"  No version has the present {join_words(edited)}, so afterwards only the trash does."
    if topmost := sorted(name for name in extra if os.path.dirname(name) not in extra):
        yield f"  What came after the skill was gone stays: {join_words(topmost)}."
    for name in sorted(folders_that_stay):
        then, path = recorded.get(name), trees.join(destination.path, name)
        if then and then.kind is not EntryKind.FOLDER:
            yield f"  {name} stays a folder, as it holds something that the history does not keep."
        elif then and then.mode != destination.contents[name].mode:
            yield f"  A folder keeps its mode. To restore that too:  chmod {then.mode:o} {quote(tilde(path))}"


def _earlier_copies(history: History, version: SkillVersion) -> Iterator[str]:
    """Yield a line for each file that this version does not keep, and an earlier one does."""
    lacking = set(not_kept(history.contents(version)))
    for earlier in reversed(history.versions()) if lacking else ():
        if earlier.skill == version.skill and earlier.id < version.id:
            contents = history.contents(earlier)
            for name in sorted(lacking & (contents.keys() - not_kept(contents).keys())):
                lacking.remove(name)
                yield f"  Version {earlier.id} has an earlier {name}."


def _lock_file_changes(
    context: LibraryContext, version: SkillVersion, destination: Destination
) -> tuple[tuple[str, LockFileEntry], ...]:
    """Return the lock file's entry as it was, so that `update` knows what the restored skill is."""
    folder = os.path.basename(destination.path)
    if version.origin is None or not within(destination.path, context.managed.path):
        return ()
    entry = LockFileEntry.from_text(version.origin)
    is_its_key = folder == os.path.basename(version.path) or folder in context.installed()
    return ((folder, entry),) if is_its_key and context.installed().get(folder) != entry else ()
