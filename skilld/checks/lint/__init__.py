"""The check `lint`: which skills break the Agent Skills rules, and which will an agent refuse?"""

import argparse
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from skilld.base.text import plural
from skilld.checks.model import Check, CheckRun, Report
from skilld.config.check_results import CheckStatus

if TYPE_CHECKING:
    from skilld.checks.lint.rules import Note


def _configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--strict", action="store_true", help="exit 1 on any note")


def _run(request: CheckRun) -> Report:
    # Imported here, as `status` and the daemon import every check and never lint.
    from skilld.checks.lint.library import lint

    survey = request.survey()
    return report_on(lint(survey), len(survey.sources.effective), lambda _: request.options.strict)


def report_on(notes: Sequence["Note"], skills: int, fails: Callable[["Note"], bool]) -> Report:
    """Return the report of these notes on so many skills."""
    from skilld.checks.lint.rules import note_groups

    active = [note for note in notes if not note.dismissed]
    summary = f"{plural(len(active), 'note')} on {plural(skills, 'skill')}"
    if refused := len({note.path for note in active if note.agents}):
        summary += f"; some agent will not load {refused:,}"
    if len(active) < len(notes):
        summary += f"; {len(notes) - len(active):,} dismissed"
    if any(map(fails, active)):
        status = CheckStatus.FAILED
    elif notes or skills:
        status = CheckStatus.OK
    else:
        status = CheckStatus.SKIPPED
    return Report(
        status=status,
        summary=summary,
        content={"findings": [note.to_json() for note in notes]},
        groups=note_groups(notes),
    )


CHECK = Check(
    name="lint",
    description="Check the skills against the Agent Skills rules, and predict what each agent refuses.",
    example="skilld check lint",
    run=_run,
    order=20,
    configure=_configure,
    takes_any_config=lambda _: True,
)
