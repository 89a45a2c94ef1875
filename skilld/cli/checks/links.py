"""`skilld check links`."""

import argparse

from skilld.checks.results import CheckStatus
from skilld.cli import output
from skilld.cli.checks import Report
from skilld.cli.common import (
    changes_json,
    print_changes,
    print_rewrites,
    problems_json,
    problems_of,
    rewrites_json,
)
from skilld.cli.parser import see_all
from skilld.engine.inputs import load_inputs
from skilld.engine.passes import preview
from skilld.engine.store import Store
from skilld.problems import any_error
from skilld.text import plural

DESCRIPTION = "Check that a pass has nothing to do."
EXAMPLE = "skilld check links"


def configure(parser: argparse.ArgumentParser) -> None:
    """It has no flags of its own."""


def perform(arguments: argparse.Namespace, store: Store) -> Report:
    outcome = preview(load_inputs(store), store)
    waiting = len(outcome.survey.pending)
    problems = problems_of(outcome)
    right = outcome.wanted - outcome.skipped - sum(1 for change in outcome.changes if change.new)
    pending = f"; {plural(waiting, 'change')} pending:  skilld sync" if waiting else ""

    def show() -> None:
        print_changes(outcome.changes, see_all(arguments))
        print_rewrites(outcome.rewrites)
        output.problems(problems, see_all=see_all(arguments))

    return Report(
        CheckStatus.FAILED if waiting or any_error(problems) else CheckStatus.OK,
        f"{right:,} of {outcome.wanted:,} are right{pending}",
        {
            "pending": waiting,
            "files": rewrites_json(outcome.rewrites),
            "changes": changes_json(outcome.changes),
            "problems": problems_json(problems),
        },
        show,
    )
