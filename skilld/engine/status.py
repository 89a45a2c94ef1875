"""The answer to "is everything right?", worked out from the disk."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from skilld.catalog import State
from skilld.checks.results import CheckResult
from skilld.config import Root
from skilld.engine.inputs import Accept, load_inputs
from skilld.engine.liveness import Liveness, liveness
from skilld.engine.passes import PASS, is_interrupted
from skilld.engine.results import Results, last_results
from skilld.engine.store import Store
from skilld.engine.survey import Survey, take_survey
from skilld.problems import InputError, Problem, any_error, error, in_order
from skilld.reconcile.plan import Options
from skilld.reconcile.routes import Folder, Role
from skilld.system import locks

DAEMON = "daemon"  # the owner of problems that mean nothing once it has stopped
RECHECK = "recheck"


class RootStatus(NamedTuple):
    root: Root
    available: bool
    counts: Counter[State]


class TargetStatus(NamedTuple):
    folder: Folder
    wanted: int
    linked: int
    resident: int  # skills that live there
    pending: int


class Status(NamedTuple):
    daemon: Liveness
    last_pass: float | None
    survey: Survey | None  # None when there has never been a good config
    problems: tuple[Problem, ...]
    verdicts: tuple[CheckResult, ...]

    @property
    def pending(self) -> int | None:
        return len(self.survey.pending) if self.survey else None

    @property
    def exit_code(self) -> int:
        if self.survey is None or self.survey.inputs.fallback_reasons:
            return InputError.exit_code
        return 3 if not self.daemon.running else int(any_error(self.problems))


def build_status(store: Store) -> Status:
    daemon = liveness(store)
    stored = store.problems.load()
    problems = [*stored.get(DAEMON, ()), *stored.get(RECHECK, ())] if daemon.running else []
    survey = None
    try:
        survey = take_survey(
            load_inputs(store, Accept.LAST_GOOD), store, Options(contested=daemon.record.contested)
        )
    except InputError as doubt:
        problems.append(doubt.problem)
    else:
        # A full disk shows only on writing, so the last pass's word stands while its work is undone.
        waiting = {change.folder.path for change in survey.plan.changes} | {
            f.path for f in survey.plan.folders
        }
        waiting |= {change.path for change in survey.rewrites}
        problems += (
            p for p in stored.get(PASS, ()) if p.code.endswith("-unwritable") and p.subject in waiting
        )
        if is_interrupted(survey.inputs) and not locks.is_held(store.pass_lock):
            message = "A library command was cut off, and is neither finished nor taken back."
            problems.append(
                error("interrupted", survey.inputs.places.trash, message, "Settle it:  skilld sync")
            )
        problems += (*survey.inputs.fallback_reasons, *survey.inputs.warnings, *survey.problems)
    results = last_results(survey, store) if survey else Results()
    problems = [*(survey.with_dismissals(problems) if survey else problems), *results.problems]
    if daemon.hung:
        problems.append(daemon.hung)
    return Status(daemon, store.last_pass_ns() / 1e9 or None, survey, in_order(problems), results.verdicts)


def root_statuses(survey: Survey) -> Iterator[RootStatus]:
    for scan in survey.scans:
        counts = Counter(entry.state for entry in survey.catalog.entries if entry.source.root is scan.root)
        yield RootStatus(scan.root, scan.real not in survey.holds.absent, counts)


def target_statuses(survey: Survey) -> Iterator[TargetStatus]:
    for real, folder in survey.routes.folders.items():
        wanted = survey.layout.links[real]
        changes = [change for change in survey.plan.changes if change.folder.real == real]
        pending = sum(path.rpartition("/")[0] == real for path in survey.pending)
        if folder.role is Role.TARGET or wanted or pending:
            linked = len(wanted) - len(survey.plan.blocked[real]) - sum(1 for change in changes if change.new)
            yield TargetStatus(folder, len(wanted), linked, len(survey.layout.residents[real]), pending)


def link_states(survey: Survey, name: str) -> Iterator[tuple[Folder, str, str]]:
    """Each folder that should have the skill, its path there, and whether it is `linked` or why not."""
    pending = {change.path for change in survey.plan.changes}
    for source in survey.catalog.effective:
        for real, folder in survey.routes.folders.items() if source.is_called(name) else ():
            if survey.layout.links[real].get(source.link) in (
                source,
                survey.contribution.instead.get(source.path) or source,
            ):
                state = "pending" if f"{real}/{source.link}" in pending else "linked"
                yield (
                    folder,
                    f"{folder.path}/{source.link}",
                    survey.plan.blocked[real].get(source.link, state),
                )
            elif source in survey.layout.residents[real]:
                yield folder, source.path, "resident"
