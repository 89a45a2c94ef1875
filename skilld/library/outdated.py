"""`skilld outdated`."""

import argparse
import sys

from skilld.base.addresses import without_credentials
from skilld.base.lines import Style
from skilld.base.problems import in_order, problems_json
from skilld.base.requests import Delete, Install, Restore, Update
from skilld.base.text import plural, some_of
from skilld.checks.capabilities.model import Capability, gain_lines
from skilld.library.pinning import select_installed
from skilld.library.proposing import open_context
from skilld.library.terminal import Onlooker, add_timeout, print_new
from skilld.library.update_plan import Updater
from skilld.library.upstream import UpdateState, UpstreamReport, UpstreamSkill, check_upstream
from skilld.operations.operation import LibraryContext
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
    errors = [*(skill.failure for skill in report.skills if skill.failure), *(error for _, error in failures)]
    problems = in_order(each.problem.in_project() if context.project else each.problem for each in errors)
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
        output.json({"skills": skills, "new": new, "problems": problems_json(problems)})
    else:
        _print_gains(context, report, gains, arguments.verbose)
        _print(context, report, arguments.verbose)
        output.problems(problems, sys.stderr)
    return int(bool(errors) or any(skill.state is UpdateState.OUTDATED for skill in report.skills))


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
        for line in gain_lines(gains[skill.folder], verbose):
            output.line(line)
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
        output.line("No skills are installed.")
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
This changes nothing. It exits 1 if a skill is outdated, or cannot be checked.""",
    example="skilld outdated --json | jq -r '.skills[] | select(.state == \"outdated\") | .name'",
    configure=_configure_outdated,
    run=_run_outdated,
)
