"""`adopt`: copies skills into the managed root, and clears the copies out of the agents' folders."""

import os
from collections.abc import Mapping
from typing import NamedTuple

from skilld.catalog import SKILL_FILE, Found, State
from skilld.library import trees
from skilld.library.authoring import check_free, shadowing
from skilld.library.proposal import DifferingCopies, LibraryContext, Proposal, Variant, combine
from skilld.library.transaction import Step, refuse_foreign_folders
from skilld.problems import SkilldError, reason
from skilld.reconcile.routes import Role
from skilld.reconcile.survey import managed_folder_name
from skilld.system.paths import tilde, trace_path
from skilld.text import command_line, join_words


class _Candidate(NamedTuple):
    path: str  # as the user knows it
    content: str  # the real folder to copy
    place: str | None  # its entry in a folder that an agent reads, which has to go


def adopt(context: LibraryContext, name: str, chosen: str | None = None) -> Proposal:
    """`chosen` is the path of the copy to keep, where they differ."""
    fold = name.casefold()
    by_folder = [each.name for each in context.survey.found if os.path.basename(each.path).casefold() == fold]
    known = [
        *(entry.source.name for entry in context.catalog.called(name)),
        *(each.name for each in _found(context, name)),
    ]
    if not (known or by_folder):
        raise context.survey.unknown(name)
    return _one(context, (known or by_folder)[0], chosen)


def adopt_all(context: LibraryContext, chosen: Mapping[str, str]) -> Proposal:
    parts = []
    taken: set[str] = set()
    for name in sorted({each.name.casefold(): each.name for each in reversed(context.survey.found)}.values()):
        try:
            part = _one(context, name, chosen.get(name))
        except SkilldError as refusal:
            part = Proposal("", skipped=((name, refusal.problem.message),))
        except OSError as failure:
            part = Proposal("", skipped=((name, f"{tilde(failure.filename or name)}: {reason(failure)}."),))
        if places := taken.intersection(step.place.casefold() for step in part.steps):
            part = Proposal("", skipped=((name, f"Another skill needs {tilde(places.pop())} too."),))
        taken.update(step.place.casefold() for step in part.steps)
        parts.append(part)
    proposal = combine("adopt --all", parts)
    return proposal if parts else proposal._replace(lines=("No skills were found outside the roots.",))


def _found(context: LibraryContext, name: str) -> list[Found]:
    return [each for each in context.survey.found if each.name.casefold() == name.casefold()]


def _candidates(context: LibraryContext, name: str) -> list[_Candidate]:
    candidates = []
    entries = context.catalog.called(name)
    first = next(
        (entry for entry in entries if entry.state is State.EFFECTIVE), entries[0] if entries else None
    )
    for entry in entries:
        source, place = entry.source, context.real_place(entry.source)
        read = any(
            context.survey.routes.folders[seat].role > Role.LEDGER_ONLY
            for seat in source.parent_folders[:2]
            if seat in context.survey.routes.folders
        )
        if not source.linkable:  # it lies directly in a root, beside other skills
            os.mkdir(lone := context.new_folder("skill"))
            trees.copy(os.path.realpath(source.file), f"{lone}/{SKILL_FILE}")
        if entry is first or read:
            candidates.append(
                _Candidate(
                    source.path,
                    source.real if source.linkable else lone,
                    place if read and not source.root.shared else None,
                )
            )
    for each in _found(context, name):
        folder, entry_name = os.path.split(each.path)
        candidates.append(
            _Candidate(each.path, os.path.realpath(each.path), f"{os.path.realpath(folder)}/{entry_name}")
        )
    return candidates


def _one(context: LibraryContext, name: str, chosen: str | None) -> Proposal:
    candidates = _candidates(context, name)
    folder = managed_folder_name(name, candidates[0].path)
    if folder.startswith(".") or not folder:
        raise SkilldError(
            "bad-name", name, f"{name} has no name that a folder can take.", "Change its `name`."
        )
    for place in filter(None, (each.place for each in candidates)):
        refuse_foreign_folders(place)
    try:
        vacancy = check_free(context, folder, name)
    except SkilldError as refusal:
        raise _with_other_copies(context, name, refusal) from None
    # Of identical copies, keep the one with a history.
    candidates.sort(key=lambda each: not os.path.lexists(f"{each.content}/.git"))
    groups: dict[str, list[_Candidate]] = {}
    for candidate in candidates:
        second_history = candidate.content != candidates[0].content and os.path.lexists(
            f"{candidate.content}/.git"
        )
        groups.setdefault(trees.digest(candidate.content) + candidate.content * second_history, []).append(
            candidate
        )
    kept = _choose(name, candidates, chosen) if chosen else candidates[0] if len(groups) == 1 else None
    if kept is None:
        paths = join_words(tilde(candidate.path) for candidate in candidates)
        skipped = (name, f"Its copies differ: {paths}. Choose one with --from.")
        return Proposal(
            f"adopt {name}", skipped=(skipped,), differing_copies=(_dilemma(name, list(groups.values())),)
        )
    # A link that leads through another of them goes first, so that none is ever left dangling.
    going = sorted(
        (each for each in candidates if each.place), key=lambda each: -len(trace_path(each.path)[1])
    )
    return Proposal(
        f"adopt {name}",
        (
            Step(context.in_managed(folder), vacancy, kept.content, relink=()),
            *(Step(each.place, trees.digest(each.place), None) for each in going if each.place),
        ),
        (
            f"Copy {tilde(kept.path)} to {tilde(context.managed.path)}/{folder}.",
            *(
                f"  Move {'the link ' * os.path.islink(each.path)}{tilde(each.path)} to the trash."
                for each in going
            ),
            *(() if all(each.place for each in candidates) else shadowing(context, name)),
        ),
        names=(name,),
    )


def _with_other_copies(context: LibraryContext, name: str, refusal: SkilldError) -> SkilldError:
    """Add to the refusal of a taken name which of the found copies are the same as the managed skill."""
    source = context.survey.managed_source(name)
    # One that the managed skill is only a link to is no second copy.
    copies = [
        each.path for each in _found(context, name) if source and os.path.realpath(each.path) != source.real
    ]
    if source and copies:
        digest = trees.digest(source.real)
        same = [tilde(path) for path in copies if trees.digest(os.path.realpath(path)) == digest]
        message = refusal.problem.message
        message += f" Identical to it: {join_words(same)}." if same else ""
        remedy = (
            f"Move the other copies away. To adopt one in its place, first:  {command_line('delete', name)}"
        )
        return SkilldError(refusal.problem.code, name, message, remedy)
    return refusal


def _choose(name: str, candidates: list[_Candidate], chosen: str) -> _Candidate:
    for candidate in candidates:
        if chosen == candidate.path or os.path.realpath(chosen) == candidate.content:
            return candidate
    paths = join_words((tilde(candidate.path) for candidate in candidates), "or")
    raise SkilldError("not-a-copy", chosen, f"{tilde(chosen)} is not a copy of {name}.", f"Choose {paths}.")


def _dilemma(name: str, groups: list[list[_Candidate]]) -> DifferingCopies:
    base = groups[0][0]
    return DifferingCopies(
        name,
        tuple(
            Variant(
                tuple(each.path for each in group),
                max(status.st_mtime for _, status in trees.entries(group[0].content)),
                tuple(trees.compare(base.content, group[0].content, tilde(base.path), tilde(group[0].path))),
            )
            for group in groups
        ),
    )
