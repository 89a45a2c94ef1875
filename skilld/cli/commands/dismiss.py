"""`skilld dismiss`."""

import argparse
import sys

from skilld.actions import dismiss as dismissing
from skilld.catalog.dismissals import CAPABILITY_GAINED
from skilld.cli import output
from skilld.cli.common import add_selectors, open_store, request_of
from skilld.cli.parser import add_json, complete_with
from skilld.config.policy import Policy
from skilld.engine.inputs import load_inputs
from skilld.problems import InputError, Remedy, SkilldError
from skilld.requests import Command, Dismiss
from skilld.text import some_of

DESCRIPTION = """Silence a warning or a lint rule, for one skill or for all.
The error `not-loaded` can be silenced too, for one skill at a time.
For `capability-gained` it covers the gains that are reported now, and no later one.
The choice is kept in policy.json. JSON output still has the item, with `dismissed: true`."""
EXAMPLE = """skilld dismiss frontmatter pdf
skilld dismiss long-file
skilld dismiss --undo long-file"""


def configure(parser: argparse.ArgumentParser) -> None:
    code = parser.add_argument("code", metavar="CODE", nargs="?", help="the word that starts the warning")
    complete_with(code, lambda **_: list(dismissing.CODES))
    add_selectors(parser, nargs="*")
    replacements = parser.add_mutually_exclusive_group()
    replacements.add_argument("--list", action="store_true", help="show what is dismissed")
    replacements.add_argument("--undo", action="store_true", help="report it again")
    add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    code, names, store = arguments.code, arguments.name, open_store(arguments)
    if bool(code) == arguments.list or "" in names:
        message = "dismiss takes either a CODE, with or without a NAME, or --list."
        raise InputError("usage", "dismiss", message, Remedy("See the codes", Command("status")))
    request = request_of(Dismiss, arguments)
    failures: list[SkilldError] = []
    if arguments.list:
        changed, policy = False, load_inputs(store).policy
    else:
        change, names, failures = dismissing.change_dismissals(store, request)
        changed, policy = change.changed, change.outcome.survey.inputs.policy
    what = f"{code} for {some_of(names, 12) or 'every skill'}"
    if arguments.json:
        output.json({"changed": changed, "dismissed": [each.to_json() for each in sorted(policy.dismissed)]})
    elif arguments.list:
        _print_list(policy)
    elif arguments.undo:
        output.line(f"{what} is no longer dismissed.")
    else:
        back = request._replace(undo=True)
        state = "is dismissed" if changed else "was dismissed already"
        limit = ", for what was gained so far" if code == CAPABILITY_GAINED else ""
        output.line(f"{what} {state}{limit}. To take that back:  {back}")
    output.problems([failure.problem for failure in failures], sys.stderr)
    return int(bool(failures))


def _print_list(policy: Policy) -> None:
    if policy.dismissed:
        output.columns(
            [("CODE", "SKILL"), *((code, name or "(all)") for code, name in sorted(policy.dismissed))]
        )
    else:
        output.line("Nothing is dismissed.")
