"""`adopt`: copies skills into a root, and clears the copies out of the agents' folders.

With `[library] adopt = "auto"`, the daemon has that done for the skills that agents have created there.
"""

import os
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from skilld.base import trees
from skilld.base.files import read_file
from skilld.base.git.commands import is_tracked
from skilld.base.paths import (
    absolute,
    checkout_apart_from_home,
    checkout_around,
    nearest_of,
    real_entry,
    real_path,
    tilde,
    trace_path,
    within_any,
)
from skilld.base.problems import Remedy, SkilldError
from skilld.base.requests import Adopt, Delete, Resolve, exactly
from skilld.base.text import Batch, SkillLine, join_words
from skilld.config.load import local_root
from skilld.journal.steps import Step, replacing
from skilld.library.authoring import check_free
from skilld.library.origins import ORIGIN_RECORDS, adopted_origin, is_another_installers
from skilld.library.shared_files import with_local_needs
from skilld.links import placement
from skilld.links.routes import Role
from skilld.links.store import Store
from skilld.links.survey import Library, managed_folder_name
from skilld.operations.committing import commit, open_library
from skilld.operations.drafts import screened
from skilld.operations.operation import (
    DifferingCopies,
    LibraryContext,
    Operation,
    Variant,
    combine,
    or_skipped,
    propose_for_each,
    skipped_part,
    text_part,
)
from skilld.operations.selecting import Selected, Selection, select
from skilld.skills import (
    COPY_MARKER,
    MOST_SKILL_FILE_BYTES,
    SKILL_FILE,
    Entry,
    Found,
    Source,
    State,
    is_plain,
)
from skilld.skills.frontmatter import OverLimitError, Shape, read_frontmatter
from skilld.skills.private_files import worth_naming
from skilld.skills.references import Weight
from skilld.skills.sources import Sources
from skilld.skills.tree import compare_folders, digest_at, read_tree

_MOST_WAITS = 10  # a skill that never rests must not keep the process for ever; the daemon tries again later


class _Candidate(NamedTuple):
    """One copy of the skill that is being adopted."""

    path: str  # as the user knows it
    content: str  # the real folder to copy
    place: str | None  # its entry in a folder that an agent reads, which goes to the trash

    @property
    def has_history(self) -> bool:
        return os.path.lexists(f"{self.content}/.git")


class Chooser:
    """Answers the questions about a skill's copies. This one leaves them open."""

    still_sees_diffs = False  # of the copies, after choosing among them

    def copy_to_keep(self, differing: DifferingCopies) -> str | None:
        """Return the path of the copy that stays."""
        return None

    def keeps_link(self, name: str, checkout: str) -> bool:
        """Tell whether an adopted skill stays a link into its checkout."""
        return False


def adopt_selected(context: LibraryContext, request: Adopt, chooser: Chooser) -> Operation:
    """Propose to adopt the skills that the request names, or every found one."""
    found = [each.name for each in context.library.found]
    if not request.all:
        selection = select(context.library, request.names, found)
    elif found:
        names = {name.casefold(): name for name in reversed(found)}  # of those that differ in case, the first
        selection = Selection(list(map(Selected, sorted(names.values()))), [], False)
    else:
        return text_part("The agents have no skills outside your library.")
    given = request.chosen and absolute(request.chosen)
    operation = propose_for_each(
        "adopt", selection, lambda each: adopt(context, each.name, chooser, given or each.path, request.link)
    )
    if request.all:
        return operation._replace(command="adopt --all")
    return _with_needed_skills(context, operation, chooser)


def _with_needed_skills(context: LibraryContext, operation: Operation, chooser: Chooser) -> Operation:
    """Adopt each found skill too that an adopted one reaches by a path, which else would lead nowhere."""
    found = {real_entry(each.path): each for each in context.library.adoptable()}
    parts, names = [operation], set(operation.names)
    for place, old in (each for part in parts for each in part.drafts.items()):
        for reference in read_tree(old).references():
            other = found.get(nearest_of(reference.target(old), found) or "")
            is_needed = reference.is_relative and reference.weight is not Weight.RELATED
            if other and is_needed and other.name not in names:
                names.add(other.name)
                parts.append(text_part(reference.comes_too(os.path.basename(place), other.name)))
                parts.append(or_skipped(other.name, partial(adopt, context, other.name, chooser)))
    return combine(operation.command, parts)


def _found(context: LibraryContext, name: str) -> list[Found]:
    """Return the found skills with this name, in any case."""
    return [each for each in context.library.found_called(name) if each.name.casefold() == name.casefold()]


def _candidates(context: LibraryContext, name: str, chosen: str | None) -> list[_Candidate]:
    """List a skill's copies: the winning and the chosen source, those that an agent reads, and the found."""
    candidates = []
    entries = context.sources.called(name)
    effective = [entry for entry in entries if entry.state is State.EFFECTIVE]
    for entry in entries:
        source = entry.source
        content = source.real if source.linkable else _folder_for_lone_file(context, source)
        is_read = _is_read_by_an_agent(context, source)
        if is_read or source.path == chosen or entry is (effective or entries)[0]:
            place = context.real_place(source) if is_read and not source.root.shared else None
            candidates.append(_Candidate(source.path, content, place))
    for found in _found(context, name):
        parent, entry_name = os.path.split(found.path)
        place = f"{real_path(parent)}/{entry_name}"
        candidates.append(_Candidate(found.path, real_path(found.path), place))
    return candidates


def _is_read_by_an_agent(context: LibraryContext, source: Source) -> bool:
    """Tell whether the source's own entry lies in a folder from which an agent loads skills."""
    folders = context.library.routes.folders
    # These two are its root and its parent. Any others hold only what a symlink leads to.
    own_parents = source.parent_folders[:2]
    return any(folders[real].role > Role.LEDGER_ONLY for real in own_parents if real in folders)


def _folder_for_lone_file(context: LibraryContext, source: Source) -> str:
    """Copy a SKILL.md that lies directly in a root, beside other skills, into a scratch folder of its own."""
    folder = context.new_folder("skill")
    os.mkdir(folder)
    trees.copy(real_path(source.file), f"{folder}/{SKILL_FILE}")
    return folder


def adopt(
    context: LibraryContext,
    name: str,
    chooser: Chooser = Chooser(),  # noqa: B008 - it has no state
    chosen: str | None = None,
    as_link: bool = False,
) -> Operation:
    """Propose to copy one skill into the destination, and to trash its copies in the agents' folders.

    `name` may also be that of a found skill's folder. If the copies differ, the one at `chosen` is kept.
    """
    sources = (entry.source for entry in context.sources.called(name))
    called: list[Source | Found] = [*sources, *_found(context, name), *context.library.found_called(name)]
    if not called:
        raise context.library.unknown_skill_error(name)
    name = called[0].name
    candidates = _candidates(context, name, chosen)
    folder = managed_folder_name(name, candidates[0].path)
    if folder.startswith(".") or not folder:
        raise SkilldError(
            "bad-name", name, f"{name} has no name that a folder can take.", "Change its `name`."
        )
    removals = {each: replacing(each.place, None) for each in candidates if each.place}
    try:
        expected = check_free(context, folder, name)
    except SkilldError as refusal:
        raise _with_other_copies(context, name, refusal) from None
    # Of identical copies, keep the one with a git history.
    candidates.sort(key=lambda each: not each.has_history)
    groups = _group_identical(candidates)
    if len(groups) > 1 and not chosen:
        differing = differing_copies(name, [{each.path: each.content for each in group} for group in groups])
        if not (chosen := chooser.copy_to_keep(differing)):
            paths = join_words(tilde(each.path) for each in candidates)
            why = Remedy(
                f"Its copies differ: {paths}.",
                "Choose one, on a terminal or with --from",
                Adopt(exactly(name)),
            )
            return skipped_part(name, why)._replace(command=f"adopt {name}", differing_copies=(differing,))
    by_path = {each.path: each for each in candidates}
    kept = by_path[find_copy(name, by_path, chosen)] if chosen else candidates[0]
    checkout = _checkout_behind(kept, candidates)
    step = Step(context.in_destination(folder), expected=expected, new=kept.content)
    if is_link := bool(checkout and (as_link or chooser.keeps_link(name, checkout))):
        os.symlink(kept.content, link := context.new_folder("link"))
        # The managed root may go to other machines, where only a link within its own checkout would work.
        if not context.chosen_root and checkout != checkout_around(real_path(context.managed.path)):
            context = context._replace(chosen_root=local_root(context.config.roots, context.places))
        step = Step(context.in_destination(folder), check_free(context, folder, name), link)
        line = f"Link {tilde(context.destination.path)}/{folder} to {tilde(kept.content)}."
        parts = [Operation(steps=(step,), lines=(line,))]
    else:
        parts = [_arrival_as_copy(context, name, kept, candidates, step)]
        if checkout:
            line = f"  The copy will not follow your work in {tilde(checkout)}. With --link, it stays a link."
            parts.append(text_part(line))
    trashing = []
    # A link that leads through another of them goes first, so that none is ever left dangling.
    for candidate in sorted(candidates, key=lambda each: len(trace_path(each.path)[1]), reverse=True):
        if candidate in removals:
            kind = "the link " if os.path.islink(candidate.path) else ""
            trashing.append(f"  Move {kind}{tilde(candidate.path)} to the trash.")
            parts.append(Operation("", (removals[candidate],), (trashing[-1],)))
    whole = combine(f"adopt {name}", parts)._replace(names=(name,), adopts=True)
    if kept.place and len(groups) == 1 and not is_link:
        rest = f"into your library, {tilde(context.destination.path)}. The old folders go to the trash"
        first = SkillLine(whole.lines[0]).as_row(Batch("Copy", rest), name, covered=trashing)
        whole = whole._replace(lines=(first, *whole.lines[1:]))
    return screened(context, whole)


def _checkout_behind(kept: _Candidate, candidates: list[_Candidate]) -> str | None:
    """Return the checkout that the copy is a link into, unless that is the home or goes to the trash."""
    trashed = {candidate.place for candidate in candidates if candidate.place}
    if not (kept.place and os.path.islink(kept.path)) or within_any(kept.content, trashed):
        return None
    return checkout_apart_from_home(kept.content)


def _arrival_as_copy(
    context: LibraryContext, name: str, kept: _Candidate, candidates: list[_Candidate], step: Step
) -> Operation:
    """Return the part that copies the kept candidate. Only the managed root has a lock file."""
    folder, paths = os.path.basename(step.place), [candidate.path for candidate in candidates]
    origin = adopted_origin(context, name, kept.content, paths) if context.destination.managed else None
    lines = [f"Copy {tilde(kept.path)} to {tilde(context.destination.path)}/{folder}."]
    if origin:
        later = (
            f"and stays pinned at {origin.origin.ref}"
            if origin.pinned
            else "which `skilld update` will follow"
        )
        lines.append(f"  It came from {origin.origin}, {later}.")
    if origin and kept.has_history:
        where = "goes to the trash with it" if kept.place else "stays behind"
        lines.append(f"  Its .git {where}. Push any commits or branches that you want to keep.")
    return Operation(
        steps=(step._replace(relink=(), without=(COPY_MARKER, *(ORIGIN_RECORDS if origin else ()))),),
        lines=tuple(lines),
        lock_file_entries=((folder, origin),) if origin and is_plain(folder) else (),
    )


def _group_identical(candidates: list[_Candidate]) -> list[list[_Candidate]]:
    """Group the candidates by content.

    A second folder with a git history gets a group of its own, as the two histories may differ.
    """
    groups: dict[tuple[str, str | None], list[_Candidate]] = {}
    for candidate in candidates:
        is_second_history = candidate.has_history and candidate.content != candidates[0].content
        key = digest_at(candidate.content), candidate.content if is_second_history else None
        groups.setdefault(key, []).append(candidate)
    return list(groups.values())


def _with_other_copies(context: LibraryContext, name: str, refusal: SkilldError) -> SkilldError:
    """Add to the refusal of a taken name which of the found copies are the same as the managed skill."""
    source = context.library.managed_source(name)
    if source is None or not context.destination.managed:
        return refusal
    # If the managed skill is only a link to a found one, that is no second copy.
    copies = [each.path for each in _found(context, name) if real_path(each.path) != source.real]
    if not copies:
        return refusal
    digest = digest_at(source.real)
    message = refusal.problem.message
    if same := [tilde(path) for path in copies if digest_at(real_path(path)) == digest]:
        message += f" Identical to it: {join_words(same)}."
    remedy = Remedy("Move the other copies away.", "To adopt one in its place, first", Delete(exactly(name)))
    if context.library.leftover_copies_of(source):
        remedy = Remedy("Compare the copies with it, and keep one", Resolve(exactly(name)))
    return SkilldError(refusal.problem.code, name, message, remedy)


def find_copy(name: str, paths: Collection[str], chosen: str) -> str:
    """Return the one of a skill's copies that the user means by the chosen path. Raise if there is none."""
    for path in paths:
        if real_path(path) == real_path(chosen):
            return path
    remedy = f"Choose {join_words(map(tilde, paths), 'or')}."
    raise SkilldError("not-a-copy", chosen, f"{tilde(chosen)} is not a copy of {name}.", remedy)


def differing_copies(name: str, groups: Sequence[Mapping[str, str]]) -> DifferingCopies:
    """Show how each group of identical copies differs from the first. It has each path's real folder."""
    variants = []
    first_path, first_content = next(iter(groups[0].items()))
    for group in groups:
        path, content = next(iter(group.items()))
        diff = compare_folders(first_content, content, tilde(first_path), tilde(path))
        variants.append(Variant(tuple(group), read_tree(content).modified, tuple(diff)))
    return DifferingCopies(name, tuple(variants))


def adopt_quiet_skills(store: Store) -> None:
    """Adopt each skill that may be, as a command of its own, and wait for those that are still changing."""
    for _ in range(_MOST_WAITS):
        with open_library(store) as context:
            waits = [
                wait for copies in _unmanaged(context.library) if (wait := _try_one(store, context, copies))
            ]
        if not waits:
            return
        time.sleep(min(*waits, 60))


def _try_one(store: Store, context: LibraryContext, copies: Sequence[Found]) -> float:
    """Adopt one skill if it has been quiet for long enough. Otherwise return the seconds that it lacks."""
    with suppress(SkilldError, OSError):  # it stays a found skill, which `status` lists
        # The proposal comes first, as it holds the digests by which a later change is noticed.
        proposal = adopt(context, copies[0].name)
        changed = max(read_tree(each.path).hashed().changed_ns for each in copies) / 1e9
        if (wait := changed + (context.config.adopt_after or 0) - time.time()) > 0:
            return wait
        if with_local_needs(context, proposal) != proposal:  # what it needs is for the user to decide on
            return 0
        # A `.env` that stays behind would go to the trash, and nobody would be told.
        if proposal.steps and not any(worth_naming(step.without) for step in proposal.steps):
            commit(store, proposal._replace(command=f"{proposal.command} (automatic)", is_unasked=True))
    return 0


def _unmanaged(library: Library) -> Iterator[list[Found]]:
    """Yield the copies of each found skill that nobody else manages, and whose name is free."""
    if library.inputs.config.adopt_after is None or library.holds.paths:  # a held root may have the name
        return
    by_name: dict[str, list[Found]] = {}
    for each in library.found:
        by_name.setdefault(each.name.casefold(), []).append(each)
    taken = {
        *library.inputs.machine.not_to_adopt,
        *library.inputs.policy.disabled,
        *library.origins.lock_file_entries,
    }
    for name, copies in by_name.items():
        names = {name, *(os.path.basename(each.path).casefold() for each in copies)}
        is_taken = not taken.isdisjoint(names) or any(
            library.sources.called(each) or library.lost_called(each) for each in names
        )
        if (
            not is_taken
            and _would_be_on(library, copies[0])
            and all(_is_agents_own(library, each) for each in copies)
        ):
            yield copies


def _would_be_on(library: Library, found: Found) -> bool:
    """Tell whether the agents would get the skill once it is adopted. If not, its own agent would lose it."""
    inputs, root = library.inputs, library.inputs.config.roots[0]
    path = f"{root.path}/{found.name}"
    source = Source(name=found.name, link=found.name, root=root, path=path, real=path, parent_folders=())
    alone = library.selectable._replace(sources=Sources([Entry(source, State.EFFECTIVE)]))
    return placement.place(alone, inputs.config, inputs.policy, inputs.machine).of(source).is_everywhere


def _is_agents_own(library: Library, found: Found) -> bool:
    """Tell whether this is a whole skill in a real folder that neither git nor another program manages."""
    parent, name = os.path.split(found.path)
    folder = library.routes.folders[real_path(parent)]
    if (
        folder.role is Role.LEDGER_ONLY
        or folder.extra_targets
        or folder.in_project
        or name.casefold() in folder.reserved
    ):
        return False
    if os.path.islink(found.path) or is_another_installers(found.name, found.path) or is_tracked(found.path):
        return False
    with suppress(OSError, OverLimitError):
        front = read_frontmatter(read_file(f"{found.path}/{SKILL_FILE}", MOST_SKILL_FILE_BYTES))
        return front.shape in (Shape.VALID, Shape.LOOSE)
    return False
