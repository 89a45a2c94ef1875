"""Works out whether everything is right, for `skilld status` and the page."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from skilld.base import locks
from skilld.base.paths import checkout_around
from skilld.base.problems import InputError, Problem, Remedy, any_error, error, in_order
from skilld.base.requests import Sync
from skilld.checks.running import LastResults, all_checks, last_results
from skilld.config import Root
from skilld.config.check_results import CheckResult
from skilld.history.health import GAINS, HISTORY, history_problems, still_recorded
from skilld.links.inputs import Accept, load_inputs
from skilld.links.liveness import DAEMON, Liveness, liveness
from skilld.links.passes import PASS, is_interrupted
from skilld.links.plan import Options
from skilld.links.routes import Folder, Role
from skilld.links.store import Store
from skilld.links.survey import Survey
from skilld.links.surveying import take_survey
from skilld.skills import State

RECHECK = "recheck"  # owns the problems that the daemon's `slim recheck` finds


class RootStatus(NamedTuple):
    root: Root
    available: bool
    counts: Counter[State]

    def behind(self) -> int | None:
        """Return how many fetched commits the root's checkout lacks, or None if it follows no branch."""
        if not (self.available and os.path.isdir(self.root.path)):
            return None
        if not checkout_around(os.path.realpath(self.root.path)):
            return None
        from skilld.base.git.commands import commits_behind  # it imports subprocess, which is slow

        return commits_behind(self.root.path)


class TargetStatus(NamedTuple):
    folder: Folder
    wanted: int
    linked: int
    resident: int  # skills that live there
    pending: int


class CheckState(NamedTuple):
    """The last results of one check that the daemon runs."""

    results: Sequence[CheckResult]
    without_result: str  # why there is none, if there is more to say


class LinkState(NamedTuple):
    """One folder that should have a skill."""

    folder: Folder
    path: str  # the skill's path there
    state: str  # `linked`, `resident`, `pending`, or the code of the problem that blocks the link

    @property
    def state_text(self) -> str:
        """The state, in the word that a report for a person has."""
        return "copied" if self.state == "linked" and self.folder.copies else self.state


class Status(NamedTuple):
    daemon: Liveness
    last_pass: float | None
    survey: Survey | None  # None when there has never been a good config
    problems: tuple[Problem, ...]
    checks: Mapping[str, CheckState]  # by name

    @property
    def pending(self) -> int | None:
        return len(self.survey.pending) if self.survey else None

    @property
    def exit_code(self) -> int:
        if self.survey is None or self.survey.inputs.fallback_reasons:
            return InputError.exit_code
        return int(any_error(self.problems)) if self.daemon.running else 3


def build_status(store: Store) -> Status:
    """Work out whether everything is right, from the disk and the stored results. It writes nothing."""
    daemon = liveness(store)
    problems = [*store.problems.of(DAEMON), *store.problems.of(RECHECK)] if daemon.running else []
    survey, last = None, LastResults()
    try:
        inputs = load_inputs(store, Accept.LAST_GOOD)
        survey = take_survey(inputs, store, Options(contested=daemon.record.contested))
    except InputError as failure:
        problems.append(failure.problem)
    else:
        problems += (*_unfinished_work(survey, store), *inputs.fallback_reasons, *inputs.warnings)
        problems += history_problems(store, survey, store.problems.of(HISTORY))
        problems += still_recorded(survey, store.problems.of(GAINS))
        problems += _suggestion_problems(survey, store)
        last = last_results(survey, store)
        problems = [*survey.with_dismissals(problems), *survey.problems, *last.problems]
    if daemon.hung:
        problems.append(daemon.hung)
    checks = {
        name: CheckState(
            results=[result for result in last.results if result.check == name],
            without_result=check.without_result(survey.inputs) if survey else "",
        )
        for name, check in all_checks().items()
        if check.schedule
    }
    last_pass = store.last_pass_ns() / 1e9 or None
    return Status(
        daemon=daemon, last_pass=last_pass, survey=survey, problems=in_order(problems), checks=checks
    )


def _suggestion_problems(survey: Survey, store: Store) -> Iterator[Problem]:
    if survey.inputs.machine.suggesting or survey.inputs.policy.on_demand:
        from skilld.suggest import hooks, reach  # most homes save these imports

        yield from (*hooks.hook_problems(survey, survey.inputs.agents), *reach.unreachable(survey))
        yield from store.problems.of(hooks.SUGGEST) if survey.inputs.machine.suggesting else ()


def _unfinished_work(survey: Survey, store: Store) -> Iterator[Problem]:
    """Yield the problems that only an attempt to write can show, for as long as that work is not done."""
    undone = {change.folder.path for change in survey.plan.changes}
    undone |= {folder.path for folder in survey.plan.folders} | {change.path for change in survey.rewrites}
    for problem in store.problems.of(PASS):
        if problem.code.endswith("-unwritable") and problem.subject in undone:
            yield problem
    if is_interrupted(survey.inputs) and not locks.is_held(store.pass_lock):
        message = "A library command was cut off, and is neither finished nor taken back."
        yield error(
            "interrupted", survey.inputs.places.trash, message, Remedy("Finish it or take it back", Sync())
        )


def root_statuses(survey: Survey) -> Iterator[RootStatus]:
    for scan in (each for each in survey.scans if not each.root.plugin):
        counts = Counter(entry.state for entry in survey.sources.entries if entry.source.root is scan.root)
        yield RootStatus(scan.root, available=scan.real not in survey.holds.absent, counts=counts)


def target_statuses(survey: Survey) -> Iterator[TargetStatus]:
    """Yield the counts of each target, and of any other folder that has or needs a link of skilld's."""
    pending = Counter(path.rpartition("/")[0] for path in survey.pending)
    to_make = Counter(change.folder.real for change in survey.plan.changes if change.new)
    for real, folder in survey.routes.folders.items():
        wanted = len(survey.layout.links[real])
        if folder.role is Role.TARGET or wanted or pending[real]:
            yield TargetStatus(
                folder=folder,
                wanted=wanted,
                linked=wanted - len(survey.plan.blocked[real]) - to_make[real],
                resident=len(survey.layout.residents[real]),
                pending=pending[real],
            )


def link_states(survey: Survey, name: str) -> Iterator[LinkState]:
    """Yield each folder that should have the skill of this name, and whether it does."""
    pending = {change.path for change in survey.plan.changes}
    for source in (entry.source for entry in survey.sources.called(name) if entry.state is State.EFFECTIVE):
        shell = survey.contribution.shells.get(source.path)
        for real, folder in survey.routes.folders.items():
            if survey.layout.links[real].get(source.link) in (source, shell or source):
                state = "pending" if f"{real}/{source.link}" in pending else "linked"
                yield LinkState(
                    folder, f"{folder.path}/{source.link}", survey.plan.blocked[real].get(source.link, state)
                )
            elif source in survey.layout.residents[real]:
                yield LinkState(folder, source.path, "resident")
