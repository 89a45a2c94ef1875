"""`skilld workspace worktree`: makes a wired worktree, and prints its path."""

import argparse
import sys
from contextlib import redirect_stdout

from skilld.actions.workspace.checkouts import find_top, require_team_checkout
from skilld.actions.workspace.run import problems_in
from skilld.actions.workspace.worktree import set_up_worktree
from skilld.cli import output
from skilld.cli.common import open_store
from skilld.cli.passes import print_changes
from skilld.cli.workspace import add_checkout_argument, print_problems, print_run, run_json
from skilld.problems import any_error, problems_json
from skilld.reconcile.describe import rewrites_json

DESCRIPTION = """Make a sibling worktree that inherits the checkout's context, skills and local settings.
It prints only the path. Running it again repairs the worktree."""
EXAMPLE = "skilld workspace worktree fix/login"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("branch", metavar="BRANCH", help="its branch; a new one starts from the trunk")
    add_checkout_argument(parser)


def run(arguments: argparse.Namespace) -> int:
    store = open_store(arguments)
    top = require_team_checkout(find_top(store, arguments.checkout))
    path, is_new, links, runs = set_up_worktree(store, top, arguments.branch)
    problems = problems_in(runs)
    if arguments.json:
        content = {"path": path, "created": is_new, "files": rewrites_json(links)}
        output.json({**content, "agents": list(map(run_json, runs)), "problems": problems_json(problems)})
    else:
        # Only the path goes to standard output, so that `cd "$(...)"` works.
        with redirect_stdout(sys.stderr):
            print_changes((), links)
            for each in runs:
                print_run(each)
        print_problems(problems)
        output.line(path)
    return int(any_error(problems))
