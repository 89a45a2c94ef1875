"""`skilld workspace worktree`."""

import argparse
import sys
from contextlib import redirect_stdout

from skilld.actions.workspace import commands
from skilld.actions.workspace.checkouts import require_layout, top_around
from skilld.cli import output
from skilld.cli.common import open_store
from skilld.cli.passes import print_changes
from skilld.cli.workspace import add_checkout, print_problems, print_run, problems_in, run_json
from skilld.problems import any_error, problems_json
from skilld.reconcile.describe import rewrites_json

DESCRIPTION = """Make a sibling worktree that inherits the checkout's context, skills and local settings.
It prints only the path. Running it again repairs the worktree."""
EXAMPLE = "skilld workspace worktree fix/login"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("branch", metavar="BRANCH", help="a new one starts from the trunk")
    add_checkout(parser)


def run(arguments: argparse.Namespace) -> int:
    store = open_store(arguments)
    top = require_layout(top_around(store, arguments.checkout))
    path, is_new, links, runs = commands.worktree(store, top, arguments.branch)
    problems = problems_in(runs)
    if arguments.json:
        content = {"path": path, "created": is_new, "files": rewrites_json(links)}
        output.json({**content, "agents": list(map(run_json, runs)), "problems": problems_json(problems)})
    else:
        with redirect_stdout(sys.stderr):
            print_changes((), links)
            for each in runs:
                print_run(each)
        print_problems(problems)
        output.line(path)
    return int(any_error(problems))
