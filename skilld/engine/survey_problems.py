"""Gathers the problems that the steps of a survey have met, and adds those that no single step can see."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress

from skilld.catalog.losses import SKILL_LOST
from skilld.problems import Problem, Remedy, Shell, error, in_order, warning
from skilld.reconcile.link_problems import copy_incomplete
from skilld.reconcile.survey import Survey
from skilld.reconcile.swap import stranded
from skilld.requests import Adopt, Install, Resolve, Restore, exactly
from skilld.system.paths import LOCK_FILE, tilde
from skilld.text import quote, some_of


def all_problems(survey: Survey, more: Iterable[Problem]) -> tuple[Problem, ...]:
    """Return each problem once, errors first, with the dismissed ones marked."""
    problems = (
        *(problem for scan in survey.scans for problem in scan.problems),
        *survey.holds.problems,
        *_losses(survey),
        *survey.catalog.problems(),
        *survey.layout.problems,
        *_doubted_renames(survey),
        *_with_conflict_remedies(survey),
        *_incomplete_copies(survey),
        *_stranded_files(survey),
        *survey.inputs.config.problems,
        *survey.inputs.policy.problems,
        *_lock_file_problems(survey),
        *_targets_in_other_homes(survey),
        *more,
    )
    return survey.with_dismissals(in_order(problems))


def _losses(survey: Survey) -> Iterator[Problem]:
    """Yield a warning for each lost skill. Where there are several, the first also says how to get all."""
    open_paths = {loss.path for loss in survey.open_losses}
    first = min(open_paths) if len(open_paths) > 1 else None
    for loss in survey.losses:
        problem = warning(SKILL_LOST, loss.path, loss.message, survey.loss_remedy(loss), drift=True)
        if loss.path == first:
            for_all = Remedy(f"Bring back all {len(open_paths):,} lost skills", Restore(lost=True))
            problem = problem._replace(remedy=Remedy(for_all, problem.remedy))
        if loss.confirmed:
            yield problem._replace(dismissed=loss.path not in open_paths)


def _doubted_renames(survey: Survey) -> Iterator[Problem]:
    if survey.inputs.policy.renamed:
        from skilld.catalog.renames import doubts

        yield from doubts(survey.inputs.policy, (entry.source for entry in survey.catalog.entries))


def _with_conflict_remedies(survey: Survey) -> Iterator[Problem]:
    """Yield the plan's problems. A real folder in a link's way gets a command that clears it, if one does."""
    found = {each.path: each for each in survey.found}
    copies = survey.leftover_copies() if survey.plan.problems else {}
    for problem in survey.plan.problems:
        path, remedy = problem.subject, problem.remedy
        if problem.code == "conflict" and not (remedy.requests or os.path.islink(path)):
            if path in found and found[path] in copies:
                resolve = Resolve(exactly(copies[found[path]].name))
                remedy = Remedy("Compare it with the library's, and keep one", resolve)
            elif path in found and survey.can_adopt(found[path].name, path):
                remedy = Remedy("Keep that copy", Adopt(exactly(found[path].name), chosen=tilde(path)))
            elif _is_empty_folder(path):
                remedy = Remedy("It is empty.", "Remove it", Shell(f"rmdir {quote(tilde(path))}"))
        yield problem._replace(remedy=remedy)


def _is_empty_folder(path: str) -> bool:
    with suppress(OSError):
        return not os.listdir(path)
    return False


def _incomplete_copies(survey: Survey) -> Iterator[Problem]:
    if gaps := {path: content.gaps for path, content in survey.copies.contents.items() if content.gaps}:
        sources = {source.path: source for links in survey.layout.links.values() for source in links.values()}
        yield from (copy_incomplete(sources[path], each) for path, each in gaps.items())


def _stranded_files(survey: Survey) -> Iterator[Problem]:
    for listing in survey.listings.values():
        for path in (path for stage in listing.stages for path in stranded(stage)):
            place = f"{listing.folder.path}/{os.path.basename(path)}"
            yield error(
                "stranded",
                path,
                f"{tilde(path)} is yours. It took a link's place during a pass, and was moved aside.",
                f"A pass puts it back as soon as {tilde(place)} is free. Or move it yourself.",
            )


def _lock_file_problems(survey: Survey) -> Iterator[Problem]:
    """Yield that the lock file is not valid, or that the managed root differs from it."""
    lock = survey.lock
    # A file of a newer version may come from another machine, and no link depends on it.
    if lock.failure and lock.failure.code == "lock-invalid":
        yield lock.failure
    missing = [folder for folder in lock.missing if not survey.lost_called(folder)]
    kinds = {"Not installed": missing, "At another version": lock.behind, "No longer in it": lock.dropped}
    if details := " ".join(f"{kind}: {some_of(folders)}." for kind, folders in kinds.items() if folders):
        yield warning(
            "lock-differs",
            f"{survey.scans[0].root.path}/{LOCK_FILE}",
            f"The library differs from its lock file. {details}",
            Remedy("Make it match, and keep your edits", Install()),
        )


def _targets_in_other_homes(survey: Survey) -> Iterator[Problem]:
    for real, folder in survey.routes.folders.items():
        if survey.layout.links[real] and (refusal := survey.inputs.other_homes.refusal(folder.path, real)):
            yield refusal.problem
