"""The check `lint`: which skills break the Agent Skills rules, and which will an agent refuse?"""

import argparse

from skilld.base.text import plural
from skilld.checks.model import Check, CheckRun, Report
from skilld.config.check_results import CheckStatus


def _configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--strict", action="store_true", help="exit 1 on any note")


def _run(request: CheckRun) -> Report:
    # Imported here, as `status` and the daemon import every check and never lint.
    from skilld.checks.lint.library import lint
    from skilld.checks.lint.rules import note_groups

    survey = request.survey()
    notes = lint(survey)
    active = [note for note in notes if not note.dismissed]
    summary = f"{plural(len(active), 'note')} on {plural(len(survey.sources.effective), 'skill')}"
    if refused := len({note.path for note in active if note.agents}):
        summary += f"; some agent will not load {refused:,}"
    if len(active) < len(notes):
        summary += f"; {len(notes) - len(active):,} dismissed"
    if active and request.options.strict:
        status = CheckStatus.FAILED
    elif notes or survey.sources.effective:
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
