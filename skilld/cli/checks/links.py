"""`skilld check links`."""

import argparse

from skilld.cli import output
from skilld.cli.checks import Report
from skilld.cli.common import changes_json, print_changes, problems_json, problems_of
from skilld.engine.inputs import load_inputs
from skilld.engine.passes import preview
from skilld.engine.store import Store
from skilld.engine.verdicts import Result
from skilld.problems import any_error
from skilld.text import plural

DESCRIPTION = "Check that a pass has nothing to do."
EXAMPLE = "skilld check links"


def configure(parser: argparse.ArgumentParser) -> None:
    """It has no flags of its own."""


def perform(arguments: argparse.Namespace, store: Store) -> Report:
    outcome = preview(load_inputs(store), store)
    problems = problems_of(outcome)
    right = outcome.wanted - outcome.skipped - sum(1 for change in outcome.changes if change.new)
    pending = f"; {plural(len(outcome.changes), 'change')} pending:  skilld sync" if outcome.changes else ""

    def show() -> None:
        print_changes(outcome.changes, everything=True)
        output.problems(problems)

    return Report(
        Result.FAILED if outcome.changes or any_error(problems) else Result.OK,
        f"{right:,} of {outcome.wanted:,} are right{pending}",
        {
            "pending": len(outcome.changes),
            "changes": changes_json(outcome.changes),
            "problems": problems_json(problems),
        },
        show,
    )
