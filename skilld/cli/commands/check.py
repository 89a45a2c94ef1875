"""`skilld check`."""

import argparse

from skilld.cli import output
from skilld.cli.common import changes_json, open_store, print_changes, problems_json, problems_of
from skilld.cli.parser import add_json, subcommand
from skilld.engine.inputs import load_inputs
from skilld.engine.passes import preview
from skilld.problems import any_error
from skilld.text import plural

DESCRIPTION = "Check without changing anything. It exits 1 on a finding."
EXAMPLE = "skilld check links"


def configure(parser: argparse.ArgumentParser) -> None:
    checks = parser.add_subparsers(dest="check", metavar="CHECK", required=True)
    add_json(subcommand(checks, "links", "Check that a pass has nothing to do.", "skilld check links"))


def run(arguments: argparse.Namespace) -> int:
    store = open_store(arguments)
    outcome = preview(load_inputs(store), store)
    problems = problems_of(outcome)
    failed = bool(outcome.changes) or any_error(problems)
    if arguments.json:
        output.json(
            {
                "status": "failed" if failed else "ok",
                "pending": len(outcome.changes),
                "changes": changes_json(outcome.changes),
                "problems": problems_json(problems),
            }
        )
        return int(failed)
    print_changes(outcome.changes, everything=True)
    output.problems(problems)
    right = outcome.wanted - outcome.skipped - sum(1 for change in outcome.changes if change.new)
    pending = f" {plural(len(outcome.changes), 'change')} pending:  skilld sync" if outcome.changes else ""
    output.line(f"Links: {right:,} of {outcome.wanted:,} are right.{pending}")
    return int(failed)
