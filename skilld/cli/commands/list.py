"""`skilld list`."""

import argparse
import sys
from collections.abc import Sequence

from skilld.catalog import Entry
from skilld.cli import output, terms
from skilld.cli.common import open_store, survey_any_config
from skilld.cli.parser import add_json
from skilld.cli.passes import SEE_STATUS
from skilld.cli.skills import entry_json, found_json, origin_json, origin_text, print_found, state_of
from skilld.lines import Style
from skilld.problems import problems_json
from skilld.reconcile.survey import Survey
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
    # Only the problems that make this list wrong or incomplete. `status` has the rest.
    of_scans = (problem for scan in survey.scans for problem in scan.problems)
    problems = survey.with_dismissals((*survey.holds.problems, *of_scans))
    matrix_content: dict[str, object] = {}
    if arguments.matrix:
        from skilld.cli.matrix import matrix_json, print_matrix

        if not arguments.json:
            print_matrix(survey, open_store(arguments))
            return 0
        matrix_content = matrix_json(survey, open_store(arguments))
    if arguments.json:
        skills = [{**entry_json(entry), **origin_json(survey, entry)} for entry in entries]
        content = {"skills": skills, "found": found_json(survey.found)}
        output.json({**matrix_content, **content, "problems": problems_json(problems)})
        return 0
    if entries:
        _print_sources(survey, entries)
    else:
        managed = tilde(survey.inputs.config.roots[0].path)
        output.line(
            f"No skills yet. Run `skilld add` or `skilld install`, or put a skill's folder in {managed}."
        )
    print_found(survey)
    output.problems(problems, sys.stderr, SEE_STATUS)
    return 0


def _print_sources(survey: Survey, entries: Sequence[Entry]) -> None:
    has_origins = bool(survey.lock.installed)
    rows = []
    for entry in entries:
        source = entry.source
        flaws = "".join(f"[{flaw}] " for flaw in source.warnings)
        origin = [origin_text(survey, entry, short=True) or "-"] if has_origins else []
        rows.append(
            (source.name, state_of(entry), source.root.name, *origin, flaws + one_line(source.description))
        )
    output.table(("NAME", "STATE", "ROOT", *(["ORIGIN"] if has_origins else []), "DESCRIPTION"), rows)
    # A script that reads the table from a pipe must get only its rows.
    if sys.stdout.isatty() and any(entry.shadowed_by for entry in entries):
        output.line()
        output.line((f"shadowed: {terms.SHADOWED}.", Style.DIM))
