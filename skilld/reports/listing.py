"""`skilld list`."""

import argparse
import sys
from collections.abc import Mapping, Sequence

from skilld.base.lines import Piece, Style
from skilld.base.paths import absolute, tilde
from skilld.base.problems import Problem, problems_json
from skilld.base.requests import Command, Install
from skilld.base.text import one_line
from skilld.links.survey import Survey
from skilld.operations.selecting import select
from skilld.skills import Entry, Source, State
from skilld.skills.sources import Sources
from skilld.terminal import output, terms
from skilld.terminal.arguments import Subcommand, add_json, add_selectors, open_store, survey_any_config
from skilld.terminal.passes import SEE_STATUS
from skilld.terminal.skills import (
    entry_json,
    found_json,
    origin_json,
    origin_text,
    placing_json,
    print_found,
    state_of,
)


def _configure_list(parser: argparse.ArgumentParser) -> None:
    add_selectors(parser, nargs="*")
    view = parser.add_mutually_exclusive_group()
    view.add_argument("--matrix", action="store_true", help="show which agent has which skill")
    view.add_argument(
        "--project", action="store_true", help="list the skills that are committed in this project"
    )
    add_json(parser)


def _run_list(arguments: argparse.Namespace) -> int:
    survey = survey_any_config(arguments)
    getting: dict[Source, list[str]] = {}  # in a project
    remarks: list[str] = []
    if arguments.project:
        from skilld.library.project import open_project, project_library  # the library's imports are slow
        from skilld.library.project_copies import agents_getting, namesakes_at_home

        project = open_project(open_store(arguments), survey, absolute("."))
        home, survey = survey, project_library(survey, project, everywhere=True)
        getting = agents_getting(project, home, survey.sources.all)
        remarks = namesakes_at_home(home, (source.path for source in getting))
    else:
        survey = survey.with_plugins()
    sets = survey.selectable.sets_by_skill() if arguments.json else {}
    survey, failures = _narrowed(survey, arguments.name) if arguments.name else (survey, [])
    entries = sorted(survey.sources.entries, key=lambda entry: entry.source.name.casefold())
    # Only the problems that make this list wrong or incomplete. `status` has the rest.
    of_scans = (problem for scan in survey.scans for problem in scan.problems)
    of_lock_file = [survey.origins.failure] if arguments.project and survey.origins.failure else []
    problems = survey.with_dismissals((*failures, *survey.holds.problems, *of_scans, *of_lock_file))
    matrix_content: dict[str, object] = {}
    if arguments.matrix:
        from skilld.reports.matrix import matrix_json, print_matrix

        if not arguments.json:
            print_matrix(survey, open_store(arguments))
            output.problems(failures, sys.stderr)
            return int(bool(failures))
        matrix_content = matrix_json(survey, open_store(arguments))
    if arguments.json:
        skills = [
            {**entry_json(entry), **origin_json(survey, entry), **placing_json(survey, entry, sets)}
            | ({"agents": getting[entry.source]} if getting else {})
            for entry in entries
        ]
        content = {"skills": skills, "found": found_json(survey.found)}
        output.json({**matrix_content, **content, "problems": problems_json(problems)})
        return int(bool(failures))
    if entries:
        _print_sources(survey, entries, getting)
        for remark in remarks:
            output.line(remark, stream=sys.stderr)
    elif arguments.project:
        output.line(f"This project has no skills. Add one:  {Command('install SOURCE --project')}")
    elif not arguments.name:
        managed = tilde(survey.inputs.config.roots[0].path)
        output.line(
            f"No skills yet. Run `{Command('add')}` or `{Install()}`, or put a skill's folder in {managed}."
        )
    print_found(survey)
    output.problems(problems, sys.stderr, SEE_STATUS)
    return int(bool(failures))


def _narrowed(survey: Survey, selectors: Sequence[str]) -> tuple[Survey, list[Problem]]:
    """Return the survey with only the selected skills, and the error for each selector that matches none."""
    selection = select(survey, selectors, [each.name for each in survey.found])
    entries = {
        entry: None
        for each in selection.skills
        for entry in survey.sources.called(each.name)
        if each.source in (None, entry.source)
    }
    found = tuple(each for name in selection.names for each in survey.found_called(name))
    unknown = (
        name for name in selection.names if not (survey.sources.called(name) or survey.found_called(name))
    )
    errors = [*(error for _, error in selection.failures), *map(survey.unknown_skill_error, unknown)]
    if not (entries or found):
        raise errors[0]
    return survey._replace(sources=Sources(entries), found=found), [each.problem for each in errors]


def _print_sources(survey: Survey, entries: Sequence[Entry], getting: Mapping[Source, list[str]]) -> None:
    sources = [entry.source for entry in entries]
    places = {
        entry: str(survey.placements.of(entry.source))
        for entry in entries
        if entry.state in (State.EFFECTIVE, State.PLUGIN)
    }
    # On a terminal, a column that says nothing leaves its room to the descriptions.
    is_piped = not sys.stdout.isatty()
    columns: dict[str, Sequence[Piece]] = {"NAME": [source.name for source in sources]}
    if is_piped or len(places) < len(entries):
        columns["STATE"] = list(map(state_of, entries))
    if any(places.values()):
        columns["WHERE"] = [places.get(entry, "-") or "everywhere" for entry in entries]
    has_roots = (
        any(not each.root.managed for each in sources) if getting else len(survey.inputs.config.roots) > 1
    )
    if is_piped or has_roots or any(source.root.plugin for source in sources):
        columns["ROOT"] = [source.root.name for source in sources]
    if survey.origins.installed:
        columns["ORIGIN"] = [origin_text(survey, entry, short=True) or "-" for entry in entries]
    if getting:
        columns["AGENTS"] = [",".join(getting[source]) or "none" for source in sources]
    columns["DESCRIPTION"] = [
        "".join(f"[{flaw}] " for flaw in source.warnings) + one_line(source.description) for source in sources
    ]
    output.table(list(columns), list(zip(*columns.values(), strict=True)))
    # A script that reads the table from a pipe must get only its rows.
    if not is_piped and any(entry.shadowed_by for entry in entries):
        output.line()
        output.line((f"shadowed: {terms.SHADOWED}.", Style.DIM))


LIST_COMMAND = Subcommand(
    description="List the skills in the roots and the plugins, and those found in the agents' folders.",
    example="skilld list --json | jq -r '.skills[] | select(.state == \"shadowed\") | .path'",
    configure=_configure_list,
    run=_run_list,
)
