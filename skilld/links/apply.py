"""Carries out a plan: creates its folders, changes its links and copies, and rewrites files in checkouts."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import groupby
from typing import NamedTuple

from skilld.base.files import make_below
from skilld.base.paths import tilde
from skilld.base.problems import Problem, SkilldError, reason, warning
from skilld.base.statefile import unwritable_file
from skilld.links.contribution import Rewrite
from skilld.links.copies import NewCopy
from skilld.links.ledger import Ledger, Links
from skilld.links.link_problems import copy_failed, target_unwritable
from skilld.links.plan import Change, Plan
from skilld.links.routes import Folder
from skilld.links.swap import Stage


class Applied(NamedTuple):
    """What was really done of a plan."""

    done: tuple[Change, ...]
    ledger: Ledger  # the one to store now
    problems: tuple[Problem, ...]
    raced: bool  # whether somebody changed an entry between the plan and the change
    rewritten: tuple[Rewrite, ...]


def ledger_before_changes(plan: Plan) -> Ledger:
    """Return the ledger to store before the first change, so that a link is recorded before it is made."""
    return Ledger(plan.kept, _after_changes({}, plan.changes))


def reserve_stages(plan: Plan, changes: Iterable[Change]) -> dict[str, Stage]:
    """Return a reserved staging folder for the target of each of these changes, by its real path."""
    _create_folders(plan.folders)
    stages = {change.folder.real: Stage(change.folder.real) for change in changes}
    for real, stage in list(stages.items()):
        try:
            stage.reserve()
        except (OSError, SkilldError):  # `apply` meets the same failure, and reports it
            del stages[real]
    return stages


def draft_copies(changes: Iterable[Change], stages: Mapping[str, Stage]) -> None:
    """Write the copies of these changes into the reserved staging folders. That needs no lock."""
    for change in changes:
        if change.new and change.new_content and change.folder.real in stages and not _busy_copy(change):
            with suppress(OSError):  # `apply` tries again, and reports it
                stages[change.folder.real].draft(change.name, NewCopy(change.new, change.new_content))


def apply(plan: Plan, rewrites: Sequence[Rewrite] = (), reserved: Mapping[str, Stage] = {}) -> Applied:
    """Make the rewrites and the plan's changes. One that fails does not stop the others."""
    rewritten, problems = _rewrite_all(rewrites)
    raced = len(rewritten) + len(problems) < len(rewrites)
    problems += _create_folders(plan.folders)
    failed_folders = {problem.subject for problem in problems}
    done: list[Change] = []
    for folder, changes in groupby(plan.changes, lambda change: change.folder):
        failures: list[OSError] = []
        with reserved.get(folder.real) or Stage(folder.real) as stage:
            for change in changes:
                try:
                    if busy := _busy_copy(change):
                        problems.append(busy)
                    elif _change_entry(change, stage):
                        done.append(change)
                    else:
                        raced = True
                        problems += _case_conflict(change)
                except OSError as failure:
                    if change.new_content or change.old_marker:
                        problems.append(copy_failed(folder, change.name, reason(failure)))
                    else:
                        failures.append(failure)
        if failures and folder.path not in failed_folders:
            problems.append(target_unwritable(folder, reason(failures[0]), len(failures)))
    return Applied(
        done=tuple(done),
        ledger=Ledger(_after_changes(plan.kept, done)),
        problems=tuple(problems),
        raced=raced,
        rewritten=tuple(rewritten),
    )


def _rewrite_all(rewrites: Sequence[Rewrite]) -> tuple[list[Rewrite], list[Problem]]:
    """Make the rewrites. Return those that were made, and a problem for each that failed."""
    if not rewrites:
        return [], []
    from skilld.links.rewrite import rewrite  # late, because it loads hashlib

    done, problems = [], []
    for change in rewrites:
        try:
            if rewrite(change):
                done.append(change)
        except OSError as failure:
            problems.append(unwritable_file(change.path, failure))
    return done, problems


def _create_folders(folders: Iterable[Folder]) -> list[Problem]:
    """Create the folders, and return a problem for each that cannot be created."""
    problems = []
    for folder in folders:
        try:
            if folder.checkout_folder:
                make_below(folder.checkout_folder.anchor, folder.real)
            else:
                os.makedirs(folder.real, exist_ok=True)
        except OSError as failure:
            problems.append(target_unwritable(folder, reason(failure), 0))
    return problems


def _busy_copy(change: Change) -> Problem | None:
    """Return a problem if a program is writing to the copy, which must then not even be moved aside."""
    if not change.old_marker:
        return None
    from skilld.links.copies.hashing import file_being_written

    file = file_being_written(change.path)
    return copy_failed(change.folder, change.name, f"a program has {file} open for writing") if file else None


def _change_entry(change: Change, stage: Stage) -> bool:
    """Make one change. Return False if the entry is no longer what the plan saw."""
    old = change.old_marker or change.old
    new = NewCopy(change.new, change.new_content) if change.new and change.new_content else change.new
    try:
        if old is not None:
            return stage.remove(change.name, old) if new is None else stage.repoint(change.name, old, new)
        assert new is not None
        stage.create(change.name, new)
    except (FileExistsError, FileNotFoundError):
        return False
    return True


def _case_conflict(change: Change) -> Iterable[Problem]:
    """Yield a conflict if a link could not be created because its name is taken.

    Where the file system ignores case, the plan can have seen that entry under another name.
    """
    if change.old is None and os.path.lexists(change.path):
        path = f"{change.folder.path}/{change.name}"
        yield warning("conflict", path, f"Something else is in the way of {tilde(path)}.", "Move it away.")


def _after_changes(links: Links, changes: Iterable[Change]) -> Links:
    """Return the links as they are once the changes are made."""
    result = {folder: dict(names) for folder, names in links.items()}
    for change in changes:
        names = result.setdefault(change.folder.real, {})
        if change.new is None:
            names.pop(change.name, None)
        else:
            names[change.name] = change.new
    return {folder: names for folder, names in result.items() if names}
