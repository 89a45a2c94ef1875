"""Carries out a plan. Nothing else in skilld edits a target."""

import os
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

from skilld.problems import Problem, reason, warning
from skilld.reconcile.contribution import Rewrite
from skilld.reconcile.ledger import Ledger, Links
from skilld.reconcile.plan import Change, Plan, unwritable
from skilld.reconcile.swap import Stage
from skilld.system.files import make_below
from skilld.system.paths import tilde
from skilld.system.statefile import unwritable_file


class Applied(NamedTuple):
    done: tuple[Change, ...]
    ledger: Ledger
    problems: tuple[Problem, ...]
    raced: bool  # somebody changed an entry between the look and the change
    rewritten: tuple[Rewrite, ...]


def intentions(plan: Plan) -> Ledger:
    """The ledger to store before the first change, so that a link is recorded before it is made."""
    return Ledger(plan.kept, _with({}, plan.changes))


def apply(plan: Plan, rewrites: Sequence[Rewrite] = ()) -> Applied:
    done: list[Change] = []
    rewritten, problems = _rewrite_all(rewrites) if rewrites else ([], [])
    raced = len(rewritten) + len(problems) < len(rewrites)
    for folder in plan.folders:
        try:
            if folder.claim:
                make_below(folder.claim.anchor, folder.real)
            else:
                os.makedirs(folder.real, exist_ok=True)
        except OSError as failure:
            problems.append(unwritable(folder, reason(failure), 0))
    failed_folders = {problem.subject for problem in problems}
    for folder, changes in groupby(plan.changes, lambda change: change.folder):
        failures: list[OSError] = []
        with Stage(folder.real) as stage:
            for change in changes:
                try:
                    if _make(change, stage):
                        done.append(change)
                    else:
                        raced = True
                        problems += _case_clash(change)
                except OSError as failure:
                    failures.append(failure)
        if failures and folder.path not in failed_folders:
            problems.append(unwritable(folder, reason(failures[0]), len(failures)))
    return Applied(tuple(done), Ledger(_with(plan.kept, done)), tuple(problems), raced, tuple(rewritten))


def _rewrite_all(rewrites: Iterable[Rewrite]) -> tuple[list[Rewrite], list[Problem]]:
    from skilld.reconcile.rewrite import rewrite

    done, problems = [], []
    for change in rewrites:
        try:
            if rewrite(change):
                done.append(change)
        except OSError as failure:
            problems.append(unwritable_file(change.path, failure))
    return done, problems


def _make(change: Change, stage: Stage) -> bool:
    try:
        if change.old is not None:
            if change.new is None:
                return stage.remove(change.name, change.old)
            return stage.repoint(change.name, change.old, change.new)
        assert change.new is not None
        os.symlink(change.new, change.path)  # which refuses to replace anything
    except (FileExistsError, FileNotFoundError):
        return False
    return True


def _case_clash(change: Change) -> Iterable[Problem]:
    """Where case is ignored, an entry can be in the way that the listing showed under another name."""
    if change.old is None and os.path.lexists(change.path):
        path = f"{change.folder.path}/{change.name}"
        yield warning("conflict", path, f"Something else is in the way of {tilde(path)}.", "Move it away.")


def _with(links: Links, changes: Iterable[Change]) -> Links:
    result = {folder: dict(names) for folder, names in links.items()}
    for change in changes:
        names = result.setdefault(change.folder.real, {})
        if change.new is None:
            names.pop(change.name, None)
        else:
            names[change.name] = change.new
    return {folder: names for folder, names in result.items() if names}
