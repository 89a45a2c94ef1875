"""`skilld check lint`."""

import argparse
from collections.abc import Iterable
from typing import TYPE_CHECKING

from skilld.cli import output
from skilld.cli.checks import Report
from skilld.cli.common import look
from skilld.cli.output import Style
from skilld.engine.store import Store
from skilld.engine.verdicts import Result
from skilld.paths import tilde
from skilld.text import plural

if TYPE_CHECKING:
    from skilld.checks.lint import Note

DESCRIPTION = "Check the skills against the Agent Skills rules, and predict what each agent refuses."
EXAMPLE = "skilld check lint"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--strict", action="store_true", help="exit 1 on any note")


def perform(arguments: argparse.Namespace, store: Store) -> Report:
    from skilld.engine.visibility import lint

    survey = look(arguments)
    notes = lint(survey)
    refused = len({note.path for note in notes if note.agents})
    summary = f"{plural(len(notes), 'note')} on {plural(len(survey.catalog.effective), 'skill')}"
    return Report(
        Result.FAILED if notes and arguments.strict else Result.OK,
        summary + (f"; some agent will not load {refused:,}" if refused else ""),
        {"findings": [note.to_json() for note in notes]},
        lambda: print_notes(notes),
    )


def print_notes(notes: Iterable["Note"], indent: str = "") -> None:
    for note in notes:
        place = tilde(note.path) + (f":{note.line}" if note.line else "")
        output.line(indent, f"{place}: ", (f"{note.rule}:", Style.WARN), " ", note.message)
        output.line(indent, "  ", note.remedy)
