"""`dismiss`: keeps in the policy which warnings the user does not want to hear of again."""

import argparse
import os
import re
import sys
from collections.abc import Sequence
from typing import NamedTuple

from skilld.base.hanging import RemoteMounts
from skilld.base.paths import absolute
from skilld.base.problems import InputError, Problem, Remedy, Severity, SkilldError
from skilld.base.requests import Command, Dismiss, ListSkills
from skilld.base.text import did_you_mean, some_of
from skilld.checks.leaks.findings import SECRET_RULES
from skilld.checks.leaks.scanner import RULES as LEAK_RULES
from skilld.checks.lint.rules import RULES
from skilld.config.policy import Dismissal, Policy, render_policy
from skilld.journal.steps import Step
from skilld.links.inputs import load_inputs
from skilld.links.store import Store
from skilld.links.survey import Survey
from skilld.operations.committing import Committed, choice, choose, commit, open_library
from skilld.operations.operation import Operation, journal_command
from skilld.operations.project import PROJECT_POLICY, Project, project_top
from skilld.operations.selecting import lost_sources, select
from skilld.skills import Entry, State
from skilld.skills.dismissals import CAPABILITY_GAINED, NOT_LOADED, concerns
from skilld.skills.losses import SKILL_LOST
from skilld.skills.selectors import Selectable
from skilld.skills.sources import Sources
from skilld.skills.tree import digest_at
from skilld.terminal import output
from skilld.terminal.arguments import (
    Subcommand,
    add_json,
    add_selectors,
    complete_with,
    open_store,
    request_of,
)

WARNINGS = (
    *("conflict", "dangling", "contested", "filter-leak", "still-visible", "frontmatter", "duplicate-name"),
    *("merge-conflict", "skill-refused", "skill-in-root", "reserved-name", "unreadable", "unreachable"),
    *("root-too-large", "stray-space", "file-unwritable", "edited", "watch-degraded", "notify-failed"),
    *("environment-changed", "config-absent", "copy-edited", "copy-incomplete", "copies-in-root"),
    *("need-unmet", "upload-rule", "skill-twice", "hook-stopped"),
    *("lock-differs", "skill-lost", "history-damaged", "history-unavailable", "history-too-large"),
    *("history-lost", "leak", "not-scanned", "patterns-tracked", "pattern-doubtful"),
    *("slim-vanished", "slim-path", "slim-changed", "project-missing", "maybe-renamed", "git-ignored"),
    *("relink-due", "workspace-missing", "workspace-unwired", "scope-missing", "skill-left-out"),
    *("outside-checkout", "script-failed", "fetch-failed", "openclaw-failed", "hooks-missing"),
    *("two-connectors", "memory-tracked", "context-too-long", "behind", "not-shown", "not-measured"),
)
CODES = (*WARNINGS, CAPABILITY_GAINED, NOT_LOADED, *RULES)


class DismissalChange(NamedTuple):
    change: Committed
    names: list[str]  # the skills for which it was done
    failures: list[SkilldError]


def change_dismissals(store: Store, request: Dismiss) -> DismissalChange:
    """Dismiss a code, or take that back: for each selected skill, or with no selector for all.

    A skill for which that fails is left out, unless none is left.
    """
    code, take_back = request.code, request.undo
    done: list[str | None] = []
    failures: list[SkilldError] = []

    def propose(survey: Survey) -> Operation:
        policy = survey.inputs.policy
        selection = select(survey, request.names, gone=lost_sources(survey) if code == SKILL_LOST else ())
        failures.extend(failure for _, failure in selection.failures)
        names: Sequence[str | None] = selection.names or [None]
        if code == SKILL_LOST and not take_back:  # a pattern that is meant for losses fits healthy skills too
            names = [name for name in selection.names if _loss_dismissals(survey, name)] or names
        for name in names:
            try:
                if take_back:
                    policy = _take_back(survey, policy, code, name)
                else:
                    policy = _dismiss(survey, policy, code, name, store.problems.all())
                done.append(name)
            except SkilldError as failure:
                failures.append(failure)
        if not done:
            raise failures[0]
        skills = [without_mark(name) for name in done if name]
        command = journal_command(f"dismiss {'--undo ' if take_back else ''}{code}", skills)
        return choice(command, survey, policy, skills)

    return DismissalChange(choose(store, propose), list(filter(None, done)), failures)


def _change_projects_dismissals(store: Store, project: Project, request: Dismiss) -> tuple[bool, list[str]]:
    """Change the project's committed policy. Return whether it is different now, and the skills."""
    from skilld.checks.capabilities.model import GRAVE_FACTS

    code, old = request.code, project.policy()
    if not request.undo and code not in (*GRAVE_FACTS, *(set(LEAK_RULES) - set(SECRET_RULES))):
        if code in SECRET_RULES:
            message = f"{code} finds secrets, and cannot be dismissed for a whole skill."
            raise SkilldError(
                "not-dismissible", code, message, "Put a comment with `skilld:allow` on that line."
            )
        _refuse_errors(code, next(iter(request.names), None), [])
    sources = (source for scan in project.scan(RemoteMounts(), everywhere=True) for source in scan.sources)
    selectable = Selectable(Sources(Entry(each, State.EFFECTIVE) for each in sources), {}, {}, ())
    names: list[str] = []
    for selector in request.names:
        meant = [source.name for source, _ in selectable.matching(selector)]
        if not (meant or request.undo):
            remedy = Remedy("See the names", ListSkills(project=True))
            raise SkilldError(
                "unknown-skill", selector, f"The project has no skill called {selector}.", remedy
            )
        names += meant or [selector]
    meant_ones = {Dismissal(code, name.casefold()) for name in names or [""]}
    dismissed = old.dismissed | meant_ones
    if request.undo:
        going = {each for each in old.dismissed if each in meant_ones or (each.code == code and not names)}
        if not going:
            remedy = Remedy("See what is", Command("dismiss --list --project"))
            raise SkilldError("not-dismissed", code, f"{code} is not dismissed in that way.", remedy)
        dismissed = old.dismissed - going
    if dismissed == old.dismissed:
        return False, names
    place = f"{project.skills}/{os.path.basename(PROJECT_POLICY)}"
    with open_library(store) as context:
        draft = context.new_file(render_policy(old._replace(dismissed=dismissed)).encode())
        step = Step(place, digest_at(place) if os.path.lexists(place) else None, draft)
        command = journal_command(f"dismiss --project {'--undo ' if request.undo else ''}{code}", names)
        return commit(store, Operation(command, (step,), project_lock_file=project.lock_file)).changed, names


def _dismiss(
    survey: Survey, policy: Policy, code: str, name: str | None, stored: Sequence[Problem]
) -> Policy:
    """Dismiss a code for one skill, or with no name for all."""
    open_now = [problem for problem in (*survey.problems, *stored) if problem.code == code]
    if code == CAPABILITY_GAINED:
        return policy._replace(dismissed=policy.dismissed | _gain_dismissals(survey, name, open_now))
    if code == SKILL_LOST and name and (lost := _loss_dismissals(survey, name)):
        return policy._replace(dismissed=policy.dismissed | lost)
    matching = [each for each in open_now if name is None or concerns(each, name, survey.sources)]
    _refuse_errors(code, name, matching)
    has_filter = name and name.casefold() in survey.inputs.config.filters
    if name is not None and not (matching or survey.sources.called(name) or has_filter):
        raise survey.unknown_skill_error(name)
    return policy._replace(dismissed=policy.dismissed | {Dismissal(code, _stored_name(survey, name))})


def _take_back(survey: Survey, policy: Policy, code: str, name: str | None) -> Policy:
    """Take back the dismissal of a code for one skill, or with no name every dismissal of that code."""
    names = {(name or "").casefold(), _stored_name(survey, name)}
    if name and code == CAPABILITY_GAINED:
        names.add(name.rpartition("/")[2].casefold())  # it may be given as ROOT/NAME
    if name and code == SKILL_LOST:
        names.update(loss.dismissal.name for loss in survey.lost_called(name))
    going = {
        each
        for each in policy.dismissed
        if each.code == code and (name is None or each.name in names or without_mark(each.name) in names)
    }
    if not going:
        wider = " for that skill alone" if Dismissal(code) in policy.dismissed else ""
        message = f"{code} is not dismissed{wider or (f' for {name}' if name else '')}."
        raise SkilldError("not-dismissed", code, message, Remedy("See what is", Command("dismiss --list")))
    return policy._replace(dismissed=policy.dismissed - going)


def _loss_dismissals(survey: Survey, name: str) -> set[Dismissal]:
    """Return a dismissal for each present loss of a skill with this name."""
    return {loss.dismissal for loss in survey.losses if loss.is_called(name) or loss.dismissal.name == name}


def _gain_dismissals(survey: Survey, name: str | None, warnings: list[Problem]) -> set[Dismissal]:
    """Return a dismissal for each open warning of the skill NAME or ROOT/NAME. Raise if there is none."""
    sources = [
        source
        for source in survey.recorded_sources
        if name is None or source.is_called(name) or source.label.casefold() == name.casefold()
    ]
    if name is not None and not (sources or survey.sources.called(name)):
        raise survey.unknown_skill_error(name)
    dismissals = {
        Dismissal(CAPABILITY_GAINED, f"{source.name.casefold()}#{warning.subject.rpartition('#')[2]}")
        for warning in warnings
        for source in sources
        if warning.subject.startswith(f"{source.file}#")
    }
    if not dismissals:
        message = f"{CAPABILITY_GAINED} is not open{f' for {name}' if name else ''}."
        remedy = Remedy(
            "A gain can be dismissed only once it is reported.", "See those that are", Command("status")
        )
        raise SkilldError("not-dismissible", CAPABILITY_GAINED, message, remedy)
    return dismissals


def without_mark(dismissed_name: str) -> str:
    """Return the skill's name. The dismissal of one gain or one loss has a mark after it."""
    return re.sub(r"#\w+$", "", dismissed_name)


def _stored_name(survey: Survey, name: str | None) -> str:
    """Return the skill's own name, also if the user typed that of its link."""
    entries = survey.sources.called(name) if name else []
    return (entries[0].source.name if entries else name or "").casefold()


def _refuse_errors(code: str, name: str | None, matching: list[Problem]) -> None:
    if code == NOT_LOADED:
        if name is None:
            message = f"{code} is an error, and can be dismissed only for one skill at a time."
            raise SkilldError(
                "not-dismissible", code, message, Remedy("Name the skill", Command(f"dismiss {code} NAME"))
            )
    elif matching and all(problem.severity is Severity.ERROR for problem in matching):
        message = f"{code} is an error here, and errors cannot be dismissed."
        raise SkilldError("not-dismissible", code, message, matching[0].remedy)
    elif code not in CODES and code in LEAK_RULES:
        message = f"{code} is a rule of the leak check, and those are not dismissed one by one."
        remedy = f'Add "{code}" to ignore_rules under [leaks] in the config.'
        raise SkilldError("not-dismissible", code, message, remedy)
    elif code not in CODES:
        message = f"{code} is neither a warning nor a lint rule. Errors cannot be dismissed."
        see_codes = Remedy("Each warning and note starts with its code.", "See them", Command("check"))
        raise SkilldError("not-dismissible", code, message, did_you_mean(code, CODES, see_codes))


def _configure_dismiss(parser: argparse.ArgumentParser) -> None:
    code = parser.add_argument("code", metavar="CODE", nargs="?", help="the word that starts the warning")
    complete_with(code, lambda **_: list(CODES))
    add_selectors(parser, nargs="*")
    replacements = parser.add_mutually_exclusive_group()
    replacements.add_argument("--list", action="store_true", help="show what is dismissed")
    replacements.add_argument("--undo", action="store_true", help="report it again")
    parser.add_argument("--project", action="store_true", help="for `check --project`, and the whole team")
    add_json(parser)


def _run_dismiss(arguments: argparse.Namespace) -> int:
    code, names, store = arguments.code, arguments.name, open_store(arguments)
    if bool(code) == arguments.list or "" in names:
        message = "dismiss takes either a CODE, with or without a NAME, or --list."
        raise InputError("usage", "dismiss", message, Remedy("See the codes", Command("status")))
    request = request_of(Dismiss, arguments)
    failures: list[SkilldError] = []
    if arguments.project:
        project = Project(project_top(absolute(".")))
        changed, names = _change_projects_dismissals(store, project, request) if code else (False, [])
        policy = project.policy()
    elif arguments.list:
        changed, policy = False, load_inputs(store).policy
    else:
        change, names, failures = change_dismissals(store, request)
        changed, policy = change.changed, change.outcome.survey.inputs.policy
    what = f"{code} for {some_of(names, 12) or 'every skill'}"
    if arguments.json:
        output.json({"changed": changed, "dismissed": [each.to_json() for each in sorted(policy.dismissed)]})
    elif arguments.list and policy.dismissed:
        rows = [(each.code, each.name or "(all)") for each in sorted(policy.dismissed)]
        output.columns([("CODE", "SKILL"), *rows])
    elif arguments.list:
        output.line("Nothing is dismissed.")
    elif arguments.undo:
        output.line(f"{what} is no longer dismissed.")
    else:
        back = request._replace(undo=True)
        state = "is dismissed" if changed else "was dismissed already"
        limit = ", for what was gained so far" if code == CAPABILITY_GAINED else ""
        if code == SKILL_LOST and any(Dismissal(code, name.casefold()) in policy.dismissed for name in names):
            limit = ", for every later loss too"
        output.line(f"{what} {state}{limit}. To take that back:  {back}")
    if arguments.project and changed and not arguments.json:
        output.line(f"Commit {PROJECT_POLICY}.")
    output.problems([failure.problem for failure in failures], sys.stderr)
    return int(bool(failures))


DISMISS_COMMAND = Subcommand(
    description="""Silence a warning or a lint rule, for one skill or for all.
The error `not-loaded` can be silenced too, for one skill at a time.
For `capability-gained` it covers the gains that are reported now, and no later one.
The choice is kept in policy.json. JSON output still has the item, with `dismissed: true`.""",
    example="""skilld dismiss frontmatter pdf
skilld dismiss long-file
skilld dismiss long-file deploy --project
skilld dismiss --undo long-file""",
    configure=_configure_dismiss,
    run=_run_dismiss,
)
