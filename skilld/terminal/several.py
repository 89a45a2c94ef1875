"""Lets a command that deals with one skill at a time take several."""

import argparse
import sys
from collections.abc import Callable

from skilld.base.problems import InputError, SkilldError, problems_json
from skilld.links.survey import Survey
from skilld.operations.selecting import Selected, select
from skilld.terminal import output
from skilld.terminal.arguments import survey_now


def report_each(
    arguments: argparse.Namespace, survey: Survey, report: Callable[[Selected], dict[str, object]]
) -> int:
    """Report on each selected skill, and return the exit code. `report` prints one, or returns its JSON."""
    selection = select(survey, arguments.name, [each.name for each in survey.found])
    if selection.is_one_name:
        content = report(selection.skills[0])
        if arguments.json:
            output.json(content)
        return 0
    problems = [failure.problem for _, failure in selection.failures]
    skills: list[dict[str, object]] = []
    for skill in selection.skills:
        if skills and not arguments.json:
            output.line()
        try:
            skills.append(report(skill))
        except SkilldError as failure:
            problems.append(failure.problem)
    if arguments.json:
        output.json({"skills": skills, "problems": problems_json(problems)})
    output.problems(problems, sys.stderr)
    return int(bool(problems))


def run_for_each(arguments: argparse.Namespace, run_one: Callable[[argparse.Namespace], int]) -> int:
    """Run a command that changes one skill once for each selected skill, and return the worst exit code."""
    selection = select(survey_now(arguments), arguments.name)

    def for_one(skill: Selected) -> int:
        root = {"root": skill.root} if skill.root else {}
        return run_one(argparse.Namespace(**{**vars(arguments), "name": skill.name, **root}))

    if len(selection.skills) == 1 and not selection.failures:
        return for_one(selection.skills[0])
    if arguments.json or getattr(arguments, "file", None) or getattr(arguments, "expect", None) is not None:
        message = "--json, --file and --expect go with one skill here, as each skill is a command of its own."
        raise InputError("usage", "skills", message, "Name one skill.")
    output.problems([failure.problem for _, failure in selection.failures], sys.stderr)
    codes = [int(bool(selection.failures))]
    for skill in selection.skills:
        try:
            codes.append(for_one(skill))
        except SkilldError as failure:
            output.problems([failure.problem], sys.stderr)
            codes.append(failure.exit_code)
    return max(codes)
