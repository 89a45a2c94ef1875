"""Starts each agent in a scratch home against a stand-in model, and stores the list that it sends."""

import os
import re
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from skilld.agents import registry
from skilld.agents.context import ANY_MODEL, Recipe, SkillList, merged
from skilld.base.parallel import in_parallel
from skilld.base.private_network import loopback_network
from skilld.base.text import estimate_tokens
from skilld.checks.context.comparison import ListComparer
from skilld.checks.context.results import Measurement, as_of_now, measurements_file, premise
from skilld.checks.context.stand_in import ModelRequest, stand_in_model
from skilld.checks.discovery.expectation import AgentSwitches, expected_skills
from skilld.checks.discovery.probe import (
    NotStartedError,
    ProbeError,
    Program,
    prepared,
    program_of,
    run_agent,
    stated_version,
)
from skilld.checks.discovery.targets import ProbeTarget, found_for
from skilld.checks.excerpts import mask_for
from skilld.checks.model import CheckRun
from skilld.config.check_results import CheckResult, overall, result_key
from skilld.links.survey import Survey

PROMPT = "Which skills do you have?"
_SLOWER_THAN_A_PROBE = 3  # OpenClaw takes over half a minute to send its first request


class Capture(NamedTuple):
    skills: SkillList
    model: str | None  # None if neither the user nor the agent has chosen one


def capture(program: Program, recipe: Recipe) -> Capture:
    """Run the agent until it has sent the prompt to its model. Raise ProbeError if it does not."""
    program = program._replace(timeout=_SLOWER_THAN_A_PROBE * program.timeout)
    choices = recipe.choices(program.agent.folders(program.real).home, with_usage=True)
    version = stated_version(program) if program.agent.successor else None
    with (
        prepared(program, with_skills=True) as (scratch, setting),
        loopback_network() as network,
        stand_in_model(network) as model,
    ):
        start = recipe.start(
            setting._replace(url=model.url, prompt=PROMPT, choices=choices, version=version or "")
        )
        start = start._replace(
            files=merged(choices.files, start.files), variables={**choices.variables, **start.variables}
        )
        try:
            run_agent(
                program, scratch, setting, start, network, lambda: bool(_first_list(model.requests, recipe))
            )
        except ProbeError:
            if not _with_prompt(model.requests):  # otherwise it failed because the model refused
                raise
    if not (requests := _with_prompt(model.requests)):
        raise ProbeError("it ended, and sent nothing to its model")
    # An agent with no skill to offer sends no list at all. Gemini first asks a small model which one to use.
    return _first_list(requests, recipe) or Capture(SkillList((), ""), _model_of(requests[-1]))


def _with_prompt(requests: Sequence[ModelRequest]) -> list[ModelRequest]:
    return [request for request in requests if any(PROMPT in text for text in _texts(request.body))]


def _first_list(requests: Sequence[ModelRequest], recipe: Recipe) -> Capture | None:
    """Return the list in the first request that has one. An agent may send others first, as for a title."""
    for request in _with_prompt(requests):
        for text in _texts(request.body):
            if skills := recipe.read(text):
                return Capture(skills, _model_of(request))
    return None


def _texts(value: object) -> Iterator[str]:
    """Yield every string in a JSON value."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _texts(part)


def _model_of(request: ModelRequest) -> str | None:
    in_path = re.search(r"/models/([^/:]+)", request.path)  # Gemini names it there
    model = in_path[1] if in_path else request.body.get("model")
    return model if isinstance(model, str) and model != ANY_MODEL else None


def measure(request: CheckRun, agents: Collection[str] | None) -> dict[str, Measurement]:
    """Measure these agents, or all that are served. It holds no lock while they run."""
    before = request.survey()
    names = [agent for agent in request.inputs.agents if agents is None or agent in agents]
    # Starting an agent keeps a processor busy, and more at once would only bring each nearer its timeout.
    with in_parallel([partial(_measure, name, before) for name in names], os.cpu_count() or 1) as futures:
        pass
    after = request.survey_again()
    measurements = {}
    for name, future in zip(names, futures, strict=True):
        each = (
            future.result()
            if name in after.inputs.agents
            else _skipped("it was taken out of the config meanwhile")
        )
        measurements[name] = each if each.skipped_as else as_of_now(each, name, after)
    _record(measurements, request)
    return measurements


def _skipped(cause: str) -> Measurement:
    return Measurement(at=0, program="", premise="", skipped_as=cause)


def _measure(name: str, survey: Survey) -> Measurement:
    agent, target = registry()[name], ProbeTarget(name)
    if (recipe := agent.recipe) is None:
        return _skipped("skilld cannot measure it")
    try:
        program = program_of(agent, survey.inputs)
        measurement = Measurement(time.time(), program.path, premise(survey, name, program.path))
        listed, model = capture(program, recipe)
    except NotStartedError as cause:
        return _skipped(str(cause))
    except ProbeError as failure:
        return measurement._replace(failure=mask_for(survey.inputs.config)(str(failure)))
    wanted = expected_skills(survey, target)
    choices = recipe.choices(survey.inputs.agents[name].home)
    comparer = ListComparer(agent, recipe, listed, choices, AgentSwitches(survey, target))
    skills = {expected.source.path: comparer.of_library_skill(expected) for expected in wanted}
    if not listed.text and not all(skill.reason for skill in skills.values()):
        return measurement._replace(failure="its request has no list of skills that skilld can read")
    return measurement._replace(
        skills=skills,
        model=model,
        characters=len(listed.text),
        tokens=estimate_tokens(listed.text),
        advice=tuple(comparer.advice(skills.values(), wanted)),
        found={each.path: comparer.of_found_skill(each) for each in found_for(survey, target)},
    )


def _record(measurements: Mapping[str, Measurement], request: CheckRun) -> None:
    """Store the new measurements. An agent that was skipped keeps its last one, while it is served."""
    store, served = request.results, request.inputs.agents
    new = {agent: each for agent, each in measurements.items() if not each.skipped_as}
    file = measurements_file(store.folder)
    with store.folder.lock():
        file.save({agent: each for agent, each in {**file.load(), **new}.items() if agent in served})
        results = [
            (CheckResult(request.check, each.status, each.at, each.summary, agent), each.problems)
            for agent, each in new.items()
        ]
        request.save(results, {result_key(request.check, agent, "") for agent in served})
        store.log_run(request.check, overall(each.status for each in measurements.values()), agents=list(new))
