"""`adopt`: copies skills into a root, and clears the copies out of the agents' folders."""

import os
from collections.abc import Collection, Mapping
from typing import NamedTuple

from skilld.base import trees
from skilld.base.paths import checkout_apart_from_home, real_path, tilde, trace_path, within_any
from skilld.base.problems import Remedy, SkilldError, reason
from skilld.base.requests import Delete, Resolve, exactly
from skilld.base.text import join_words
from skilld.journal.steps import Step, refuse_foreign_folders
from skilld.library.authoring import check_free
from skilld.library.origins import ORIGIN_RECORDS, adopted_origin
from skilld.links.routes import Role
from skilld.links.survey import managed_folder_name
from skilld.operations.drafts import screened
from skilld.operations.operation import (
    DifferingCopies,
    LibraryContext,
    Operation,
    Variant,
    combine,
    failed_part,
    skipped_part,
)
from skilld.skills import COPY_MARKER, SKILL_FILE, Found, Source, State, is_plain
from skilld.skills.tree import compare_folders, digest_at, read_tree


class _Candidate(NamedTuple):
    """One copy of the skill that is being adopted."""

    path: str  # as the user knows it
    content: str  # the real folder to copy
    place: str | None  # its entry in a folder that an agent reads, which goes to the trash

    @property
    def has_history(self) -> bool:
        return os.path.lexists(f"{self.content}/.git")


class Choices(NamedTuple):
    """What the user has decided, by the skill's name."""

    kept: Mapping[str, str] = {}  # the path of the copy to keep, where they differ
    linked: Collection[str] = ()  # those that stay links into their checkouts


_NO_CHOICES = Choices()


def adopt(
    context: LibraryContext, name: str, choices: Choices = _NO_CHOICES, chosen: str | None = None
) -> Operation:
    """Propose to adopt one skill, given by its name or by the name of a found skill's folder.

    If its copies differ, `chosen` is the path of the one to keep.
    """
    found = context.library.found
    names = [entry.source.name for entry in context.sources.called(name)]
    names += (each.name for each in _found(context, name))
    names += (each.name for each in found if os.path.basename(each.path).casefold() == name.casefold())
    if not names:
        raise context.library.unknown_skill_error(name)
    part = _adopt_one(context, names[0], chosen or choices.kept.get(names[0]), names[0] in choices.linked)
    return part._replace(adopts=True)


def adopt_all(context: LibraryContext, choices: Choices) -> Operation:
    """Propose to adopt every found skill, and skip those that cannot be."""
    names: dict[str, str] = {}  # of names that differ only in case, the first
    for found in context.library.found:
        names.setdefault(found.name.casefold(), found.name)
    parts = []
    taken: set[str] = set()
    for name in sorted(names.values()):
        try:
            part = _adopt_one(context, name, choices.kept.get(name), name in choices.linked)
        except SkilldError as refusal:
            part = failed_part(name, refusal)
        except OSError as failure:
            part = skipped_part(name, f"{tilde(failure.filename or name)}: {reason(failure)}.")
        if places := taken.intersection(step.place.casefold() for step in part.steps):
            part = skipped_part(name, f"Another skill needs {tilde(places.pop())} too.")
        taken.update(step.place.casefold() for step in part.steps)
        parts.append(part)
    proposal = combine("adopt --all", parts)._replace(adopts=True)
    return proposal if parts else proposal._replace(lines=("No skills were found outside the roots.",))


def _found(context: LibraryContext, name: str) -> list[Found]:
    """Return the found skills with this name, in any case."""
    return [each for each in context.library.found if each.name.casefold() == name.casefold()]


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


def _adopt_one(context: LibraryContext, name: str, chosen: str | None, as_link: bool) -> Operation:
    """Propose to copy one candidate into the destination, and to trash those in the agents' folders."""
    candidates = _candidates(context, name, chosen)
    folder = managed_folder_name(name, candidates[0].path)
    if folder.startswith(".") or not folder:
        raise SkilldError(
            "bad-name", name, f"{name} has no name that a folder can take.", "Change its `name`."
        )
    for candidate in candidates:
        if candidate.place:
            refuse_foreign_folders(candidate.place)
    try:
        expected = check_free(context, folder, name)
    except SkilldError as refusal:
        raise _with_other_copies(context, name, refusal) from None
    # Of identical copies, keep the one with a git history.
    candidates.sort(key=lambda each: not each.has_history)
    groups = _group_identical(candidates)
    if len(groups) > 1 and not chosen:
        return _ask_to_choose(name, candidates, groups)
    kept = _choose(name, candidates, chosen) if chosen else candidates[0]
    checkout = _checkout_behind(kept, candidates)
    step = Step(context.in_destination(folder), expected=expected, new=kept.content)
    if checkout and as_link:
        arrival = _arrival_as_link(context, kept, step)
    else:
        arrival = _arrival_as_copy(context, name, kept, candidates, step)
    steps, lines = list(arrival.steps), list(arrival.lines)
    if checkout and not as_link:
        lines.append(
            f"  The copy will not follow your work in {tilde(checkout)}. With --link, it stays a link."
        )
    # A link that leads through another of them goes first, so that none is ever left dangling.
    for candidate in sorted(candidates, key=_links_on_the_way, reverse=True):
        if candidate.place:
            steps.append(Step(candidate.place, expected=digest_at(candidate.place), new=None))
            kind = "the link " if os.path.islink(candidate.path) else ""
            lines.append(f"  Move {kind}{tilde(candidate.path)} to the trash.")
    part = arrival._replace(
        command=f"adopt {name}",
        steps=tuple(steps),
        lines=tuple(lines),
        names=(name,),
        forks=((name, checkout),) if checkout and not as_link else (),
    )
    return screened(context, part)


def _checkout_behind(kept: _Candidate, candidates: list[_Candidate]) -> str | None:
    """Return the checkout that the copy is a link into, unless that is the home or goes to the trash."""
    trashed = {candidate.place for candidate in candidates if candidate.place}
    if not (kept.place and os.path.islink(kept.path)) or within_any(kept.content, trashed):
        return None
    return checkout_apart_from_home(kept.content)


def _arrival_as_link(context: LibraryContext, kept: _Candidate, step: Step) -> Operation:
    os.symlink(kept.content, link := context.new_folder("link"))
    shown = f"{tilde(context.destination.path)}/{os.path.basename(step.place)}"
    return Operation("", steps=(step._replace(new=link),), lines=(f"Link {shown} to {tilde(kept.content)}.",))


def _arrival_as_copy(
    context: LibraryContext, name: str, kept: _Candidate, candidates: list[_Candidate], step: Step
) -> Operation:
    """Return the part that copies the kept candidate. Only the managed root has a lock file."""
    folder, paths = os.path.basename(step.place), [candidate.path for candidate in candidates]
    origin = adopted_origin(context, name, kept.content, paths) if context.destination.managed else None
    lines = [f"Copy {tilde(kept.path)} to {tilde(context.destination.path)}/{folder}."]
    if origin:
        lines.append(f"  It came from {origin.origin}, which `skilld update` will follow.")
    if origin and kept.has_history:
        where = "goes to the trash with it" if kept.place else "stays behind"
        lines.append(f"  Its .git {where}. Push any commits or branches that you want to keep.")
    return Operation(
        command="",
        steps=(step._replace(relink=(), without=(COPY_MARKER, *(ORIGIN_RECORDS if origin else ()))),),
        lines=tuple(lines),
        lock_file_entries=((folder, origin),) if origin and is_plain(folder) else (),
    )


def _links_on_the_way(candidate: _Candidate) -> int:
    _, links = trace_path(candidate.path)
    return len(links)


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
    if source in context.library.leftover_copies().values():
        remedy = Remedy("Compare the copies with it, and keep one", Resolve(exactly(name)))
    return SkilldError(refusal.problem.code, name, message, remedy)


def _choose(name: str, candidates: list[_Candidate], chosen: str) -> _Candidate:
    """Return the candidate at the chosen path. Raise if there is none."""
    for candidate in candidates:
        if chosen == candidate.path or real_path(chosen) == candidate.content:
            return candidate
    paths = join_words((tilde(candidate.path) for candidate in candidates), "or")
    raise SkilldError("not-a-copy", chosen, f"{tilde(chosen)} is not a copy of {name}.", f"Choose {paths}.")


def _ask_to_choose(name: str, candidates: list[_Candidate], groups: list[list[_Candidate]]) -> Operation:
    """Return a proposal that skips the skill, and shows how each group differs from the first."""
    base = groups[0][0]
    variants = tuple(
        Variant(
            paths=tuple(each.path for each in group),
            changed=read_tree(group[0].content).modified,
            diff=tuple(
                compare_folders(base.content, group[0].content, tilde(base.path), tilde(group[0].path))
            ),
        )
        for group in groups
    )
    paths = join_words(tilde(candidate.path) for candidate in candidates)
    return Operation(
        command=f"adopt {name}",
        skipped=((name, Remedy(f"Its copies differ: {paths}. Choose one with --from.")),),
        differing_copies=(DifferingCopies(name, variants),),
    )
