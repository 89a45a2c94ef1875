"""`skilld search`."""

import argparse
import sys

from skilld.actions.proposing import open_context
from skilld.cli import output
from skilld.cli.common import open_store
from skilld.cli.parser import add_json
from skilld.cli.proposals import add_timeout
from skilld.cli.terminal import Onlooker
from skilld.library.search import search
from skilld.problems import problems_json
from skilld.requests import Install
from skilld.text import one_line

DESCRIPTION = "Search your own skills and the config's catalogs, by name and description."
EXAMPLE = "skilld search pdf forms"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("words", metavar="WORD", nargs="+", help="all must match")
    parser.add_argument("--local", action="store_true", help="leave the catalogs out")
    add_timeout(parser)
    add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    with open_context(open_store(arguments), Onlooker(arguments)) as context:
        matches, problems = search(context.library, context.fetcher, arguments.words, arguments.local)
    if arguments.json:
        output.json({"results": [match._asdict() for match in matches], "problems": problems_json(problems)})
    elif matches:
        rows = [
            (m.name, m.where if m.local else f"catalog {m.where}", one_line(m.description)) for m in matches
        ]
        output.table(("NAME", "WHERE", "DESCRIPTION"), rows)
        if new := next((match for match in matches if not match.installed), None):
            output.line()
            output.line(f"Install one:  {Install(new.where, (new.name,))}")
    else:
        output.line(
            "Nothing matches.",
            "" if context.library.config.catalogs else " The config has no [[catalogs]] to search.",
        )
    output.problems(problems, sys.stderr)
    return int(bool(problems))
