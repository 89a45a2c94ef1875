"""`slim recheck`: compares what was applied with how things are now, and reports differences as drift."""

import argparse
import os
from collections.abc import Iterator, Mapping, Sequence

from skilld import journal
from skilld.base.paths import absolute, home, tilde
from skilld.base.problems import Problem, Remedy, problems_json, undismissed, warning
from skilld.base.requests import Command, Sync
from skilld.base.text import plural
from skilld.config.policy import SlimPlace
from skilld.links.inputs import Accept
from skilld.links.store import Store
from skilld.links.survey import Survey
from skilld.skills import Source
from skilld.slim.documents import SlimFolders
from skilld.slim.formats import AgentSkillSettings, PluginStepResult, SkillStepResult
from skilld.slim.instances import broken_links
from skilld.slim.stages import skill_settings
from skilld.status import RECHECK
from skilld.terminal import output
from skilld.terminal.arguments import Subcommand, open_store, survey_now


def recheck(survey: Survey) -> Sequence[Problem]:
    """Return a warning for each difference. Those that the user has dismissed are marked as such."""
    return survey.with_dismissals(_find_drift(survey))


def recheck_and_record(store: Store, survey: Survey) -> None:
    """Recheck, and store the warnings as open problems, so that the log and `status` show them."""
    problems = recheck(survey)
    with store.lock():
        store.problems.report(RECHECK, problems)


def _find_drift(survey: Survey) -> Iterator[Problem]:
    receipts = SlimFolders(survey.inputs.places).receipts()
    if not receipts:
        return
    undone = journal.undone_ids(journal.entries(survey.inputs.places.trash))
    latest_results = {
        result["name"]: result
        for receipt in receipts
        for result in (*receipt["done"], *receipt["notVerified"])
        if result.get("journalId") not in undone
    }
    settings = skill_settings(survey.inputs)
    for result in latest_results.values():
        if "decision" in result:
            yield from _skill_drift(survey, result)
        else:
            yield from _plugin_drift(settings, result)
    for link in broken_links(survey.listings.values()):
        if link.path not in receipts[-1]["brokenLinks"]:
            yield _drift("slim-path", link.path, f"{tilde(link.path)} is a {link.health}: {link.reason}.")


def _plugin_drift(settings: Mapping[str, AgentSkillSettings], result: PluginStepResult) -> Iterator[Problem]:
    name = result["name"]
    agent, _, plugin = name.partition(":")
    if result["reason"] or agent not in settings:
        return  # it was never switched, or its agent is gone
    is_enabled = settings[agent]["plugins"].get(plugin)
    should_be_enabled = result["state"] == "on"
    if is_enabled is not None and is_enabled != should_be_enabled:
        yield _drift("slim-vanished", name, f"The plugin {name} is no longer {result['state']}.")


def _skill_drift(survey: Survey, result: SkillStepResult) -> Iterator[Problem]:
    name = result["name"]
    source = next((each for each in survey.sources.effective if each.is_called(name)), None)
    placement = survey.inputs.policy.placements.get(name.casefold())
    if source is None or result["decision"] == "global" or _comes_from_restore(placement):
        return  # the user has deleted or disabled it, made it global, or restored it
    if problem := _placement_drift(survey, source, placement, result):
        yield problem
    if survey.readings[source.path].digest != result["contentHash"]:
        yield _drift("slim-changed", name, f"{name} has changed since it was placed.")


def _comes_from_restore(placement: SlimPlace | None) -> bool:
    """Tell whether the placement began at the moment of the skill's latest restore."""
    return bool(placement and placement.triggered and placement.triggered[-1] == placement.since)


def _placement_drift(
    survey: Survey, source: Source, placement: SlimPlace | None, result: SkillStepResult
) -> Problem | None:
    """Return a warning if the skill is no longer where the apply placed it."""
    name = result["name"]
    projects = tuple(absolute(path, home()) for path in result["projects"])
    if placement is None or (placement.place, placement.projects) != (result["decision"], projects):
        message = f"{name} was placed as {result['decision']}, but the policy no longer says so."
        return _drift("slim-vanished", name, message)
    if gone := [path for path in projects if not os.path.isdir(path)]:
        return _drift("slim-vanished", name, f"{name} was placed in {tilde(gone[0])}, which is gone.")
    if copies := survey.found_called(name):
        message = f"{name} is global again, because there is a copy of it at {tilde(copies[0].path)}."
        return _drift("slim-vanished", name, message)
    if any(change.name == source.link for change in survey.plan.changes):
        message = f"The links of {name} have changed since it was placed."
        return _drift("slim-vanished", name, message, Remedy("Fix them", Sync()))
    return None


_AUDIT_AGAIN = Remedy("Audit again", Command("slim audit"))


def _drift(code: str, subject: str, message: str, remedy: Remedy = _AUDIT_AGAIN) -> Problem:
    return warning(code, subject, message, remedy, drift=True)


def _configure_recheck(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--for-daemon", help=argparse.SUPPRESS)


def _run_recheck(arguments: argparse.Namespace) -> int:
    survey = survey_now(arguments, Accept.LAST_GOOD)
    if arguments.for_daemon:
        store = open_store(arguments)
        # The daemon reads the new log lines from this output.
        store.log.echo = lambda lines: print(*lines, sep="\n")
        recheck_and_record(store, survey)
        return 0
    problems = recheck(survey)
    findings = undismissed(problems)
    if arguments.json:
        output.json({"problems": problems_json(problems)})
    else:
        if findings:
            output.line(f"{plural(len(findings), 'finding')} since the last apply.")
        else:
            output.line("Nothing has drifted.")
        output.problems(problems)
    return 1 if findings else 0


RECHECK_COMMAND = Subcommand(
    description="Check that what was applied still holds. It changes nothing, and exits 1 on a finding.",
    example="skilld slim recheck",
    configure=_configure_recheck,
    run=_run_recheck,
)
