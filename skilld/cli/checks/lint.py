"""`skilld check lint`."""

import argparse
from collections.abc import Iterable
from typing import TYPE_CHECKING

from skilld.checks.results import CheckStatus
from skilld.cli import output
from skilld.cli.checks import Report
from skilld.cli.common import survey_any_config
from skilld.cli.output import Style
from skilld.cli.parser import see_all
from skilld.engine.store import Store
from skilld.system.paths import tilde
from skilld.text import plural

if TYPE_CHECKING:
    from skilld.checks.lint.rules import Note

DESCRIPTION = "Check the skills against the Agent Skills rules, and predict what each agent refuses."
EXAMPLE = "skilld check lint"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--strict", action="store_true", help="exit 1 on any note")


def perform(arguments: argparse.Namespace, store: Store) -> Report:
    from skilld.checks.discovery.matrix import lint

    survey = survey_any_config(arguments)
    notes = lint(survey)
    active = [note for note in notes if not note.dismissed]
    summary = f"{plural(len(active), 'note')} on {plural(len(survey.catalog.effective), 'skill')}"
    if refused := len({note.path for note in active if note.agents}):
        summary += f"; some agent will not load {refused:,}"
    if len(active) < len(notes):
        summary += f"; {len(notes) - len(active):,} dismissed"
    if active and arguments.strict:
        status = CheckStatus.FAILED
    else:
        status = CheckStatus.OK if notes or survey.catalog.effective else CheckStatus.SKIPPED
    content = {"findings": [note.to_json() for note in notes]}
    return Report(status, summary, content, lambda: print_notes(notes, see_all(arguments)))


def print_notes(notes: Iterable["Note"], see_all: str | None = None, indent: str = "") -> None:
    """Print the notes that are not dismissed, rule by rule, and first those that make an agent refuse."""

    def show(note: "Note") -> None:
        place = tilde(note.path) + (f":{note.line}" if note.line else "")
        output.line(indent, f"{place}: ", (f"{note.rule}:", Style.WARN), " ", note.message)
        output.line(indent, "  ", note.remedy)

    active = sorted((note for note in notes if not note.dismissed), key=lambda note: not note.agents)
    output.grouped(active, lambda note: note.rule, show, see_all)
