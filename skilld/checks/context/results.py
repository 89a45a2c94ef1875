"""Stores what each agent's model got at the last `check context`, and tells whether that is out of date."""

import json
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import StrEnum
from typing import Annotated, NamedTuple

from skilld.agents import registry, title
from skilld.agents.quirks import Trait
from skilld.base.clock import ago
from skilld.base.codec import Mark, Name, Time
from skilld.base.files import stamp_of
from skilld.base.homes import StateFolder
from skilld.base.problems import Problem, Remedy, RemedyStep, undismissed, warning
from skilld.base.requests import RunCheck
from skilld.base.statefile import StateFile
from skilld.base.text import some_of
from skilld.checks.discovery.targets import ProbeTarget, found_for, links_premise
from skilld.checks.model import Review
from skilld.config.check_results import CheckResult, CheckStatus, ResultStore
from skilld.config.policy import Dismissal, Policy
from skilld.links.survey import Survey
from skilld.skills import Source
from skilld.skills.dismissals import NOT_LOADED
from skilld.skills.manual import is_manual_in_codex
from skilld.suggest.hooks import hook_problems, stopped

NOT_SHOWN = "not-shown"
NOT_MEASURED = "not-measured"


class Shown(StrEnum):
    """How much of a skill is in the list that the model gets."""

    FULL = "full"
    CUT = "cut"
    NAME = "name"
    ABSENT = "absent"


SHOWN_WORDS = {
    Shown.FULL: "in full",
    Shown.CUT: "cut short",
    Shown.NAME: "by name only",
    Shown.ABSENT: "absent",
}


class SkillShown(NamedTuple):
    """What one model got of one skill."""

    name: str
    shown: Shown
    reason: str = ""  # why it is not in full, if the cause lies with this skill and not with the whole list
    is_expected: bool = False  # the user or the author chose that, or a scratch home cannot show more


class Hook(StrEnum):
    """What the trial of an agent's prompt hook has shown."""

    OFF = "off"
    STOPPED = "stopped"  # it was not tried, as the agent would not run it in the real home
    UNTRIED = "untried"  # it has no skill to offer
    SILENT = "silent"
    ARRIVES = "arrives"


def counted(skills: Iterable[SkillShown]) -> str:
    """Say how many of these skills are shown in each way, as in `18 in full, 2 absent`."""
    counts = Counter(skill.shown for skill in skills)
    return ", ".join(f"{counts[shown]:,} {words}" for shown, words in SHOWN_WORDS.items() if counts[shown])


class Measurement(NamedTuple):
    """What one agent sent to its model."""

    at: Time
    program: Name
    premise: str
    skills: Mapping[str, Annotated[SkillShown, Mark.ROW]] = {}  # by a source's path
    model: str | None = None
    characters: int = 0  # of the whole list, with the agent's own skills
    tokens: int = 0  # an estimate
    failure: str = ""  # why the agent sent no list
    advice: tuple[str, ...] = ()  # about the skills that lost something, and have no reason of their own
    on_demand: Annotated[int, Mark.SPARSE] = 0  # how many skills the agent gets that way
    hook: Annotated[Hook, Mark.SPARSE] = Hook.OFF
    out_of_date: Annotated[bool, Mark.NOT_STORED] = False  # worked out on reading
    problems: Annotated[tuple[Problem, ...], Mark.NOT_STORED] = ()  # likewise
    # These are known only just after the check has run.
    skipped_as: Annotated[str, Mark.NOT_STORED] = ""  # why the agent was not started
    found: Annotated[Mapping[str, SkillShown], Mark.NOT_STORED] = {}  # the skills that are not the library's

    @property
    def counts(self) -> Counter[Shown]:
        return Counter(skill.shown for skill in self.skills.values())

    @property
    def status(self) -> CheckStatus:
        if self.skipped_as:
            return CheckStatus.SKIPPED
        if not (self.failure or undismissed(self.problems)):
            return CheckStatus.OK
        return CheckStatus.UNKNOWN if self.out_of_date else CheckStatus.FAILED

    @property
    def summary(self) -> str:
        counts = [counted(self.skills.values()), f"{self.on_demand:,} on demand" if self.on_demand else ""]
        return self.failure or ", ".join(filter(None, counts)) or "no skills from the library"

    def describe(self) -> str:
        """Word it for a person, as in `18 in full, 5 min ago`."""
        return f"{'out of date: was ' if self.out_of_date else ''}{self.summary}, {ago(self.at)}"

    def describe_skill(self, path: str | None) -> str:
        """Say what the model got of the source at this path. Return nothing if that was not measured."""
        skill = self.skills.get(path or "")
        if skill is None:
            return ""
        reason = f", as {skill.reason}" if skill.reason else ""
        when = f"measured {ago(self.at)}{', out of date' if self.out_of_date else ''}"
        return f"in its model's list: {SHOWN_WORDS[skill.shown]}{reason} ({when})"


def measurements_file(folder: StateFolder) -> StateFile[Mapping[str, Measurement]]:
    """Return the file that has the last measurement of each agent, by the agent's name."""
    return folder.state_file("context.json", Mapping[str, Measurement], {}, key="agents")


def last_measurements(survey: Survey, folder: StateFolder) -> dict[str, Measurement]:
    """Return the last measurement of each agent that is still served, by the agent's name."""
    stored = measurements_file(folder).load()
    return {
        agent: as_of_now(stored[agent], agent, survey) for agent in survey.inputs.agents if agent in stored
    }


def as_of_now(measurement: Measurement, agent: str, survey: Survey) -> Measurement:
    """Return the measurement with its problems, and with whether it is out of date."""
    measurement = measurement._replace(
        out_of_date=measurement.premise != premise(survey, agent, measurement.program)
    )
    return measurement._replace(
        problems=(
            *_problems(measurement, agent, survey.inputs.policy),
            *_hook_problems(measurement, agent, survey),
        ),
    )


def review(survey: Survey, results: ResultStore, result: CheckResult) -> Review | None:
    """Say how much of a stored result is still true. One that is out of date has no problems."""
    stored = measurements_file(results.folder).load().get(result.agent)
    if stored is None or result.agent not in survey.inputs.agents:
        return None
    now = as_of_now(stored, result.agent, survey)
    return Review(
        problems=() if now.out_of_date else now.problems, changed=now.out_of_date, status=now.status
    )


def premise(survey: Survey, agent: str, program: str) -> str:
    """Return a checksum of what decides the agent's list: its skills, its settings and its program."""
    target, recipe = ProbeTarget(agent), registry()[agent].recipe
    choices = recipe.choices(survey.inputs.agents[agent].home) if recipe else None
    found = [(each.name, each.description) for each in found_for(survey, target)]
    for plugin in survey.plugins.loaded_by(agent):
        found += ((source.path, source.description) for source in plugin.sources)
    facts: list[object] = [links_premise(survey, target), found, choices, stamp_of(program)]
    facts += (source.name for source in on_demand_for(survey, agent))
    if recipe and Trait.MANUAL_IN_CODEX in recipe.leaves_out:
        facts += (source.name for source in survey.sources.effective if is_manual_in_codex(source.path))
    if agent in survey.inputs.machine.suggesting:
        facts.append([problem.message for problem in hook_problems(survey, [agent])])
    return f"{zlib.crc32(json.dumps(facts, sort_keys=True).encode()):08x}"


def on_demand_for(survey: Survey, agent: str) -> list[Source]:
    sources = survey.placements.on_demand(survey.sources.effective)
    return [source for source in sources if survey.placements.of(source).allows(agent)]


def _hook_problems(measurement: Measurement, agent: str, survey: Survey) -> tuple[Problem, ...]:
    # What has stopped the hook since then was no failure of that check.
    problems = [] if measurement.out_of_date else list(hook_problems(survey, [agent]))
    if measurement.hook is Hook.SILENT and not problems:
        remedy = Remedy(
            "The hook gives up after a second, so try when the machine is idle", RunCheck("context", agent)
        )
        problems.append(stopped(agent, "the hook's text did not reach its model", remedy))
    return survey.with_dismissals(problems)


def _problems(measurement: Measurement, agent: str, policy: Policy) -> Iterator[Problem]:
    """Yield a warning if the agent sent no list, or one for all the skills that its list lacks."""
    again = RunCheck("context", agent)
    if measurement.failure:
        message = f"What {title(agent)}'s model gets could not be measured: {measurement.failure}."
        step = RemedyStep("Check that it starts, then", again, button="Run the context check")
        problem = warning(NOT_MEASURED, agent, message, Remedy(step))
        yield problem._replace(dismissed=Dismissal(NOT_MEASURED) in policy.dismissed)
    absent = [
        skill.name
        for skill in measurement.skills.values()
        if skill.shown is Shown.ABSENT and not skill.is_expected
    ]
    if absent:
        left = [
            name
            for name in absent
            if not (policy.dismisses(NOT_SHOWN, name) or policy.dismisses(NOT_LOADED, name))
        ]
        message = never_told(agent, left or absent)
        problem = warning(NOT_SHOWN, agent, message, Remedy("See why, and what to do", again))
        yield problem._replace(dismissed=not left, skills=tuple(left))


def never_told(agent: str, names: Sequence[str]) -> str:
    return f"{title(agent)}'s model is never told of {some_of(names)}."
