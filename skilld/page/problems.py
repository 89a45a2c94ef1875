"""Describes problems for the page: the skill that each is about, and the steps of its remedy."""

import os
from collections.abc import Iterable

from skilld.base.codec import encode
from skilld.base.paths import path_and_parents
from skilld.base.problems import InputError, Problem, Remedy, Severity
from skilld.base.requests import (
    Command,
    Connect,
    ControlService,
    ListSkills,
    Request,
    RunCheck,
    UseSets,
    is_plain_name,
)
from skilld.base.text import printable
from skilld.checks.running import all_checks
from skilld.choices.dismissing import CODES
from skilld.config.machine import AGENTS
from skilld.links.survey import Survey
from skilld.page.skills import id_of
from skilld.skills.dismissals import CAPABILITY_GAINED, NOT_LOADED, concerns
from skilld.skills.losses import SKILL_LOST
from skilld.skills.sources import effective_or_first

# The remedy of each of these accepts the one case. A dismissal by name would hide the next case too.
_CLOSED_BY_REMEDY = (CAPABILITY_GAINED, "history-lost", "history-damaged")


def problem_rows(survey: Survey | None, problems: Iterable[Problem]) -> list[dict[str, object]]:
    entries = survey.sources.entries if survey else ()
    sources = {path: each.source for each in entries for path in (each.source.path, each.source.real)}
    losses = {loss.path: loss for loss in survey.losses} if survey else {}
    rows = []
    for problem in problems:
        source = next((sources[path] for path in path_and_parents(problem.subject) if path in sources), None)
        if survey and not source and (called := survey.sources.called(os.path.basename(problem.subject))):
            source = effective_or_first(called)
        is_about_it = survey and source and concerns(problem, source.name, survey.sources)
        name = source.name if source and is_about_it else None
        if problem.code == SKILL_LOST and problem.subject in losses:
            name = losses[problem.subject].dismissal.name
        rows.append(
            {
                **problem.to_json(),
                "skill": id_of(source.path) if source else None,
                "steps": steps_json(problem.remedy),
                "dismissal": _dismissal(problem, name),
            }
        )
    return rows


def _dismissal(problem: Problem, name: str | None) -> dict[str, str | None] | None:
    """Return what would dismiss the problem: its code, for its skill or its file. None if nothing would."""
    if problem.code == NOT_LOADED:
        is_possible = name is not None
    else:
        is_possible = problem.severity is Severity.WARNING and problem.code not in _CLOSED_BY_REMEDY
    if name is None and is_plain_name(file_name := os.path.basename(problem.subject)):
        name = file_name or None
    return {"code": problem.code, "name": name} if is_possible and problem.code in CODES else None


def steps_json(remedy: Remedy) -> list[dict[str, object]]:
    """Describe each step, with its request if the page can carry that out or show what it asks for."""
    return [
        {
            "text": printable(step.text),
            "button": printable(step.button or step.text),
            "command": step.command or None,
            "request": encode(step.request) if step.request and is_for_the_page(step.request) else None,
        }
        for step in remedy.steps
    ]


def not_for_the_page(request: Request) -> InputError:
    return InputError("bad-request", request.action, f"The page cannot run {request}.", "Use a terminal.")


def is_for_the_page(request: Request) -> bool:
    """Tell whether the page does just the same as the terminal. It has no current project, and no prompt."""
    match request:
        case Connect():
            return request.agent in AGENTS and not request.configure
        case ControlService():
            return request.verb in ("install", "restart")
        case RunCheck():
            return request.name in all_checks()
        case UseSets(none=True, project=True):
            return request.folder is not None
        case Command() | ListSkills():
            return False
    return not getattr(request, "project", False)
