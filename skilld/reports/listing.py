"""`skilld list`."""

import argparse
import os
import sys
from collections.abc import Mapping, Sequence
from itertools import chain, islice

from skilld.base.lines import Piece, Style
from skilld.base.paths import absolute, tilde
from skilld.base.problems import InputError, Problem, Remedy, problems_json
from skilld.base.requests import Command, Install
from skilld.base.text import one_line
from skilld.links.survey import Survey
from skilld.operations.selecting import select
from skilld.skills import Entry, Source, State
from skilld.skills.sources import Sources
from skilld.terminal import output, terms
from skilld.terminal.arguments import (
    Subcommand,
    add_json,
    add_selectors,
    open_store,
    survey_any_config,
    survey_now,
)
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

_LONGEST_ORIGIN = 24
_Columns = Mapping[str, Sequence[Piece]]  # by their headers


def _configure_list(parser: argparse.ArgumentParser) -> None:
    add_selectors(parser, nargs="*")
    view = parser.add_mutually_exclusive_group()
    view.add_argument("--matrix", action="store_true", help="show which agent has which skill")
    view.add_argument(
        "--project", action="store_true", help="list the skills that are committed in this project"
    )
    parser.add_argument(
        "--sort", choices=("tokens", "calls", "last-used"), help="show cost and use, with what could go first"
    )
    parser.add_argument("--unused", action="store_true", help="only the skills with no call in 60 days")
    parser.add_argument(
        "--similar", action="store_true", help="group the skills that are about the same thing"
    )
    parser.add_argument("-v", "--verbose", action="store_true", help="show every column, as in a pipe")
    add_json(parser)


def _run_list(arguments: argparse.Namespace) -> int:
    if arguments.sort or arguments.unused or arguments.similar:
        return _list_what_can_go(arguments)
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
    of_lock_file = [survey.origins.failure] if arguments.project and survey.origins.failure else []
    problems = _problems(survey, *failures, *of_lock_file)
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
            _skill_json(survey, entry, sets) | ({"agents": getting[entry.source]} if getting else {})
            for entry in entries
        ]
        content = {"skills": skills, "found": found_json(survey.found)}
        output.json({**matrix_content, **content, "problems": problems_json(problems)})
        return int(bool(failures))
    if entries:
        agents = {"AGENTS": [",".join(getting[each.source]) or "none" for each in entries]} if getting else {}
        _print_sources(survey, [entries], agents, arguments.verbose)
        output.lines(remarks, sys.stderr)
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


def _list_what_can_go(arguments: argparse.Namespace) -> int:
    # Slimming and the index are slow to import.
    from skilld.reports.pruning import Weighing
    from skilld.suggest.indexing import similar_groups

    if arguments.matrix or arguments.project:
        message = "--sort, --unused and --similar cannot go with --matrix or --project."
        raise InputError("usage", "list", message, Remedy("See", Command("list --help")))
    # The index is that of the recorded config.
    library = survey_now(arguments) if arguments.similar else survey_any_config(arguments)
    survey = library.with_plugins()
    chosen, failures = _narrowed(survey, arguments.name) if arguments.name else (survey, [])
    weighing = Weighing(survey)
    figures = weighing.figures
    wanted = {entry for entry in chosen.sources.entries if figures[entry].is_unused or not arguments.unused}
    groups = similar_groups(library, open_store(arguments)) if arguments.similar else [list(wanted)]
    order = arguments.sort or "tokens"
    groups = [
        sorted(
            group, key=lambda each: (figures[each].rank(order), each.source.name.casefold(), each.source.path)
        )
        for group in groups
        if not wanted.isdisjoint(group)
    ]
    problems = _problems(survey, *failures)
    if arguments.json:
        sets = survey.selectable.sets_by_skill()
        skills = [
            _skill_json(survey, entry, sets)
            | figures[entry].to_json()
            | ({"group": number} if arguments.similar else {})
            for number, group in enumerate(groups, 1)
            for entry in group
        ]
        output.json(
            {"skills": skills, "found": found_json(chosen.found), "problems": problems_json(problems)}
        )
        return int(bool(failures))
    notes = list(weighing.evidence())
    if groups:
        columns = weighing.columns(list(chain(*groups)))
        if arguments.similar and not sys.stdout.isatty():
            columns["GROUP"] = [str(number) for number, group in enumerate(groups, 1) for _ in group]
        _print_sources(survey, groups, columns, arguments.verbose)
        if "-" in columns["TOKENS"]:
            notes.insert(
                0, "A skill with - for its tokens costs nothing, as no agent lists it for the model."
            )
    if arguments.unused and weighing.has_evidence and not arguments.similar:
        notes[:0] = weighing.unused_lines(chosen.sources.entries)
    elif not groups and (weighing.has_evidence or not arguments.unused):
        notes = ["No similar skills were found." if arguments.similar else "There are no skills yet."]
    sys.stdout.flush()
    if groups and sys.stdout.isatty():
        output.line()
    output.lines(notes, sys.stderr)
    output.problems(problems, sys.stderr, SEE_STATUS)
    return int(bool(failures))


def _problems(survey: Survey, *own: Problem) -> Sequence[Problem]:
    """Return only the problems that make the list wrong or incomplete. `status` has the rest."""
    of_scans = (problem for scan in survey.scans for problem in scan.problems)
    return survey.with_dismissals((*own, *survey.holds.problems, *of_scans))


def _skill_json(survey: Survey, entry: Entry, sets: Mapping[str, list[str]]) -> dict[str, object]:
    return {**entry_json(entry), **origin_json(survey, entry), **placing_json(survey, entry, sets)}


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


def _print_sources(survey: Survey, groups: Sequence[Sequence[Entry]], more: _Columns, verbose: bool) -> None:
    entries = list(chain(*groups))
    is_full = verbose or not sys.stdout.isatty()
    facts = _all_columns(survey, entries) if is_full else _short_columns(survey, entries)
    # The figures were asked for, but on a terminal any other column must tell the rows apart.
    alike = {} if is_full else {name: cells[0] for name, cells in facts.items() if len(set(cells)) == 1}
    columns: _Columns = {
        "NAME": [each.source.name for each in entries],
        **{name: cells for name, cells in facts.items() if name not in alike},
        **more,
        "DESCRIPTION": [_description(each.source, is_full) for each in entries],
    }
    rows = zip(*columns.values(), strict=True)
    output.table(list(columns), *(list(islice(rows, len(group))) for group in groups))
    if not sys.stdout.isatty():  # a script that reads the table must get only its rows
        return
    if state := alike.get("STATE"):
        output.line("The state of each: " if len(entries) > 1 else "Its state: ", state, ".")
    if any(entry.shadowed_by for entry in entries):
        output.line((f"shadowed: {terms.SHADOWED}.", Style.DIM))
    if not is_full and any(entry.source.warnings and entry.source.description for entry in entries):
        output.line(("To see the flaws, add -v.", Style.DIM))


def _description(source: Source, is_full: bool) -> str:
    flaws = ["flawed"] if source.warnings and source.description and not is_full else source.warnings
    return "".join(f"[{flaw}] " for flaw in flaws) + one_line(source.description)


def _place(survey: Survey, entry: Entry) -> str | None:
    """Say where a source loads, or nothing if that is everywhere. Return None if it does not load."""
    return str(survey.placements.of(entry.source)) if entry.state in (State.EFFECTIVE, State.PLUGIN) else None


def _all_columns(survey: Survey, entries: Sequence[Entry]) -> _Columns:
    columns: dict[str, Sequence[Piece]] = {"STATE": list(map(state_of, entries))}
    if any(places := [_place(survey, entry) for entry in entries]):
        columns["WHERE"] = ["-" if place is None else place or "everywhere" for place in places]
    columns["ROOT"] = [entry.source.root.name for entry in entries]
    if survey.origins.installed:
        columns["ORIGIN"] = [origin_text(survey, entry, short=True) or "-" for entry in entries]
    return columns


def _short_columns(survey: Survey, entries: Sequence[Entry]) -> _Columns:
    """Return the same facts in two columns, with nothing about what is normal."""

    def state(entry: Entry) -> Piece:
        if (place := _place(survey, entry)) is None:
            return entry.state, Style.DIM if entry.shadowed_by else Style.WARN
        return place.partition(":")[0]  # without the reason

    def origin(entry: Entry) -> str:
        root = entry.source.root
        home = "your library" if root.managed else root.name
        text = home if root.plugin else origin_text(survey, entry, short=True) or home
        text = os.path.basename(text) if text.startswith(("/", "~")) else text
        return text if len(text) <= _LONGEST_ORIGIN else f"…{text[1 - _LONGEST_ORIGIN :]}"

    return {"STATE": list(map(state, entries)), "FROM": list(map(origin, entries))}


LIST_COMMAND = Subcommand(
    description="List the skills in the roots and the plugins, and those found in the agents' folders.",
    example="""skilld list --sort tokens
skilld list --unused
skilld list --json | jq -r '.skills[] | select(.state == "shadowed") | .path'""",
    configure=_configure_list,
    run=_run_list,
)
