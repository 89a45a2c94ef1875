"""`skilld list`."""

import argparse
import sys

from skilld.cli import output
from skilld.cli.common import (
    SEE_STATUS,
    entry_json,
    found_json,
    open_store,
    print_found,
    state_of,
    survey_any_config,
)
from skilld.cli.parser import add_json
from skilld.problems import problems_json
from skilld.system.paths import tilde
from skilld.text import one_line

DESCRIPTION = "List every source in the roots, and the skills that were found in the agents' folders."
EXAMPLE = "skilld list --json | jq -r '.skills[] | select(.state == \"shadowed\") | .path'"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--matrix", action="store_true", help="show which agent has which skill")
    add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    survey = survey_any_config(arguments)
    entries = sorted(survey.catalog.entries, key=lambda entry: entry.source.name.casefold())
    # Only those that make the list wrong or short. The rest is for `status`.
    problems = [*survey.holds.problems, *(problem for scan in survey.scans for problem in scan.problems)]
    problems = list(survey.with_dismissals(problems))
    content: dict[str, object] = {}
    if arguments.matrix:
        from skilld.cli.matrix import matrix_json, print_matrix

        if not arguments.json:
            print_matrix(survey, open_store(arguments))
            return 0
        content = matrix_json(survey, open_store(arguments))
    if arguments.json:
        content |= {"skills": [entry_json(entry) for entry in entries], "found": found_json(survey.found)}
        output.json({**content, "problems": problems_json(problems)})
        return 0
    if entries:
        rows = [
            (
                entry.source.name,
                state_of(entry),
                entry.source.root.name,
                "".join(f"[{flaw}] " for flaw in entry.source.warnings) + one_line(entry.source.description),
            )
            for entry in entries
        ]
        output.table(("NAME", "STATE", "ROOT", "DESCRIPTION"), rows)
    else:
        managed = tilde(survey.inputs.config.roots[0].path)
        output.line(
            f"No skills yet. Run `skilld add` or `skilld install`, or put a skill's folder in {managed}."
        )
    print_found(survey)
    output.problems(problems, sys.stderr, SEE_STATUS)
    return 0
