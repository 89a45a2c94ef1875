"""`skilld export`."""

import argparse
import sys

from skilld.actions.export import export
from skilld.catalog.private_files import behind_lines
from skilld.cli import output
from skilld.cli.common import add_selectors, survey_any_config
from skilld.cli.parser import add_json, add_verbose, see_all
from skilld.problems import InputError, Remedy, any_error, in_order, problems_json
from skilld.requests import Command
from skilld.system.paths import absolute, tilde

DESCRIPTION = """Write skills as plain folders, for an image build, or as one zip file each, for an
app that takes an upload. An export does not follow the library, and never replaces anything."""
EXAMPLE = """skilld export pdf --zip
skilld export set:backend --to build/skills
skilld export '*' --to backup"""


def configure(parser: argparse.ArgumentParser) -> None:
    add_selectors(parser, nargs="+")
    parser.add_argument("--zip", action="store_true", help="write NAME.zip for each skill")
    parser.add_argument(
        "--to", metavar="DIR", help="the folder to write to (with --zip, by default this one)"
    )
    add_verbose(parser)
    add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    if arguments.to == "":
        raise InputError(
            "usage", "export", "--to needs the name of a folder.", Remedy("See", Command("export --help"))
        )
    if not (arguments.zip or arguments.to):
        raise InputError(
            "usage", "export", "export needs --zip or --to DIR.", Remedy("See", Command("export --help"))
        )
    folder = absolute(arguments.to or ".")
    result = export(survey_any_config(arguments), arguments.name, folder, as_zip=arguments.zip)
    problems = in_order(result.problems)
    if arguments.json:
        output.json(
            {"skills": [each._asdict() for each in result.skills], "problems": problems_json(problems)}
        )
    else:
        for each in result.skills:
            output.line(
                f"Wrote {tilde(each.path)}." if each.changed else f"{tilde(each.path)} is up to date."
            )
            for line in behind_lines(each.left_behind):
                output.line(f"  {line}")
        output.problems(problems, sys.stderr, see_all(arguments))
    return int(any_error(problems))
