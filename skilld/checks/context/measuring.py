"""Starts each agent in a scratch home against a stand-in model, and stores the list that it sends."""

import json
import os
import re
import sqlite3
import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, NamedTuple

import uvicorn
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from skilld.agents import registry
from skilld.agents.context import ANY_MODEL, Recipe, SkillList, merged
from skilld.agents.probes import Start
from skilld.base.files import write_file
from skilld.base.parallel import in_parallel
from skilld.base.private_network import Network, loopback_network
from skilld.base.text import estimate_tokens
from skilld.checks.context.comparison import ListComparer
from skilld.checks.context.results import (
    Hook,
    Measurement,
    as_of_now,
    last_measurements,
    measurements_file,
    on_demand_for,
    premise,
)
from skilld.checks.discovery.expectation import AgentSwitches, Expected, expected_skills, with_plugin_skills
from skilld.checks.discovery.probe import (
    NotStartedError,
    ProbeError,
    Program,
    prepared,
    program_of,
    run_agent,
    stated_version,
)
from skilld.checks.discovery.scratch_home import add_plugin
from skilld.checks.discovery.targets import ProbeTarget, found_for
from skilld.checks.excerpts import mask_for
from skilld.checks.model import CheckRun
from skilld.config.check_results import CheckResult, CheckStatus, overall, result_key
from skilld.index import offers
from skilld.links.store import Store
from skilld.links.survey import Survey
from skilld.skills import is_plain
from skilld.skills.plugins import InstalledPlugin
from skilld.suggest.hooks import hook_command, hook_of, hook_problems
from skilld.suggest.indexing import with_index

PROMPT = "Which skills do you have?"
_SLOWER_THAN_A_PROBE = 3  # OpenClaw takes over half a minute to send its first request


class ModelRequest(NamedTuple):
    """What an agent sent to its model."""

    path: str
    body: dict[str, Any]


class StandInModel(NamedTuple):
    url: str
    requests: list[ModelRequest]  # grows while the agent runs


def _refuse(_: ModelRequest | None) -> Response:
    """Answer with an error that agents do not retry. Without an answer, an agent runs no tool either."""
    error = {"type": "invalid_request_error", "message": "This model only records requests."}
    return JSONResponse({"type": "error", "error": error}, status_code=400)


@contextmanager
def stand_in_model(
    network: Network, answer: Callable[[ModelRequest], Response] = _refuse
) -> Iterator[StandInModel]:
    """Serve on the network's socket until the end of the `with` block."""
    requests: list[ModelRequest] = []

    async def record(request: Request) -> Response:
        with suppress(ValueError, RecursionError, ClientDisconnect):
            if isinstance(body := json.loads(await request.body()), dict):
                requests.append(ModelRequest(request.url.path, body))
                return answer(requests[-1])
        return _refuse(None)

    application = Starlette(routes=[Route("/{path:path}", record, methods=["POST"])])
    config = uvicorn.Config(application, log_config=None, log_level="critical", lifespan="off", ws="none")
    server = uvicorn.Server(config)
    host, port = network.listener.getsockname()
    thread = threading.Thread(target=server.run, args=([network.listener.dup()],), daemon=True)
    thread.start()
    try:
        yield StandInModel(f"http://{host}:{port}", requests)
    finally:
        server.should_exit = server.force_exit = True
        thread.join()


class Capture(NamedTuple):
    skills: SkillList
    model: str | None  # None if neither the user nor the agent has chosen one


def capture(program: Program, recipe: Recipe, plugins: Sequence[InstalledPlugin] = ()) -> Capture:
    """Run the agent until it has sent the prompt to its model. Raise ProbeError if it does not."""
    requests = _requests(program, recipe, lambda sent: bool(_first_list(sent, recipe)), plugins=plugins)
    # An agent with no skill to offer sends no list at all. Gemini first asks a small model which one to use.
    return _first_list(requests, recipe) or Capture(SkillList((), ""), _model_of(requests[-1]))


def _requests(
    program: Program,
    recipe: Recipe,
    is_enough: Callable[[Sequence[ModelRequest]], bool],
    prompt: str = PROMPT,
    hook_script: str = "",
    plugins: Sequence[InstalledPlugin] = (),
) -> list[ModelRequest]:
    """Return the agent's requests that have the prompt. Raise ProbeError if there is none.

    A home with the hook gets no skills, because a skill may bring hooks of its own.
    """
    program = program._replace(timeout=_SLOWER_THAN_A_PROBE * program.timeout)
    choices = recipe.choices(program.agent.folders(program.real).home, with_usage=True)
    version = stated_version(program) if program.agent.successor else None
    with (
        prepared(program, with_skills=not hook_script) as (scratch, setting),
        loopback_network() as network,
        stand_in_model(network) as model,
    ):
        for plugin in plugins:
            add_plugin(scratch, plugin)
        start = recipe.start(
            setting._replace(
                url=model.url,
                prompt=prompt,
                choices=choices,
                version=version or "",
                runs_hooks=bool(hook_script),
            )
        )
        start = start._replace(
            files=merged(choices.files, start.files), variables={**choices.variables, **start.variables}
        )
        if hook_script:
            start = _with_hook(start, program.agent.name, hook_script, scratch.own_folder)
        try:
            run_agent(program, scratch, setting, start, network, lambda: is_enough(model.requests))
        except ProbeError:
            if not _with_prompt(model.requests):  # otherwise it failed because the model refused
                raise
    if not (requests := _with_prompt(model.requests)):
        raise ProbeError("it ended, and sent nothing to its model")
    return requests


def _with_hook(start: Start, agent: str, script: str, own_folder: str) -> Start:
    """Add the prompt hook to a scratch home. The user must have approved it in the real one."""
    hook = hook_of(agent)
    file, keys, item = hook.additions(hook_command(script, agent))[0]
    if keys:
        table, event = keys
        start = start._replace(files=merged(start.files, {file: {table: {event: [item]}}}))
    else:
        write_file(f"{own_folder}/{file}", str(item).encode())
    return start._replace(arguments=(*start.arguments, hook.approval.test_flag)) if hook.approval else start


def _hook_prompts(survey: Survey, agents: Collection[str]) -> dict[str, str]:
    """Update the index, and return for each agent a prompt that names a skill which it is offered."""
    names = [source.name for source in survey.sources.effective if is_plain(source.name)]

    def look_up(db: sqlite3.Connection) -> dict[str, str]:
        prompts = [f"{PROMPT} Use the skill {name}." for name in names]
        return {
            agent: next((each for each in prompts if offers.suggest(db, each, agent, "/")), "")
            for agent in agents
        }

    return with_index(survey, Store(survey.inputs.places), look_up) if agents else {}


def _try_hook(program: Program, recipe: Recipe, survey: Survey, prompt: str | None) -> Hook:
    def has_hint(requests: Sequence[ModelRequest]) -> bool:
        return any(offers.TAG in text for request in requests for text in _texts(request.body))

    if prompt is None:
        return Hook.OFF
    if any(hook_problems(survey, [program.agent.name])):
        return Hook.STOPPED
    if not prompt:
        return Hook.UNTRIED
    requests = _requests(program, recipe, has_hint, prompt, survey.inputs.places.hook_script)
    return Hook.ARRIVES if has_hint(requests) else Hook.SILENT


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
    prompts = _hook_prompts(before, [name for name in names if name in before.inputs.machine.suggesting])
    # Starting an agent keeps a processor busy, and more at once would only bring each nearer its timeout.
    with in_parallel(
        [partial(_measure, name, before, prompts.get(name)) for name in names], os.cpu_count() or 1
    ) as futures:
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
    _record(measurements, request, after)
    return measurements


def _skipped(cause: str) -> Measurement:
    return Measurement(at=0, program="", premise="", skipped_as=cause)


def _measure(name: str, survey: Survey, hook_prompt: str | None) -> Measurement:
    agent, target = registry()[name], ProbeTarget(name)
    if (recipe := agent.recipe) is None:
        return _skipped("skilld cannot measure it")
    wanted = with_plugin_skills(survey, name, expected_skills(survey, target))
    try:
        program = program_of(agent, survey.inputs)
        measurement = Measurement(time.time(), program.path, premise(survey, name, program.path))
        listed, model = capture(program, recipe, _plugins_to_load(survey, wanted, name))
        hook = _try_hook(program, recipe, survey, hook_prompt)
    except NotStartedError as cause:
        return _skipped(str(cause))
    except ProbeError as failure:
        return measurement._replace(failure=mask_for(survey.inputs.config)(str(failure)))
    choices = recipe.choices(survey.inputs.agents[name].home)
    comparer = ListComparer(agent, recipe, listed, choices, AgentSwitches(survey, target))
    skills = {expected.source.path: comparer.of_library_skill(expected) for expected in wanted}
    if not listed.text and not all(skill.reason for skill in skills.values()):
        return measurement._replace(failure="its request has no list of skills that skilld can read")
    return measurement._replace(
        skills=skills,
        model=model,
        on_demand=len(on_demand_for(survey, name)),
        hook=hook,
        characters=len(listed.text),
        tokens=estimate_tokens(listed.text),
        advice=tuple(comparer.advice(skills.values(), wanted)),
        found={each.path: comparer.of_found_skill(each) for each in found_for(survey, target)},
    )


def _plugins_to_load(survey: Survey, wanted: Sequence[Expected], agent: str) -> list[InstalledPlugin]:
    """Return the agent's plugins without the skills that it has switched off, maybe by their real paths."""
    switches = AgentSwitches(survey, ProbeTarget(agent))
    loaded = {each.source for each in wanted if each.plugin and not switches.off(each)}
    return [
        plugin._replace(sources=tuple(filter(loaded.__contains__, plugin.sources)))
        for plugin in survey.plugins.loaded_by(agent)
    ]


def _record(measurements: Mapping[str, Measurement], request: CheckRun, survey: Survey) -> None:
    """Store the new measurements. A skipped agent keeps its last one, unless that is an outdated failure."""
    store, served = request.results, request.inputs.agents
    new = {agent: each for agent, each in measurements.items() if not each.skipped_as}
    file = measurements_file(store.folder)
    with store.folder.lock():
        kept = {
            agent: each
            for agent, each in last_measurements(survey, store.folder).items()
            if agent not in measurements or each.status is not CheckStatus.UNKNOWN
        }
        file.save(kept | new)
        results = [
            (CheckResult(request.check, each.status, each.at, each.summary, agent), each.problems)
            for agent, each in new.items()
        ]
        request.save(results, {result_key(request.check, agent, "") for agent in served})
        store.log_run(request.check, overall(each.status for each in measurements.values()), agents=list(new))
