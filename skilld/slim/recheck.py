"""`slim recheck`: compares what was applied with how things are now, and reports differences as drift."""

import argparse
import os
from collections.abc import Iterator

from skilld import journal
from skilld.base.paths import absolute, tilde
from skilld.base.problems import Problem, Remedy, problems_json, undismissed, warning
from skilld.base.requests import Command, Sync
from skilld.base.text import plural
from skilld.links.inputs import Accept
from skilld.links.survey import Survey
from skilld.slim.agent_settings import plugin_states
from skilld.slim.choices import ON_DEMAND, placement_of, present_choice
from skilld.slim.documents import SlimFolders
from skilld.slim.instances import broken_links
from skilld.slim.receipts import StepResult, stored_receipts
from skilld.status import RECHECK
from skilld.terminal import output
from skilld.terminal.arguments import Subcommand, open_store, survey_now

_AUDIT_AGAIN = Remedy("Audit again", Command("slim audit"))


def _drift(code: str, subject: str, message: str, remedy: Remedy = _AUDIT_AGAIN) -> Problem:
    return warning(code, subject, message, remedy, drift=True)


def _find_drift(survey: Survey) -> Iterator[Problem]:
    receipts = stored_receipts(SlimFolders(survey.inputs.places))
    if not receipts:
        return
    undone = journal.ever_undone(survey.inputs.places.trash)
    latest_results = {
        result.name: result
        for receipt in receipts
        for result in (*receipt.done, *receipt.not_verified)
        if result.journal_id not in undone
    }
    plugins = plugin_states(survey.inputs)
    for name, result in latest_results.items():
        if result.decision:
            yield from _skill_drift(survey, result)
        elif not result.reason and plugins.get(name) not in (None, result.state):
            yield _drift("slim-vanished", name, f"The plugin {name} is no longer {result.state}.")
    for link in broken_links(survey):
        if link.path not in receipts[-1].broken_links:
            yield _drift("slim-path", link.path, f"{tilde(link.path)} is a {link.health}: {link.reason}.")


def _skill_drift(survey: Survey, result: StepResult) -> Iterator[Problem]:
    name, policy = result.name, survey.inputs.policy
    source = next((each for each in survey.sources.effective if each.is_called(name)), None)
    placement, present = placement_of(policy, name), present_choice(policy, name)
    was_restored = placement and placement.triggered[-1:] == (placement.since,)
    if source is None or result.decision == "global" or was_restored:
        return  # the user has deleted or disabled it, made it global, or restored it
    if (present.decision == ON_DEMAND) != (result.decision == ON_DEMAND):
        return  # `enable` or `slim fit` has switched that
    if (present.decision, present.projects) != (result.decision, result.projects):
        message = f"{name} was placed as {result.decision}, but the policy no longer says so."
        yield _drift("slim-vanished", name, message)
    elif gone := [path for path in present.projects if not os.path.isdir(absolute(path))]:
        yield _drift("slim-vanished", name, f"{name} was placed in {gone[0]}, which is gone.")
    elif copies := survey.found_called(name):
        message = f"{name} is global again, because there is a copy of it at {tilde(copies[0].path)}."
        yield _drift("slim-vanished", name, message)
    elif any(change.name == source.link for change in survey.plan.changes):
        message = f"The links of {name} have changed since it was placed."
        yield _drift("slim-vanished", name, message, Remedy("Fix them", Sync()))
    if survey.readings[source.path].digest != result.hash:
        yield _drift("slim-changed", name, f"{name} has changed since it was placed.")


def _configure_recheck(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--for-daemon", help=argparse.SUPPRESS)


def _run_recheck(arguments: argparse.Namespace) -> int:
    survey = survey_now(arguments, Accept.LAST_GOOD)
    problems = survey.with_dismissals(_find_drift(survey))
    if arguments.for_daemon:  # the warnings become open problems, so that the log and `status` show them
        store = open_store(arguments)
        # The daemon reads the new log lines from this output.
        store.log.echo = lambda lines: print(*lines, sep="\n")
        with store.lock():
            store.problems.report(RECHECK, problems)
        return 0
    findings = undismissed(problems)
    if arguments.json:
        output.json({"problems": problems_json(problems)})
    else:
        summary = f"{plural(len(findings), 'finding')} since the last apply."
        output.line(summary if findings else "Nothing has drifted.")
        output.problems(problems)
    return 1 if findings else 0


RECHECK_COMMAND = Subcommand(
    description="Check that what was applied still holds. It changes nothing, and exits 1 on a finding.",
    example="skilld slim recheck",
    configure=_configure_recheck,
    run=_run_recheck,
)
