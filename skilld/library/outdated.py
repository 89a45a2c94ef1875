"""`skilld outdated`."""

import argparse
import sys
from collections.abc import Sequence
from contextlib import suppress

from skilld.base.addresses import without_credentials
from skilld.base.lines import Style
from skilld.base.paths import real_path
from skilld.base.problems import Problem, Severity, SkilldError, in_order, problems_json
from skilld.base.requests import Delete, Install, Restore, Update
from skilld.base.text import join_words, plural, some_of
from skilld.checks.capabilities.model import Capability, gain_lines
from skilld.library.fetching.choosing import first_of_each_name, in_catalogs
from skilld.library.fetching.fetcher import Fetcher
from skilld.library.installing import copy_entry, first_step, without_origin
from skilld.library.origins import looks_like_copy
from skilld.library.proposing import open_context
from skilld.library.terminal import Onlooker, add_timeout, print_new
from skilld.library.update_plan import Updater, nothing_installed, select_installed
from skilld.library.upstream import UpdateState, UpstreamReport, UpstreamSkill, check_upstream
from skilld.operations.operation import LibraryContext
from skilld.skills import Found, Source
from skilld.skills.lock_file import Origin
from skilld.terminal import output
from skilld.terminal.arguments import (
    Subcommand,
    add_json,
    add_project,
    add_selectors,
    add_verbose,
    open_store,
    request_of,
)

_STYLES = {
    UpdateState.OUTDATED: Style.WARN,
    UpdateState.REMOVED: Style.WARN,
    UpdateState.UNREACHABLE: Style.BAD,
}


def _configure_outdated(parser: argparse.ArgumentParser) -> None:
    add_selectors(parser, nargs="*")
    add_project(parser)
    add_timeout(parser)
    add_verbose(parser)
    add_json(parser)


def _run_outdated(arguments: argparse.Namespace) -> int:
    with open_context(open_store(arguments), Onlooker(arguments), request_of(Update, arguments)) as opened:
        context, fetcher = opened.library, opened.fetcher
        folders, failures = select_installed(context, arguments.name)
        if failures and not folders:
            raise failures[0][1]
        report = check_upstream(fetcher, folders or None)
        gains = {skill.folder: Updater(fetcher).gains_of(skill) for skill in report.skills}
        own = [] if arguments.name else without_origin(context)
        matches, unread = _catalog_matches(fetcher, own)
    errors = [*(skill.failure for skill in report.skills if skill.failure), *(error for _, error in failures)]
    problems = in_order(each.problem.in_project() if context.project else each.problem for each in errors)
    problems += unread
    if arguments.json:
        new = [
            {
                "name": each.name,
                "description": each.description,
                "source": without_credentials(each.origin.source),
                "path": each.origin.path,
            }
            for each in report.new
        ]
        skills = [_as_json(context, skill, gains[skill.folder]) for skill in report.skills]
        rows = [{"name": each.name, "path": each.path, "catalog": matches.get(each.path)} for each in own]
        output.json(
            {"skills": skills, "new": new, "without_origin": rows, "problems": problems_json(problems)}
        )
    else:
        _print_gains(context, report, gains, arguments.verbose)
        _print(context, report, arguments.verbose)
        _print_without_origin(context, own, matches)
        output.problems(problems, sys.stderr)
    return int(bool(errors) or any(skill.state is UpdateState.OUTDATED for skill in report.skills))


def _catalog_matches(
    fetcher: Fetcher, own: Sequence[Source | Found]
) -> tuple[dict[str, str], tuple[Problem, ...]]:
    """Return the catalog that each copy comes from, by its path, and a warning for each unread catalog."""

    def copies_in(catalog: Origin) -> list[str]:
        offers = (each for each in fetcher.browse(catalog) if each.is_skill)
        by_name = {each.name.casefold(): each.origin for each in first_of_each_name(offers)}
        namesakes = [each for each in own if each.name.casefold() in by_name]
        fetcher.prefetch(origins := [by_name[each.name.casefold()] for each in namesakes])
        return [
            each.path
            for each, origin in zip(namesakes, origins, strict=True)
            if _is_copy(fetcher, each, origin)
        ]

    copies, unread = in_catalogs(fetcher, copies_in) if own else ({}, [])
    matches = {path: catalog for catalog, paths in reversed(copies.items()) for path in paths}
    return matches, tuple(each._replace(severity=Severity.WARNING) for each in unread)


def _is_copy(fetcher: Fetcher, own: Source | Found, origin: Origin) -> bool:
    with suppress(SkilldError, OSError):  # such a skill could not be installed either
        skill, folder = fetcher.take(origin), real_path(own.path)
        return looks_like_copy(folder, skill.folder) or copy_entry(fetcher, folder, skill) is not None
    return False


def _print_without_origin(
    context: LibraryContext, own: Sequence[Source | Found], matches: dict[str, str]
) -> None:
    if own:
        verb = "has no origin, and so gets" if len(own) == 1 else "have no origin, and so get"
        output.line(f"{plural(len(own), 'skill')} {verb} no updates.")
    for catalog in dict.fromkeys(matches.values()):
        copies = [each for each in own if matches.get(each.path) == catalog]
        names = tuple(dict.fromkeys(each.name for each in copies))
        output.line(
            f"Copied from catalog {catalog}: {join_words(names)}. To follow it, with your edits kept:"
        )
        for step in dict.fromkeys(filter(None, (first_step(context, each) for each in copies))):
            output.line(f"  {step}")
        output.line(f"  {Install(catalog, names, project=bool(context.project))}")


def _name(context: LibraryContext, skill: UpstreamSkill) -> str:
    source = context.library.origins.sources.get(skill.folder)
    return source.name if source else skill.folder


def _as_json(context: LibraryContext, skill: UpstreamSkill, gains: list[Capability]) -> dict[str, object]:
    return {
        "name": _name(context, skill),
        "state": skill.state,
        "modified": skill.modified,
        "source": without_credentials(skill.installed.origin.source),
        "reason": skill.failure.problem.message if skill.failure else None,
        "gains": [each.to_json() for each in gains],
    }


def _print_gains(
    context: LibraryContext, report: UpstreamReport, gains: dict[str, list[Capability]], verbose: bool
) -> None:
    """Print what each skill would gain, with the skills that gain something grave first."""
    gaining = [skill for skill in report.skills if gains[skill.folder]]
    for skill in sorted(gaining, key=lambda skill: not any(each.grave for each in gains[skill.folder])):
        output.line((_name(context, skill), Style.BOLD))
        output.lines(gain_lines(gains[skill.folder], verbose))
    if gaining:
        output.line()


def _print(context: LibraryContext, report: UpstreamReport, verbose: bool) -> None:
    shown = [skill for skill in report.skills if verbose or skill.state is not UpdateState.CURRENT]
    rows = [
        (
            _name(context, skill),
            (skill.state, _STYLES[skill.state]) if skill.state in _STYLES else skill.state,
            "yes" if skill.modified else "no",
            skill.installed.origin.short,
        )
        for skill in shown
    ]
    if rows:
        output.table(("NAME", "STATE", "MODIFIED", "SOURCE"), rows)
    if current := len(report.skills) - len(shown):
        output.line(f"{plural(current, 'skill')} {'is' if current == 1 else 'are'} up to date.")
    if not report.skills:
        output.line(nothing_installed(context))
    print_new(report.new)
    project = bool(context.project)
    if any(skill.state is UpdateState.OUTDATED for skill in shown):
        output.line(f"Get the updates:  {Update(project=project)}")
    if any(skill.state is UpdateState.REMOVED for skill in shown):
        delete, pin = Delete(("NAME",), project), Update(("NAME",), pin=True, project=project)
        output.line(f"A removed skill stays until you choose:  {delete}, or {pin}")
    # `install` refuses an emptied skill, as it would not bring back the user's edits.
    library = context.library
    emptied = [
        each for each in library.origins.missing if any(loss.emptied for loss in library.lost_called(each))
    ]
    if emptied:
        output.line(f"Of these, lost: {some_of(emptied, 8)}. Bring them back:  {Restore(lost=True)}")
    if missing := [each for each in library.origins.missing if each not in emptied]:
        install = Install(project=project)
        output.line(f"Of these, not installed here: {plural(len(missing), 'skill')}. Get them:  {install}")


OUTDATED_COMMAND = Subcommand(
    description="""Ask the source of each installed skill whether it has changed, and what it would gain.
It names the skills without an origin that are copies of a catalog's.
This changes nothing. It exits 1 if a skill is outdated, or cannot be checked.""",
    example="skilld outdated --json | jq -r '.skills[] | select(.state == \"outdated\") | .name'",
    configure=_configure_outdated,
    run=_run_outdated,
)
